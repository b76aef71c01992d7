"""Gathers the sets that the sim-to-real strategies train and are tested on."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.render.landing.second_style import second_style
from pipeline.render.landing.tiles import built_in_tiles
from pipeline.stages.ground import write_tiles
from pipeline.stages.landing import has_frames, leave_idle, pooled
from pipeline.stages.pool import frames_in
from pipeline.stages.workspace import output, run, settings
from pipeline.store.files import atomic_folder
from pipeline.store.frames import Frame, read_index, read_labels, spread_over_groups, write_frames
from pipeline.store.params import Count, Settings
from pipeline.store.work import shared_processes

FOLDER = output("data", "domains")
STYLE_TILES_SEED = 2**31
STAND_IN_AIRPORTS, STYLE_AIRPORTS = 19, 40


class Domains(Settings):
    synthetic_per_real: Count = 10
    stand_in_frames: Count = 1000
    test_frames: Count = 200


def _synthetic(count: int, *, night: bool) -> Iterator[Frame]:
    folder = output("data", "pool", "first")
    is_night = [light == "night" for table in read_labels(folder) for light in table["light"]]
    rows = spread_over_groups(read_index(folder)[[value == night for value in is_night]], count)
    return (frame for row, frame in enumerate(pooled()) if row in rows)


def _sets(chosen: Domains, tiles: Path, *, has_real: bool) -> dict[str, Iterable[Frame]]:
    count = len(read_index(output("data", "pool", "added"))) if has_real else chosen.stand_in_frames
    sets: dict[str, Iterable[Frame]] = {
        "synthetic_day": _synthetic(count * chosen.synthetic_per_real, night=False),
        "synthetic_night": _synthetic(count * chosen.synthetic_per_real, night=True),
        "style_day": second_style("SD", STYLE_AIRPORTS, chosen.test_frames, "day", tiles),
        "style_night": second_style("SD", STYLE_AIRPORTS, chosen.test_frames, "night", tiles),
    }
    if not has_real:
        return sets | {
            "train": second_style("SR", STAND_IN_AIRPORTS, count, "day", tiles),
            "validation": second_style("SV", STAND_IN_AIRPORTS, chosen.test_frames, "day", tiles),
        }
    return sets | {
        "train": pooled("added"),
        "validation": frames_in("validation", real=True),
        "real_day": (frame for frame in frames_in("test", real=True) if frame.light != "night"),
        "real_night": (frame for frame in frames_in("test", real=True) if frame.light == "night"),
    }


@shared_processes()
def main() -> None:
    chosen = settings(Domains, "domains")
    if not any(frames_in("train", real=False)):
        leave_idle(FOLDER)
        return
    has_real = has_frames("added") and any(frames_in("test", real=True))
    with TemporaryDirectory() as tiles, atomic_folder(FOLDER) as folder:
        write_tiles(Path(tiles), built_in_tiles(1, STYLE_TILES_SEED))
        for name, frames in _sets(chosen, Path(tiles), has_real=has_real).items():
            (folder / name).mkdir()
            write_frames(folder / name, frames, {})


if __name__ == "__main__":
    run(main)
