import gc
import os
import sys
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import pytest
from hypothesis import HealthCheck, settings

from duality.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("DUALITY_EXAMPLES", 24)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The libraries and the cases live to the end, so the collector need not walk them."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_make_parametrize_id(val):
    """Short, and the same in every process: gzip and zip data hold the time."""
    if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 60):
        return type(val).__name__
    return None


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    """The command line, in an empty folder. It gives the status, the output and the errors."""
    monkeypatch.chdir(tmp_path)

    def command(*args, **files):
        for name, contents in files.items():
            Path(name.replace("_", ".")).write_text(contents, encoding="utf-8")
        monkeypatch.setattr(sys, "argv", ["duality", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capfd.readouterr())

    return command
