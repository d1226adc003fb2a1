"""The package as users get it: outside the checkout, in a folder that they cannot write to."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_train_works_outside_the_checkout(here, origin):
    if origin == "wheel":
        subprocess.run(
            [sys.executable, "-m", "build", "--wheel", "--outdir", here, CHECKOUT], check=True
        )
    package = next(here.glob("*.whl")) if origin == "wheel" else f"git+{CHECKOUT.as_uri()}"
    venv.create("env", with_pip=True)
    subprocess.run(["env/bin/pip", "install", "--quiet", "--no-deps", package], check=True)
    (installed,) = here.glob("env/lib/*/site-packages/recolab")
    # The dependencies are borrowed, which saves gigabytes of downloads.
    (installed.parent / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    # A file where each __pycache__ would go stops even root from writing there.
    subprocess.run(
        ["find", installed, "-name", "__pycache__", "-prune", "-exec", "rm", "-r", "{}", "+"],
        check=True,
    )
    for folder in {path.parent for path in installed.rglob("*.py")}:
        (folder / "__pycache__").touch()

    environment = os.environ | {
        "XDG_CACHE_HOME": str(here / "home"),
        "RECOLAB_CACHE": str(here / "cache"),
        "NUMBA_DEBUG_CACHE": "1",
    }

    def output_of(*command):
        result = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert str(installed) in output_of(
        "env/bin/python", "-c", "import recolab; print(recolab.__file__)"
    )
    train = [
        "env/bin/recolab",
        "train",
        "experiment=juno",
        "dataset.events=1500",
        "dataset.test_events=50",
    ]
    assert "a_tilde" in output_of(*train)
    again = output_of(*train)
    assert "[cache] data loaded" in again and "[cache] data saved" not in again
    for shipped in "codegen/templates/model.hpp", "detectors/gluex/sample/omega.parquet":
        assert (installed / shipped).exists()
