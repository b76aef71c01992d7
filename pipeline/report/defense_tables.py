"""Each defense and each detector, under each threat."""

from collections.abc import Iterator
from itertools import product

from pipeline.report.dataset import Dataset
from pipeline.report.findings import QUALIFIED_ASR, budget
from pipeline.report.tables import Cell, Table, cell
from pipeline.report.verdict import guards, qualified


def shown_table(dataset: Dataset) -> Table:
    def asr(model: str, victim: str, attack: str) -> Cell:
        return cell(dataset.find("shown", "asr", model=model, attack=attack, condition=victim))

    rows = [
        [
            Cell(f"{attack} on {victim}"),
            *(asr(model, victim, attack) for model in (victim, *dataset.defenses)),
        ]
        for victim, attack in product(dataset.victims, dataset.attacks)
    ]
    counts = (Cell("{} of {}".format(*qualified(dataset, name))) for name in dataset.defenses)
    return Table(
        "Attack success rate when shown the stored examples, %",
        "The paper's protocol: the attacker has the undefended victim, and not the defense.",
        ["Examples", "The victim", *dataset.defenses],
        [*rows, [Cell(f"Under {QUALIFIED_ASR:.0%}"), Cell(""), *counts]],
        folded=True,
    )


def physical_table(dataset: Dataset) -> Table:
    columns = [
        ("direct", "apgd"),
        ("direct", "worst"),
        ("physical", "random patch"),
        ("physical", "patch"),
    ]
    return Table(
        "Accuracy against an attacker who holds the defense, %",
        f"The first two are at {budget(dataset)}. The patch is made on validation "
        "images; its place, "
        "angle, size and lighting are drawn anew for each test image.",
        ["Model", "APGD", "APGD and Square", "Random patch", "Adversarial patch"],
        [
            [
                Cell(name),
                *(
                    cell(dataset.find(study, "accuracy", model=name, attack=a))
                    for study, a in columns
                ),
            ]
            for name in dataset.contenders
        ],
    )


def natural_table(dataset: Dataset) -> Table:
    grades = dataset.rows("natural", "accuracy")[["condition", "level"]].drop_duplicates()
    return Table(
        "Accuracy under blur, noise, haze and compression, %",
        "Grade 1 is the mildest.",
        ["Fault", *dataset.contenders],
        [
            [
                Cell(f"{kind} {grade:.0f}"),
                *(
                    cell(
                        dataset.find("natural", "accuracy", model=name, condition=kind, level=grade)
                    )
                    for name in dataset.contenders
                ),
            ]
            for kind, grade in grades.itertuples(index=False)
        ],
        folded=True,
    )


def evasion_tables(dataset: Dataset) -> Iterator[Table]:
    columns = {
        "Paper's detector": ("unseen", "combined"),
        **{
            label: ("unseen" if name == "extended" else "rivals", name)
            for name, label in guards(dataset).items()
        },
    }
    yield Table(
        "AUROC on an attack that the detector was not fitted to, %",
        "The first two are fitted to all the other attacks. Feature Squeezing and DNR are fitted "
        "to clean images only.",
        ["Attack", *columns],
        [
            [
                Cell(attack),
                *(
                    cell(dataset.detection(study, "auroc", attack, name))
                    for study, name in columns.values()
                ),
            ]
            for attack in dataset.attacks
        ],
    )
    yield Table(
        "Orthogonal PGD against the ensemble and a detector together, %",
        f"At {budget(dataset)}, of the images that the ensemble had right. Each threshold flags 5% "
        "of clean test images.",
        ["Detector", "Fooled", "Fooled, and no alarm"],
        [
            [
                Cell(label),
                *(
                    cell(dataset.find("evade", metric, defense=name))
                    for metric in ("success_rate", "success_at_5pct")
                ),
            ]
            for name, label in guards(dataset).items()
        ],
    )
