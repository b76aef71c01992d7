"""Profiles: whole sets of params, each written as the sections where it differs from its base."""

import io
import re
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any

from ruamel.yaml import YAML

from pipeline.store.errors import InputError
from pipeline.store.params import nearest

BASES = {
    "default": None,
    "smoke": "default",
    "standard": "default",
    "ucm": "standard",
    "paper": "default",
}
SOURCE_SECTIONS = (
    "generate",
    "download",
    "ingest",
    "airports",
    "scenario",
    "drape",
    "render",
    "footage",
    "flights",
    "own_classifier",
    "own_detector",
    "gates",
)
Entries = dict[str, dict[str, Any]]
# A top-level key with its indented lines. The comments above it stay where they are.
SECTION = re.compile(r"^(\w+):.*\n(?:[ ].*\n)*", re.MULTILINE)


def _overlay(text: str, changes: str) -> str:
    sections = {match[1]: match[0] for match in SECTION.finditer(changes)}
    return SECTION.sub(lambda match: sections.get(match[1], match[0]), text)


def profile_text(name: str) -> str:
    if name not in BASES:
        raise InputError(f"no profile is called '{name}'; {nearest(name, BASES)}")
    text = files(__name__).joinpath(f"{name}.yaml").read_text(encoding="utf-8")
    return text if (base := BASES[name]) is None else _overlay(profile_text(base), text)


def _parse(text: str) -> dict[str, Any]:
    content: dict[str, Any] = YAML(typ="safe", pure=True).load(text)
    return content


def _dumped(sections: dict[str, Any]) -> str:
    YAML().dump(sections, text := io.StringIO())
    return text.getvalue()


def _written_before(current: dict[str, Any]) -> dict[str, Any]:
    name = current.get("profile")
    return _parse(profile_text(name if isinstance(name, str) and name in BASES else "default"))


def missing_sections(current: dict[str, Any]) -> dict[str, str]:
    """What its profile has and `current` lacks, each with the comments above it."""
    text = profile_text(str(current.get("profile", "default")))
    sections = re.finditer(rf"^\n?(?:#.*\n)*{SECTION.pattern}", text, re.MULTILINE)
    missing = {match[1]: match[0] for match in sections if match[1] not in current}
    return _without_absent_members(missing, current)


def _without_absent_members(missing: dict[str, str], current: dict[str, Any]) -> dict[str, str]:
    """The profile's defenses may be made of classifiers that the user does not train."""
    whole = (_parse("".join(missing.values())) or {}) | current
    known = {"ensemble", *(whole["train"] or ())}
    fitted: dict[str, Any] = {}
    for key in ("defend", "combine"):
        entries = whole[key] or {}
        if key in missing:
            entries = {name: each for name, each in entries.items() if known >= {*each["members"]}}
            fitted[key] = entries
        known |= set(entries)
    if "bundle" in missing and whole["bundle"]["classifier"] not in known:
        fitted["bundle"] = whole["bundle"] | {"classifier": "ensemble"}
    changes = _dumped({key: value for key, value in fitted.items() if value != whole[key]})
    return {key: _overlay(text, changes) for key, text in missing.items()}


def _with_what_they_need(kept: Entries, available: Entries) -> Entries:
    """Adds the entries that `kept` ones refer to, by a path under data/ or a scenario's name."""
    for key in reversed(SOURCE_SECTIONS):  # An entry can only refer to an earlier section.
        for entry in filter(lambda entry: isinstance(entry, dict), list(kept[key].values())):
            paths = [PurePosixPath(value) for value in entry.values() if isinstance(value, str)]
            needs = [(path.parent.name, path.stem) for path in paths] + [
                ("scenario", str(entry.get("scenario")))
            ]
            for section, name in needs:
                if name in available.get(section, {}):
                    kept[section].setdefault(name, available[section][name])
    return kept


def _merged_sources(now: Entries, before: Entries, fresh: Entries) -> Entries:
    """The new profile's entries, less those that the user had removed, plus the user's own."""
    merged: Entries = {}
    for key in SOURCE_SECTIONS:
        removed = before[key].keys() - now[key].keys()
        if removed and removed == before[key].keys():
            # Whoever dropped all our data wants none made up.
            removed = set(fresh["generate" if key == "ingest" else key])
        own = {name: entry for name, entry in now[key].items() if before[key].get(name) != entry}
        merged[key] = {
            name: entry for name, entry in fresh[key].items() if name not in removed
        } | own
    available = {key: now[key] | merged[key] for key in SOURCE_SECTIONS}
    # A built-in set is drawn only if something reads it.
    merged["generate"] = {
        name: entry
        for name, entry in merged["generate"].items()
        if entry != fresh["generate"].get(name)
    }
    return _with_what_they_need(merged, available)


def switch(current: dict[str, Any], name: str) -> str:
    """The text of profile `name`, with the user's own sources from `current`."""
    text = profile_text(name)
    fresh = _parse(text)
    now = {
        key: value if isinstance(value := current.get(key), dict) else {} for key in SOURCE_SECTIONS
    }
    merged = _merged_sources(now, _written_before(current), fresh)
    changes = _dumped({key: value for key, value in merged.items() if value != fresh[key]})
    return _overlay(text, changes)


def replaced_edits(current: dict[str, Any]) -> list[str]:
    """The sections, other than sources, that differ from the profile last written."""
    before = _written_before(current)
    return [
        str(key)
        for key in current
        if key not in SOURCE_SECTIONS and current[key] != before.get(key)
    ]
