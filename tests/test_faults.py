"""Kills, full disks, damage and limits: nothing unfinished passes for finished."""

import gzip
import os
import shutil
import socket
import tarfile
import threading
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pipeline.ingest.archives import as_folder, download
from pipeline.ingest.decode import MAX_FILE_BYTES, decode
from pipeline.store import sheets
from pipeline.store.errors import InputError
from pipeline.store.frames import Frame, read_frames, write_frames
from pipeline.store.params import read_yaml
from pipeline.store.weights import read_weights, write_weights
from tests.helpers import edit_params, noise
from tests.workspaces import contents, repro, shell, started, succeeds, wait_for


def stages_in(folder):
    """Not their launchers, nor the server that forked them."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_forked = "--serve" in process.cmdline() and "--serve" in process.parent().cmdline()
            found += [process] * (is_forked and Path(process.cwd()) == folder)
    return found


@pytest.mark.parametrize(
    ("cell", "output", "victim"),
    [
        ("render@rendered", "data/frames/rendered", "stage"),
        ("attack@sar-0-vit-deepfool", "data/attack/sar/0/vit/deepfool", "stage"),
        ("detector", "models/detector", "dvc"),
        ("evaluate@sar-0", "reports/evaluate/sar/0", "stage"),
        ("report", "reports/index.html", "dvc"),
    ],
)
def test_after_kill_9_the_next_repro_recovers(built, clone, cell, output, victim):
    lock = clone / "dvc.lock"  # Under another name its entry counts for nothing.
    lock.write_text(lock.read_text().replace(f"\n  {cell}:\n", "\n  forgotten:\n"))
    with started(clone, "dvc", "repro", "--no-run-cache", "--single-item", cell) as dvc:
        (stage,) = wait_for(lambda: stages_in(clone))
        if output.startswith("data"):
            wait_for(lambda: any((clone / output).parent.glob(".partial-*")))
        (dvc if victim == "dvc" else stage).kill()
        assert dvc.wait(60)
    wait_for(lambda: not stages_in(clone))
    assert not (clone / output).exists()
    assert repro(clone, f"--no-run-cache {cell}") == {cell}
    assert contents(clone / output) == contents(built / output)
    assert not list(clone.rglob(".partial-*"))


@pytest.mark.parametrize(
    ("cell", "output", "key", "entry"),
    [
        ("train sar 0 cnn", "models/train", "train", "cnn"),
        ("defend sar 0 hard", "models/defend", "defend", "hard"),
        ("rustan", "models/rustan", "rustan", None),
    ],
)
def test_training_resumes_and_ends_the_same(clone, monkeypatch, cell, output, key, entry):
    monkeypatch.setenv("AEROBUST_CHECKPOINT_S", "0")
    chosen = read_yaml(clone / "params.yaml")[key]
    own = chosen[entry] if entry else chosen
    own |= {"epochs": 6} if entry else {"steps": 210, "batch_size": 2}
    edit_params(clone, **{key: chosen})
    command, kept = f"python -m pipeline.stages {cell}", clone / "models/.checkpoints"

    def interrupt():
        with started(clone, *command.split()):
            wait_for(lambda: list(kept.joinpath(*cell.split()).glob("[a-z]*")))
            stages_in(clone)[0].kill()

    succeeds(clone, command)
    whole = contents(clone / output)
    interrupt()
    assert "resuming at step" in shell(clone, command).stderr
    assert contents(clone / output) == whole
    assert contents(kept) == {}

    if not entry:
        interrupt()
        edit_params(clone, **{key: own | {"lr": 1e-4}})
        done = shell(clone, command)
        assert (done.returncode, "resuming" in done.stderr) == (0, False)


@pytest.mark.parametrize(
    ("cell", "output"),
    [
        ("ingest sar", "data/ingest/sar"),
        ("evaluate sar 0", "reports/evaluate/sar/0"),
        ("reader", "models/reader/weights.safetensors"),
    ],
)
def test_a_full_disk_is_one_line_and_leaves_nothing(built, clone, cell, output):
    """A limit on the size of files fails a write just as a full disk does."""
    succeeds(clone, f"rm -r {output}")
    done = shell(clone, f"ulimit -f 8; AEROBUST_FORK=0 python -B -m pipeline.stages {cell}")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("error: ")
    assert "Traceback" not in done.stderr
    assert not (clone / output).exists()
    assert not list(clone.rglob(".partial-*"))
    repro(clone, cell.replace(" ", "@", 1).replace(" ", "-"))
    assert contents(clone / output) == contents(built / output)


def test_a_video_that_the_disk_cut_short_is_not_kept(tmp_path):
    script = (
        "import sys, pathlib, numpy; from pipeline.export.annotated import video_sink\n"
        "with video_sink(path := pathlib.Path(sys.argv[1]), 30) as add:\n"
        "    for _ in range(30): add(path, numpy.random.randint(0, 255, (96, 96, 3), 'uint8'))"
    )
    for name in ("a.mp4", "a.avi"):
        done = shell(tmp_path, f'ulimit -f 64; python -B -c "{script}" {name}')
        assert "is the disk full?" in done.stderr
    assert not list(tmp_path.iterdir())


def flip_a_byte(path, share):
    content = bytearray(path.read_bytes())
    content[int(share * (len(content) - 1))] ^= 0x10
    path.write_bytes(content)


def test_damaged_outputs_are_named_and_repro_restores_them(built, clone):
    shard, weights = "data/frames/rendered/images-00000.parquet", "models/mix/weights.safetensors"
    for name in (shard, weights):
        flip_a_byte(clone / name, 0.5)
    for command, name in (
        ("export rendered --format coco --out out", shard),
        ("predict 'my frames/images/clip0_0.jpg'", weights),
    ):
        assert f"error: {name} is damaged" in shell(clone, f"aerobust {command}").stderr
    assert not (clone / "out").exists()
    repro(clone)
    assert all(contents(clone / name) == contents(built / name) for name in (shard, weights))


@given(st.floats(0, 1), st.booleans())
def test_damage_anywhere_never_changes_pixels_or_weights_unnoticed(tmp_path_factory, share, is_cut):
    folder, tensor = tmp_path_factory.mktemp("damage"), torch.arange(500.0)
    pictures = [noise(seed).tobytes() for seed in range(4)]
    write_frames(folder, (Frame(id="a", image=each) for each in pictures), {})
    write_weights(folder / "weights", {"w": tensor}, {})
    for path in folder.iterdir():
        if is_cut:
            os.truncate(path, int(share * (path.stat().st_size - 1)))
        else:
            flip_a_byte(path, share)
    with suppress(InputError):
        assert [frame.image for frame in read_frames(folder)] == pictures
    with suppress(InputError):
        assert read_weights(folder / "weights")[0]["w"].equal(tensor)


def test_a_download_cut_short_leaves_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def answer():
            with server.accept()[0] as client:
                client.recv(4096)
                client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\n" + bytes(100))

        threading.Thread(target=answer, daemon=True).start()
        with pytest.raises(InputError, match="cut short"):
            download(f"http://127.0.0.1:{server.getsockname()[1]}/a", "0" * 64, tmp_path / "a")
    assert not list(tmp_path.iterdir())


def test_an_archive_that_expands_too_far_is_refused_from_its_headers(tmp_path):
    member = tarfile.TarInfo("a/zeros.png")
    member.size = 2**29  # The bytes themselves are not there, so reading on would fail otherwise.
    (tmp_path / "a.tgz").write_bytes(gzip.compress(member.tobuf() + bytes(2**16)))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a/zeros.png", b"0")
        archive.getinfo("a/zeros.png").file_size = 2**29
    for name in ("a.tgz", "a.zip"):
        with pytest.raises(InputError, match="200 times its size"), as_folder(tmp_path / name):
            pass


def test_a_huge_file_or_table_is_refused_unread(tmp_path):
    (path := tmp_path / "huge").touch()
    os.truncate(path, MAX_FILE_BYTES + 1)
    for read in (
        lambda: decode(path, ""),
        lambda: sheets.read_sheet(path, []),
        lambda: read_yaml(path),
    ):
        with pytest.raises(InputError, match="over the limit"):
            read()


def test_a_stage_prints_its_own_error_and_nothing_else(clone):
    assert shell(clone, "python -m pipeline.stages split sar 0").stderr == ""
    shutil.rmtree(clone / "data/ingest/sar")
    failed = shell(clone, "python -m pipeline.stages split sar 0")
    assert failed.returncode == 1
    assert failed.stderr.startswith("error: ")
    assert len(failed.stderr.splitlines()) == 1
