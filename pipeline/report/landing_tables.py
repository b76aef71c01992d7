"""The landing lane's tables."""

from collections.abc import Iterator

from pipeline.report.landing_results import METHODS, PAPER_AP, PAPER_MAP, Landing
from pipeline.report.tables import Cell, Table, cell
from pipeline.store.frames import LABELS

DETECTION = {"precision": "P", "recall": "R", "ap50": "mAP50", "ap": "mAP50-95"}
# Each metric's heading, scale and decimals.
POSE = {
    "ap": ("Runway AP50-95", 1, 2),
    "pose_share": ("Frames with a pose (%)", 100, 1),
    "corner_error_px": ("Corner error (px)", 1, 2),
    "lateral_error_m": ("Lateral error (m)", 1, 2),
    "height_error_m": ("Height error (m)", 1, 2),
    "distance_error_m": ("Distance error (m)", 1, 1),
    "crab_error_deg": ("Crab error (degrees)", 1, 2),
    "pitch_error_deg": ("Pitch error (degrees)", 1, 2),
    "roll_error_deg": ("Roll error (degrees)", 1, 2),
    **{
        metric: figure
        for name, unit in (("corner", "px"), ("lateral", "m"), ("height", "m"), ("distance", "m"))
        for metric, figure in (
            (f"{name}_coverage", (f"Coverage of the {name} interval (%)", 100, 1)),
            (f"{name}_width_{unit}", (f"Its width ({unit})", 1, 1)),
        )
    },
}
POSE_COLUMNS = {
    "Whole cone": ("rustan", "cone"),
    "Within 1 NM": ("rustan", "within 1 NM"),
    "Cone, no RuSTaN": ("none", "cone"),
    "Video, single frames": ("rustan", "single frames"),
    "Video, smoothed": ("rustan", "smoothed"),
}
CHAINS = {"rustan": "with RuSTaN", "none": "without"}


def crosswind_tables(landing: Landing) -> Iterator[Table]:
    def figure(
        metric: str, model: str, angle: float, condition: str = "markings", digits: int = 2
    ) -> Cell:
        return cell(
            landing.get("crosswind", metric, model=model, level=angle, condition=condition),
            1,
            digits,
        )

    angles = landing.values("level", "crosswind")
    yield Table(
        "Markings under roll (the paper's Table I)",
        "Mean over the approached runway's marker, centerline and number, inside 0.5 NM, at "
        "airports not trained on. "
        "Frames are rendered at their true roll. "
        "Every box is the tightest upright one in the camera's own frame; those under 4 px "
        "on a side are ignored. "
        "P and R are at each method's best score on validation frames. The paper's figure is "
        "on its own data.",
        ["Roll", "Method", *DETECTION.values(), "Paper's mAP50-95", "Roll error (degrees)"],
        [
            [
                Cell(f"{angle:g}°"),
                Cell(name),
                *(figure(metric, model, angle) for metric in DETECTION),
                Cell(f"{paper:.2f}" if (paper := PAPER_MAP.get(model, {}).get(angle)) else ""),
                figure("roll_error_deg", model, angle) if model in ("stn", "rustan") else Cell(""),
            ]
            for angle in angles
            for model, name in METHODS.items()
        ],
    )
    yield Table(
        "AP50-95 of each label, with RuSTaN",
        (
            "Most labelled markings are specks far down the runway. Roll makes the box of a thin "
            "one larger, so more of them count."
        ),
        [
            "Roll",
            *LABELS,
            "Share of markings ignored",
            "mAP50-95 with other runways' markings owed",
        ],
        [
            [
                Cell(f"{angle:g}°"),
                *(figure("ap", "rustan", angle, label) for label in LABELS),
                figure("ignored_share", "rustan", angle),
                figure("ap_every_runway", "rustan", angle),
            ]
            for angle in angles
        ],
        folded=True,
    )


def pose_tables(landing: Landing) -> Iterator[Table]:
    every = cell(landing.get("pose", "ap", model="rustan", condition="every runway"), 1, 2)
    yield Table(
        "Corners and position",
        "Errors are medians, and a frame without an answer counts as infinitely wrong. "
        "Intervals are meant to cover 90% of the answers. "
        "AP is for the runway being approached; with every parallel and crossing runway owed "
        f"as well, it is {every.text}.",
        ["", *POSE_COLUMNS],
        [
            [
                Cell(name),
                *(
                    cell(
                        landing.get("pose", metric, model=model, condition=condition), scale, digits
                    )
                    for model, condition in POSE_COLUMNS.values()
                ),
            ]
            for metric, (name, scale, digits) in POSE.items()
        ],
    )
    read, right = (
        cell(landing.get("alerts", metric, model="rustan", condition="designator")).text
        for metric in ("read", "right")
    )
    yield Table(
        "Missed and false alerts (%)",
        "Shares of the single frames in which an alert was due, and was not. Without a pose, "
        "a due alert counts as missed. "
        "The wrong-runway alert is tested inside 0.15 NM, where the designator is read in "
        f"{read}% of frames, and {right}% of readings are right.",
        [
            "Alert",
            *(
                f"{metric.capitalize()}, {name}"
                for metric in ("missed", "false")
                for name in CHAINS.values()
            ),
        ],
        [
            [
                Cell(alert.replace("_", " ")),
                *(
                    cell(landing.get("alerts", metric, model=model, condition=alert))
                    for metric in ("missed", "false")
                    for model in CHAINS
                ),
            ]
            for alert in landing.values("condition", "alerts")
            if alert != "designator"
        ],
    )


def source_table(landing: Landing, study: str, name: str) -> Table:
    """LARD's tasks, on one source's test frames."""
    models = {"mix": "Chain"} | (
        {"detector": "Synthetic training only"}
        if "detector" in landing.values("model", study, dataset=name)
        else {}
    )
    turned = [
        f"{row.value:.2f} degrees at {row.level:g}"
        for row in landing.rows(study, dataset=name, model="rustan").itertuples()
    ]
    return Table(
        f"Runway detection on the test frames of {name}",
        (
            "No box is ignored for its size. Unseen runways are those of airports or videos with "
            "no training frame."
        )
        + (
            (f" RuSTaN's median error on a known rotation is {' and '.join(turned)}.")
            if turned
            else ""
        ),
        [
            "Frames",
            *(f"{title}, {metric}" for title in models.values() for metric in ("AP50", "AP50-95")),
        ],
        [
            [
                Cell(part),
                *(
                    cell(
                        landing.get(study, metric, dataset=name, model=model, condition=part), 1, 2
                    )
                    for model in models
                    for metric in ("ap50", "ap")
                ),
            ]
            for part in landing.values("condition", study, dataset=name, model="mix")
        ],
        folded=study != "lard real",
    )


def strategy_table(landing: Landing) -> Table:
    titles = {
        "real_day": "Real day",
        "real_night": "Real night",
        "style_day": "Second style, day",
        "style_night": "Second style, rendered night",
    }
    sets = {
        key: title
        for key, title in titles.items()
        if key in landing.values("condition", "sim2real")
    }
    return Table(
        "COCO AP of Faster R-CNN under each strategy (the paper's Tables 1 and 2)",
        "All start from the same weights and take the same steps. Intervals come from "
        "drawing whole videos or airports, and gains are paired. "
        "The paper's figures are on its own real frames."
        + " There are no real frames, so a second rendering style stands in for them."
        * (landing.day_set != "real_day"),
        [
            "Run",
            "Night training",
            *sets.values(),
            "Gain over REAL by day",
            "Paper, day",
            "Paper, night",
        ],
        [
            [
                Cell(name),
                Cell("yes" if run["night"] and run["strategy"] != "real" else "no"),
                *(cell(landing.get("sim2real", "ap", model=name, condition=key)) for key in sets),
                cell(gain)
                if (
                    gain := landing.get(
                        "sim2real", "ap_gain", model=name, condition=landing.day_set
                    )
                )
                else Cell(""),
                *(
                    Cell(f"{figure:.1f}" if figure else "")
                    for figure in PAPER_AP[run["strategy"], run["night"]]
                ),
            ]
            for name, run in landing.runs.items()
        ],
    )
