"""The rows that leave an integer problem with no point, though its relaxation has one."""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.standard_form import Block, Model
from duality.runtime.deadline import Deadline
from duality.search.deletion_filter import SECONDS, Conflict, deletion_filter
from duality.search.flat_layout import Layout
from duality.search.integer.branch_and_bound import IntegerSearch
from duality.search.integer.conditional_rows import factors
from duality.search.tree.conflict import marked_rows


def integer_conflict(model: Model, budget: Budget) -> Conflict:
    """Return an irreducible set of rows that, by HiGHS's search, no integer point meets."""
    layout, deadline = Layout.of(model), min(budget.deadline, Deadline.after(SECONDS))

    def is_feasible(rows: Array) -> bool | None:
        kept = zip(model.blocks, layout.split(rows), strict=True)
        blocks = tuple(_part(model, block, marks) for block, marks in kept if marks.any())
        own = replace(budget, deadline=deadline.share(0.25), runs=[])
        search = IntegerSearch(replace(model, objective=al.number(0.0), blocks=blocks), own)
        return True if search.point is not None else False if search.floor == np.inf else None

    return deletion_filter(np.ones(len(layout.is_equality), bool), is_feasible, deadline)


def _part(model: Model, block: Block, marks: Array) -> Block:
    """Return the block's rows that are marked."""
    if not marks.all() and (conditional := factors(model, block)):
        places = np.flatnonzero(marks.ravel(order="F"))
        return Block.of(cp.multiply(1 - conditional[0][places], conditional[1][places]) <= 0)
    return marked_rows(block, marks)
