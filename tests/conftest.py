import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=25, database=None)
settings.load_profile("quick")

DATA = Path(os.environ.get("COGDIAG_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_configure(config):
    """Compiling and sampling are most of the work, so a run's processes share what they make."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        config.add_cleanup(folder.cleanup)
        os.environ["COGDIAG_TEST_RUN"] = folder.name
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(folder.name, "compiled")))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which belong to others and are not part of the project."""
    if not DATA.is_dir():
        if os.environ.get("COGDIAG_REQUIRE_DATA"):
            pytest.fail(f"no real data sets in {DATA}")
        pytest.skip("the real data sets are absent: set COGDIAG_DATA to their folder")
    return DATA


@pytest.fixture(scope="session")
def reference(real_data):
    """The folder of values that other programs gave for the real data sets."""
    return real_data.parent / "reference"
