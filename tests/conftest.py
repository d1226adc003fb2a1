import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

# Tests run side by side, one on each core. Those about threads set this themselves.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.pop("MLFLOW_TRACKING_URI", None)

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def reference():
    """The folder of outside reference data, which the project does not ship."""
    folder = os.environ.get("RECOLAB_REFERENCE_DATA")
    if not folder:
        pytest.skip("RECOLAB_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECOLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    from recolab.tracking.database import make_ready

    path = tmp_path_factory.mktemp("empty") / "mlflow.db"
    make_ready(path)
    return path


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def project(here, empty_store):
    """A working directory with an empty store and `toy.parquet`."""
    from toys import toy

    (here / "mlruns").mkdir()
    shutil.copy(empty_store, here / "mlruns")
    toy().write_parquet(here / "toy.parquet")
    return here


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process. It must exit with `status`."""
    from recolab.cli import main

    def run(*arguments, status=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["recolab", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert (stop.value.code or 0) == status, err
        return SimpleNamespace(out=out, err=err)

    return run
