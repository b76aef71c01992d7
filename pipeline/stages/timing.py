"""Times each defense. No other stage reads the clock, and only the report reads this one."""

import time

import torch
from torch import nn

from pipeline.metrics.estimates import median
from pipeline.recognition.classifier import to_unit
from pipeline.stages.combine import Combine, combined
from pipeline.stages.study import Study
from pipeline.stages.workspace import output, run, section, settings
from pipeline.store.files import atomic_folder
from pipeline.store.results import ENSEMBLE, Row, rows, write_results

WARM_UP_CALLS, TIMED_CALLS = 3, 15


def _contenders(study: Study) -> dict[str, nn.Module]:
    entries = {name: settings(Combine, "combine", name) for name in section("combine")}
    return {
        **study.models(section("victims")),
        ENSEMBLE: study.ensemble(section("ensemble")),
        **{name: study.defended(name) for name in section("defend")},
        **{name: combined(study, each, [1] * len(each.members)) for name, each in entries.items()},
    }


def main() -> None:
    results: list[Row] = []
    for dataset in section("ingest"):
        study = Study(dataset, section("seeds")[0])
        image = to_unit(study.images("test", 1).pixels, study.device)
        for name, model in _contenders(study).items():
            times_ms = []
            for _ in range(WARM_UP_CALLS + TIMED_CALLS):
                start = time.perf_counter()
                with torch.no_grad():
                    model(image).cpu()
                times_ms.append(1000 * (time.perf_counter() - start))
            keys = {"dataset": dataset, "model": name, "condition": study.device.type}
            results += rows({"latency_ms": median(times_ms[WARM_UP_CALLS:])}, **keys)
    with atomic_folder(output("reports", "timing")) as folder:
        write_results(folder, results, study="timing")


if __name__ == "__main__":
    run(main)
