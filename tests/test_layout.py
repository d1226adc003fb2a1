"""Rules of the source tree that the import linter cannot state."""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts): ast.parse(path.read_text())
    for path in ROOT.glob("src/**/*.py")
}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def test_no_files_import_each_other_in_a_circle():
    graph = {name: SOURCES.keys() & set(imports(tree)) for name, tree in SOURCES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(SOURCES)


def test_an_init_file_holds_no_logic():
    for name in (name for name in SOURCES if name.endswith("__init__")):
        assert all(
            isinstance(node, ast.Expr | ast.ImportFrom | ast.Assign) for node in SOURCES[name].body
        ), name


def test_every_imported_package_is_declared():
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in required}
    used = {name.split(".")[0] for tree in SOURCES.values() for name in imports(tree)}
    known = metadata.packages_distributions()
    for package in used - {"recolab", *sys.stdlib_module_names}:
        providers = known[package]
        assert declared & {name.lower().replace("-", "_") for name in providers}, package
