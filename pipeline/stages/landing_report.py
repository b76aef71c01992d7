"""Reads what the landing lane's stages wrote, for the report."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.metrics.boxes import iou
from pipeline.report.landing_results import Landing, Miss
from pipeline.stages.landing import frames_if_any, is_idle
from pipeline.stages.workspace import output
from pipeline.store.files import read_table
from pipeline.store.frames import read_frames
from pipeline.store.results import read_results

STAGES = ("crosswind", "pose", "lard", "strategies", "weather", "realism", "sabotage")
MISSES_SHOWN = 6


def _misses() -> Iterator[Miss]:
    """For each source, the frames whose surest detection is the most surely wrong; one a group."""
    found = read_table(output("reports", "lard") / "predictions.parquet").query("model == 'mix'")
    for name, rows in found.groupby("dataset", sort=False):
        surest = rows.drop_duplicates("id").set_index("id")
        wrong: dict[str, tuple[float, Miss]] = {}
        for frame in read_frames(output("data", "frames", name), surest.index):
            runways = [each for each in frame.objects if each["label"] == "runway"]
            box, score = surest.loc[[frame.id], "x0":"y1"].to_numpy(), surest["score"][frame.id]
            if (
                iou(box, np.reshape([each["box"] for each in runways], (-1, 4))).max(initial=0)
                < 0.5
            ):
                miss = Miss(
                    f"{name}: {frame.id}, score {score:.2f}",
                    replace(frame, objects=runways),
                    box.tolist(),
                )
                wrong[frame.group] = max(
                    wrong.get(frame.group, (0, miss)), (score, miss), key=lambda pair: pair[0]
                )
        yield from (
            miss for _, miss in sorted(wrong.values(), key=lambda pair: -pair[0])[:MISSES_SHOWN]
        )


def read_landing() -> Landing | None:
    folders = [folder for stage in STAGES if not is_idle(folder := output("reports", stage))]
    if not folders:
        return None
    strategies = output("reports", "strategies")
    runs = read_table(strategies / "runs.parquet").itertuples() if strategies in folders else ()
    return Landing(
        pd.concat(map(read_results, folders), ignore_index=True),
        read_table(output("reports", "crosswind") / "f1.parquet"),
        read_table(output("reports", "crosswind") / "confusion.parquet"),
        runs={str(run.name): {"strategy": run.strategy, "night": run.night} for run in runs},
        misses=list(_misses()),
        pictures={stage: list(frames_if_any(output("reports", stage))) for stage in STAGES},
    )
