"""Folders, archives and downloads, as a folder of files."""

import hashlib
import http.client
import shutil
import tarfile
import urllib.request
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO

from pipeline.store.errors import InputError
from pipeline.store.files import atomic
from pipeline.store.work import progress

MAX_UNPACKED_BYTES = 200 * 2**30
CHUNK_BYTES = 2**20


def download(url: str, sha256: str, target: Path) -> None:
    """Nothing reaches `target` unless all of it has the expected digest."""
    digest = hashlib.sha256()
    with atomic(target) as draft, draft.open("wb") as file:
        try:
            with urllib.request.urlopen(url, timeout=60) as response:
                total_mb = -(-response.length // CHUNK_BYTES) if response.length else None
                chunks = iter(lambda: response.read(CHUNK_BYTES), b"")
                for chunk in progress(chunks, "download, MB", total_mb):
                    digest.update(chunk)
                    file.write(chunk)
                if response.length:
                    raise InputError("the download was cut short; run it again")
        except (OSError, http.client.HTTPException) as error:
            raise InputError(f"the url cannot be downloaded ({error})") from error
        if digest.hexdigest() != sha256.lower():
            raise InputError(f"the file's sha256 is {digest.hexdigest()}, not {sha256}")


@contextmanager
def as_folder(path: Path) -> Iterator[Path]:
    """`path` itself, or a temporary folder that holds what the archive does."""
    if path.is_dir():
        yield path
        return
    if not path.exists():
        raise InputError(f"{path} does not exist")
    with TemporaryDirectory() as scratch:
        try:
            _unpack(path, Path(scratch))
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{path}: the archive cannot be unpacked ({error})") from error
        yield Path(scratch)


def _unpack(archive: Path, folder: Path) -> None:
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            members = [member for member in tar if not member.isdir()]
            if links := [m.name for m in members if not (m.isfile() or m.islnk())]:
                raise InputError(f"{archive}: {links[0]} is a link or a device, not a file")
            targets = _targets(archive, folder, [(m.name, m.size) for m in members])
            for member, target in zip(members, targets, strict=True):
                _copy(tar.extractfile(member), target)
    elif zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            entries = [e for e in zipped.infolist() if not e.filename.endswith(("/", "\\"))]
            targets = _targets(archive, folder, [(e.filename, e.file_size) for e in entries])
            for entry, target in zip(entries, targets, strict=True):
                _copy(zipped.open(entry), target)
    else:
        raise InputError(f"{archive} is not a folder, nor a whole zip or tar archive")


def _targets(archive: Path, folder: Path, members: list[tuple[str, int]]) -> list[Path]:
    """Where each member goes. Checks them all before anything is written."""
    total = sum(size for _, size in members)
    if total > (room := min(MAX_UNPACKED_BYTES, shutil.disk_usage(folder).free)):
        raise InputError(f"{archive} unpacks to {total:,} bytes; there is room for {room:,}")
    names = [PureWindowsPath(name) for name, _ in members]  # Splits at both kinds of slash.
    for name in names:
        if name.anchor or ".." in name.parts:
            raise InputError(f"{archive}: {name.as_posix()} points outside the archive")
    return [folder.joinpath(*name.parts) for name in names]


def _copy(source: IO[bytes] | None, target: Path) -> None:
    assert source is not None
    target.parent.mkdir(parents=True, exist_ok=True)
    with source, target.open("wb") as file:
        shutil.copyfileobj(source, file)
