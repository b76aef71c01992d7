import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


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
    from tests.workspaces import build

    return build(tmp_path_factory.mktemp("built"))


@pytest.fixture
def clone(built, tmp_path):
    return Path(shutil.copytree(built, tmp_path / "clone"))
