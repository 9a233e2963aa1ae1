"""Say, in the report on a given point, that the problem itself is infeasible or unbounded."""

from dataclasses import replace
from math import inf

import numpy as np

from duality.judge.verdict import Fault, Verdict, decide
from duality.paper.typeset.document import Section, Table
from duality.report.from_evidence import evidence_of, rejudge
from duality.report.report import Report, prepend_sections
from duality.report.tables import SHOWN
from duality.runtime.messages import abridged

NO_OPTIMUM = (Verdict.INFEASIBLE, Verdict.UNBOUNDED)
#: The sections of `verify`'s report that explain these verdicts.
_EXPLANATIONS = ("The conflict", "The ray")


def with_no_optimum(report: Report, own: Report) -> Report:
    """Return the `report` of `check`, with the reason why no point could have passed.

    `own` is the report that `verify` gives on the same problem. Unless it shows that there is no
    optimum, nothing changes. The point stays `refuted`, and the rows in conflict become `active`.
    """
    known = evidence_of(own)
    is_empty = any(each and each.value == inf for each in (known.lower, known.primal_floor))
    if own.verdict not in NO_OPTIMUM and not (own.verdict is Verdict.GAP and is_empty):
        return report
    evidence = replace(
        evidence_of(report), upper=known.upper, lower=known.lower, primal_floor=known.primal_floor
    )
    if (fault := decide(evidence).fault) is None:
        return report
    sections = [s for s in own._sections if isinstance(s, Section) and s.title in _EXPLANATIONS]
    if own.verdict is Verdict.UNBOUNDED:
        sentences = [f"the problem is unbounded, so no point is optimal: {own.summary}"]
    else:
        sentences = [f"the problem is infeasible: {own.summary}"]
        rows = [c.row_name(int(i)) for c in own.constraints for i in np.flatnonzero(c.active)]
        if rows and "in conflict" not in own.summary:
            sentences.append(f"The rows in conflict are {abridged(rows, 4)}.")
        if rows and not sections:
            table = Table(("row",), tuple((name,) for name in rows[: 2 * SHOWN]))
            sections = [Section("The conflict", (table,))]
        report = replace(report, constraints=own.constraints, _constraint_ids=own._constraint_ids)
    if fault is Fault.INFEASIBLE and report.verdict is Verdict.REFUTED:
        sentences.append(
            f"In particular, {report.summary}" if is_empty else f"Also, {report.summary}"
        )
    report = replace(rejudge(report, evidence), summary=" ".join(sentences))
    return prepend_sections(report, *sections)
