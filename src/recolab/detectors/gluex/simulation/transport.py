"""Building and running `transport.cc`, the only part that needs Geant4."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recolab.detectors.gluex import geometry
from recolab.detectors.gluex.simulation.reactions import Primaries
from recolab.io.cache import cache_path
from recolab.runtime.errors import InputError, RecolabError
from recolab.runtime.files import atomic
from recolab.runtime.progress import note

SOURCE = Path(__file__).with_suffix(".cc")
MACROS = (
    *("BLOCK_LENGTH", "FACE_Z", "LIGHT_SPEED_IN_GLASS"),
    *("BORE_RADIUS", "BARREL_END_Z", "FIELD_END_Z", "FIELD_TESLA"),
)
BLOCKS = np.argwhere(geometry.is_block(*np.indices((geometry.GRID, geometry.GRID))))


class Light(NamedTuple):
    """For each lit block. `amount` is in cm of a fast particle's track next to the tube."""

    row: np.ndarray
    column: np.ndarray
    amount: np.ndarray
    time: np.ndarray
    primary: np.ndarray


def build(geant4_config: str) -> Path:
    """The compiled program, cached for this source and this Geant4."""
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    for tool in (geant4_config, compiler[0]):
        if not shutil.which(tool):
            raise InputError(
                f"Simulating GlueX needs Geant4 and a C++ compiler, and {tool} was not found.\n"
                "Get both with: conda create -n geant4 -c conda-forge 'geant4=11.4.*=noqt*' "
                "cxx-compiler, and run recolab in that environment."
            )
    flags, libraries = (shlex.split(_run([geant4_config, ask])) for ask in ("--cflags", "--libs"))
    command = [
        *compiler,
        *flags,
        *(f"-D{name}={getattr(geometry, name)}" for name in MACROS),
        *("-O2", str(SOURCE)),
        *libraries,
        *(f"-Wl,-rpath,{flag[2:]}" for flag in libraries if flag.startswith("-L")),
    ]
    version = _run([geant4_config, "--version"])
    program = cache_path("simulations", command, version, SOURCE.read_text(), suffix=".transport")
    if not program.exists():
        note(f"Compiling the transport for Geant4 {version.strip()}.")
        with atomic(program) as draft:
            _run([*command, "-o", str(draft)])
    return program


def transport(program: Path, events: Sequence[Primaries], seeds: Sequence[int]) -> Iterator[Light]:
    """Yield each event's light as soon as Geant4 has finished it."""
    with tempfile.TemporaryFile("w+") as request, tempfile.TemporaryFile("w+") as log:
        print(len(BLOCKS), *geometry.block_centre(BLOCKS[:, ::-1]).flat, len(events), file=request)
        for event, seed in zip(events, seeds, strict=True):
            print(seed, event.vertex_z, len(event.pdg), file=request)
            for pdg, momentum in zip(event.pdg, event.momentum, strict=True):
                print(pdg, *momentum, file=request)
        request.seek(0)
        with subprocess.Popen([program], stdin=request, stdout=subprocess.PIPE, stderr=log) as run:
            assert run.stdout
            try:
                for _ in events:
                    if not (line := run.stdout.readline()).endswith(b"\n"):
                        run.wait()
                        log.seek(0)
                        raise RecolabError(
                            "Geant4 stopped. Is its environment active, with its data sets?\n"
                            + log.read()[-1500:]
                        )
                    block, amount, time, primary = np.array(line.split(), float).reshape(-1, 4).T
                    row, column = BLOCKS[block.astype(int)].T
                    yield Light(row, column, amount, time, primary.astype(int))
            finally:
                run.kill()


def _run(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RecolabError(f"{command[0]} failed:\n{done.stderr[-1500:]}")
    return done.stdout
