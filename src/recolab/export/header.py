"""A bundle as one C++17 header. The code stands in `templates/`; this file fills in the numbers."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from string import Template

import numpy as np

from recolab.base.errors import RecolabError
from recolab.data.matrix import Origin
from recolab.export.probes import allowed_difference, check_agreement, expected, probe_inputs
from recolab.models.bundle import Bundle
from recolab.models.dense import SELU_ALPHA, SELU_SCALE, Dense
from recolab.models.forest import Forest
from recolab.models.output import MAX_EXPONENT
from recolab.models.scaling import HARD_LIMIT

LANES = 8
CARRIED_ROWS = 6
CHECKED_ROWS = 1000
ACTIVATIONS = {
    "relu": "x > 0 ? x : 0",
    "elu": "x > 0 ? x : exponential(x) - 1",
    "selu": f"{SELU_SCALE}f * (x > 0 ? x : {SELU_ALPHA}f * (exponential(x) - 1))",
    "silu": "x / (1 + exponential(-x))",
    "tanh": "1 - 2 / (1 + exponential(2 * x))",
    "gaussian": "exponential(-0.5f * x * x)",
}
# C++'s keywords, and global names of the standard headers that a file is likely to be called.
RESERVED = """alignas alignof and asm auto bool break case catch char class concept const constexpr
continue default delete do double else enum explicit export extern false float for friend goto if
inline int long mutable namespace new not nullptr operator or private protected public register
requires return short signed sizeof static struct switch template this throw true try typedef
typename union unsigned using virtual void volatile while xor std main linux unix time clock index
random rand exp log pow gamma signal select read write link remove exit free system round floor
abs div sin cos tan erf nan y0 y1 yn j0 j1 jn"""


def write_header(bundle: Bundle, path: Path, stem: str) -> str:
    namespace = namespace_for(stem)
    path.write_text(to_header(bundle, namespace))
    compiler = next(
        filter(None, map(shutil.which, [os.getenv("CXX", "c++"), "g++", "clang++"])), None
    )
    if compiler is None:
        return f"no C++ compiler was found, so call {namespace}::self_test() where you compile it"
    inputs = probe_inputs(bundle, CHECKED_ROWS)
    found = run_header(path, namespace, inputs, [compiler, "-O1"])
    return check_agreement(bundle, inputs, found, f"the compiled namespace {namespace}")


def run_header(path: Path, namespace: str, inputs: np.ndarray, compiler: list[str]) -> np.ndarray:
    """Compile the header into a small program, and return its predictions for these inputs."""
    number = "float" if inputs.dtype == np.float32 else "double"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "check")
        source = _template("check.cpp").substitute(namespace=namespace, number=number)
        command = [
            *compiler,
            "-std=c++17",
            "-include",
            str(path.absolute()),
            "-xc++",
            "-",
            "-o",
            str(program),
        ]
        try:
            subprocess.run(command, input=source.encode(), capture_output=True, check=True)
            result = subprocess.run(
                [program], input=inputs.tobytes(), capture_output=True, check=True
            )
        except subprocess.CalledProcessError as error:
            lines = error.stderr.decode(errors="replace").splitlines()
            reason = next((line for line in lines if "error" in line), "its self-test failed")
            raise RecolabError(
                f"The header does not work, so it was not written: {reason}"
            ) from error
    return np.frombuffer(result.stdout, inputs.dtype)


def namespace_for(stem: str) -> str:
    """
    >>> [namespace_for(stem) for stem in ("out", "2024 best-bdt", "class")]
    ['out', 'model_2024_best_bdt', 'class_model']
    """
    name = re.sub(r"[^A-Za-z0-9]+", "_", stem).strip("_")
    return (
        f"{name}_model"
        if name in RESERVED.split()
        else name
        if name[:1].isalpha()
        else f"model_{name}"
    )


def to_header(bundle: Bundle, namespace: str) -> str:
    card, form, output = bundle.card, bundle.form, bundle.card.output
    inputs = probe_inputs(bundle, CARRIED_ROWS).astype(np.float64)
    wanted = expected(bundle, inputs)
    derived = [f"{name} = {text}" for name, text in card.derived_inputs.items()]
    baseline = output.baseline
    origins = [card.origins.get(name, Origin()) for name in card.features]
    facts = [
        f"inline constexpr const char* run_id = {_string(card.run_id or '')};",
        f"inline constexpr const char* unit = {_string(card.dataset.unit)};",
        _flag("needs_doubles", card.needs_doubles),
        _strings("feature_names", card.features),
        _strings("derived_features", derived),
        _strings("class_names", card.classes),
    ]
    if card.working_point is not None:
        facts.append(f"// Keeps {card.signal_efficiency:.0%} of the validation signal.")
        number = "double" if output.needs_doubles else "float"
        facts.append(f"inline constexpr {number} working_point = {_cut(bundle)};")
    constants = [
        _array("bool", "required", bundle.required.astype(int)),
        _array("double", "origins", np.array([origin.shift for origin in origins], float)),
        _array("double", "units", np.array([origin.factor for origin in origins], float)),
        f"inline constexpr double scale = {output.scale!r}, max_exponent = {MAX_EXPONENT};",
        _array("double", "offsets", np.broadcast_to(output.offsets, len(card.output_names))),
        _flag("is_logarithm", output.exponential),
        f"inline constexpr Link link = Link::{output.link};",
        f"inline constexpr int baseline_input = {baseline.input if baseline else -1};",
        f"inline constexpr double slope = {baseline.slope if baseline else 0!r};",
        f"inline constexpr double intercept = {baseline.intercept if baseline else 1!r};",
        _array("double", "knots", np.array(output.knots or [0.0])),
        _array("double", "shifts", np.array(output.shifts or [0.0])),
        _array("std::int64_t", "test_features", (inputs + 0).view(np.int64)),
        _array("std::int64_t", "test_outputs", (wanted + 0).view(np.int64)),
        _array("double", "test_tolerances", allowed_difference(bundle, wanted)),
    ]
    assert isinstance(form, Forest | Dense)
    return _template("model.hpp").substitute(
        namespace=namespace,
        facts="\n".join(facts),
        n_outputs=len(card.output_names),
        constants="\n".join(constants),
        form=_forest(form) if isinstance(form, Forest) else _dense(form),
        one_output=_template("one_output.hpp").template if len(card.output_names) == 1 else "",
    )


def _cut(bundle: Bundle) -> str:
    """Just below the working point, so that the scores which lie on it pass in any precision."""
    cut = bundle.working_point or 0.0
    if bundle.card.output.needs_doubles:
        return repr(cut)
    return _float(float(np.nextafter(np.float32(cut), -1) if float(np.float32(cut)) > cut else cut))


def _forest(forest: Forest) -> str:
    """Trees of like depth walk together. The last group is filled up with a leaf worth zero."""
    order = np.argsort(-forest.depths, kind="stable")
    nodes, padding = forest.steps(), (0, -len(order) % LANES)
    arrays = {
        "nodes": np.r_[nodes, 0, 0, len(nodes)],
        "roots": np.pad(3 * forest.roots[order], padding, constant_values=len(nodes)),
        "outputs": np.pad(forest.output[order], padding),
        "depths": forest.depths[order][::LANES],
    }
    lines = [_array("std::int32_t", name, values) for name, values in arrays.items()]
    return _template("forest.hpp").substitute(
        arrays="\n".join([*lines, _array("double", "bias", forest.bias)])
    )


def _dense(dense: Dense) -> str:
    scaling = dense.scaling
    lines = [
        _array("float", name, getattr(scaling, name))
        for name in ("centre", "factor", "softness", "knee")
    ]
    lines.append(_flag("has_knees", bool(scaling.knee.any())))
    lines.append(_std_array("int", "flagged", scaling.flagged.tolist()))
    calls = []
    for number, (weight, bias) in enumerate(zip(dense.weights, dense.biases, strict=True)):
        lines += [
            _array("float", f"weights{number}", weight),
            _array("float", f"biases{number}", bias),
        ]
        is_hidden = str(number + 1 < len(dense.weights)).lower()
        arguments = f"x{number}, weights{number}, biases{number}"
        calls.append(f"  const auto x{number + 1} = layer<{is_hidden}>({arguments});")
    return _template("dense.hpp").substitute(
        arrays="\n".join(lines),
        activation=ACTIVATIONS[dense.activation],
        limit=_float(HARD_LIMIT),
        layers="\n".join(calls),
        last=f"x{len(calls)}",
    )


def _template(name: str) -> Template:
    return Template((resources.files(__package__) / "templates" / name).read_text())


def _flag(name: str, value: bool) -> str:
    return f"inline constexpr bool {name} = {str(value).lower()};"


def _array(kind: str, name: str, values: np.ndarray) -> str:
    numbers = values.ravel().tolist()
    listed = _joined(map(_float, numbers) if kind == "float" else numbers)
    return f"inline constexpr {kind} {name}[] = {{{listed}}};"


def _std_array(kind: str, name: str, values: list[object]) -> str:
    """Unlike a plain array, it may be empty."""
    return f"inline constexpr std::array<{kind}, {len(values)}> {name} = {{{_joined(values)}}};"


def _joined(values: Iterable[object]) -> str:
    texts = list(map(str, values))
    return ",\n".join(",".join(texts[start : start + 9]) for start in range(0, len(texts), 9))


def _float(value: float) -> str:
    return f"{value:.8e}f"


def _strings(name: str, texts: list[str]) -> str:
    return _std_array("const char*", name, [_string(text) for text in texts])


def _string(text: str) -> str:
    r"""Users' text goes only into string literals, with whatever could end one escaped.

    >>> print(_string('a"b\\??/'))
    "a\042b\134\077\077/"
    """
    plain = (
        chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in text.encode()
    )
    return '"' + "".join(plain) + '"'
