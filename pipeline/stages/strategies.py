"""Scores the sim-to-real strategies, alone and against REAL on the same frames."""

from dataclasses import replace

import pandas as pd

from pipeline.stages.landing import HELD_OUT_DOMAINS, domain, is_idle, leave_idle
from pipeline.stages.workspace import output, run, section
from pipeline.store.files import atomic_folder, read_table, table_facts, write_table
from pipeline.store.results import write_results
from pipeline.studies.strategies import compare


def main() -> None:
    if is_idle(output("data", "domains")) or not section("sim2real"):
        leave_idle(output("reports", "strategies"))
        return
    paths = {
        name: output("models", "sim2real", name) / "predictions.parquet"
        for name in section("sim2real")
    }
    tables = {name: read_table(path) for name, path in paths.items()}
    runs = {name: table_facts(path) for name, path in paths.items()}
    baseline = next((name for name in runs if runs[name]["strategy"] == "real"), None)
    results = []
    for held_out in HELD_OUT_DOMAINS:
        if frames := [replace(frame, image=b"") for frame in domain(held_out)]:
            own = {name: table[table["condition"] == held_out] for name, table in tables.items()}
            split = "validation" if held_out == "validation" else "test"
            results += [
                {**row, "condition": held_out, "split": split}
                for row in compare(frames, own, baseline)
            ]
    with atomic_folder(output("reports", "strategies")) as folder:
        write_results(folder, results, study="sim2real", dataset="domains")
        write_table(
            folder / "runs.parquet",
            pd.DataFrame([{"name": name, **facts} for name, facts in runs.items()]),
        )


if __name__ == "__main__":
    run(main)
