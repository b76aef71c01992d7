"""Fills the report's template."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pipeline.report import (
    defense_figures,
    defense_tables,
    figures,
    frame_figures,
    landing_figures,
    landing_tables,
    own,
    sabotage,
    tables,
    verdict,
    weather_findings,
    weather_tables,
)
from pipeline.report.dataset import Dataset
from pipeline.report.findings import findings
from pipeline.report.frame_sets import FrameSet, frame_findings, quality_table
from pipeline.report.landing_findings import landing_findings
from pipeline.report.landing_results import PAPER_AP, Landing

# Each attack, and the smallest profile that runs it.
PROFILE_WITH = {
    **dict.fromkeys(["fgsm", "bim", "deepfool", "square"], "default"),
    **dict.fromkeys(["cw", "hopskipjump"], "standard"),
}
PAPER_ENSEMBLE_SIZE = 6


def _left_out(params: dict[str, Any], datasets: list[Dataset]) -> list[str]:
    methods = {entry["method"] for entry in params["attack"].values()}
    notes = [
        f"The {method} attack, which the {profile} profile runs."
        for method, profile in PROFILE_WITH.items()
        if method not in methods
    ]
    trained = {entry["method"] for entry in params["defend"].values()}
    if missing := [name for method, name in verdict.METHODS.items() if method not in trained]:
        notes.append(f"{', '.join(missing)}, which the standard profile trains.")
    if not params["combine"]:
        notes.append("Learned, edge and robust ensembles, which the standard profile has.")
    if all(dataset.facts["built_in"] for dataset in datasets):
        notes.append("Real images. Add yours under ingest in params.yaml, or use the ucm profile.")
    if len(params["ensemble"]) < PAPER_ENSEMBLE_SIZE:
        notes.append(
            "The paper's ensemble of three ResNets and three large ViTs, which the paper "
            "profile has."
        )
    if len(params["seeds"]) == 1:
        notes.append(
            "Repeats: the intervals cover the choice of test images, not of split and "
            "training. Add seeds."
        )
    return notes


def _left_out_of_landing(landing: Landing) -> list[str]:
    def named(strategy: str, night: bool) -> str:
        return strategy.upper() + (
            "" if strategy == "real" else " with night frames" if night else " by day"
        )

    done = {named(run["strategy"], run["night"]) for run in landing.runs.values()}
    missing = [name for name in dict.fromkeys(named(*key) for key in PAPER_AP) if name not in done]
    parts = [f"Training under {', '.join(missing)}"] * bool(missing)
    for study, prefix, what in (
        ("weather", "ablation/", "The generator without its diffusion loss or synthesized weather"),
        ("realism", "translator/", "Pix2Pix and CycleGAN as ways to add weather"),
    ):
        models = landing.values("model", study)
        parts += [what] * (bool(models) and not any(name.startswith(prefix) for name in models))
    parts += ["The patch on the ground"] * landing.rows("sabotage", condition="patch").empty
    return [f"{part}, which the standard profile has." for part in parts]


def render_page(
    params: dict[str, Any],
    datasets: list[Dataset],
    frame_sets: list[FrameSet],
    landing: Landing | None,
    **others: object,
) -> str:
    environment = Environment(
        loader=PackageLoader("pipeline.report", ""), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("page.html").render(
        params=params,
        datasets=datasets,
        frame_sets=frame_sets,
        frame_findings=frame_findings,
        quality_table=quality_table,
        frame_figures=frame_figures,
        left_out=(_left_out(params, datasets) if datasets else [])
        + (_left_out_of_landing(landing) if landing else []),
        landing=landing,
        landing_findings=landing_findings,
        landing_tables=landing_tables,
        landing_figures=landing_figures,
        findings=findings,
        tables=tables,
        figures=figures,
        verdict=verdict,
        own=own,
        **others,
        defense_tables=defense_tables,
        defense_figures=defense_figures,
        weather_findings=weather_findings,
        weather_tables=weather_tables,
        sabotage=sabotage,
    )
