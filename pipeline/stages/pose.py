"""Measures the chain's corners, positions, intervals and alerts, with RuSTaN and without."""

import pandas as pd

from pipeline.onboard.alerts import Limits
from pipeline.stages.calibration import chains, load_calibration
from pipeline.stages.landing import run_on_frames, trial_frames
from pipeline.stages.workspace import output, settings
from pipeline.store.files import atomic_folder, write_table
from pipeline.store.results import rows, write_results
from pipeline.studies.positioning import accuracy, alert_rows, cone_rows, outcomes
from pipeline.studies.scoring import look_at


def main() -> None:
    limits, results, tables = settings(Limits, "alerts"), [], []
    for model, whole in chains()[0].items():
        calibration = load_calibration(model)
        networks = calibration.chain(whole)
        seen = {
            subset: look_at(
                networks, trial_frames("test", subset), model, with_markings=subset == "threshold"
            )
            for subset in ("cone", "away", "threshold")
        }
        judged = {subset: outcomes(frames, calibration, limits) for subset, frames in seen.items()}
        own = [
            *cone_rows(seen["cone"], judged["cone"], calibration),
            *({**row, "study": "alerts"} for row in alert_rows(**judged)),
        ]
        if model == "rustan" and (
            flown := look_at(networks, trial_frames("test", "flight"), "flights")
        ):
            for condition, as_video in (("single frames", False), ("smoothed", True)):
                judged[condition] = outcomes(flown, calibration, limits, as_video=as_video)
                own += rows(accuracy(judged[condition], calibration), condition=condition)
        results += [{**row, "model": model} for row in own]
        tables += [table.assign(model=model, trial=trial) for trial, table in judged.items()]
    with atomic_folder(output("reports", "pose")) as folder:
        write_results(folder, results, study="pose", dataset="trials")
        write_table(folder / "predictions.parquet", pd.concat(tables))


if __name__ == "__main__":
    run_on_frames(main, output("reports", "pose"))
