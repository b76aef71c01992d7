"""Gathers the training frames of every source, in two pools.

The first holds the synthetic frames, or the real ones if there are no others. Real frames are added
later. Training depends on the pools, so that new test frames retrain nothing.
"""

from collections.abc import Iterator
from dataclasses import replace

from pipeline.stages.workspace import FRAME_SECTIONS, output, run, section
from pipeline.store.files import atomic_folder, write_json
from pipeline.store.frames import Frame, read_frames, write_frames


def is_real(key: str, subset: str | None) -> bool:
    """Footage is real, unless its labels name a type of picture that is not, as LARD's do."""
    return key == "footage" and (not subset or "real" in subset)


def frames_in(split: str, *, real: bool) -> Iterator[Frame]:
    for key in ("footage",) if real else FRAME_SECTIONS:
        for name in section(key):
            for frame in read_frames(output("data", "frames", name)):
                if frame.split == split and is_real(key, frame.subset) == real:
                    yield replace(frame, clear_image=None, depth=None)


def main() -> None:
    has_synthetic = any(frames_in("train", real=False))
    with atomic_folder(output("data", "pool", "first")) as folder:
        write_frames(folder, frames_in("train", real=not has_synthetic), {})
        write_json(folder / "pool.json", {"is_real": not has_synthetic})
    with atomic_folder(output("data", "pool", "added")) as folder:
        write_frames(folder, frames_in("train", real=True) if has_synthetic else (), {})
        write_json(folder / "pool.json", {"is_real": True})


if __name__ == "__main__":
    run(main)
