"""Folders, archives and downloads, as a folder of files."""

import hashlib
import http.client
import shutil
import tarfile
import urllib.request
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO

from pipeline.store.errors import InputError
from pipeline.store.files import atomic
from pipeline.store.work import progress

MAX_UNPACKED_BYTES = 200 * 2**30
MAX_MEMBERS = 5_000_000
# Pictures shrink a few times at most. Small archives are exempt, being harmless.
MAX_EXPANSION, HARMLESS_BYTES = 200, 2**28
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
            listed = _within_limits(archive, folder, tar, lambda member: member.size)
            members = [member for member in listed if not member.isdir()]
            if links := [m.name for m in members if not (m.isfile() or m.islnk())]:
                raise InputError(f"{archive}: {links[0]} is a link or a device, not a file")
            targets = _targets(archive, folder, [m.name for m in members])
            for member, target in zip(members, targets, strict=True):
                _copy(tar.extractfile(member), target)
    elif zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            files = _within_limits(archive, folder, zipped.infolist(), lambda e: e.file_size)
            entries = [e for e in files if not e.filename.endswith(("/", "\\"))]
            targets = _targets(archive, folder, [e.filename for e in entries])
            for entry, target in zip(entries, targets, strict=True):
                _copy(zipped.open(entry), target)
    else:
        raise InputError(f"{archive} is not a folder, nor a whole zip or tar archive")


def _within_limits[Member](
    archive: Path, folder: Path, members: Iterable[Member], size_of: Callable[[Member], int]
) -> Iterator[Member]:
    """Stops at the first header past a limit: to reach a tar's next, all before it is inflated."""
    plausible = max(HARMLESS_BYTES, MAX_EXPANSION * archive.stat().st_size)
    limits = {
        min(MAX_UNPACKED_BYTES, shutil.disk_usage(folder).free): "all that there is room for",
        plausible: f"{MAX_EXPANSION} times its size; unpack it yourself if that is right",
    }
    most, total = min(limits), 0
    for number, member in enumerate(members, 1):
        if (total := total + size_of(member)) > most:
            raise InputError(f"{archive} unpacks to over {most:,} bytes, {limits[most]}")
        if number > MAX_MEMBERS:
            raise InputError(f"{archive} has over the limit of {MAX_MEMBERS:,} members")
        yield member


def _targets(archive: Path, folder: Path, members: list[str]) -> list[Path]:
    """Where each member goes. Checks them all before anything is written."""
    names = [PureWindowsPath(name) for name in members]  # Splits at both kinds of slash.
    for name in names:
        if name.anchor or ".." in name.parts:
            raise InputError(f"{archive}: {name.as_posix()} points outside the archive")
    return [folder.joinpath(*name.parts) for name in names]


def _copy(source: IO[bytes] | None, target: Path) -> None:
    assert source is not None
    target.parent.mkdir(parents=True, exist_ok=True)
    with source, target.open("wb") as file:
        shutil.copyfileobj(source, file)
