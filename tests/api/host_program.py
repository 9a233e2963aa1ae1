"""A program that uses CVXPY, QICS and HiGHS itself, and prints what duality changes in them.

tests/api/test_guest.py runs it in a fresh process.
"""

import json
import sys
from types import ModuleType

import cvxpy as cp
import highspy
import numpy as np
import qics  # noqa: F401

LIBRARIES = ("cvxpy", "qics", "highspy")


def attributes():
    """Each attribute of the libraries' modules and classes, with a copy of what a table holds."""
    owners = {k: v for k, v in list(sys.modules.items()) if k.partition(".")[0] in LIBRARIES}
    for module, owner in list(owners.items()):
        classes = ((k, v) for k, v in vars(owner).items() if isinstance(v, type))
        owners |= {f"{module}.{k}": v for k, v in classes if v.__module__ == module}
    return {
        (place, name): (value, entries(value))
        for place, owner in owners.items()
        for name, value in vars(owner).items()
        if not isinstance(value, ModuleType) and (callable(value) or not name.startswith("__"))
    }


def entries(value):
    if isinstance(value, dict):
        return list(value.items())
    return [(each, None) for each in value] if isinstance(value, list | set) else []


def changes(before):
    """The attributes that were replaced, and the keys that tables gained, lost or changed."""
    after, places, found = attributes(), {place for place, _ in before}, set()
    for key in {key for key in (*before, *after) if key[0] in places}:
        if key not in before or key not in after or before[key][0] is not after[key][0]:
            found.add(".".join(key))
            continue
        old, new = ({(id(k), id(v)): k for k, v in each[key][1]} for each in (before, after))
        found |= {repr((old | new)[entry]) for entry in old.keys() ^ new.keys()}
    return sorted(found)


def highs_takes(threads):
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("threads", threads)
    highs.addVariable(lb=1, obj=1)
    return highs.run() == highspy.HighsStatus.kOk


def main():
    x, u, n = cp.Variable(2), cp.Variable(2), cp.Variable(integer=True)
    X = cp.Variable((6, 6), symmetric=True)
    linear = cp.Problem(cp.Maximize(cp.sum(x)), [x <= 1, np.array([1, 2]) @ x <= 2, x[0] >= 0])
    cut = cp.Problem(cp.Maximize(cp.sum(X)), [X >> 0, cp.diag(X) == 1])
    linear.solve(solver="CLARABEL")  # CVXPY fills some caches of its own at its first solve.
    before, seen = attributes(), {}

    import duality

    cases = [(linear, "HIGHS"), (cut, "QICS"), (cp.Problem(cp.Maximize(n), [n <= 2]), None)]
    seen["verdicts"] = [duality.verify(p, solver=solver).verdict for p, solver in cases]
    str(duality.sensitivity(linear)), str(duality.dualize(cut))
    seen["changes"] = changes(before)
    # HiGHS refuses a second number of threads, so these also show that its scheduler was kept.
    seen["highs"] = [highs_takes(37), duality.verify(linear, solver="HIGHS").verdict]
    seen["highs"] += [highs_takes(36), highs_takes(37)]
    worst = duality.supremum(u @ x, u, [u >= 0, cp.sum(u) == 1])
    seen["robust"] = cp.Problem(cp.Minimize(worst), [x >= [1, 3]]).solve(solver="CLARABEL")
    seen["changes by a supremum"] = changes(before)
    print(json.dumps(seen))


if __name__ == "__main__":
    main()
