import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

# Many tests compare bytes, which a GPU does not repeat; test_cuda.py says how to use one.
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """One worker starts on the workspace while the other runs the tests that need none."""
    items.sort(key=lambda item: "built" not in item.fixturenames)


@pytest.fixture(scope="session")
def real_data():
    if "AEROBUST_REAL_DATA" not in os.environ:
        pytest.skip("AEROBUST_REAL_DATA does not name a folder of real data")
    return Path(os.environ["AEROBUST_REAL_DATA"])


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty workspace with the smoke profile, as the working directory."""
    from pipeline.profiles import profile_text

    (tmp_path / "params.yaml").write_text(profile_text("smoke"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Made once for all workers. Tests only read it, and run DVC in a clone."""
    from tests.workspaces import build

    root = tmp_path_factory.getbasetemp()
    folder = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "built"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            build(folder)
    assert (folder / "reports/index.html").exists(), "another worker failed to build it"
    return folder


@pytest.fixture
def clone(built, tmp_path):
    return Path(
        shutil.copytree(built, tmp_path / "clone", ignore=shutil.ignore_patterns("__pycache__"))
    )
