"""docs/teams.md, between two people: through a folder, and through a real S3 server."""

import json
import shutil

import pytest
import s3fs

from tests.helpers import edit_params
from tests.workspaces import contents, free_port, is_open, repro, shell, started, succeeds, wait_for

KEY, SECRET = "the-key-id", "the-secret-key"


@pytest.fixture
def s3(tmp_path):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not on the path")
    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    identity = {"name": "team", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
    (folder := tmp_path / "s3").mkdir()
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "master.raftHashicorp": "true",
        "master.electionTimeout": "1s",
        "volume.max": 20,
        "volume.minFreeSpace": "1GiB",
    }
    with started(folder, "weed", "server", *(f"-{k}={v}" for k, v in options.items())):
        wait_for(lambda: is_open(ports["s3.port"]))
        url = f"http://127.0.0.1:{ports['s3.port']}"
        s3fs.S3FileSystem(key=KEY, secret=SECRET, endpoint_url=url).mkdir("team")
        yield url


def publish(folder, private=()):
    """Has DVC track every source but the private ones, which then reach nobody."""
    (folder / ".git/info").mkdir(exist_ok=True)
    (folder / ".git/info/exclude").write_text("".join(f"/{name}\n" for name in private))
    shared = (f"'{path.name}'" for path in folder.glob("my *") if path.name not in private)
    succeeds(folder, f"dvc add {' '.join(shared)}")
    succeeds(folder, "git add -A && git commit -qm study && dvc push --run-cache")
    succeeds(folder.parent, f"git clone -q {folder} mate")
    return folder.parent / "mate"


def test_a_teammate_recomputes_nothing_of_the_study_or_of_an_edit(clone, tmp_path):
    succeeds(clone, f"dvc remote add --default team {tmp_path / 'remote'}")
    mate = publish(clone)
    succeeds(mate, "dvc pull")
    assert repro(mate) == set()
    assert contents(mate / "reports") == contents(clone / "reports")

    succeeds(clone, "dvc exp run -S detect.neighbours=3 && dvc push --run-cache")
    changes = json.loads(succeeds(clone, "dvc metrics diff --json"))["reports/metrics.json"]
    assert "recognition.sar.detector_auroc.bim" in changes
    plots = json.loads(succeeds(clone, "dvc plots diff --json"))
    assert not plots.get("errors")
    assert {len(each[0]["revisions"]) for each in plots["data"].values()} == {2}

    shutil.copy(clone / "params.yaml", mate)
    assert repro(mate, "--pull") == set()
    assert contents(mate / "reports") == contents(clone / "reports")


def test_through_s3_and_without_the_private_source(clone, s3):
    succeeds(clone, "dvc remote add --default team s3://team/aerobust")
    succeeds(clone, f"dvc remote modify team endpointurl {s3}")
    log_in = (
        f"dvc remote modify --local team access_key_id {KEY} && "
        f"dvc remote modify --local team secret_access_key {SECRET}"
    )
    succeeds(clone, log_in)
    mate = publish(clone, private=["my chips"])
    assert shell(mate, f"git grep -q -e {KEY} -e {SECRET}").returncode == 1
    succeeds(mate, f"{log_in} && dvc pull")
    assert not (mate / "my chips").exists()
    assert repro(mate, "--allow-missing") == set()

    assert "my chips" in shell(mate, "dvc repro").stderr
    for name in ("data/ingest", "data/drape", "reports"):
        assert contents(mate / name) == contents(clone / name)

    edit_params(mate, alerts={"bank_deg": 9})
    assert repro(mate, "--allow-missing pose") == {"check", "pose"}
