"""What the stages of the landing lane share."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pipeline.stages.workspace import output, run
from pipeline.store.files import atomic_folder
from pipeline.store.frames import Frame, read_frames, read_index

IDLE_MARKER = "idle"
HELD_OUT_DOMAINS = ("validation", "real_day", "real_night", "style_day", "style_night")


def frames_if_any(folder: Path) -> Iterator[Frame]:
    return read_frames(folder) if any(folder.glob("images-*.parquet")) else iter(())


def pooled(pool: str = "first") -> Iterator[Frame]:
    return frames_if_any(output("data", "pool", pool))


def has_frames(pool: str = "first") -> bool:
    return any(pooled(pool))


def domain(name: str) -> Iterator[Frame]:
    return frames_if_any(output("data", "domains", name))


def trial_frames(split: str, subset: str, stage: str = "trials") -> Iterator[Frame]:
    index = read_index(folder := output("data", stage, split))
    return read_frames(folder, index["id"][index["subset"] == subset])


def weights_path(stage: str, *cell: object) -> Path:
    return output("models", stage, *cell) / "weights.safetensors"


def is_idle(folder: Path) -> bool:
    return (folder / IDLE_MARKER).exists()


def leave_idle(target: Path) -> None:
    """DVC cannot drop a fixed stage, so one with nothing to do says so in its outputs."""
    with atomic_folder(target) as folder:
        (folder / IDLE_MARKER).write_bytes(b"There was nothing for this stage to do.\n")


def run_on_frames(main: Callable[[], None], target: Path) -> None:
    run(main if has_frames() else lambda: leave_idle(target))


def run_after(source: Path, main: Callable[..., None], target: Path) -> None:
    """A stage is idle if the one that feeds it is."""
    run((lambda *cell: leave_idle(target.joinpath(*cell))) if is_idle(source) else main)
