"""The runway detector under attack: findings and tables."""

from collections.abc import Iterator
from itertools import product

from pipeline.report.findings import grey_levels
from pipeline.report.landing_results import Landing
from pipeline.report.tables import Cell, Table, cell
from pipeline.store.frames import Frame

ATTACKS = {"none": "No attack", "noise": "Random control", "hide": "To hide", "shift": "To shift"}
METRICS = {
    "ap": ("AP50-95", 1, 2),
    "pose_share": ("Frames with a pose, %", 100, 0),
    "lateral_error_m": ("Lateral error, m", 1, 1),
    "height_error_m": ("Height error, m", 1, 1),
    "missed_alerts": ("Alerts missed, %", 100, 0),
    "silently_missed_alerts": ("Missed in silence, %", 100, 0),
    "false_alerts": ("False alerts, %", 100, 1),
}
NOTE = (
    "Errors are medians over the frames that get a pose. An alert is missed in silence if the "
    "chain does not report the runway lost either. Each attack is made against the "
    "detector in its row."
)


def _threats(landing: Landing) -> dict[str, str]:
    radii = landing.values("level", "sabotage")
    names = {"pixels": f"PGD at {grey_levels(radii[0])}"} if radii else {}
    return names | (
        {"patch": "A patch on the ground"}
        if len(landing.rows("sabotage", condition="patch"))
        else {}
    )


def tables(landing: Landing) -> Iterator[Table]:
    for (threat, title), model in product(_threats(landing).items(), ("chain", "detector")):
        rows = [
            [
                Cell(label, "hardened detector" * (defense != "none")),
                *(
                    cell(
                        landing.get(
                            "sabotage",
                            metric,
                            model=model,
                            defense=defense,
                            attack=attack,
                            condition=threat,
                        ),
                        *style,
                    )
                    for metric, (_, *style) in METRICS.items()
                ),
            ]
            for defense, (attack, label) in product(("none", "hardened"), ATTACKS.items())
        ]
        yield Table(
            f"{title}, "
            + ("through the whole chain" if model == "chain" else "on the detector alone"),
            NOTE * (model == "chain"),
            ["Attack", *(heading for heading, _, _ in METRICS.values())],
            rows,
            folded=model != "chain",
        )


def _findings(landing: Landing, threat: str, title: str) -> Iterator[str]:
    def figure(metric: str, attack: str, defense: str = "none") -> str | None:
        found = landing.get(
            "sabotage", metric, model="chain", defense=defense, attack=attack, condition=threat
        )
        return f"{found.value:.{METRICS[metric][2]}f}" if found else None

    yield (
        f"{title} that hides the runway takes the chain's AP50-95 from {figure('ap', 'none')} to "
        f"{figure('ap', 'hide')} (random control: {figure('ap', 'noise')}). The hardened detector "
        f"goes from {figure('ap', 'none', 'hardened')} to {figure('ap', 'hide', 'hardened')}."
    )
    before, after = (figure("lateral_error_m", attack) for attack in ("none", "shift"))
    if before and after:
        yield f"Aimed at the corners, it takes the lateral error from {before} to {after} m."


def findings(landing: Landing) -> list[str]:
    return [" ".join(_findings(landing, *each)) for each in _threats(landing).items()]


def caption(frame: Frame) -> str:
    threat, attack = frame.id.split()
    return f"{threat.capitalize()}: {ATTACKS[attack].lower()}"
