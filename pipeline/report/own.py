"""Tables of the models that the user brings, and of the exported ones."""

import pandas as pd

from pipeline.report.dataset import Dataset
from pipeline.report.findings import budget, grey_levels, percent
from pipeline.report.sabotage import METRICS
from pipeline.report.tables import Cell, Table, cell
from pipeline.report.verdict import masking_signs
from pipeline.store.results import Estimate

DETECTION = {"ap50": ("AP50", 1, 2), "markings_ap": ("Markings' mAP50-95", 1, 2)} | METRICS


def _cell(rows: pd.DataFrame, scale: float = 100, digits: int = 1) -> Cell:
    return (
        cell(Estimate(*rows[list(Estimate._fields)].iloc[0]), scale, digits)
        if len(rows)
        else Cell("")
    )


def classifier_findings(own: Dataset) -> list[str]:
    clean, worst = own.get("defenses", "accuracy"), own.get("direct", "accuracy", attack="worst")
    sentences = [
        f"It is right on {percent(clean)} of your test images, and keeps {percent(worst)} under "
        f"the worst attack at {budget(own)}."
    ]
    if own.rows("masking", "zero_gradient").empty:
        sentences.append(
            "It has no gradients here, so only queries attacked it; gradients would do more harm."
        )
    elif signs := masking_signs(own, own.name):
        sentences.append(
            f"It may mask its gradients, so its true worst case may be lower: {'; '.join(signs)}."
        )
    return sentences


def attack_table(own: Dataset) -> Table:
    rows = [
        [
            Cell(attack),
            *(
                cell(own.find("attack", metric, attack=attack))
                for metric in ("asr", "success_rate")
            ),
        ]
        for attack in own.rows("attack", "asr")["attack"]
    ]
    return Table("Each attack in params, aimed at it, %", "", ["Attack", "ASR", "Success"], rows)


def detector_table(results: pd.DataFrame) -> Table:
    metrics = [name for name in DETECTION if name in set(results["metric"])]
    rows = [
        [
            Cell(
                f"{dataset}: {condition}",
                f"PGD to hide, {grey_levels(own['level'].iloc[0])}" if attack != "none" else "",
            ),
            *(_cell(own[own["metric"] == metric], *DETECTION[metric][1:]) for metric in metrics),
        ]
        for (dataset, condition, attack), own in results.groupby(
            ["dataset", "condition", "attack"], sort=False
        )
    ]
    note = "`trials` and `pairs` are built-in; the others are the test frames of your sources."
    return Table(
        "On each set of test frames", note, ["Frames", *(DETECTION[m][0] for m in metrics)], rows
    )


def bundle_table(results: pd.DataFrame) -> Table:
    precisions = list(results["model"].unique())
    rows = [
        [
            Cell(f"{'the chain' if dataset == 'trials' else dataset}: {condition}"),
            *(_cell(own[own["model"] == precision]) for precision in precisions),
        ]
        for (dataset, condition), own in results.groupby(["dataset", "condition"], sort=False)
    ]
    note = (
        "On validation data. `aerobust export` refuses a precision that loses more than "
        "bundle.tolerance."
    )
    return Table("Points of accuracy or AP50-95 lost in export", note, ["What", *precisions], rows)
