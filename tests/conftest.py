import os

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("DUALITY_EXAMPLES", 24)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val):
    """Short, and the same in every process: gzip and zip data hold the time."""
    if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 60):
        return type(val).__name__
    return None
