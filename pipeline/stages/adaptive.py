"""Puts each victim, and the ensemble, to the tests that every defense takes."""

from pipeline.stages.assess import assess
from pipeline.stages.study import Study
from pipeline.stages.workspace import output, run, section
from pipeline.store.files import atomic_folder
from pipeline.store.results import ENSEMBLE


def main(dataset: str, seed: str) -> None:
    study = Study(dataset, int(seed))
    results, predictions = assess(study, study.ensemble(section("ensemble")), ENSEMBLE, ENSEMBLE)
    for name in section("victims"):
        own = assess(study, study.models([name])[name], name, "none")
        results, predictions = results + own[0], predictions + own[1]
    with atomic_folder(output("reports", "adaptive", dataset, seed)) as folder:
        study.write(folder, "adaptive", results, predictions)


if __name__ == "__main__":
    run(main)
