"""Writes a classifier with its detector as ONNX at each precision, and checks each."""

import numpy as np

from pipeline.defenses.guarded import Guarded
from pipeline.deploy.onnx_files import write_onnx
from pipeline.metrics.estimates import grouped_mean
from pipeline.onboard.bundles import Bundling, open_classifier, verdict_on, write_manifest
from pipeline.recognition.classifier import batches, run_on
from pipeline.stages.deployed import load_guarded
from pipeline.stages.study import Study
from pipeline.stages.workspace import output, run, section, settings
from pipeline.store.files import atomic_folder
from pipeline.store.results import Row, rows, write_results
from pipeline.store.shards import Pixels, read_images, read_index

DESCRIPTION = {
    "input": "`pictures`: bytes (n, height, width, channels) of `shape`, RGB or grey, unscaled.",
    "fit": "Keep the centre square of `crop_px`, if given; then resize to `size_px`, bicubic.",
    "output": "(n, classes + 1): a probability for each of `classes`, then a score that is "
    "positive if the image looks adversarial.",
}


def _validation_sets(study: Study, count: int) -> dict[str, tuple[Pixels, list[str]]]:
    clean, victim = study.images("validation", count), section("victims")[0]
    sets = {"clean": (clean.pixels, clean.ids)}
    for attack in section("attack"):
        folder = study.examples_folder(victim, attack)
        if ids := list(read_index(folder).query("split == 'validation'")["id"])[:count]:
            sets[attack] = read_images(folder, ids), ids
    return sets


def main(dataset: str) -> None:
    study, chosen = Study(dataset, section("seeds")[0]), settings(Bundling, "bundle")
    guarded, sets = load_guarded(study, chosen.classifier), _validation_sets(study, chosen.frames)
    ids = [each for _, own in sets.values() for each in own]
    labels = study.images_with_ids(ids).labels.numpy()
    pixels = np.concatenate([own for own, _ in sets.values()])
    is_clean = np.arange(len(ids)) < len(sets["clean"][1])

    def successes(verdicts: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        is_flagged = verdicts[:, -1] > 0
        return {
            "accuracy": (verdicts[:, :-1].argmax(1) == labels, is_clean),
            "flags": (is_flagged != is_clean, np.ones_like(is_clean)),
        }

    original = successes(run_on(guarded, pixels, study.device).numpy())
    pictures = np.ascontiguousarray(pixels.transpose(0, 2, 3, 1))
    facts = {key: study.facts[key] for key in ("classes", "shape", "fit")} | {
        "description": DESCRIPTION
    }
    results: list[Row] = []
    with atomic_folder(output("models", "guarded", dataset)) as root:
        for precision in dict.fromkeys(chosen.precisions):
            (folder := root / precision).mkdir()
            samples = [pictures[part] for part in batches(len(pictures), 4)][
                :: 1 + len(pictures) // 64
            ]
            write_onnx(folder / "classifier.onnx", guarded, Guarded.bodies, samples, precision)
            write_manifest(folder, "classifier", {"classifier": precision}, facts)
            session = open_classifier(folder)[0]
            own = successes(np.concatenate([session(picture[None]) for picture in pictures]))
            lost = {
                name: grouped_mean((1.0 * before - own[name][0])[among], np.array(ids)[among])
                for name, (before, among) in original.items()
            }
            verdict = verdict_on(lost, precision, chosen.tolerance)
            write_manifest(folder, "classifier", {"classifier": precision}, facts | verdict)
            results += [
                row
                for name, each in lost.items()
                for row in rows({"lost": each}, model=precision, condition=name)
            ]
        write_results(
            root, results, study="bundle", dataset=dataset, split="validation", seed=study.seed
        )


if __name__ == "__main__":
    run(main)
