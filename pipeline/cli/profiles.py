"""`aerobust profile`."""

import itertools
from pathlib import Path

from pipeline.profiles import BASES, missing_sections, profile_text, replaced_edits, switch
from pipeline.stages.workspace import PARAMS_FILE, params
from pipeline.store.files import atomic
from pipeline.store.sheets import read_text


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


def add_missing_sections() -> None:
    if not (missing := missing_sections(params())):
        print(f"{PARAMS_FILE} is up to date.")
        return
    text = read_text(PARAMS_FILE).replace("\r\n", "\n").rstrip("\n") + "\n"
    with atomic(PARAMS_FILE.resolve()) as draft:
        draft.write_bytes((text + "".join(missing.values())).encode())
    print(f"Added to {PARAMS_FILE}: {', '.join(missing)}. Run `dvc repro`.")
