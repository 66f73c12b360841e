import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.cursor import CursorStore
from tests.support.product import Product

pytest_plugins = ["tests.support.history", "tests.support.mongo"]

settings.register_profile("quick", derandomize=True, database=None, deadline=None)
settings.load_profile("quick")

_SAMPLES = os.environ.get("AFTERWORD_SAMPLES")
_IN_CI = bool(os.environ.get("CI"))
# Neither says anything about the user; with them, the product's processes start as fast as the tests' own.
_KEPT = {name: os.environ[name] for name in ("PYTHONPYCACHEPREFIX", "SYSTEMROOT") if name in os.environ}


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """No test sees the real home or environment."""
    home = tmp_path_factory.mktemp("home").resolve()
    for name in list(os.environ):
        if name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    scratch = {
        "HOME": home,
        "AFTERWORD_HOME": home / "afterword",
        "PATH": path,
        "LANG": "C.UTF-8",
        "TZ": "UTC",
    }
    for name, value in (scratch | _KEPT).items():
        monkeypatch.setenv(name, str(value))
    return home


@pytest.fixture
def afterword(scratch_home, capsys):
    product = Product(scratch_home, capsys)
    yield product
    product.stop_processes()


@pytest.fixture
def cursor(scratch_home):
    store = CursorStore(scratch_home)
    yield store
    store.close()


@pytest.fixture
def samples():
    if _SAMPLES and Path(_SAMPLES).is_dir():
        return Path(_SAMPLES)
    return (pytest.fail if _IN_CI else pytest.skip)("AFTERWORD_SAMPLES does not name the captured samples")
