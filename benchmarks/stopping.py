"""How long each verb runs past a time limit of 1 s, and past Ctrl-C, on everyday models.

python benchmarks/stopping.py [MODEL]...
"""

import os
import signal
import sys
import threading
import time
import warnings
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np
from everyday_shapes import MODELS

import duality

VERBS = {
    "verify": duality.verify,
    # A wrong point, with wrong multipliers, takes the longest road.
    "check": lambda problem, **limit: duality.check(
        problem,
        {each: np.ones(each.shape) for each in problem.variables()},
        [
            [np.ones(v.shape) for v in c.dual_variables]
            if len(c.dual_variables) > 1
            else np.ones(c.shape)
            for c in problem.constraints
        ],
        **limit,
    ),
    "sensitivity": duality.sensitivity,
    "prove": duality.prove,
}


def overrun(verb, problem, is_interrupted):
    """Return the seconds that the call took beyond the first."""
    timer = threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT))
    start = time.perf_counter()
    try:
        if is_interrupted:
            timer.start()
        verb(problem, time_limit=None if is_interrupted else 1)
        timer.cancel()
    except (KeyboardInterrupt, duality.DualityError):
        timer.cancel()
    return max(time.perf_counter() - start - 1, 0.0)


def main():
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for verb in VERBS.values():
        verb(MODELS["risk_limit"](0.5, np.random.default_rng(0)))
    print("| seconds past the limit, and past Ctrl-C |", " | ".join(VERBS), "|")
    print("| --- |" + " ---: |" * len(VERBS))
    for name in sys.argv[1:] or MODELS:
        problem = MODELS[name](10, np.random.default_rng(0))
        cells = (
            ", ".join(f"{overrun(v, problem, i):.1f}" for i in (False, True))
            for v in VERBS.values()
        )
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
