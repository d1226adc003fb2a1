"""MLflow's UI, lean and on loopback only: it has an API that can run commands on its host."""

import os
import socket
import sys

from recolab.runtime.errors import InputError
from recolab.runtime.progress import note
from recolab.tracking.address import database, redacted, tracking_uri
from recolab.tracking.database import artifact_root, make_ready


def serve(port: int) -> None:
    path, uri = database(), tracking_uri()
    if uri.startswith("http"):
        print(f"The store is a server with its own UI: {redacted(uri)}")
        return
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise InputError(f"Port {port} is not free; choose another with --port.") from error
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host=127.0.0.1",
        f"--port={port}",
        "--workers=1",
    ]
    if path:
        make_ready(path)
        command += [f"--default-artifact-root={artifact_root(path)}", "--no-serve-artifacts"]
    # The address goes in the environment, where other users' `ps` cannot read its password.
    settings = {
        "MLFLOW_BACKEND_STORE_URI": uri,
        "MLFLOW_REGISTRY_STORE_URI": uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    address = f"http://127.0.0.1:{port}/#/experiments?workflowType=machine_learning"
    note(f"The UI for {path or redacted(uri)} is starting at {address}")
    os.execve(sys.executable, command, os.environ | settings)
