"""PGD against the ensemble itself, by an attacker who holds every member."""

from pipeline.defenses.ensemble import Ensemble
from pipeline.recognition.classifier import logits_of
from pipeline.stages.study import Study
from pipeline.stages.transfer import Sweep, sweep_radii
from pipeline.stages.workspace import output, run, section, settings
from pipeline.store.files import atomic_folder
from pipeline.store.results import ENSEMBLE


def main(dataset: str, seed: str) -> None:
    study, weights = Study(dataset, int(seed)), section("ensemble")
    ensemble = Ensemble(list(study.models(weights).values()), list(weights.values()))
    found = sweep_radii(
        study,
        settings(Sweep, "adaptive"),
        (ENSEMBLE, ensemble),
        lambda pixels: {ENSEMBLE: logits_of(ensemble, pixels)},
        stop_early=True,  # No other model sees these examples.
    )
    with atomic_folder(output("reports", "adaptive", dataset, seed)) as folder:
        study.write(folder, "adaptive", *found)


if __name__ == "__main__":
    run(main)
