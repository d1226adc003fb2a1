"""Real servers on loopback, for the length of a test."""

import os
import signal
import socket
import subprocess
import urllib.request
from contextlib import contextmanager, suppress

from toys import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def answers(url):
    with suppress(OSError):
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5).status
            == 200
        )
    return False


@contextmanager
def running(command, log, is_ready, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        wait_until(lambda: is_ready() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(15)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
