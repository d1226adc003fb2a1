"""A bundle as one C++17 header. The code stands in templates; this file fills in the numbers."""

import os
import shutil
import subprocess
import tempfile
from itertools import batched
from pathlib import Path
from string import Template

import numpy as np
import polars as pl

from recolab.codegen import cpp
from recolab.codegen.formulas import NotPlain, condition_in_cpp, tree_of, whole_number_in_cpp
from recolab.data.formulas.scope import Scope
from recolab.data.inputs import list_names
from recolab.data.matrix import Origin
from recolab.models.bundle import Bundle, Head
from recolab.models.exports.interface import Interface
from recolab.models.exports.probes import (
    Given,
    allowed_difference,
    check_agreement,
    expected,
    probe_inputs,
)
from recolab.runtime.errors import RecolabError
from recolab.tasks.output import MAX_EXPONENT

CARRIED_ROWS = CARRIED_HITS = 6
CHECKED_ROWS = 1000
CHECKED_IDS = [0, 7, -13, 2**31 + 11, 2**62 + 3]
WITH_FOLD = {"fold_parameter": ", int fold", "fold_argument": ", fold", "fold": "fold"}
WITHOUT_FOLD = {"fold_parameter": "", "fold_argument": "", "fold": "0"}
NOT_FLATTENED = "inline double flattened(double score, const double*) { return score; }\n"


def write_header(bundle: Bundle, path: Path, stem: str) -> str:
    namespace = cpp.namespace_for(stem)
    path.write_text(to_header(bundle, namespace))
    compiler = next(
        filter(None, map(shutil.which, [os.getenv("CXX", "c++"), "g++", "clang++"])), None
    )
    if compiler is None:
        return f"no C++ compiler was found, so call {namespace}::self_test() where you compile it"
    inputs = probe_inputs(bundle, CHECKED_ROWS)
    found = run_header(path, namespace, inputs, [compiler, "-O1"])
    return check_agreement(bundle, inputs, found, f"the compiled namespace {namespace}")


def run_header(path: Path, namespace: str, given: Given, compiler: list[str]) -> np.ndarray:
    """Compile the header into a small program, and return its predictions for these inputs."""
    inputs = _in_a_row(given)
    number = "float" if inputs.dtype == np.float32 else "double"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "check")
        source = _frame("check.cpp").substitute(namespace=namespace, number=number)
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


def _in_a_row(given: Given) -> np.ndarray:
    """As `predict_next` reads them: a row's fold, its features, and each set's length and lists."""
    flat = np.insert(given.features, 0, given.folds, axis=1)
    if not given.sets:
        return flat.ravel()
    parts = []
    for row, features in enumerate(flat):
        parts.append(features)
        for hits in given.sets.values():
            parts += [hits.counts[[row]], *hits[[row]].gathered().T]
    return np.concatenate(parts, dtype=np.float64)


def to_header(bundle: Bundle, namespace: str) -> str:
    card, interface = bundle.card, Interface(bundle)
    width = len(card.output_names) // len(bundle.members[0])
    names = [f"head{number}" for number in range(len(bundle.heads))]
    members = dict(enumerate(batched(names, len(bundle.members[0]), strict=True)))
    given = probe_inputs(bundle, CARRIED_ROWS, CARRIED_HITS)
    inputs, wanted = _in_a_row(given).astype(np.float64), expected(bundle, given)
    origins = [card.origins.get(name, Origin()) for name in card.columns]
    constants = [
        f"inline constexpr std::size_t n_flat_inputs = {len(card.features)};",
        cpp.std_array(
            "std::size_t", "flat_in", [*map(interface.names.index, card.context.flat_in)]
        ),
        cpp.array("bool", "required", bundle.required.astype(int)),
        cpp.array("double", "origins", np.array([origin.shift for origin in origins], float)),
        cpp.array("double", "units", np.array([origin.factor for origin in origins], float)),
        cpp.array("std::int64_t", "test_inputs", (inputs + 0).view(np.int64)),
        cpp.array("std::int64_t", "test_outputs", (wanted + 0).view(np.int64)),
        cpp.array("double", "test_tolerances", allowed_difference(bundle, wanted)),
    ]
    kind = "with_hits" if card.sets else "with_features"
    fold = WITH_FOLD if card.context.folds else WITHOUT_FOLD
    one_output = _frame(f"one_output_{kind}.hpp").substitute(fold) * (len(card.value_names) == 1)
    categories = (condition_in_cpp(one, interface.names.index) for one in interface.conditions)
    return _frame("model.hpp").substitute(
        namespace=namespace,
        facts="\n".join(_facts(interface)),
        hits=_frame("hits.hpp").template if card.sets else "struct Hits {};  // it takes none\n",
        constants="\n".join(constants),
        heads="\n".join(_head(*pair, width) for pair in zip(names, bundle.heads, strict=True)),
        categories=",\n".join(categories) or "true",
        baselines="\n".join(_has_baselines(*member) for member in members.items()),
        evaluations="\n".join(_evaluations(*member, width) for member in members.items()),
        fold_of=_fold_of(interface),
        calls=_frame(f"calls_{kind}.hpp").substitute(
            fold, one_output=one_output, n_values=len(card.value_names)
        ),
    )


def _has_baselines(member: int, heads: tuple[str, ...]) -> str:
    tests = " && ".join(f"{name}::baseline(features) > 0" for name in heads)
    return f"    case {member}: return {tests} ? member : -1;"


def _evaluations(member: int, heads: tuple[str, ...], width: int) -> str:
    calls = (
        f"      {name}::evaluate(features, hits, variables, raw + {n * width});"
        for n, name in enumerate(heads)
    )
    return "\n".join([f"    case {member}:", *calls, "      break;"])


def _fold_of(interface: Interface) -> str:
    """A function for the fold, where its formula is plain enough."""
    text = interface.bundle.card.context.fold_of
    try:
        tree = tree_of(text or "", interface.is_number)
        names = list(dict.fromkeys(tree.values("name")))
        formula = whole_number_in_cpp(tree, names.index)
    except NotPlain:
        return ""
    ids = pl.DataFrame({name: np.add(CHECKED_IDS, n) for n, name in enumerate(names)})
    folds = Scope(ids.schema, {}, "the export").on(ids).number(text or "")
    checks = [
        f"static_assert(fold_of({cpp.joined(row)}) == {fold:.0f});"
        for row, fold in zip(ids.rows(), folds, strict=True)
        if abs(fold) < 2**31
    ]
    numbers = range(len(names))
    return _frame("fold_of.hpp").substitute(
        names=cpp.strings("id_names", names),
        types=", ".join(f"class Id{n}" for n in numbers),
        parameters=", ".join(f"Id{n} id{n}" for n in numbers),
        formula=formula,
        checks="\n".join(checks),
    )


def _facts(interface: Interface) -> list[str]:
    card = interface.bundle.card
    derived = [f"{name} = {text}" for name, text in interface.derived.items()]
    facts = [
        f"inline constexpr const char* run_id = {cpp.string(card.run_id or '')};",
        f"inline constexpr const char* unit = {cpp.string(card.dataset.unit)};",
        cpp.flag("needs_doubles", interface.needs_doubles),
        cpp.strings("feature_names", interface.names),
        cpp.strings("derived_features", derived),
        cpp.strings("class_names", card.classes),
        cpp.strings("output_names", card.output_names),
        cpp.strings("category_names", list(card.context.categories)),
        f"inline constexpr int n_folds = {card.context.folds or 1};",
        f"inline constexpr const char* fold_formula = {cpp.string(card.context.fold_of or '')};",
    ]
    if card.sets:
        facts.append(cpp.strings("list_names", list_names(card.sets)))
        facts.append(cpp.std_array("std::size_t", "set_widths", [*map(len, card.sets.values())]))
    if card.working_point is not None:
        facts.append(f"// Keeps {card.signal_efficiency:.0%} of the validation signal.")
        number = "double" if interface.gives_doubles else "float"
        facts.append(f"inline constexpr {number} working_point = {_cut(interface)};")
    return facts


def _head(name: str, head: Head, width: int) -> str:
    output, baseline = head.output, head.output.baseline
    constants = [
        f"inline constexpr double scale = {output.scale!r}, max_exponent = {MAX_EXPONENT};",
        cpp.array("double", "offsets", np.broadcast_to(output.offsets, width)),
        cpp.flag("is_logarithm", output.exponential),
        f"inline constexpr Link link = Link::{output.link};",
        f"inline constexpr int baseline_input = {baseline.input if baseline else -1};",
        f"inline constexpr double slope = {baseline.slope if baseline else 0!r};",
        f"inline constexpr double intercept = {baseline.intercept if baseline else 1!r};",
        cpp.array("double", "knots", np.array(output.knots or [0.0])),
        cpp.array("double", "shifts", np.array(output.shifts or [0.0])),
    ]
    return _frame("head.hpp").substitute(
        name=name,
        n_outputs=width,
        constants="\n".join(constants),
        flattening=head.flattening.cpp() if head.flattening else NOT_FLATTENED,
        forward=head.predictor.cpp(),
    )


def _frame(name: str) -> Template:
    return cpp.template("recolab.codegen", f"templates/{name}")


def _cut(interface: Interface) -> str:
    """Just below the working point, so that the scores which lie on it pass in any precision."""
    cut = interface.bundle.working_point or 0.0
    if interface.gives_doubles:
        return repr(cut)
    return cpp.number(
        float(np.nextafter(np.float32(cut), -np.inf) if float(np.float32(cut)) > cut else cut)
    )
