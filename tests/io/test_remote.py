"""Files on a web server that the test starts on loopback."""

import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from toys import FEW_TREES, REGRESSION, toy

import recolab
from recolab import InputError
from recolab.io.opening import open_source
from recolab.io.writers import write_table


class WholeFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Ranges(WholeFiles):
    sent = 0

    def do_GET(self):
        path = Path(self.translate_path(self.path))
        if not ((asked := self.headers["Range"]) and path.is_file()):
            return super().do_GET()
        first, last = map(int, re.findall(r"\d+", asked))
        whole = path.read_bytes()
        part = whole[first : last + 1]
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(whole)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        Ranges.sent += self.wfile.write(part)


@pytest.fixture(params=[Ranges, WholeFiles])
def address(request, here):
    with ThreadingHTTPServer(("127.0.0.1", 0), request.param) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.filterwarnings("ignore:.*pickle")
def test_every_format_is_read_from_a_server(address):
    frame = toy(200).drop("kind")
    for suffix in "root", "parquet", "csv":
        write_table([frame], Path(f"t.{suffix}"))
    frame.write_ipc("t.feather")
    frame.to_pandas().to_hdf("t.h5", key="df")
    np.save("t.npy", frame.to_numpy(structured=True))
    for path in Path().glob("t.*"):
        assert_frame_equal(open_source(f"{address}/{path}").read(frame.columns), frame)
    with pytest.raises(InputError, match=r"Cannot fetch .*absent\.root.*404"):
        open_source(f"{address}/absent.root")


@pytest.mark.parametrize("address", [Ranges], indirect=True)
def test_only_the_needed_branches_travel(address):
    write_table([pl.from_numpy(np.random.default_rng(0).random((100_000, 30)))], Path("t.root"))
    Ranges.sent = 0
    assert len(open_source(f"{address}/t.root").read(["column_3"])) == 100_000
    assert Ranges.sent < Path("t.root").stat().st_size / 3


def test_a_run_on_an_address_keeps_no_credential(project, address, cli):
    write_table([toy()], Path("toy.root"))
    secret = f"{address.replace('//', '//ada:hunter2@')}/toy.root?token=hunter2"
    said = cli("train", *REGRESSION[1:], *FEW_TREES, f"dataset.path={secret}")
    run = re.search(r"run (\w{32})", said.out)[1]
    cli("predict", run, secret, "out.csv")
    np.testing.assert_allclose(
        pl.read_csv("out.csv")["prediction"], recolab.load(run).predict(toy())
    )
    cli("evaluate", run, secret)
    cli("init", secret)
    stored = [path for path in Path().glob("m*/**/*") if path.is_file()]
    assert "hunter2" not in said.err and not any(b"hunter2" in p.read_bytes() for p in stored)
