"""The weather lane's findings in plain words, and its headline figures."""

from typing import Any

from pipeline.report.findings import percent
from pipeline.report.landing_results import Landing, known
from pipeline.store.results import Estimate


def measured(landing: Landing, trial: str, model: str, metric: str) -> Estimate | None:
    return landing.get("weather", metric, dataset=trial, model=model, condition="none")


def control(landing: Landing, metric: str, prompt: str = "none") -> Estimate | None:
    return landing.get("realism", metric, dataset="prompts", condition=prompt)


def _won_back(landing: Landing, trial: str, what: str) -> list[str]:
    clear, none, own, direct = (
        measured(landing, trial, model, "ap") for model in ("clear", "none", "distil", "weathered")
    )
    if not (clear and none and own and direct):
        return []
    gain, best = (
        measured(landing, trial, "distil", "ap_gain"),
        measured(landing, trial, "perfect", "ap"),
    )
    doubt = ", which is no sure gain" if gain and gain.ci_low <= 0 else ""
    limit = f"; a perfect restoration of all that is visible, {best.value:.2f}" if best else ""
    return [
        f"{what} falls from {clear.value:.2f} to {none.value:.2f}. With the generator it is "
        f"{own.value:.2f}{doubt}. A detector trained on the weather itself has "
        f"{direct.value:.2f}{limit}."
    ]


def findings(landing: Landing) -> list[str]:
    sentences = [
        *_won_back(
            landing,
            "final",
            "Where visibility is 1 to 5 times the distance, the markings' mAP50-95",
        ),
        *_won_back(landing, "cone", "In such weather over the whole cone, the runway's AP50-95"),
        *_won_back(
            landing, "real", "On your real frames under synthesized weather, the runway's AP50-95"
        ),
    ]
    if psnr := measured(landing, "final", "distil", "psnr_gain_db"):
        sentences.append(f"The generator changes PSNR in such weather by {psnr.value:+.1f} dB.")
    if (used := measured(landing, "chain", "distil", "is_in_chain")) and not used.value:
        sentences.append(
            "On validation frames the generator did not help detection, so aerobust predict "
            "uses it only for --cleared. Raise distil.steps to change that."
        )
    for trial, where in (("hidden", "fog hides the runway"), ("away", "none is in view")):
        if (added := measured(landing, trial, "distil", "added_phantoms")) and added.ci_low > 0:
            sentences.append(
                f"The generator invents runways: where {where}, it adds {added.value:.2f} "
                "reliable detections a frame."
            )
    if named := control(landing, "kind_right"):
        sentences.append(
            f"A classifier trained on rendered weather names the prompted kind in {percent(named)} "
            "of synthesized frames."
        )
    return sentences


def weather_headlines(landing: Landing) -> dict[str, Any]:
    figures = {
        "psnr_gain_db": measured(landing, "final", "distil", "psnr_gain_db"),
        "map_recovered": measured(landing, "final", "distil", "recovered"),
        "runway_ap_recovered": measured(landing, "cone", "distil", "recovered"),
        "clear_cost": measured(landing, "final", "distil", "clear_cost"),
        "prompted_kind_named": control(landing, "kind_right"),
    }
    return {"weather": known(figures)}
