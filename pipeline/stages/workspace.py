"""What every stage shares: its settings, where its outputs lie, and how it is started."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from pipeline.store.errors import InputError, one_line_errors
from pipeline.store.params import Count, Positive, Whole, checked, read_yaml

Checked = TypeVar("Checked")

PARAMS_FILE = Path("params.yaml")
# Names become folders, DVC stage names and words of a shell command.
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=60)]
ImageSide = Annotated[Count, Field(ge=16, le=1024)]
# All of these write to data/frames, so that later stages need not know where frames came from.
FRAME_SECTIONS = ("render", "footage", "flights")
LANDING_SECTIONS = (
    "backbone",
    "detector",
    "mix",
    "rustan",
    "refiner",
    "reader",
    "stn",
    "rotated",
    "trials",
    "alerts",
    "hardened",
    "sabotage",
    "lard",
    "domains",
    "warm",
    "rcnn",
)
WEATHER_SECTIONS = (
    "pairs",
    "foundation",
    "diffusion",
    "synthesis",
    "distil",
    "weathered",
    "finetune",
    "judges",
    "realism",
)
TOP_LEVEL: dict[str, Any] = {
    "profile": str,
    "device": Literal["auto", "cpu", "cuda"],
    "seeds": Annotated[list[Annotated[Whole, Field(lt=2**31)]], Field(min_length=1)],
    "image_px": ImageSide,
    "victims": Annotated[list[Name], Field(min_length=1)],
    "ensemble": Annotated[dict[Name, Positive], Field(min_length=1)],
    **dict.fromkeys(
        ["generate", "download", "ingest", "airports", "scenario", "drape", *FRAME_SECTIONS],
        dict[Name, Any],
    ),
    **dict.fromkeys(["train", "attack", "defend", "combine", "curve", "sim2real"], dict[Name, Any]),
    **dict.fromkeys(
        ["split", "transfer", "adaptive", "assess", "detect", "evade", "ground", "bundle"],
        dict[str, Any],
    ),
    **dict.fromkeys([*LANDING_SECTIONS, *WEATHER_SECTIONS], dict[str, Any]),
    **dict.fromkeys(
        ["ablation", "translator", "own_classifier", "own_detector", "gates"], dict[Name, Any]
    ),
    "prompts": Annotated[list[str], Field(min_length=1, max_length=1000)],
}


@cache
def params() -> dict[str, Any]:
    if not PARAMS_FILE.is_file():
        raise InputError(
            f"there is no {PARAMS_FILE} here: run this in the folder that has dvc.yaml"
        )
    return read_yaml(PARAMS_FILE)


def section(key: str) -> Any:
    """One top-level value of params.yaml."""
    if key not in params():
        raise InputError(f"{key}: is missing from {PARAMS_FILE}; `aerobust upgrade` adds it")
    return checked(TOP_LEVEL[key], params()[key], key)


def settings(kind: type[Checked], key: str, name: str | None = None) -> Checked:
    """A section of params.yaml, or one named entry of it."""
    if name is None:
        return checked(kind, section(key), key)
    return checked(kind, section(key)[name], f"{key}.{name}")


def output(
    root: Literal["data", "models", "reports"], stage: str, *cell: object, suffix: str = ""
) -> Path:
    """Where one cell of a stage writes, as dvc.yaml declares it."""
    return Path("/".join([root, stage, *map(str, cell)]) + suffix)


def run(main: Callable[..., None]) -> None:
    with one_line_errors():
        main(*sys.argv[1:])
