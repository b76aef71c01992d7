"""The user's own functions, which params name as `module:function`."""

import hashlib
import importlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pipeline.store.errors import InputError

FOLDER = Path("plugins")


def plugin_file(name: str) -> Path:
    """Only that folder is searched, since DVC watches no other for code."""
    if not (parts := re.fullmatch(r"(?:plugins\.)?(\w+(?:\.\w+)*):\w+", name)):
        raise InputError(f"'{name}' should be module:function, for a module in {FOLDER}/")
    if not (path := FOLDER.joinpath(*parts[1].split(".")).with_suffix(".py")).is_file():
        raise InputError(f"{name}: there is no {path.as_posix()}")
    return path


def plugin(name: str) -> Callable[..., Any]:
    module, function = ".".join(plugin_file(name).with_suffix("").parts), name.partition(":")[2]
    if (workspace := str(Path.cwd())) not in sys.path:
        sys.path.append(workspace)
    if not callable(found := getattr(importlib.import_module(module), function, None)):
        raise InputError(f"{name}: {plugin_file(name).as_posix()} has no function {function}")
    return found


def plugins_digest() -> str:
    """Of the whole folder, since one module may import another, or read a file beside it."""
    digest = hashlib.sha256()
    for path in sorted(FOLDER.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts and path.name != "README.md":
            digest.update(path.as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
