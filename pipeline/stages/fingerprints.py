"""For each stage, a file that changes when any code that it can import does, and only then."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pipeline.store.files import atomic_folder

STAGES = Path(__file__).parent
ROOT = STAGES.parents[1]


def _named_modules(file: Path) -> Iterator[str]:
    yield ".".join(file.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = file.relative_to(ROOT).parts[: -node.level] if node.level else ()
            module = ".".join([*package, *filter(None, [node.module])])
            yield from (f"{module}.{alias.name}" for alias in node.names)


@cache
def _used_by(file: Path) -> set[Path]:
    """Our modules that it imports, lazily or not, with their packages; and the templates by it."""
    if file.suffix != ".py":
        return set()
    ours = {Path(*name.split(".")) for name in _named_modules(file) if name.startswith("pipeline")}
    modules = {ROOT / part for module in ours for part in (module, *module.parents[:-1])}
    files = {each for m in modules for each in (m.with_suffix(".py"), m / "__init__.py")}
    return {*filter(Path.is_file, files), *file.parent.glob("*.html")}


@cache
def _line(file: Path) -> str:
    return f"{hashlib.sha256(file.read_bytes()).hexdigest()} {file.relative_to(ROOT).as_posix()}"


def write_fingerprints(target: Path, versions: dict[str, str]) -> None:
    libraries = [f"{name}=={version}" for name, version in versions.items()]
    with atomic_folder(target) as folder:
        for stage in STAGES.glob("[a-z]*.py"):
            files = new = {stage}
            while new := set().union(*map(_used_by, new)) - files:
                files = files | new
            lines = [*libraries, *sorted(map(_line, files))]
            (folder / stage.stem).write_bytes("\n".join([*lines, ""]).encode())
