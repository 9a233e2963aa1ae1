"""Long sweeps: runs that hang or die, sweeps that are killed, and a real Dask cluster."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest
from distributed import LocalCluster

from duality.runtime.errors import DualityError
from duality.study import cluster
from duality.study.jobs import Entrant, RunSettings, Task
from duality.study.sweep import compare
from duality.study.trial import attempt

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the faults are made with signals")

#: min x² over x >= floor is floor².
MODEL = """
import cvxpy as cp
x = cp.Variable()
problem = cp.Problem(cp.Minimize(cp.square(x)), [x >= floor])
"""


def write(folder, **models):
    """Each model file is its own first lines, and then MODEL."""
    folder.mkdir(exist_ok=True)
    for name, start in models.items():
        (folder / f"{name}.py").write_text(f"import os, time\nfloor = 1\n{start}\n{MODEL}")
    return folder


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_each_fault_costs_one_row_which_says_why(tmp_path, run):
    pid = tmp_path / "pid"
    folder = write(
        tmp_path / "set",
        a_hangs="import subprocess\n"
        f"open({str(pid)!r}, 'w').write(str(subprocess.Popen(['sleep', '600']).pid))\n"
        "sum(range(10**15))",
        b_segfaults="os.kill(os.getpid(), 11)",
        c_exits="os._exit(3)",
        d_raises="1 / 0",
        e_loses_its_worker="os.kill(os.getppid(), 9); time.sleep(600)",
        f_prints="print('noise'); os.write(1, b'noise'); floor = 3",
    )
    (folder / "g.mps").write_text("nonsense")
    status, out, err = run(
        "compare", folder, "--solver", "osqp", "--jobs", 2, "--time-limit", 3, "--json"
    )
    rows = json.loads(out)["rows"]
    expected = [
        *(("timeout", "time limit of 3 s"), ("crashed", "signal 11"), ("crashed", "status 3")),
        *(("unreadable", "d_raises.py, line 3: ZeroDivisionError"), ("crashed", "worker process")),
        *(("verified", "the optimum is 9"), ("unreadable", "g.mps")),
    ]
    assert status == 0
    assert [row["verdict"] for row in rows] == [verdict for verdict, _ in expected]
    assert all(reason in row["reason"] for row, (_, reason) in zip(rows, expected, strict=True))
    assert "[7/7]" in err
    sleeper = int(pid.read_text())
    eventually(lambda: not psutil.pid_exists(sleeper) or has_ended(psutil.Process(sleeper)))


@pytest.mark.parametrize(("ending", "jobs"), [(signal.SIGKILL, 1), (signal.SIGINT, 2)])
def test_a_killed_sweep_leaves_no_process_and_resumes(tmp_path, run, ending, jobs):
    log, gate, report = tmp_path / "log", tmp_path / "gate", tmp_path / "report.csv"
    logged = f"with open({str(log)!r}, 'a') as log: log.write(str(floor))"
    waits = f"while not os.path.exists({str(gate)!r}): time.sleep(0.02)"
    folder = write(
        tmp_path / "set", a=logged, b=f"floor = 2\n{logged}", c=f"floor = 3\n{logged}\n{waits}"
    )
    arguments = [folder, "--solver", "osqp", "--jobs", str(jobs), "-o", report]
    sweep = subprocess.Popen(
        [sys.executable, "-m", "duality", "compare", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        # A test runner in the background ignores SIGINT, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        next(line for line in sweep.stderr if "[2/3]" in line)
        eventually(lambda: "3" in log.read_text())
        family = psutil.Process(sweep.pid).children(recursive=True)
        sweep.send_signal(ending)
        said = sweep.communicate(timeout=60)[1]
    finally:
        sweep.kill()
    assert len(family) == jobs + 1
    eventually(lambda: all(map(has_ended, family)))
    if ending == signal.SIGINT:
        assert sweep.returncode == 130
        assert "run the same command again" in said
        assert "Traceback" not in said
    gate.touch()
    status, out, err = run("compare", *arguments, "--json")
    assert status == 0
    assert "reused 2 of 3 runs" in err
    assert sorted(log.read_text()) == list("1233")
    rows = json.loads(out)["rows"]
    assert [row["verdict"] for row in rows] == ["verified"] * 3
    assert [row["primal_value"] for row in rows] == pytest.approx([1, 4, 9])
    assert len(report.read_text().splitlines()) == 4


def test_a_run_is_made_again_when_anything_that_it_read_has_changed(tmp_path, capfd):
    reads = "floor = int(open(__file__[:-2] + 'txt').read())"
    folder = write(tmp_path / "set", data=reads, edited="", same="")
    for name, floor in (("one", 2), ("two", 3)):
        write(folder / name, model="from numbers_here import floor")
        (folder / name / "numbers_here.py").write_text(f"floor = {floor}")
    (folder / "data.txt").write_text("4")

    def values():
        found = compare(folder, "osqp", results=tmp_path / "runs", progress=True)
        return {row.problem: round(row.primal_value) for row in found.rows}

    kept = {"same.py": 1, "two/model.py": 9}
    assert values() == {"data.py": 16, "edited.py": 1, "one/model.py": 4, **kept}
    (folder / "data.txt").write_text("5")
    (folder / "one" / "numbers_here.py").write_text("floor = 10")
    write(folder, edited="floor = 6")
    assert values() == {"data.py": 25, "edited.py": 36, "one/model.py": 100, **kept}
    assert "reused 2 of 5" in capfd.readouterr().err
    write(folder, edited="")
    assert values()["edited.py"] == 1
    assert "reused 5 of 5" in capfd.readouterr().err


def test_bad_input_is_one_line_and_status_2(tmp_path, run):
    folder = write(tmp_path / "set", a="")
    (tmp_path / "empty").mkdir()
    for arguments, message in (
        ([tmp_path / "empty"], "no problems were found in"),
        ([folder, "--solver", "nonesuch"], "no solver named"),
        ([folder, "-o", tmp_path / "r.xls"], "the suffix must be"),
        ([folder, "-o", tmp_path / "r.csv", "--results", tmp_path / "r.csv"], "both"),
    ):
        status, out, err = run("compare", *arguments)
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert message in err


def test_a_worker_needs_no_file_of_the_clients(tmp_path):
    messages, contents = [], b"ROWS\n N c\nCOLUMNS\n x c 1\nBOUNDS\n LO b x 2\nENDATA\n"
    path = str(tmp_path / "elsewhere" / "p.mps")
    attempt(
        Task("p", Entrant("OSQP", "OSQP"), RunSettings(False, 1e-6, 60), path, contents),
        tmp_path,
        messages.append,
    )
    ((result, _),) = messages
    assert (result.row.verdict, result.row.primal_value) == ("verified", pytest.approx(2))


def test_on_dask_a_dead_worker_and_a_hung_run_cost_one_row_each(tmp_path):
    # The run's parent is our worker process, whose parent is the Dask worker.
    kills = (
        "import psutil; dask = psutil.Process().parent().parent()\n"
        f"assert {os.getpid()} in [each.pid for each in dask.parents()]\n"
        "dask.kill(); time.sleep(600)"
    )
    folder = write(tmp_path / "set", a="time.sleep(0.5); floor = 2", b=kills, c="time.sleep(600)")
    web = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=web,
    ) as local:
        rows = compare(folder, "osqp", scheduler=local.scheduler_address, time_limit=5).rows
    assert [row.verdict for row in rows] == ["verified", "crashed", "timeout"]
    assert rows[0].primal_value == pytest.approx(4)
    assert "the Dask worker died" in rows[1].reason


def test_a_missing_scheduler_or_extra_is_an_error(tmp_path, monkeypatch):
    folder = write(tmp_path / "set", a="")
    monkeypatch.setattr(cluster, "_TO_CONNECT", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(DualityError, match="no Dask scheduler answers at"):
            compare(folder, "osqp", scheduler=address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(DualityError, match=r"duality-toolkit\[dask\]"):
            compare(folder, "osqp", scheduler=address)
