"""Lets Hydra find recolab's sweeper. Every Hydra app imports this, so it imports little."""

from typing import Any

from hydra.plugins.sweeper import Sweeper


class RecolabSweeper(Sweeper):
    def setup(self, *, hydra_context: Any, task_function: Any, config: Any) -> None:
        self.hydra_context, self.command, self.config = hydra_context, task_function, config

    def sweep(self, arguments: list[str]) -> Any:
        from recolab.search.launch import sweep

        return sweep(self.command, arguments, self.hydra_context, self.config)
