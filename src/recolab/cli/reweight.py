from typing import Annotated

from typer import Argument, Option

from recolab.cli import options
from recolab.cli.display import print_json, print_table, with_error
from recolab.runtime.progress import note

CLOSED, SIGMAS = {"auc_after": 0.55, "auc_on_new_rows": 0.6}, 3


def reweight(
    simulation: Annotated[str, Argument(help="A file, FILE.root:TREE, or a glob in quotes.")],
    data: Annotated[str, Argument(help="The file that it should look like.")],
    output: options.Output,
    columns: Annotated[str, Option(help="The columns to match, or patterns: pt,eta,'m_*'.")],
    weight: Annotated[str | None, Option(help="The simulation's weight, or a formula.")] = None,
    data_weight: Annotated[str | None, Option(help="The data's, such as an sWeight.")] = None,
    cut: Annotated[str | None, Option(help="Compare only the rows that pass this.")] = None,
    simulation_cut: Annotated[str | None, Option(help="A further cut, on that alone.")] = None,
    data_cut: Annotated[str | None, Option(help="A further cut, on the data alone.")] = None,
    tree: options.Tree = None,
    data_tree: Annotated[str | None, Option(help="The data's tree, if it is another.")] = None,
    event_id: Annotated[
        str | None, Option(help="The columns that tell events apart; '' for none.")
    ] = None,
    cap: Annotated[float | None, Option(min=1.1, max=1e6, help="The largest reweight.")] = None,
    keep: options.Keep = None,
    column: Annotated[str, Option(help="The name of the new column.")] = "reweight",
    decimal: options.Decimal = None,
    json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Write a simulation's rows with a further weight that makes them look like data."""
    from recolab.data.dataset import Sample
    from recolab.io.friends import file_and_tree
    from recolab.io.location import expand
    from recolab.io.outputs import claimed
    from recolab.workflows import reweight as reweighting

    (simulation, own_tree), (data, other_tree) = map(file_and_tree, (simulation, data))
    first = Sample(
        path=[simulation],
        tree=own_tree or tree,
        weight=weight,
        cuts={"--cut": cut, "--simulation-cut": simulation_cut},
    )
    cuts = {"--cut": cut, "--data-cut": data_cut}
    second = Sample(
        path=[data], tree=other_tree or data_tree or tree, weight=data_weight, cuts=cuts
    )
    names, kept = options.names_in(columns) or [], options.names_in(keep)
    with claimed("reweight", [output], [*expand([simulation]), *expand([data])], force):
        done = reweighting.reweight(
            first,
            second,
            names,
            output,
            cap=cap,
            keep=kept,
            name=column,
            decimal=decimal,
            event_id=options.names_in(event_id),
        )
    metrics = done.report.metrics
    if lost := done.counts.lost:
        note(f"{lost:,} rows lack a value that all compared rows have. Their {column} is NaN.")
    if json:
        return print_json({"run_id": done.run_id} | metrics)
    rows = [
        ["AUC between the two", *(with_error(metrics, f"auc_{w}") for w in ("before", "after"))],
        ["the same on new rows", "", with_error(metrics, "auc_on_new_rows")],
        [
            "effective rows",
            *(f"{metrics[f'effective_rows_{w}']:,.0f}" for w in ("before", "after")),
        ],
    ]
    for name, *gaps, _ in done.report.tables["closure"].rows():
        rows.append([f"gap in {name}", *(f"{gap:.3f}" for gap in gaps)])
    print_table(
        ["", "before", "after"],
        rows,
        f"Wrote {done.counts.rows:,} rows to {output}: run {done.run_id}",
    )
    print(
        f"The largest {column} is {metrics['largest_reweight']:.3g}; "
        f"{metrics['capped_rows']:,.0f} rows were capped."
    )
    if any(
        metrics[n] > max(most, 0.5 + SIGMAS * metrics[f"{n}_error"]) for n, most in CLOSED.items()
    ):
        print(
            "The closure test fails: fresh trees still tell the two apart. "
            "Does the data lie where the simulation has few rows?"
        )
