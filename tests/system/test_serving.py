import json
import os
import sys
import urllib.request
from pathlib import Path

import numpy as np
import polars as pl
from servers import answers, free_port, running
from toys import FEW_TREES, REGRESSION, toy

import recolab
from recolab.tracking.address import tracking_uri


def test_rest_agrees_with_python(project, cli):
    frame = toy().with_columns(
        pl.when(pl.col("noise") > -1).then("radius"), pl.col("charge").cast(int)
    )
    run = recolab.train(*REGRESSION, *FEW_TREES, "target.ratio_to=charge", data=frame)
    cli("promote", run.run_id, "--name", "m")
    rows = frame.head(40).select("noise", "radius", pl.col("charge") + 0.7, "width")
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
        for asked in rows, rows[:1], rows.filter(pl.col("radius").is_null())[:1]:
            body = json.dumps({"dataframe_records": asked.to_dicts()}).encode()
            request = urllib.request.Request(
                f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"}
            )
            found = json.load(
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
            )
            np.testing.assert_allclose(found["predictions"], run.bundle.predict(asked), rtol=1e-12)
