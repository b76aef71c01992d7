"""Compares ways of coping with roll, on frames rendered at each angle."""

from dataclasses import replace

import pandas as pd

from pipeline.onboard.chain import Networks
from pipeline.stages.landing import run_on_frames, trial_frames
from pipeline.stages.networks import detector_of, network_of, refiner
from pipeline.stages.workspace import output
from pipeline.store.files import atomic_folder, write_table
from pipeline.store.frames import read_index
from pipeline.store.results import write_results
from pipeline.studies.crosswind import at_one_angle, operating_score
from pipeline.studies.scoring import look_at, predictions_table


def main() -> None:
    plain = Networks(detector_of("detector")[0], refiner=refiner())
    methods = {
        "none": plain,
        "stn": replace(plain, localiser=network_of("stn")),
        "rustan": replace(plain, localiser=network_of("rustan")),
        "rotated": replace(plain, detector=detector_of("rotated")[0]),
    }
    subsets = set(read_index(output("data", "trials", "test"))["subset"])
    angles = sorted(float(subset.split()[1]) for subset in subsets if subset.startswith("roll "))
    results, tables = [], []
    for model, networks in methods.items():
        threshold = operating_score(
            look_at(networks, trial_frames("validation", "roll"), model, with_markings=True)
        )
        for angle in angles:
            seen = look_at(
                networks, trial_frames("test", f"roll {angle:g}"), model, with_markings=True
            )
            own, curves, confusion = at_one_angle(seen, threshold)
            results += [{**row, "model": model, "level": angle} for row in own]
            tables.append(
                [
                    table.assign(model=model, level=angle)
                    for table in (curves, confusion, predictions_table(seen))
                ]
            )
    with atomic_folder(output("reports", "crosswind")) as folder:
        write_results(folder, results, study="crosswind", dataset="trials")
        for name, parts in zip(
            ("f1", "confusion", "predictions"), zip(*tables, strict=True), strict=True
        ):
            write_table(folder / f"{name}.parquet", pd.concat(parts))


if __name__ == "__main__":
    run_on_frames(main, output("reports", "crosswind"))
