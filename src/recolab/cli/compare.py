import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from recolab.cli.display import print_json, print_table, with_error
from recolab.cli.options import ConfigDirs, Force, Json

if TYPE_CHECKING:
    from recolab.tracking.comparison import Group

SHOWN_WIDTH = 28


def compare(
    runs: Annotated[list[str] | None, Argument(help="Run ids; by default, all runs.")] = None,
    metric: Annotated[str | None, Option(help="By default val/mape, val/rmse or val/auc.")] = None,
    better: Annotated[
        Literal["higher", "lower"] | None, Option(help="For a metric of your own study.")
    ] = None,
    experiment: Annotated[str | None, Option(help="Only this MLflow experiment.")] = None,
    trials: Annotated[bool, Option("--trials", help="Include the trials of searches.")] = False,
    top: Annotated[int, Option(min=1, help="How many runs to print for each set of data.")] = 20,
    paired: Annotated[int, Option(min=0, help="How many to test against the best.")] = 4,
    plot: Annotated[
        Path | None, Option(help="Draw the first group's curves into this file.")
    ] = None,
    json: Json = False,
    force: Force = False,
    config_dir: ConfigDirs = None,
) -> None:
    """Rank runs. Those judged on other data than the latest run are shown apart."""
    from recolab.config.composer import Composer
    from recolab.io.outputs import claimed
    from recolab.runtime.errors import InputError
    from recolab.runtime.files import atomic
    from recolab.tracking.comparison import list_runs, rank
    from recolab.tracking.runs import find_run

    if plot and plot.suffix not in (".png", ".pdf", ".svg"):
        raise InputError(f"Cannot draw {plot}: the name must end in .png, .pdf or .svg.")
    found = list(map(find_run, runs)) if runs else list_runs(experiment, trials)
    groups = rank(found, metric, {"higher": -1, "lower": 1, None: None}[better])
    composer = Composer(config_dir or ())
    tables = [
        _entries(group, 0 if number else paired, composer) for number, group in enumerate(groups)
    ]
    if plot:
        with claimed("compare", [plot], force=force), atomic(plot) as draft:
            groups[0].overlay().savefig(draft, dpi=120)
    if json:
        print_json([entry for entries in tables for entry in entries])
        return
    for number, (group, entries) in enumerate(zip(groups, tables, strict=True)):
        title = "\nApart, on other data: " if number else ""
        title += f"{entries[0]['dataset']} ({group.data[:8]}), {len(entries)} runs"
        other = group.metric.replace("val/", "test/", 1)
        names = list(dict.fromkeys([group.metric, other]))
        rows = [_row(entry, names) for entry in entries[:top]]
        print_table(["#", "run", "name", *names, "against the best", "differs in"], rows, title)


def _entries(group: Group, paired: int, composer: Any) -> list[dict[str, Any]]:
    from recolab.tracking.record import Tag

    differences, keys = group.against_best(paired, composer), group.differing_params()
    entries = []
    for place, run in enumerate(group.ranked + group.unranked, 1):
        found = differences.get(run.run_id)
        entries.append(
            {
                "rank": place if place <= len(group.ranked) else None,
                "run_id": run.run_id,
                "name": run.name,
                "state": run.state,
                "dataset": run.tags.get(Tag.DATASET),
                "data": group.data,
                "metric": group.metric,
                "value": run.metrics.get(group.metric),
                "error": run.metrics.get(f"{group.metric}_error"),
                "against_best": found and vars(found) | {"beyond_noise": found.beyond_noise},
                "differs": {key: run.params[key] for key in keys if key in run.params},
                "metrics": run.metrics,
            }
        )
    return entries


def _row(entry: dict[str, Any], metrics: list[str]) -> list[str]:
    verdict = "" if entry["rank"] else entry["state"].replace("finished", "no finite value")
    if found := entry["against_best"]:
        noise = "beyond noise" if found["beyond_noise"] else "within noise"
        verdict = f"{found['value']:+.2g} ± {found['error']:.2g}, {noise}"
    differs = (f"{key}={_short(value)}" for key, value in entry["differs"].items())
    values = (with_error(entry["metrics"], name) for name in metrics)
    return [
        entry["rank"] or "-",
        entry["run_id"][:8],
        entry["name"],
        *values,
        verdict,
        " ".join(differs),
    ]


def _short(text: str) -> str:
    if re.fullmatch(r"\d+\.\d{6,}(e-\d+)?", text):
        return f"{float(text):.3g}"
    return (
        text
        if len(text) <= SHOWN_WIDTH
        else f"{text[: SHOWN_WIDTH // 2]}…{text[-SHOWN_WIDTH // 2 :]}"
    )
