"""Real Slurm, PostgreSQL and an MLflow server, all on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import mlflow
import polars as pl
import pytest
from optuna.trial import TrialState
from polars.testing import assert_frame_equal
from servers import answers, free_port, running
from toys import FEW_TREES, REGRESSION, compared, finish, start, stored_runs, toy, wait_until

import recolab
from recolab.search.journal import Journal

pytestmark = pytest.mark.cluster

ON_SLURM = ["hydra/launcher=submitit_slurm", "hydra.launcher.timeout_min=20"]
# Without authentication, so for a test alone.
SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/none
CredType=cred/none
SlurmUser={user}
SlurmdUser={user}
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=1
MpiDefault=none
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 State=UNKNOWN
PartitionName=test Nodes={host} Default=YES State=UP
"""


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    folder, host = tmp_path_factory.mktemp("slurm"), socket.gethostname().split(".")[0]
    text = SLURM_CONF.format(
        host=host, ports=[free_port(), free_port()], user=getpass.getuser(), folder=folder
    )
    (folder / "slurm.conf").write_text(text)
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        patch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
        stack.enter_context(
            running(
                ["slurmctld", "-D"], folder / "log", lambda: "UP" in output_of("scontrol", "ping")
            )
        )
        stack.enter_context(
            running(
                ["slurmd", "-D", "-N", host],
                folder / "log",
                lambda: "idle\n" in output_of("sinfo", "-ho", "%T"),
            )
        )
        yield
        subprocess.run(["scancel", "--me"], check=True)


@pytest.fixture(scope="module")
def mlflow_server(tmp_path_factory):
    """A function that runs the server, always on the same port and database."""
    programs = max(
        Path("/usr/lib/postgresql").glob("*/bin"), default=Path(shutil.which("initdb") or "").parent
    )
    folder, database_port, port = tmp_path_factory.mktemp("server"), free_port(), free_port()
    owner = {"user": "postgres"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
    url = f"http://127.0.0.1:{port}"

    @contextmanager
    def serving():
        store = f"postgresql+psycopg2://mlflow@127.0.0.1:{database_port}/postgres"
        command = [
            sys.executable,
            "-m",
            "mlflow",
            "server",
            "--host=127.0.0.1",
            f"--port={port}",
            "--workers=1",
        ]
        command += [
            f"--backend-store-uri={store}",
            f"--artifacts-destination={folder / 'artifacts'}",
        ]
        lean = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        with running(
            command, folder / "log", lambda: answers(f"{url}/health"), env=lean, cwd=folder
        ):
            yield

    with tempfile.TemporaryDirectory() as data:
        if owner:
            shutil.chown(data, "postgres")
        subprocess.run(
            [programs / "initdb", "-U", "mlflow", "-A", "trust", "-E", "UTF8", data],
            check=True,
            capture_output=True,
            cwd=data,
            **owner,
        )
        command = [
            programs / "postgres",
            "-D",
            data,
            "-h",
            "127.0.0.1",
            "-p",
            database_port,
            "-k",
            data,
        ]

        def is_ready():
            return "accepting" in output_of(
                programs / "pg_isready", "-h", "127.0.0.1", "-p", str(database_port)
            )

        with running(command, folder / "postgres.log", is_ready, cwd=data, **owner):
            yield url, serving


@pytest.fixture
def serving(mlflow_server, here, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server[0].replace("//", "//ada:s3cret@"))
    toy().write_parquet("toy.parquet")
    return mlflow_server[1]


def test_a_search_with_a_cancelled_job_and_its_winner_from_another_folder(
    slurm, serving, here, cli, monkeypatch
):
    slow = ["model.n_estimators=1500", "model.patience=1500", "search.prune=false"]
    with serving():
        process = start(
            "train",
            "-m",
            *REGRESSION,
            "search=trees",
            "search.name=s",
            "search.trials=8",
            "search.workers=2",
            *slow,
            *ON_SLURM,
        )
        wait_until(Path("mlruns/studies/s/journal.log").exists, process)
        journal = Journal(Path("mlruns/studies/s"))
        wait_until(lambda: len(journal.trials(TrialState.RUNNING)) == 2, process)
        subprocess.run(
            [
                "scancel",
                "--signal=KILL",
                "--full",
                output_of("squeue", "-ho", "%i", "-t", "R").split()[0],
            ],
            check=True,
        )
        out, err = finish(process)
        assert "The search goes on" in err and "s3cret" not in out + err
        assert [run.info.status for run in stored_runs("trial")] == ["FINISHED"] * 8
        assert not list(here.rglob("*.db"))
        assert not any(b"s3cret" in path.read_bytes() for path in here.rglob("*") if path.is_file())

        (here / "elsewhere").mkdir()
        monkeypatch.chdir(here / "elsewhere")
        winner = compared(cli)[0]["run_id"]
        cli("promote", winner, "--name", "energy")
        wanted = recolab.load("energy@champion").predict(toy())
        assert abs(wanted / toy()["energy"].to_numpy() - 1).mean() < 0.025
        assert (
            mlflow.pyfunc.load_model("models:/energy@champion").predict(toy().to_pandas()) == wanted
        ).all()
        cli("rerun", winner)
        cli("promote", stored_runs("model")[0].info.run_id, "--name", "energy")
        assert winner in cli("rollback", "energy").out
        cli("export", "energy@champion", "energy.onnx")
        cli("evaluate", "energy@champion", "../toy.parquet")


def test_grids_and_folds_run_as_jobs_and_hand_their_results_to_the_driver(slurm, project, cli):
    command = ["train", "-m", *REGRESSION, *FEW_TREES, "model.max_depth=2,3", "cv.folds=2"]
    cli(*command, *ON_SLURM)
    cli(*command)
    assert len(list(project.glob("mlruns/jobs/*/.submitit/*/*_result.pkl"))) == 6
    figures = sorted(
        (run.info.run_name, run.data.metrics["cv/mape_mean"], run.data.metrics["test/rmse"])
        for run in stored_runs("model")
    )
    assert figures[0] == figures[1] != figures[2] == figures[3]


def test_sharded_production_equals_one_process(slurm, project, cli):
    def both_ways(*command, output):
        cli(*command, f"local_{output}")
        cli(*command, output, "--shard-size", 150, "--slurm", "time=10")
        assert len(list(project.glob(f"{output}.logs/*_result.pkl"))) > 1
        assert_frame_equal(
            pl.read_parquet(output), pl.read_parquet(f"local_{output}"), check_exact=True
        )

    both_ways("simulate", "juno", "--events", 450, "--seed", 3, output="hits.parquet")
    pl.read_parquet("hits.parquet").write_parquet("hits.parquet", row_group_size=150)
    both_ways("features", "juno", "hits.parquet", output="features.parquet")
    run = recolab.train(
        "dataset=juno", "dataset.path=features.parquet", "features=juno_bdt16", *FEW_TREES
    )
    both_ways("predict", run.run_id, "hits.parquet", output="energies.parquet")


def test_a_server_that_is_away_costs_no_model(serving, cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    assert (
        "recolab sync"
        in cli("train", *REGRESSION, *FEW_TREES, "experiment_name=away", status=1).err
    )
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "7")
    patient = start("train", *REGRESSION, *FEW_TREES, "experiment_name=away", "seed=1")
    wait_until(lambda: len(list(Path().glob("mlruns/outbox/*/[0-9]*"))) == 2, patient)
    with serving():
        finish(patient)
        assert [entry["rank"] for entry in compared(cli, "--experiment", "away")] == [1, 2]
