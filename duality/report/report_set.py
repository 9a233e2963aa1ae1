"""Several reports that are shown and saved together."""

from dataclasses import dataclass, replace
from typing import Any

from duality.judge.verdict import Verdict
from duality.paper.typeset.document import Document, Section
from duality.report.output.saving import Savable
from duality.report.output.serialization import SCHEMA
from duality.report.output.terminal import to_text
from duality.report.report import Report


@dataclass(frozen=True, eq=False)
class ReportSet(Savable):
    """Several reports as one. It shows its own `sections`, or else each report in turn."""

    title: str
    summary: str
    reports: tuple[Report, ...]
    sections: tuple[Section, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """The first verdict that is not `verified`, if there is one."""
        others = (each.verdict for each in self.reports if each.verdict is not Verdict.VERIFIED)
        return next(others, Verdict.VERIFIED)

    def _document(self) -> Document:
        sections = list(self.sections)
        for number, report in enumerate(() if sections else self.reports, 1):
            document = report._document()
            sections.append(Section(f"{number}. {document.title}", document.lead))
            sections += [replace(s, title=f"{number}. {s.title}") for s in document.sections]
        return Document(self.title, (f"{self.verdict.upper()}: {self.summary}",), tuple(sections))

    def _data(self) -> dict[str, Any]:
        reports = [{"schema": SCHEMA, **report._data()} for report in self.reports]
        return {"kind": "set", "verdict": self.verdict, **vars(self), "reports": reports}

    def __str__(self) -> str:
        if self.sections:
            return to_text(self._document().brief())
        return f"\n\n{'═' * 100}\n\n".join(map(str, self.reports))
