from recolab.cli.display import OVER_FOLDS, print_table, with_error
from recolab.cli.options import ConfigDirs, Force, Overrides


def select(
    overrides: Overrides = None, force: Force = False, config_dir: ConfigDirs = None
) -> None:
    """Choose features one by one until they do as well as all of them."""
    from recolab.config.composer import Composer
    from recolab.search import selection
    from recolab.search.launch import launch

    found = selection.select(launch(Composer(config_dir or ()), overrides or ()), force)
    metric = found.metric
    rows = [
        [
            step["feature"],
            with_error(step, metric, OVER_FOLDS),
        ]
        for step in [*found.steps.rows(named=True), {"feature": "(all)"} | found.everything]
    ]
    print_table(["feature added", metric], rows, f"Selection: run {found.run_id}")
    print(f"The feature set is in {found.output}")
