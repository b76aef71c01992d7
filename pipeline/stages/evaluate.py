"""Scores every model, and the ensemble, on the clean test images."""

from pipeline.defenses.ensemble import combine
from pipeline.metrics.estimates import count, rate
from pipeline.recognition.classifier import flops_per_image, logits_of, parameter_count
from pipeline.stages.study import Study
from pipeline.stages.workspace import output, run, section
from pipeline.store.files import atomic_folder
from pipeline.store.results import ENSEMBLE, rows
from pipeline.store.work import progress


def main(dataset: str, seed: str) -> None:
    study, weights = Study(dataset, int(seed)), section("ensemble")
    images = study.images("test")
    logits, parameters, flops = {}, {}, {}
    for name in progress(list(section("train")), "evaluate"):
        model = study.models([name])[name]
        logits[name] = logits_of(model, images.pixels)
        parameters[name], flops[name] = parameter_count(model), flops_per_image(model)
    logits[ENSEMBLE] = combine([logits[name] for name in weights], list(weights.values()))
    for cost in (parameters, flops):
        cost[ENSEMBLE] = sum(cost[name] for name in weights)

    results = []
    for name, scores in logits.items():
        estimates = {
            "accuracy": rate(scores.argmax(1) == images.labels),
            "parameters": count(parameters[name]),
            "flops": count(flops[name]),
        }
        results += rows(estimates, model=name, defense=ENSEMBLE if name == ENSEMBLE else "none")
    predictions = [study.predictions(images, scores, model=name) for name, scores in logits.items()]
    with atomic_folder(output("reports", "evaluate", dataset, seed)) as folder:
        study.write(folder, "recognition", results, predictions)


if __name__ == "__main__":
    run(main)
