"""`aerobust profile`."""

import itertools
from pathlib import Path

from pipeline.profiles import BASES, profile_text, replaced_edits, switch
from pipeline.stages.workspace import PARAMS_FILE, params
from pipeline.store.files import atomic


def write_profile(name: str) -> None:
    current = params()
    text, previous = switch(current, name), PARAMS_FILE.read_bytes()
    # Any difference earns a copy, be it only a comment.
    if previous not in [text.encode(), *(profile_text(known).encode() for known in BASES)]:
        copy = next(
            path for n in itertools.count(1) if not (path := Path(f"params.{n}.bak")).exists()
        )
        copy.write_bytes(previous)
        print(f"Your previous {PARAMS_FILE} is saved as {copy}. Your own sources are kept.")
    if edits := replaced_edits(current):
        print(f"The profile replaces your edits to: {', '.join(edits)}.")
    with atomic(PARAMS_FILE) as draft:
        draft.write_bytes(text.encode())
    print(f"{PARAMS_FILE} now holds the {name} profile. Run `dvc repro`.")
