"""What is needed to reproduce a result: versions, settings, and a hash of the data."""

import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from duality.paper.typeset.document import Section, Table

_ALWAYS = ("duality-toolkit", "cvxpy", "numpy", "scipy")
_PACKAGES = {"HIGHS": "highspy", "SMO": "numba", "NEWTON": "numba", "GUROBI": "gurobipy"}


@dataclass(frozen=True)
class Provenance:
    """Versions, settings, and a SHA-256 that is the same whenever the problem's data is."""

    versions: Mapping[str, str]
    settings: Mapping[str, str]
    data_hash: str

    def section(self) -> Section:
        """Return the section "To reproduce this"."""
        versions = ", ".join(f"{name} {number}" for name, number in self.versions.items())
        rows = (
            *self.settings.items(),
            ("versions", versions),
            ("SHA-256 of the data", self.data_hash),
        )
        return Section("To reproduce this", (Table(("what", "value"), rows),), detail=True)


def provenance(
    solvers: Iterable[str], settings: Mapping[str, object], data_hash: str
) -> Provenance:
    """Record the installed versions for these solvers. A setting of None is left out."""
    names = dict.fromkeys([*_ALWAYS, *(_PACKAGES.get(each, each.lower()) for each in solvers)])
    versions = {name: found for name in names if (found := _version(name))}
    given = {name: str(value) for name, value in settings.items() if value is not None}
    return Provenance({"python": platform.python_version(), **versions}, given, data_hash)


@cache
def _version(package: str) -> str | None:
    try:
        return version(package)
    except (PackageNotFoundError, ValueError):
        return None
