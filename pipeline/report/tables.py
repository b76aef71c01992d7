"""The report's tables."""

from dataclasses import dataclass
from itertools import product

from pipeline.report import published
from pipeline.report.dataset import Dataset
from pipeline.report.findings import grey_levels
from pipeline.store.results import ENSEMBLE, Estimate

DETECTORS = {
    "lid": "LID",
    "kde": "KDE",
    "mahalanobis": "Mahalanobis",
    "combined": "All three",
    "extended": "Extended",
}
DETECTION_METRICS = {
    "auroc": "AUROC",
    "aupr": "AUPR",
    "detection_at_5pct": "Detection at 5% false alarms",
}


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[Cell]]
    folded: bool = False


def cell(estimate: Estimate | None, scale: float = 100, digits: int = 1) -> Cell:
    if estimate is None:
        return Cell("none")
    value, low, high = (
        f"{scale * x:.{digits}f}" for x in (estimate.value, estimate.ci_low, estimate.ci_high)
    )
    if estimate.ci_low == estimate.ci_high:  # As when one video is all there is to draw from.
        return Cell(value, f"no interval, n\N{NO-BREAK SPACE}{estimate.n:.0f}")
    return Cell(value, f"{low} to {high}, n\N{NO-BREAK SPACE}{estimate.n:.0f}")


def _paper(share: float | None) -> Cell:
    return Cell("" if share is None else f"{100 * share:.1f}")


def accuracy_table(dataset: Dataset) -> Table:
    in_paper = {model: published.accuracy(dataset, model) for model in dataset.models}
    compared = any(in_paper.values())
    members = ", ".join(
        f"{name} (weight {weight:g})" for name, weight in dataset.params["ensemble"].items()
    )
    rows = [
        [
            Cell(model, dataset.params["train"].get(model, {}).get("architecture", "")),
            cell(dataset.get("recognition", "accuracy", model=model)),
            Cell(f"{dataset.get('recognition', 'parameters', model=model).value / 1e6:.2f}"),
            Cell(f"{dataset.get('recognition', 'flops', model=model).value / 1e9:.2f}"),
            *[_paper(in_paper[model])] * compared,
        ]
        for model in dataset.models
    ]
    note = f"The ensemble is {members}. A multiply-add counts as two operations."
    note += " The paper's figures are on a random 80/20 split." * compared
    header = ["Model", "Accuracy, %", "Parameters, M", "GFLOP an image", *["Paper, %"] * compared]
    return Table("Clean test images", note, header, rows)


def _budget(dataset: Dataset, attack: str) -> str:
    entry = dataset.params["attack"][attack]
    return ", ".join(
        f"{k} {v}" for k, v in entry.items() if k not in ("method", "test_images", "fit_images")
    )


def attack_table(dataset: Dataset) -> Table:
    rows = []
    for victim, attack in product(dataset.victims, dataset.attacks):
        keys = {"attack": attack, "condition": victim}
        rows.append(
            [
                Cell(f"{attack} on {victim}", _budget(dataset, attack)),
                *(
                    cell(dataset.find(study, metric, **keys))
                    for study, metric in product(["attack", "ensemble"], ["asr", "success_rate"])
                ),
                cell(dataset.find("attack", "median_linf", **keys), 255, 0),
                cell(dataset.find("attack", "median_l2", **keys), 1, 2),
            ]
        )
    return Table(
        "Attacks on one model, and the ensemble shown the same examples",
        "ASR is the paper's rate: all errors over all images, clean mistakes included. "
        "Success counts "
        "only images that were right before. Distances are medians over the successes.",
        [
            "Attack",
            "Victim ASR, %",
            "Victim success, %",
            "Ensemble ASR, %",
            "Ensemble success, %",
            "L-inf, /255",
            "L2",
        ],
        rows,
    )


def radius_table(dataset: Dataset) -> Table:
    aims = [*(("transfer", victim) for victim in dataset.victims), ("adaptive", ENSEMBLE)]
    radii = sorted(
        {radius for study, _ in aims for radius in dataset.rows(study, "accuracy")["level"]}
    )
    rows = [
        [
            Cell(f"aimed at {aim}"),
            *(
                cell(dataset.find(study, "accuracy", model=ENSEMBLE, condition=aim, level=r))
                for r in radii
            ),
        ]
        for study, aim in aims
    ]
    return Table(
        "The ensemble's accuracy under PGD, %",
        "The last row is the attack that the paper does not try.",
        ["PGD", *map(grey_levels, radii)],
        rows,
    )


def detection_tables(dataset: Dataset) -> list[Table]:
    """The layout of the paper's Tables 4 to 6: a detector fitted to each attack."""
    attacks = [a for a in dataset.attacks if dataset.detection("detect", "auroc", a, "combined")]
    tables = []
    for metric, title in DETECTION_METRICS.items() if attacks else []:
        rows = [
            [Cell(label), *(cell(dataset.detection("detect", metric, a, name)) for a in attacks)]
            for name, label in DETECTORS.items()
        ]
        if metric == "aupr":
            chance = (
                cell(dataset.detection("detect", "base_rate", a, "combined")) for a in attacks
            )
            rows.append([Cell("Chance"), *chance])
        if any(in_paper := [published.detection(dataset, metric, attack) for attack in attacks]):
            rows.append(
                [
                    Cell("Paper's ensemble", "its own budgets and a larger ViT"),
                    *map(_paper, in_paper),
                ]
            )
        note = (
            "Each row averages the networks' probabilities; 'All three' is the paper's "
            "detector. Positives "
            "are successful examples against any victim, negatives are clean and noisy "
            "copies, and n counts "
            "source images."
        )
        tables.append(
            Table(
                f"{title}, %",
                note * (metric == "auroc"),
                ["Detector", *attacks],
                rows,
                metric != "auroc",
            )
        )
    networks = [*dataset.params["detect"]["models"], ENSEMBLE]
    rows = [
        [
            Cell(
                f"{label}, {'together' if network == ENSEMBLE else network}",
                f"examples against {victim}",
            ),
            *(
                cell(
                    dataset.find(
                        "detect", "auroc", attack=a, defense=name, model=network, condition=victim
                    )
                )
                for a in attacks
            ),
        ]
        for victim, network, (name, label) in product(dataset.victims, networks, DETECTORS.items())
        if name != "extended" or network == ENSEMBLE
    ]
    by_network = Table(
        "AUROC of each network alone, by victim, %", "", ["Detector", *attacks], rows, folded=True
    )
    return [*tables, by_network] if attacks else []


def guard_table(dataset: Dataset) -> Table:
    fitted = set(dataset.rows("detect", "false_alarm_rate")["attack"])
    rows = [
        [
            Cell(attack, "" if attack in fitted else "few or none of its examples in the fit"),
            cell(dataset.detection("guard", "auroc", attack, "combined")),
            *(
                cell(dataset.detection("guard", metric, attack, "extended"))
                for metric in ("auroc", "detection_rate", "false_alarm_rate")
            ),
        ]
        for attack in dataset.attacks
    ]
    return Table(
        "One detector for all attacks",
        "The extended detector that aerobust classify uses. Its threshold was set for at most 5% "
        "false alarms "
        "on validation images.",
        [
            "Attack",
            "Paper's detector, AUROC",
            "Extended, AUROC",
            "Examples flagged, %",
            "Clean flagged, %",
        ],
        rows,
    )
