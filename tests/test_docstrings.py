"""Every public name is documented in the NumPy style, with an example that runs."""

import doctest
import inspect
import subprocess
import sys

import pytest

import duality

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (duality, duality.svm)
    for name in module.__all__
    if name != "svm"
}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_has_its_sections(name):
    thing = PUBLIC[name]
    text = inspect.getdoc(thing)
    assert "Examples\n--------" in text
    if inspect.isfunction(inspect.unwrap(thing)):
        assert "Parameters\n----------" in text
        assert "Returns\n-------" in text or "Raises\n------" in text
        assert all(each in text for each in inspect.signature(thing).parameters)


@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(PUBLIC[name], name, globs={}):
        runner.run(example)
    assert runner.tries and not runner.failures


def test_verdicts_and_reports_need_no_cvxpy():
    code = "import sys, duality; duality.Report, duality.Verdict; assert 'cvxpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
