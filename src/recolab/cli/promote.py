from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option

from recolab.cli.display import print_json, print_table
from recolab.cli.options import ConfigDirs, Json

Name = Annotated[str, Argument(help="A registered model's name.")]
Reason = Annotated[str, Option(help="Why; kept in the history.")]


def promote(
    run: Annotated[str, Argument(help="A run id, or its first 6 or more characters.")],
    name: Annotated[str, Option(help="The registered model's name.")],
    gates: Annotated[
        str | None, Option(help="A file in conf/promotion/; by default the dataset's.")
    ] = None,
    reason: Reason = "",
    override: Annotated[bool, Option("--override", help="Promote although a gate fails.")] = False,
    config_dir: ConfigDirs = None,
) -> None:
    """Check a run against the gates and make it NAME@champion."""
    from recolab.config.composer import Composer
    from recolab.tracking.runs import find_run
    from recolab.workflows import promote as workflow

    def show(verdicts: list[Any]) -> None:
        rows = [[v.gate, "passed" if v.passed else "FAILED", v.detail] for v in verdicts]
        print_table(["gate", "result", "found"], rows)

    composer = Composer(config_dir or ())
    _announce(name, workflow.promote(find_run(run), name, gates, reason, override, composer, show))


def rollback(name: Name, reason: Reason = "") -> None:
    """Restore the previous champion."""
    from recolab.tracking import registry

    _announce(name, registry.rollback(name, reason))


def history(name: Name, json: Json = False) -> None:
    """Show who promoted what and why. The last line is the champion."""
    from recolab.tracking import registry

    entries = registry.history(name)
    if json:
        print_json([asdict(entry) for entry in entries])
    else:
        rows = [
            [e.time, e.user, e.action, e.version, e.run_id[:8], e.reason, "; ".join(e.failed_gates)]
            for e in entries
        ]
        print_table(["time", "user", "action", "version", "run", "reason", "failed gates"], rows)


def _announce(name: str, entry: Any) -> None:
    print(f"{name}@champion is version {entry.version}, run {entry.run_id} ({entry.action})")
