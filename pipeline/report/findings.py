"""The findings in plain words, and the headline figures, both computed from the results."""

from typing import Any

from pipeline.metrics.detection import FALSE_ALARM_RATE
from pipeline.report.dataset import Dataset
from pipeline.store.results import ENSEMBLE, Estimate

# The UAV paper calls a defense qualified below this attack success rate.
QUALIFIED_ASR = 0.3


def percent(estimate: Estimate) -> str:
    return (
        f"{estimate.value:.1%} ({estimate.ci_low:.1%} to {estimate.ci_high:.1%}, n = "
        f"{estimate.n:.0f})"
    )


def grey_levels(radius: float) -> str:
    return f"{radius * 255:.3g}/255"


def findings(dataset: Dataset) -> list[str]:
    return [
        _clean(dataset),
        _undefended(dataset),
        _transferred(dataset),
        _direct(dataset),
        *_detected(dataset),
    ]


def _clean(dataset: Dataset) -> str:
    accuracy = {name: dataset.get("recognition", "accuracy", model=name) for name in dataset.models}
    best = max(dataset.params["train"], key=lambda name: accuracy[name].value)
    return (
        f"On clean images the ensemble is right {percent(accuracy[ENSEMBLE])} of the time; "
        f"the best single model, {best}, {accuracy[best].value:.1%}."
    )


def _undefended(dataset: Dataset) -> str:
    accuracy = dataset.rows("attack", "accuracy").sort_values("value", kind="stable")
    worst, mildest = accuracy.iloc[0], accuracy.iloc[-1]
    return (
        f"Undefended, a model keeps between {worst['value']:.1%} ({worst['attack']} on "
        f"{worst['model']}) "
        f"and {mildest['value']:.1%} ({mildest['attack']} on {mildest['model']}) accuracy "
        "under attack."
    )


def _transferred(dataset: Dataset) -> str:
    asr = dataset.rows("ensemble", "asr")
    worst = asr.sort_values("value", kind="stable").iloc[-1]
    return (
        "Shown examples that were made against one model, the ensemble errs on under "
        f"{QUALIFIED_ASR:.0%} "
        f"in {(asr['value'] < QUALIFIED_ASR).sum()} of {len(asr)} cases. Its worst is "
        f"{worst['value']:.1%}, for {worst['attack']} aimed at {worst['condition']}."
    )


def budget(dataset: Dataset) -> str:
    row = dataset.rows("direct", "accuracy").iloc[0]
    is_l2 = dataset.params["assess"].get("norm") == "l2"
    return f"L2 {row['level']:g}" if is_l2 else f"L-inf {grey_levels(row['level'])}"


def _direct(dataset: Dataset) -> str:
    """By the worst case, since plain PGD flatters an ensemble."""
    left = dataset.get("direct", "accuracy", model=ENSEMBLE, attack="worst")
    verdict = (
        "The ensemble does not stop an attacker who holds all of it"
        if left.value < dataset.get("defenses", "accuracy", model=ENSEMBLE).value / 2
        else "The ensemble kept at least half its accuracy, which does not prove it robust"
    )
    return f"{verdict}: attacked directly at {budget(dataset)}, its accuracy is {percent(left)}."


def _detected(dataset: Dataset) -> list[str]:
    sentences = []
    paper, extended = (
        _by_attack(dataset, "detect", "auroc", name) for name in ("combined", "extended")
    )
    if paper:
        hardest = min(paper, key=paper.__getitem__)
        sentences.append(
            f"The paper's detector, fitted to each attack, has most trouble with {hardest}: AUROC "
            f"{paper[hardest]:.1%}. The extended detector has {extended[hardest]:.1%} there."
        )
    if caught := _by_attack(dataset, "guard", "detection_rate", "extended"):
        hardest = min(caught, key=caught.__getitem__)
        on_clean = (
            dataset.detection("guard", "false_alarm_rate", a, "extended") for a in dataset.attacks
        )
        false_alarms = max(filter(None, on_clean), key=lambda estimate: estimate.n)
        sentences.append(
            f"The one detector that aerobust classify uses flags at least {caught[hardest]:.1%} of "
            f"each attack's successful examples (least for {hardest}), and {percent(false_alarms)} "
            "of clean images."
        )
        if false_alarms.ci_low > FALSE_ALARM_RATE:
            sentences.append(
                f"That is more than the {FALSE_ALARM_RATE:.0%} that its threshold allows on "
                "validation images, so those are unlike the test images. Give the source a "
                "validation folder from a separate flight or collection."
            )
    return sentences


def _by_attack(dataset: Dataset, study: str, metric: str, defense: str) -> dict[str, float]:
    found = {
        attack: dataset.detection(study, metric, attack, defense) for attack in dataset.attacks
    }
    return {attack: float(estimate.value) for attack, estimate in found.items() if estimate}


def headlines(dataset: Dataset) -> dict[str, Any]:
    """This data set's part of metrics.json."""
    direct = dataset.rows("adaptive", "accuracy", model=ENSEMBLE).query("level > 0")
    return {
        "ensemble_accuracy": dataset.get("recognition", "accuracy", model=ENSEMBLE).value,
        "accuracy": {
            m: dataset.get("recognition", "accuracy", model=m).value
            for m in dataset.params["train"]
        },
        "ensemble_asr": dataset.rows("ensemble", "asr")
        .groupby("attack", sort=False)["value"]
        .max()
        .to_dict(),
        "ensemble_direct_accuracy": dict(
            zip(map(grey_levels, direct["level"]), direct["value"], strict=True)
        ),
        "detector_auroc": _by_attack(dataset, "guard", "auroc", "extended")
        | _by_attack(dataset, "detect", "auroc", "extended"),
        "paper_detector_auroc": _by_attack(dataset, "detect", "auroc", "combined"),
    }
