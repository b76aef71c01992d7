"""The table that heads the report: what each defense gives and costs, and which to choose."""

from typing import Any, NamedTuple

from pipeline.report.dataset import Dataset
from pipeline.report.findings import QUALIFIED_ASR, budget, percent
from pipeline.report.tables import Cell, Table, cell
from pipeline.store.results import ENSEMBLE, Estimate

METHODS = {"pgd_at": "PGD-AT", "trades": "TRADES", "gal": "GAL", "dverge": "DVERGE"}
GUARDS = {"extended": "Extended", "squeezing": "Feature Squeezing", "dnr": "DNR"}
# A sign counts when the whole interval of its share of images lies above this.
SIGN_SHARE = 0.01
SIGNS = {
    "zero_gradient": "the gradient is zero on {} of images",
    "square_wins": "Square, which uses no gradient, breaks {} of images that APGD could not",
    "one_step_wins": "one step of FGSM breaks {} of images that ten of PGD could not",
    "stands_unbounded": "{} of images stand an attack that may turn them plain grey",
    "varies": "its answer varies from call to call on {} of images",
}
# Within this much worst-case accuracy, two defenses hold equally well.
NEARLY = 0.02
USEFUL_SHARE_OF_CLEAN = 0.5
BYTES_PER_PARAMETER = 4


class Standing(NamedTuple):
    name: str
    clean: Estimate
    shown: Estimate
    """Against the stored attack that harms it most."""
    worst: Estimate
    latency_ms: Estimate
    size_mb: float
    signs: list[str]


def guards(dataset: Dataset) -> dict[str, str]:
    return {
        name: GUARDS.get(name, name) for name in dataset.rows("evade", "success_rate")["defense"]
    }


def masking_signs(dataset: Dataset, name: str) -> list[str]:
    # A grey image is still given some class, which is right for that class's share of images.
    chance = {"stands_unbounded": 1 / len(dataset.facts["classes"])}
    return [
        text.format(f"{found.value:.0%}")
        for sign, text in SIGNS.items()
        if (found := dataset.get("masking", sign, model=name)).ci_low
        > SIGN_SHARE + chance.get(sign, 0)
    ]


def standings(dataset: Dataset) -> list[Standing]:
    def standing(name: str) -> Standing:
        shown = dataset.rows("shown", "accuracy", model=name).sort_values("value", kind="stable")
        return Standing(
            name,
            dataset.get("defenses", "accuracy", model=name),
            Estimate(*shown[list(Estimate._fields)].iloc[0]),
            dataset.get("direct", "accuracy", model=name, attack="worst"),
            dataset.get("timing", "latency_ms", model=name),
            dataset.get("defenses", "parameters", model=name).value * BYTES_PER_PARAMETER / 1e6,
            masking_signs(dataset, name),
        )

    return list(map(standing, dataset.contenders))


def description(dataset: Dataset, name: str) -> str:
    if entry := dataset.params["defend"].get(name):
        return f"{METHODS[entry['method']]}: {', '.join(entry['members'])}"
    if name in dataset.params["combine"]:
        weights = dataset.rows("defenses", "weight", model=name)
        members = ", ".join(f"{row.condition} {row.value:.2f}" for row in weights.itertuples())
        return " of ".join(filter(None, [dataset.params["combine"][name].get("function"), members]))
    return ", ".join(dataset.params["ensemble"]) if name == ENSEMBLE else "no defense"


def verdict_table(dataset: Dataset) -> Table:
    rows = [
        [
            Cell(each.name + " (suspect)" * bool(each.signs), description(dataset, each.name)),
            *map(cell, (each.clean, each.shown, each.worst)),
            cell(each.latency_ms, 1),
            Cell(f"{each.size_mb:.0f}"),
        ]
        for each in standings(dataset)
    ]
    device = dataset.rows("timing", "latency_ms")["condition"].iloc[0].upper()
    return Table(
        "Accuracy and cost",
        "Transfer is the lowest accuracy over the stored examples, which were made against the "
        "undefended models. Worst case is for an attacker who holds the defense, at "
        f"{budget(dataset)}: "
        "an image counts if it stands APGD, targeted APGD and Square. Latency is for "
        "one image, in "
        f"float32 on the {device}.",
        ["Model", "Clean, %", "Transfer, %", "Worst case, %", "Latency, ms", "Size, MB"],
        rows,
    )


def choice(all_standings: list[Standing]) -> Standing | None:
    """The smallest of those that hold about best. One with suspect gradients is not trusted."""
    trusted = [each for each in all_standings if not each.signs]
    best = max((each.worst.value for each in trusted), default=0)
    equals = [each for each in trusted if each.worst.value >= best - NEARLY]
    return min(equals, key=lambda each: (each.size_mb, -each.worst.value), default=None)


def advice(dataset: Dataset) -> str:
    everyone = standings(dataset)
    if (chosen := choice(everyone)) is None:
        return "No model can be recommended: all show signs of masked gradients."
    cleanest = max(everyone, key=lambda each: each.clean.value)
    if chosen.worst.value < USEFUL_SHARE_OF_CLEAN * cleanest.clean.value:
        sturdiest = max(everyone, key=lambda each: each.shown.value)
        return (
            f"Nothing here holds against an attacker who knows it: at {budget(dataset)} the best, "
            f"{chosen.name}, keeps {percent(chosen.worst)}. If the attacker does not have your "
            f"model, choose {sturdiest.name}, which keeps at least {sturdiest.shown.value:.1%}."
        )
    price = (
        f" It is right on {chosen.clean.value:.1%} of clean images; if no attack is feared, "
        f"{cleanest.name} has {cleanest.clean.value:.1%}."
    )
    return (
        f"Choose {chosen.name}: it keeps {percent(chosen.worst)} against an attacker who knows it, "
        f"at {budget(dataset)}, in {chosen.latency_ms.value:.0f} ms and {chosen.size_mb:.0f} MB."
    ) + price * (cleanest.clean.value > chosen.clean.value)


def masking_warnings(dataset: Dataset) -> list[str]:
    return [
        f"{each.name} may mask its gradients, so its true worst case may be lower: "
        f"{'; '.join(each.signs)}."
        for each in standings(dataset)
        if each.signs
    ]


def qualified(dataset: Dataset, name: str) -> tuple[int, int]:
    """In how many of the stored scenarios the paper would call it qualified, and of how many."""
    asr = dataset.rows("shown", "asr", model=name)["value"]
    return int((asr < QUALIFIED_ASR).sum()), len(asr)


def findings(dataset: Dataset) -> list[str]:
    def under_patch(name: str, attack: str) -> float:
        return dataset.get("physical", "accuracy", model=name, attack=attack).value

    trusted = [name for name in dataset.contenders if not masking_signs(dataset, name)]
    sturdiest = max(trusted or dataset.contenders, key=lambda name: under_patch(name, "patch"))
    area = dataset.rows("physical", "accuracy")["level"].iloc[0]
    sentences = [
        f"A patch on {area:.0%} of the image, placed at random, leaves {sturdiest} the "
        "most accurate: "
        f"{under_patch(sturdiest, 'patch'):.1%}, against "
        f"{under_patch(sturdiest, 'random patch'):.1%} with a random patch."
    ]
    if evaded := dataset.find("evade", "success_at_5pct", defense="extended"):
        sentences.append(
            "An attacker who knows the detector too fools the ensemble without an alarm on "
            f"{percent(evaded)} of the images that it had right."
        )
    return sentences


def defense_headlines(dataset: Dataset) -> dict[str, Any]:
    everyone = standings(dataset)
    trusted = [each.worst.value for each in everyone if not each.signs]
    return {
        **({"best_worst_case_accuracy": max(trusted)} if trusted else {}),
        "clean_accuracy": {each.name: each.clean.value for each in everyone},
        "worst_case_accuracy": {each.name: each.worst.value for each in everyone},
        "qualified_scenarios": {name: qualified(dataset, name)[0] for name in dataset.defenses},
    }
