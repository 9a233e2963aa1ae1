"""scikit-learn's own SVM tests, with our classes in place of theirs.

    python benchmarks/svm_stand_in.py [CLASS]...

Replaces the classes named, or all four. Prints how many of the tests that use one of ours pass,
and the reason for each that fails.
"""

import sys
import tempfile
from collections import defaultdict

import pytest
import sklearn.svm

import duality.svm

CLASSES = ("SVC", "NuSVC", "SVR", "OneClassSVM")
FILES = ("sklearn.svm.tests.test_svm", "sklearn.svm.tests.test_sparse")


class Tally:
    """A pytest plugin that notes the outcome of each test that uses one of the classes."""

    def __init__(self, classes):
        self.classes, self.is_used = classes, False
        self.passed, self.failed = 0, defaultdict(list)

    def _watch(self, frame, event, _):
        if frame.f_globals.get("__name__", "").startswith("duality."):
            self.is_used = True
            sys.settrace(None)

    def pytest_runtest_call(self, item):
        given = getattr(item, "callspec", None)
        self.is_used = any(each in self.classes for each in _types(given))
        sys.settrace(self._watch)

    def pytest_runtest_logreport(self, report):
        if report.when != "call":
            return
        sys.settrace(None)
        if self.is_used and report.passed:
            self.passed += 1
        elif self.is_used and report.failed:
            name = report.nodeid.split("::")[-1].split("[")[0]
            self.failed[name].append(" ".join(report.longrepr.reprcrash.message.split())[:150])


def _types(given):
    values = given.params.values() if given else ()
    return [each if isinstance(each, type) else type(each) for each in values]


if __name__ == "__main__":
    names = sys.argv[1:] or CLASSES
    for name in names:
        setattr(sklearn.svm, name, getattr(duality.svm, name))
    tally = Tally([getattr(duality.svm, name) for name in names])
    with tempfile.TemporaryDirectory() as folder:
        quiet = ["-p", "no:cacheprovider", "-p", "no:terminal", "-c", "/dev/null"]
        pytest.main([*quiet, "--rootdir", folder, "--pyargs", *FILES], plugins=[tally])
    total = tally.passed + sum(map(len, tally.failed.values()))
    print(f"{tally.passed} of the {total} tests that use {', '.join(names)} pass.\n")
    for name, reasons in tally.failed.items():
        print(f"- {name} ({len(reasons)}): {reasons[0]}")
