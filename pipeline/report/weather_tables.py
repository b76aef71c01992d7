"""The weather lane's tables."""

from collections.abc import Iterator

from pipeline.report.landing_results import Landing
from pipeline.report.tables import Cell, Table, cell
from pipeline.report.weather_findings import control, measured
from pipeline.store.results import Estimate

NAMES = {
    "clear": "No weather",
    "none": "No restoration",
    "dehazer": "Dark channel dehazer",
    "weathered": "Detector trained on weather",
    "distil": "Generator",
    "perfect": "Perfect, as far as visible",
    "rendered": "The renderer itself",
    "controlnet": "ControlNet",
    "finetuned": "ControlNet, fine-tuned",
}
# Each metric's heading, scale and decimals.
METRICS = {
    "precision": ("P", 1, 2),
    "recall": ("R", 1, 2),
    "ap50": ("mAP50", 1, 2),
    "ap": ("mAP50-95", 1, 2),
    "recovered": ("Won back, %", 100, 0),
    "psnr_db": ("PSNR, dB", 1, 1),
    "ssim": ("SSIM", 1, 2),
    "clear_cost": ("Cost when clear, points", 100, 1),
    "fid": ("FID", 1, 1),
    "kid": ("KID x 1000", 1000, 1),
    "is": ("IS", 1, 2),
    "kind_right": ("Kind named, %", 100, 1),
    "kind_right_alone": ("From the frame alone, %", 100, 1),
    "visibility_m": ("Visibility, m", 1, 0),
    "seed_change": ("Change with the seed, grey levels", 1, 1),
}
TRIALS = {
    "final": (
        "Markings in weather, at 5 degrees of roll (the paper's Table II)",
        "Inside 0.5 NM at airports not trained on, with RuSTaN. Visibility is 1 to 5 times the "
        "distance to the threshold. On its own data the paper has an mAP50-95 of 0.76 with the "
        "diffusion-distillation loss and 0.68 without.",
    ),
    "cone": ("The runway in such weather, over the whole cone", ""),
    "natural": ("The runway inside 1.5 NM, with each kind at its own visibility", ""),
    "real": ("The runway in your real test frames, under synthesized weather", ""),
}


def _name(model: str) -> Cell:
    stage, _, entry = model.partition("/")
    return (
        Cell(entry, "a generator" if stage == "ablation" else "") if entry else Cell(NAMES[model])
    )


def _by_model(landing: Landing, study: str, dataset: str, title: str, note: str) -> Table:
    keys = {"dataset": dataset, "condition": "none"}
    metrics = [name for name in METRICS if name in landing.values("metric", study, **keys)]
    rows = [
        [
            _name(model),
            *(
                cell(found, *METRICS[metric][1:])
                if (found := landing.get(study, metric, model=model, **keys))
                else Cell("")
                for metric in metrics
            ),
        ]
        for model in landing.values("model", study, **keys)
    ]
    return Table(title, note, ["Method", *(METRICS[metric][0] for metric in metrics)], rows)


def _by_weather(landing: Landing, trial: str, title: str) -> Table:
    rows = landing.rows("weather", dataset=trial, metric="ap").query("condition != 'none'")
    rows = rows.assign(level=rows["level"].fillna(0))
    grades: dict[object, str]
    models, grades = (
        list(rows["model"].unique()),
        {0: "", 0.35: "light", 0.7: "moderate", 1: "heavy"},
    )
    body = [
        [
            Cell(
                f"{kind} up to {level:g} distances"
                if kind == "visibility"
                else f"{grades[level]} {kind}"
            ),
            *(cell(Estimate(*row), 1, 2) for row in own[list(Estimate._fields)].to_numpy()),
        ]
        for (kind, level), own in rows.groupby(["condition", "level"], sort=False)
    ]
    return Table(
        title, "", ["Weather", *(_name(model).text for model in models)], body, folded=True
    )


def restoration_tables(landing: Landing) -> Iterator[tuple[Table, str]]:
    """Each with the origin of its data."""
    for trial, (title, note) in TRIALS.items():
        if len(landing.rows("weather", dataset=trial)):
            origin = "real data, synthesized weather" if trial == "real" else "built-in data"
            yield _by_model(landing, "weather", trial, title, note), origin
    for trial, what in (("final", "Markings' mAP50-95"), ("natural", "The runway's AP50-95")):
        yield _by_weather(landing, trial, f"{what} by kind and strength"), "built-in data"
    rows = [
        [
            _name(model),
            *(
                cell(measured(landing, trial, model, "phantoms"), 1, 3)
                for trial in ("hidden", "away")
            ),
        ]
        for model in landing.values("model", "weather", dataset="hidden")
    ]
    header = ["Method", "Fog hides the runway", "No runway ahead"]
    yield (
        Table("Invented runways a frame", "At the chain's own threshold.", header, rows),
        "built-in data",
    )


def synthesis_tables(landing: Landing) -> Iterator[Table]:
    yield _by_model(
        landing,
        "realism",
        "natural",
        "Likeness to rendered weather (the paper's Table III)",
        "Against rendered weather at other airports. These use timm's features and few frames, so "
        "they cannot be compared with published FID. A classifier trained on rendered weather "
        "names the kind, from the frame beside its clear twin and from the frame alone.",
    )
    metrics = ("kind_right", "kind_right_alone", "visibility_m", "seed_change")
    drift = control(landing, "corner_drift_px")
    yield Table(
        "What each prompt gives",
        "Visibility is fitted to the pictures. Of a mixture, either kind counts as named."
        + (
            f" In light weather a detected corner moves {drift.value:.2f} px (median)."
            if drift
            else ""
        ),
        ["Prompt", *(METRICS[metric][0] for metric in metrics)],
        [
            [
                Cell("All" if prompt == "none" else prompt),
                *(
                    cell(control(landing, metric, prompt), *METRICS[metric][1:])
                    for metric in metrics
                ),
            ]
            for prompt in landing.values("condition", "realism", dataset="prompts")
        ],
    )
