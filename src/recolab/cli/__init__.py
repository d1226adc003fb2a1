"""The `recolab` command."""

from recolab.cli.main import main

__all__ = ["main"]
