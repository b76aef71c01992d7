"""Our worst case beside AutoAttack, and our adversarial training beside ART's trainer."""

import copy
import time
from collections.abc import Callable

import torch
import typer
from torch import nn

from pipeline.attacks.suite import Effort, worst_case
from pipeline.defenses.robust_training import Hardening, harden
from pipeline.recognition.classifier import to_unit
from pipeline.stages.study import Study
from pipeline.stages.workspace import section

app = typer.Typer()


def timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


@app.command()
def evaluation(dataset: str, model: str, grey_levels: float = 4, images: int = 100) -> None:
    """`model` is a name under train or defend. Both are judged by the same float32 model."""
    from pyautoattack import AutoAttack

    study, eps = Study(dataset, section("seeds")[0]), grey_levels / 255
    victim, test = study.member(model), study.images("test", images)
    clean, labels = to_unit(test.pixels, study.device), test.labels.to(study.device)
    reference = AutoAttack(
        victim, norm="Linf", eps=eps, version="standard", seed=0, device=study.device
    )
    runs = {
        "none": timed(lambda: clean),
        "ours": timed(lambda: worst_case(victim, clean, labels, Effort(), eps=eps)[0]),
        "AutoAttack": timed(
            lambda: reference.run_standard_evaluation(clean, labels, batch_size=images)[0]
        ),
    }
    for name, (made, seconds) in runs.items():
        accuracy = (victim(made.to(clean)).argmax(1) == labels).float().mean()
        print(f"{name}: accuracy {accuracy:.0%} of {len(labels)} images, in {seconds:.1f} s")
    print(f"{runs['AutoAttack'][1] / runs['ours'][1]:.1f} times as fast")


@app.command()
def training(dataset: str, model: str, steps: int = 7, images: int = 256) -> None:
    """One epoch in batches of 32, with the same PGD steps and AdamW, after a batch to warm up."""
    from art.defences.trainer import AdversarialTrainerMadryPGD
    from art.estimators.classification import PyTorchClassifier

    study, eps = Study(dataset, section("seeds")[0]), 4 / 255
    start, data = study.member(model), study.images("train", images)

    def ours(count: int, optimizer: str) -> None:
        chosen = Hardening(
            method="pgd_at", epochs=1, eps=eps, steps=steps, optimizer=optimizer, lr=1e-4
        )
        training_set = data.pixels[:count], data.labels[:count]
        harden([copy.deepcopy(start)], training_set, None, chosen, any_orientation=True)

    def art(count: int) -> None:
        own = copy.deepcopy(start).requires_grad_(True)
        classifier = PyTorchClassifier(
            own,
            nn.CrossEntropyLoss(),
            data.pixels.shape[1:],
            len(study.facts["classes"]),
            torch.optim.AdamW(own.parameters(), 1e-4, fused=True),
            clip_values=(0.0, 1.0),
            device_type="gpu" if study.device.type == "cuda" else "cpu",
        )
        trainer = AdversarialTrainerMadryPGD(classifier, 1, 32, eps, 2.5 * eps / steps, steps)
        trainer.fit(
            to_unit(data.pixels[:count], torch.device("cpu")).numpy(), data.labels[:count].numpy()
        )

    runs = {
        "ART": art,
        "ours": lambda n: ours(n, "adamw"),
        "ours with Muon": lambda n: ours(n, "muon"),
    }
    rates = {}
    for name, run in runs.items():
        run(32)
        rates[name] = len(data.ids) / timed(lambda run=run: run(len(data.ids)))[1]
        print(
            f"{name}: {rates[name]:.1f} images a second, {rates[name] / rates['ART']:.2f} times ART"
        )


if __name__ == "__main__":
    app()
