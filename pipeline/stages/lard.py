"""Runs the chain on the test frames of every source: LARD's three tasks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pipeline.onboard.chain import Networks
from pipeline.stages.landing import has_frames, run_on_frames
from pipeline.stages.networks import detector_of, network_of
from pipeline.stages.pool import is_real
from pipeline.stages.workspace import FRAME_SECTIONS, output, section, settings
from pipeline.store.files import atomic_folder, write_table
from pipeline.store.frames import Frame, read_frames, read_index, spread_over_groups
from pipeline.store.params import Count, Settings
from pipeline.store.results import results_table
from pipeline.studies.breakdown import breakdown
from pipeline.studies.crosswind import rotation_recovery
from pipeline.studies.scoring import look_at, predictions_table


class Lard(Settings):
    test_frames: Count = 500


def test_frames(key: str, name: str, *, real: bool) -> Iterator[Frame]:
    folder = output("data", "frames", name)
    index = read_index(folder)
    wanted = (index["split"] == "test") & np.array(
        [is_real(key, subset) == real for subset in index["subset"].fillna("")]
    )
    return read_frames(
        folder, index["id"][spread_over_groups(index[wanted], settings(Lard, "lard").test_frames)]
    )


def sources() -> list[tuple[str, str, bool]]:
    """Each one's section and name, and whether its real frames are meant or its synthetic ones."""
    return [
        (key, name, real)
        for key in FRAME_SECTIONS
        for name in section(key)
        for real in (False, True)
        if key == "footage" or not real
    ]


def main() -> None:
    localiser, results, tables = network_of("rustan"), [], []
    cells = (
        [("detector",), *(("curve", name) for name in section("curve")), ("mix",)]
        if has_frames("added")
        else [("mix",)]
    )
    trained = {
        group
        for pool in ("first", "added")
        if has_frames(pool)
        for group in read_index(output("data", "pool", pool))["group"]
    }
    for key, name, real in sources():
        keys = {"dataset": name, "study": "lard real" if real else "lard synthetic"}
        for cell in cells if real else cells[-1:]:
            detector, blueprint = detector_of(*cell)
            if seen := look_at(
                Networks(detector, localiser), test_frames(key, name, real=real), name
            ):
                model = "/".join(cell)
                results += [
                    {**row, **keys, "model": model, "level": blueprint.real_frames}
                    for row in breakdown(seen, trained)
                ]
                tables.append(predictions_table(seen).assign(dataset=name, model=model))
        if real:
            results += [
                {**row, **keys, "model": "rustan"}
                for row in rotation_recovery(localiser, test_frames(key, name, real=True))
            ]
    with atomic_folder(output("reports", "lard")) as folder:
        write_table(folder / "results.parquet", results_table(results))
        write_table(
            folder / "predictions.parquet",
            pd.concat(tables or [predictions_table([]).assign(dataset="", model="")]),
        )


if __name__ == "__main__":
    run_on_frames(main, output("reports", "lard"))
