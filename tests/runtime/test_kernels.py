import subprocess
import sys


def run(program, folder):
    command = [sys.executable, "-B", "-c", program]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_an_edit_to_a_callee_in_another_file_is_seen(tmp_path):
    head = "from recolab.runtime.kernels import kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{head}from inner import value\n@kernel()\ndef twice(): return 2 * value()"
    )
    found = []
    for number in 1, 5:
        (tmp_path / "inner.py").write_text(f"{head}@kernel()\ndef value(): return {number}")
        found.append(run("import outer; print(outer.twice())", tmp_path).strip())
    assert found == ["2", "10"] and list(tmp_path.glob("__pycache__/outer*.nbi"))


def test_numba_has_started_before_any_thread_can_call_a_kernel(tmp_path):
    program = (
        "import recolab.runtime.kernels; from numba.np import ufunc_db as d; print(d._ufunc_db)"
    )
    assert "add" in run(program, tmp_path)
