"""Workspaces made by an installed package, and refreshed after an upgrade."""

import zipfile
from pathlib import Path

import pytest

from pipeline.cli import workspaces
from tests.helpers import ROOT, aerobust
from tests.workspaces import contents, copy, init_from, succeeds

EDITED = Path("pipeline/onboard/alerts.py")


def test_a_git_url_makes_the_workspace_that_the_wheel_did(built, tmp_path):
    for name in ("pipeline", "pyproject.toml", "README.md", *workspaces.BESIDE_THE_CODE):
        copy(ROOT / name, tmp_path / "origin" / name)
    succeeds(tmp_path / "origin", "git init -q && git add -A && git commit -qm release")
    site = init_from(f"git+{(tmp_path / 'origin').as_uri()}", tmp_path / "made")
    assert (site / "pipeline/workspace/dvc.yaml").is_file()
    assert (tmp_path / "made/.aerobust.zip").read_bytes() == (built / ".aerobust.zip").read_bytes()
    assert "check" in succeeds(tmp_path / "made", "dvc stage list --name-only").split()


@pytest.fixture
def made(tmp_path, monkeypatch):
    assert aerobust("init", tmp_path / "my study").exit_code == 0
    monkeypatch.chdir(tmp_path / "my study")
    return workspaces._installed()


def test_init_overwrites_nothing(made, tmp_path):
    assert "`aerobust upgrade`" in aerobust("init", ".").stderr
    (tmp_path / "params.yaml").write_text("mine")
    assert "already has a params.yaml" in aerobust("init", tmp_path).stderr
    assert "'smoke'" in aerobust("init", tmp_path / "other", "--profile", "smok").stderr
    assert {path.name for path in tmp_path.iterdir()} == {"my study", "params.yaml"}


def test_an_upgrade_is_merged_with_the_users_edits(made, monkeypatch):
    old = made[EDITED.as_posix()]
    EDITED.write_bytes(b"# mine\n" + old)
    Path("plugins/mine.py").write_text("x = 1\n")
    Path("pipeline/render/sar.py").write_text("# mine too\n")
    params = Path("params.yaml").read_text().replace("seeds: [0]", "seeds: [3]  # lucky")
    Path("params.yaml").write_text(params.replace("gates: {}\n", ""))
    new = made | {
        EDITED.as_posix(): old + b"# theirs\n",
        "pipeline/new.py": b"",
        "dvc.yaml": b"a\n",
    }
    del new["pipeline/render/sar.py"], new["pipeline/render/aerial.py"]
    monkeypatch.setattr(workspaces, "_installed", lambda: new)

    assert aerobust("upgrade").exit_code == 0
    assert EDITED.read_bytes() == b"# mine\n" + old + b"# theirs\n"
    assert Path("dvc.yaml").read_bytes() == b"a\n"
    assert Path("pipeline/new.py").exists()
    assert not Path("pipeline/render/aerial.py").exists()
    assert Path("pipeline/render/sar.py").read_text() == "# mine too\n"
    assert Path("plugins/mine.py").read_text() == "x = 1\n"
    assert "seeds: [3]  # lucky" in Path("params.yaml").read_text()
    assert "gates: {}" in Path("params.yaml").read_text()
    before = contents(Path())
    assert aerobust("upgrade").exit_code == 0
    assert contents(Path()) == before


def test_edits_to_the_same_line_are_both_kept_until_the_user_chooses(made, monkeypatch):
    old = made[EDITED.as_posix()]
    EDITED.write_bytes(old + b"# mine\n")
    new = made | {EDITED.as_posix(): old + b"# theirs\n"}
    monkeypatch.setattr(workspaces, "_installed", lambda: new)
    for _ in range(2):
        done = aerobust("upgrade")
        assert (done.exit_code, str(EDITED) in done.stderr) == (1, True)
        assert EDITED.read_text().endswith(
            "<<<<<<< yours\n# mine\n=======\n# theirs\n>>>>>>> new\n"
        )
    EDITED.write_bytes(old)
    assert aerobust("upgrade").exit_code == 0


def test_an_older_package_leaves_a_newer_workspace_alone(made):
    with zipfile.ZipFile(workspaces.ORIGINAL, "a") as archive:
        archive.comment = b"99.0"
    before = contents(Path())
    assert "is from aerobust 99.0" in aerobust("upgrade").stderr
    assert contents(Path()) == before
