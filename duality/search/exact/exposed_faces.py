"""Facial reduction in exact arithmetic: the search for multipliers that expose a face.

They are the feasible points of   Aᵀz = 0,  bᵀz = 0,  z in K*,  ⟨centre of K, z⟩ = 1.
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
    """The program on the least face that is found, and the multipliers that lead there."""
    found: list[Exposing] = []
    while p.cones:
        try:
            point = exact_point(_exposing(p), deadline)
        except GaveUp:
            break
        if point is None:
            break
        found.append(Exposing(point.x, point.bases))
        p = on_face(p, found[-1])
    return p, found


def _exposing(p: Program) -> Program:
    """Only the curved cones count in the last row, so each round makes one of them smaller."""
    dual = dual_program(without_objective(p))
    centre = [entry for cone in p.cones for entry in float_cone(cone).centre()]
    size = {len(p.rows) + k: fmpq(int(entry)) for k, entry in enumerate(centre) if entry}
    return replace(
        dual, linear={}, rows=[*dual.rows, (dual.linear, "=", ZERO), (size, "=", fmpq(1))]
    )
