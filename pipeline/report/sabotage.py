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


def findings(landing: Landing) -> list[str]:
    def figure(threat: str, metric: str, attack: str, defense: str = "none") -> str:
        found = landing.get(
            "sabotage", metric, model="chain", defense=defense, attack=attack, condition=threat
        )
        return f"{found.value:.{METRICS[metric][2]}f}" if found else "unknown"

    return [
        f"{title} that hides the runway takes the chain's AP50-95 from "
        f"{figure(threat, 'ap', 'none')} "
        f"to {figure(threat, 'ap', 'hide')} (random control: {figure(threat, 'ap', 'noise')}). "
        f"Aimed at the corners, it takes the lateral error from "
        f"{figure(threat, 'lateral_error_m', 'none')} to "
        f"{figure(threat, 'lateral_error_m', 'shift')} m. "
        f"The hardened detector has {figure(threat, 'ap', 'none', 'hardened')} unattacked, and "
        f"{figure(threat, 'ap', 'hide', 'hardened')} under the first."
        for threat, title in _threats(landing).items()
    ]


def caption(frame: Frame) -> str:
    threat, attack = frame.id.split()
    return f"{threat.capitalize()}: {ATTACKS[attack].lower()}"
