"""The rows that a tree shows to be in conflict."""

from dataclasses import replace
from math import inf

import numpy as np

from duality.conic.budget import Budget
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.internals import Equality, Inequality
from duality.model.standard_form import Block, Model
from duality.paper.typeset.document import Section
from duality.report.named_point import NamedPoint
from duality.report.report import Report
from duality.runtime.deadline import Deadline
from duality.search.deletion_filter import deletion_filter
from duality.search.flat_layout import Layout
from duality.search.tree.branch_and_bound import Goal
from duality.search.tree.prover import model_prover

_SECONDS, _SOLVES = 5.0, 500
_TITLE = "The conflict"


def with_conflict(report: Report, own: Report, model: Model, budget: Budget) -> Report:
    """Return the report on an infeasible problem, with no point, and with the rows in conflict.

    `own` is the report before the tree. If it names the rows already, they are kept.
    """
    sections = [s for s in report._sections if not isinstance(s, Section) or s.detail]
    named = [s for s in own._sections if isinstance(s, Section) and s.title == _TITLE]
    report = replace(report, point=NamedPoint({}), local=None, _sections=(*named, *sections))
    if named:
        return replace(report, summary=f"{report.summary} {own.summary.rpartition('. ')[2]}")
    if not all(isinstance(block.constraint, Inequality | Equality) for block in model.blocks):
        return replace(report, constraints=())
    layout, deadline = Layout.of(model), min(budget.deadline, Deadline.after(_SECONDS))

    def is_feasible(rows: Array) -> bool | None:
        kept = zip(model.blocks, layout.split(rows), strict=True)
        blocks = tuple(marked_rows(block, marks) for block, marks in kept if marks.any())
        goal = Goal(deadline.share(0.5), budget.tol, max_solves=_SOLVES)
        if (
            prover := model_prover(replace(model, objective=al.number(0.0), blocks=blocks), goal)
        ) is None:
            return None
        bounds = prover.tree.minimized
        return True if bounds.upper < inf else False if bounds.lower == inf else None

    conflict = deletion_filter(np.ones(len(layout.is_equality), bool), is_feasible, deadline)
    unknown = np.full(len(conflict.rows), np.nan)
    finding = "A checked tree of boxes shows that no point meets these rows."
    return replace(
        report,
        summary=f"{report.summary} {conflict.sentence(layout)}",
        constraints=layout.results(unknown, unknown, conflict.rows),
        _constraint_ids=layout.ids,
        _sections=(conflict.section(layout, _TITLE, finding), *sections),
    )


def marked_rows(block: Block, marks: Array) -> Block:
    """Return the block's rows that are marked."""
    if marks.all():
        return block
    rows = al.flat(block.constraint.expr)[np.flatnonzero(marks.ravel(order="F"))]
    return Block.of(type(block.constraint)(rows, al.number(0.0)))
