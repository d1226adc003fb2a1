import json
import os
import sys
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from servers import answers, free_port, running
from toys import FEW_TREES, JETS, REGRESSION, jet_events, toy

import recolab
from recolab.tracking.address import tracking_uri


@contextmanager
def served(project):
    """Yields a function that asks the champion over REST."""

    def ask(rows):
        body = json.dumps({"dataframe_records": rows.to_dicts()}).encode()
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"}
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return json.load(opener.open(request))["predictions"]

    port = free_port()
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "models",
        "serve",
        "-m",
        "models:/m@champion",
        "-p",
        port,
        "--env-manager=local",
    ]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"MLFLOW_TRACKING_URI": tracking_uri(), "PATH": path}
    with running(
        command, project / "log", lambda: answers(f"http://127.0.0.1:{port}/ping"), env=environment
    ):
        yield ask


def test_rest_agrees_with_python(project, cli):
    frame = toy().with_columns(
        pl.when(pl.col("noise") > -1).then("radius"), pl.col("charge").cast(int)
    )
    run = recolab.train(*REGRESSION, *FEW_TREES, "target.ratio_to=charge", data=frame)
    cli("promote", run.run_id, "--name", "m")
    rows = frame.head(40).select("noise", "radius", pl.col("charge") + 0.7, "width")
    with served(project) as ask:
        for asked in rows, rows[:1], rows.filter(pl.col("radius").is_null())[:1]:
            np.testing.assert_allclose(ask(asked), run.bundle.predict(asked), rtol=1e-12)


def test_rest_takes_and_gives_lists(project, cli):
    jet_events().write_parquet("jets.parquet")
    run = recolab.train(*JETS, *FEW_TREES, "features.sets.parts=[Jet_parts]")
    cli("promote", run.run_id, "--name", "m")
    rows = jet_events(20, seed=3).cast({"Jet_pt": pl.List(int)})
    with served(project) as ask:
        for asked in rows, rows.filter(pl.col("Jet_pt").list.len() == 0)[:1]:
            assert ask(asked) == [list(jets) for jets in run.bundle.predict(asked)]
