"""Identify the build that judges a run, so that a sweep reuses no verdict of another build.

A build is the versions of this package, CVXPY and the solver, with a hash of this package's
source. The hash is there because an editable install changes without a new version number.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from duality.report.provenance import provenance

#: The version of each package by name, and the hash of the source under `SOURCE`.
Build = Mapping[str, str]

SOURCE = "duality source"
#: The build of a saved run that records none. Only this version saved such runs.
UNRECORDED: Build = {"duality-toolkit": "0.1.0"}


def source_hash(package: Path = Path(__file__).parents[1]) -> str:
    """Hash the names and contents of the package's Python files, whatever their line endings.

    It is not cached, since each sweep's workers import the files as they are on disk by then.
    """
    files = {path.relative_to(package).as_posix(): path for path in package.rglob("*.py")}
    digest = hashlib.sha256()
    for name, path in sorted(files.items()):
        if path.is_file():
            contents = path.read_bytes().replace(b"\r\n", b"\n")
            digest.update(b"%b\0%b\0" % (name.encode(errors="replace"), contents))
    return digest.hexdigest()[:16]


def current_build(solver: str) -> Build:
    """Return the build that would judge a run of this solver on this machine."""
    found = provenance([solver], {}, "").versions
    versions = {name: found[name] for name in found if name not in ("python", "numpy", "scipy")}
    return {**versions, SOURCE: source_hash()}


def describe_change(old: Build, new: Build) -> str:
    """Say how the build of a saved run differs from the current one."""
    changes = [
        f"{name} was {old[name]} and is {version}"
        for name, version in new.items()
        if name != SOURCE and old.get(name, version) != version
    ]
    return ", ".join(changes) or "the source code of duality has changed"
