"""The `recolab` command. A command imports its work only when it runs, so `--help` is instant."""

import atexit
import gc
import sys
from importlib import import_module

import typer

from recolab.runtime.errors import RecolabError
from recolab.runtime.files import DISK_FULL

COMMANDS = {
    "init": ["init"],
    "train": ["train", "rerun"],
    "select": ["select"],
    "simulate": ["simulate"],
    "features": ["features"],
    "reweight": ["reweight"],
    "evaluate": ["evaluate"],
    "cut": ["cut"],
    "compare": ["compare"],
    "promote": ["promote", "rollback", "history"],
    "predict": ["predict"],
    "export": ["export"],
    "store": ["ui", "sync", "cache"],
}

app = typer.Typer(
    help="From detector hits or a table to a tracked, promoted and exported model.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module, names in COMMANDS.items():
    for name in names:
        app.command(name)(getattr(import_module(f"recolab.cli.{module}"), name))


def main() -> None:
    # The big libraries create millions of objects on import, and the collector would walk them
    # again and again, and once more at exit.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(_skip_last_collection)
    try:
        app(prog_name="recolab")
    except RecolabError as error:
        _fail(str(error), error.exit_status)
    except MemoryError:
        _fail("Out of memory. Use fewer rows or inputs.", 1)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        if error.errno in DISK_FULL or "No space left" in str(error):
            _fail(f"The disk is full{place}. Nothing half-written was kept.", 1)
        _fail(f"{error.strerror or error}{place}", 2 if error.filename else 1)


def _skip_last_collection() -> None:
    # These are built with nanobind, which would print all that is left as leaks.
    if sys.modules.keys().isdisjoint(["onnx", "triton"]):
        gc.freeze()


def _fail(message: str, status: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
