"""A program that calls each verb for the first time, and prints what that changed in its process.

tests/api/test_guest.py runs it in a fresh process, in an empty folder.
"""

import decimal
import gc
import json
import locale
import logging
import os
import random
import signal
import sys
import threading
import time
import warnings
from pathlib import Path

import cvxpy as cp
import matplotlib
import numpy as np


def children():
    files = Path("/proc/self/task").glob("*/children")
    return sorted(pid for each in files for pid in each.read_text().split())


def pools():
    """Importing threadpoolctl changes the environment, so it is left for duality to import."""
    module = sys.modules.get("threadpoolctl")
    return {e["filepath"]: e["num_threads"] for e in module.threadpool_info()} if module else {}


def descriptors():
    """The open files, but for the fonts that Matplotlib keeps in its own cache."""
    files = [str(each.readlink()) for each in Path("/proc/self/fd").iterdir() if each.exists()]
    return {name: files.count(name) for name in files if not name.endswith(".ttf")}


def state():
    os.umask(mask := os.umask(0))
    return {
        "numpy errors": np.geterr(),
        "numpy printing": np.get_printoptions(),
        "numpy seed": {"state": repr(np.random.get_state()[1:3])},
        "random": {"state": hash(random.getstate())},
        "rcParams": {key: repr(value) for key, value in dict.items(matplotlib.rcParams)},
        "pyplot": {"loaded": "matplotlib.pyplot" in sys.modules},
        "filters": {repr(each): True for each in warnings.filters},
        "hooks": {"all": (warnings.showwarning, sys.excepthook, sys.stdout, sys.stderr)},
        "logging": {
            "root": (logging.root.level, [*logging.root.handlers], logging.root.manager.disable)
        },
        "signals": {int(each): signal.getsignal(each) for each in signal.valid_signals()},
        "environment": dict(os.environ),
        "process": {"cwd": Path.cwd(), "umask": mask, "locale": locale.setlocale(locale.LC_ALL)},
        "python": {"path": [*sys.path], "depth": sys.getrecursionlimit(), "gc": gc.isenabled()},
        "numbers": {"digits": sys.get_int_max_str_digits(), "decimal": decimal.getcontext().prec},
        "pools": pools(),
        "threads": {each.name: True for each in threading.enumerate()},
        "descriptors": descriptors(),
        "children": dict.fromkeys(children(), True),
        "files": {each.name: True for each in Path().iterdir() if "report" not in each.name},
    }


def changes(before):
    """What differs, once our idle threads have had time to end. A new library has a new pool."""
    for _ in range(20):
        after = state()
        after["pools"] = {key: after["pools"][key] for key in before["pools"]}
        found = [
            f"{kind}: {key}"
            for kind, old in before.items()
            for key in {*old, *after[kind]}
            if old.get(key) != after[kind].get(key)
        ]
        if not found:
            break
        time.sleep(0.05)
    return found


def main():
    x, n, X = cp.Variable(2), cp.Variable(integer=True), cp.Variable((3, 3), symmetric=True)
    linear = cp.Problem(cp.Maximize(cp.sum(x)), [x <= 1, np.array([1, 2]) @ x <= 2])
    cut = cp.Problem(cp.Maximize(cp.sum(X)), [X >> 0, cp.diag(X) == 1])
    curved = cp.Problem(cp.Minimize(cp.quad_form(x, np.eye(2) + 1)), [x >= 1])
    ball = cp.Problem(cp.Maximize(cp.sum_squares(x - 1)), [cp.sum_squares(x) <= 1])
    np.seterr(all="raise")
    matplotlib.rcParams.update({"lines.linewidth": 7, "backend": "pdf"})
    signal.signal(signal.SIGINT, lambda *_: None)
    before = state()

    import duality

    calls = {
        "import": lambda: duality.verify,
        "verify": lambda: duality.verify(curved, solver=["OSQP", "ECOS", "SCS", "HIGHS"]),
        "semidefinite": lambda: duality.verify(cut, solver="QICS"),
        "integer": lambda: duality.verify(cp.Problem(cp.Maximize(n), [n <= 2.5])),
        "quadratic": lambda: duality.verify(ball),
        "check": lambda: duality.check(linear, {x: [1, 0.5]}),
        "prove": lambda: duality.prove(linear).save("report-proof.json"),
        "sensitivity": lambda: duality.sensitivity(linear).to_frame(),
        "save": lambda: [duality.verify(linear).save(f"report.{s}") for s in ("html", "tex")],
        "compare": lambda: duality.compare(linear, "HIGHS", results="report.jsonl"),
    }
    seen = {}
    for name, call in calls.items():
        call()
        seen[name], before = changes(before), state()
    seen["planted"] = changes({**before, "random": {"state": 0}})
    print(json.dumps(seen))


if __name__ == "__main__":
    main()
