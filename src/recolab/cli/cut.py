from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from recolab.cli import options
from recolab.cli.display import print_json, print_table, with_error
from recolab.runtime.errors import InputError

Figure = Literal["significance", "s_over_sqrt_s_plus_b", "punzi"]


def cut(
    model: options.Model,
    signal_yield: Annotated[float, Option(help="The signal events expected before the cut.")],
    background_yield: Annotated[float, Option(help="The same for the background.")],
    data: Annotated[
        str | None, Argument(help="A labelled file, in place of the run's own rows.")
    ] = None,
    background_uncertainty: Annotated[
        float, Option(help="The background's relative uncertainty: 0.1 for 10%.")
    ] = 0.0,
    figure: Annotated[
        Figure | None, Option(help="What to make highest; by default the Asimov significance.")
    ] = None,
    efficiency: Annotated[
        float | None, Option(min=0, max=1, help="Keep this share of the signal instead.")
    ] = None,
    purity: Annotated[
        float | None, Option(min=0, max=1, help="Reach this S/(S+B) instead.")
    ] = None,
    target: Annotated[str | None, Option(help="The file's column with the class.")] = None,
    weight: Annotated[str | None, Option(help="The file's weight, or a formula.")] = None,
    json: options.Json = False,
    tree: options.Tree = None,
    friend: options.Friends = None,
    decimal: options.Decimal = None,
    config_dir: options.ConfigDirs = None,
) -> None:
    """Find the best cut on a classifier's prediction, for the events that you expect."""
    from recolab.api import load
    from recolab.config.schema import Yields
    from recolab.io.location import expand
    from recolab.runtime.settings import checked
    from recolab.tracking.runs import find_run
    from recolab.workflows import cut as cutting
    from recolab.workflows.evaluate import evaluate_model
    from recolab.workflows.predict import Reading

    given = {"signal": signal_yield, "background": background_yield}
    yields = checked(Yields, given | {"background_uncertainty": background_uncertainty}, "yields")
    aims = [cutting.highest(figure)] if figure else []
    aims += [] if efficiency is None else [cutting.with_efficiency(efficiency)]
    aims += [] if purity is None else [cutting.with_purity(purity)]
    if len(aims) > 1:
        raise InputError("Give one of --figure, --efficiency and --purity.")
    changes = {key: value for key, value in [("target", target), ("weight", weight)] if value}
    if data:
        reading = Reading(tree, decimal, None, config_dir or (), friend or ())
        rows = cutting.halves(evaluate_model(load(model), expand([data]), reading, changes)[0])
    elif Path(model).is_dir() or changes:
        raise InputError("A bundle folder, --target and --weight need a labelled file after MODEL.")
    else:
        rows = cutting.unseen_rows(find_run(model))
    found = cutting.choose_cut(*rows, yields, aims[0] if aims else cutting.highest("significance"))
    counts = {"chosen_on": len(found.choosing.frame), "reported_on": len(found.reporting.frame)}
    if json:
        return print_json({"cut": found.value} | found.figures | counts)
    names = [name for name in found.figures if not name.endswith("_error")]
    print_table(
        ["figure", "value"],
        [[name, with_error(found.figures, name)] for name in names],
        f"prediction >= {found.value}",
    )
    print("Chosen on {chosen_on:,} rows, and measured on {reported_on:,} others.".format(**counts))
