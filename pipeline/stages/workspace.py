"""What every stage shares: its settings, where its outputs lie, and how it is started."""

import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pipeline.store.errors import InputError, one_line_errors
from pipeline.store.files import clear_abandoned_drafts
from pipeline.store.params import Count, Positive, Settings, Whole, checked, read_yaml
from pipeline.store.work import CLUSTER_ADDRESS

PARAMS_FILE = Path("params.yaml")
# Names become folders, DVC stage names and words of a shell command.
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=60)]
ImageSide = Annotated[Count, Field(ge=16, le=1024)]
# All of these write to data/frames, so that later stages need not know where frames came from.
FRAME_SECTIONS = ("render", "footage", "flights")
# Their shards go to the cluster, if params name one.
SPREAD_STAGES = (
    *FRAME_SECTIONS,
    *("ingest", "attack", "transfer", "trials", "pairs", "domains", "synthesis"),
)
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
    "cluster": dict[str, Any],
    **dict.fromkeys([*LANDING_SECTIONS, *WEATHER_SECTIONS], dict[str, Any]),
    **dict.fromkeys(
        ["ablation", "translator", "own_classifier", "own_detector", "gates"], dict[Name, Any]
    ),
    "prompts": Annotated[list[str], Field(min_length=1, max_length=1000)],
}


class Cluster(Settings):
    """It changes no result, so no stage tracks it."""

    address: Annotated[str, Field(pattern=r"^(auto|\S+:\d+)$")] | None = None
    machines: Count = 1
    rendezvous: Annotated[str, Field(pattern=r"^\S+:\d+$")] | None = None

    @model_validator(mode="after")
    def _can_meet(self) -> Self:
        if self.machines > 1 and not self.rendezvous:
            raise ValueError("several `machines` need a `rendezvous`, as HOST:PORT")
        return self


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


def settings[Checked](kind: type[Checked], key: str, name: str | None = None) -> Checked:
    """A section of params.yaml, or one named entry of it."""
    if name is None:
        return checked(kind, section(key), key)
    return checked(kind, section(key)[name], f"{key}.{name}")


def output(
    root: Literal["data", "models", "reports"], stage: str, *cell: object, suffix: str = ""
) -> Path:
    """Where one cell of a stage writes, as dvc.yaml declares it."""
    return Path("/".join([root, stage, *map(str, cell)]) + suffix)


def cluster() -> Cluster:
    return checked(Cluster, params().get("cluster", {}), "cluster")


def this_cell() -> list[str]:
    """The running stage's name, and its arguments."""
    return [Path(sys.argv[0]).stem, *sys.argv[1:]]


def checkpoint_folder() -> Path:
    return output("models", ".checkpoints", *this_cell())


def run(main: Callable[..., None]) -> None:
    with one_line_errors():
        if this_cell()[0] in SPREAD_STAGES:
            CLUSTER_ADDRESS.set(cluster().address)
        for root in ("data", "models", "reports"):
            clear_abandoned_drafts(Path(root))
        main(*sys.argv[1:])
        shutil.rmtree(checkpoint_folder(), ignore_errors=True)
