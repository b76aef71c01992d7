"""`aerobust init`, and the part of `aerobust upgrade` that refreshes a workspace's copy of us.

DVC can only track code that lies in the workspace, so a workspace holds a copy. It also holds
what that copy first was, which lets an upgrade be merged with the user's edits.
"""

import subprocess
import zipfile
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from packaging.version import Version

from pipeline.profiles import profile_text
from pipeline.store.errors import InputError, warn
from pipeline.store.files import atomic

PACKAGE = Path(__file__).parents[1]
# A wheel has these in a folder of the package; pyproject.toml puts them there.
BESIDE_THE_CODE = (
    "dvc.yaml",
    "constraints.txt",
    ".gitignore",
    ".gitattributes",
    ".dvcignore",
    ".dvc/config",
    ".dvc/.gitignore",
    "plugins/README.md",
)
IN_A_WHEEL = PACKAGE / "workspace"
ORIGINAL = Path(".aerobust.zip")
CONFLICT = b"<<<<<<< yours"


def _installed() -> dict[str, bytes]:
    root = IN_A_WHEEL if IN_A_WHEEL.is_dir() else PACKAGE.parent
    code = [
        path
        for path in sorted(PACKAGE.rglob("*"))
        if path.suffix in (".py", ".html", ".yaml") and not path.is_relative_to(IN_A_WHEEL)
    ]
    files = {path.relative_to(PACKAGE.parent).as_posix(): path for path in code}
    files |= {name: root / name for name in BESIDE_THE_CODE}
    return {name: path.read_bytes() for name, path in files.items()}


def _write(path: Path, content: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)


def _keep_original(folder: Path, files: dict[str, bytes]) -> None:
    with atomic(folder / ORIGINAL) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.comment = version("aerobust").encode()
        for name, content in files.items():  # A ZipInfo has no date, so the bytes repeat.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def _check_opencv() -> None:
    try:
        import cv2  # noqa: F401
    except ImportError as error:
        warn(
            f"OpenCV does not load ({error}); on a server, run "
            "`pip install --force-reinstall --no-deps opencv-python-headless`"
        )


def create(folder: Path, profile: str) -> None:
    files = _installed()
    everything = files | {"params.yaml": profile_text(profile).encode()}
    if (folder / ORIGINAL).exists():
        raise InputError(f"{folder} is a workspace already; `aerobust upgrade` there refreshes it")
    if taken := [top for name in everything if (folder / (top := name.split("/")[0])).exists()]:
        raise InputError(f"{folder} already has a {taken[0]}; name a new folder")
    made = subprocess.run(["git", "init", "--quiet", "--", folder], capture_output=True, text=True)
    if made.returncode:
        raise InputError(f"git cannot make a repository in {folder}: {made.stderr.strip()}")
    for name, content in everything.items():
        _write(folder / name, content)
    _keep_original(folder, files)
    _check_opencv()
    print(f"{folder} is a workspace with the {profile} profile. Run `dvc repro` there.")


def _merged(yours: bytes, original: bytes, new: bytes) -> bytes:
    """Where both changed the same lines, it has both versions, between Git's markers."""
    with TemporaryDirectory() as scratch:
        for name, content in (("yours", yours), ("original", original), ("new", new)):
            Path(scratch, name).write_bytes(content.replace(b"\r\n", b"\n"))
        done = subprocess.run(
            ["git", "merge-file", "yours", "original", "new"], cwd=scratch, capture_output=True
        )
        if not 0 <= done.returncode < 128:  # Below that, it counts the conflicts.
            raise InputError(f"git cannot merge it: {done.stderr.decode(errors='replace')}")
        return Path(scratch, "yours").read_bytes()


def _original() -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(ORIGINAL) as archive:
            made_by = Version(archive.comment.decode())
            files = {name: archive.read(name) for name in archive.namelist()}
    except (zipfile.BadZipFile, ValueError) as error:
        raise InputError(f"{ORIGINAL} is damaged; `git checkout {ORIGINAL}` restores it") from error
    if made_by > Version(version("aerobust")):
        raise InputError(f"this workspace is from aerobust {made_by}; install that, or a newer one")
    return {name: files[name] for name in files if _is_ours(name)}


def _is_ours(name: str) -> bool:
    parts = PurePosixPath(name).parts
    return name in BESIDE_THE_CODE or (parts[:1] == (PACKAGE.name,) and ".." not in name)


def refresh() -> list[Path]:
    """Brings the working directory up to the installed version. Returns the files in conflict."""
    if not ORIGINAL.exists():  # A clone of the project, which Git upgrades.
        return []
    original, new = _original(), _installed()
    changes: dict[Path, bytes | None] = {}
    for name in sorted(original.keys() | new.keys()):
        path, before, after = Path(name), original.get(name), new.get(name)
        yours = path.read_bytes() if path.is_file() else None
        if after in (before, yours):
            continue
        if yours is None or yours == before:
            changes[path] = after
        elif after is None:
            warn(f"{name} is no longer part of aerobust; it stays, since you have edited it")
        else:
            changes[path] = _merged(yours, before or b"", after)
    for path, content in changes.items():
        if content is None:
            path.unlink()
        else:
            _write(path, content)
    _keep_original(Path(), new)
    print(f"Files brought up to aerobust {version('aerobust')}: {len(changes)}.")
    return [
        path
        for path in map(Path, new)
        if path.is_file() and CONFLICT in path.read_bytes().splitlines()
    ]
