"""Facial reduction in exact arithmetic: the search for multipliers that expose a face.

They are the feasible points of   Aᵀz = 0,  bᵀz = 0,  z in K*,  ⟨centre of K, z⟩ = 1.

`judge/proof/exact_bounds.py` checks each z, and derives its face.
"""

from dataclasses import replace

from flint import fmpq

from duality.judge.proof.checker import ZERO, Program
from duality.judge.proof.exact_bounds import Exposing, on_face
from duality.runtime.deadline import Deadline, GaveUp
from duality.search.exact.conic_witnesses import dual_program, without_objective
from duality.search.exact.feasible_points import exact_point
from duality.search.exact.float_program import float_cone


def exposed_faces(p: Program, deadline: Deadline) -> tuple[Program, list[Exposing]]:
    """Return the program on the least face that is found, and the multipliers that expose it."""
    found: list[Exposing] = []
    while p.cones:
        try:
            point = exact_point(_exposing_program(p), deadline)
        except GaveUp:
            break
        if point is None:
            break
        found.append(Exposing(point.x, point.bases))
        p = on_face(p, found[-1])
    return p, found


def _exposing_program(p: Program) -> Program:
    """Return the program for z. Only curved cones count in its last row, so one must shrink."""
    dual = dual_program(without_objective(p))
    centre = [entry for cone in p.cones for entry in float_cone(cone).centre()]
    size = {len(p.rows) + k: fmpq(int(entry)) for k, entry in enumerate(centre) if entry}
    return replace(
        dual, linear={}, rows=[*dual.rows, (dual.linear, "=", ZERO), (size, "=", fmpq(1))]
    )
