"""The landing lane's findings, in sentences computed from its figures."""

import math
from collections.abc import Iterator

from pipeline.report.landing_results import PAPER_MAP, Landing
from pipeline.store.results import Estimate

NOMINAL_COVERAGE = 0.9


def _against(first: Estimate, second: Estimate) -> str:
    if first.ci_low > second.ci_high:
        return "better than"
    return "worse than" if first.ci_high < second.ci_low else "not clearly different from"


def _crosswind(landing: Landing) -> Iterator[str]:
    angles = landing.values("level", "crosswind")
    if len(angles) < 2:
        return
    least, angle = min(angles), 15 if 15 in angles[1:] else max(angles)
    level, plain, stn, rustan, rotated = (
        landing.get("crosswind", "ap", model=model, level=at, condition="markings")
        for model, at in [
            ("rustan", least),
            *((model, angle) for model in ("none", "stn", "rustan", "rotated")),
        ]
    )
    if not (level and plain and stn and rustan and rotated):
        return
    paper = (
        f" (the paper, on its own data: {PAPER_MAP['rustan'][15]:.2f} and "
        f"{PAPER_MAP['none'][15]:.2f})"
    ) * (angle == 15)
    yield (
        f"At {angle:g} degrees of roll, mAP50-95 on the markings is {rustan.value:.2f} with "
        f"RuSTaN, {_against(rustan, plain)} {plain.value:.2f} without{paper}. "
        f"At {least:g} degrees it is {level.value:.2f} with RuSTaN."
    )
    yield (
        f"There RuSTaN is {_against(rustan, stn)} a plain STN ({stn.value:.2f}), and "
        f"{_against(rustan, rotated)} training on turned frames ({rotated.value:.2f})."
    )


def _pose(landing: Landing) -> Iterator[str]:
    ap, corner, coverage = (
        landing.get("pose", metric, model="rustan", condition="cone")
        for metric in ("ap", "corner_error_px", "lateral_coverage")
    )
    lateral = landing.get("pose", "lateral_error_m", model="rustan", condition="within 1 NM")
    if ap:
        yield f"Over the whole cone, the approached runway's AP50-95 is {ap.value:.2f}."
    if corner and lateral:
        yield (
            (
                f"The median corner is {corner.value:.2f} px off. Within 1 NM the median lateral "
                f"error is {lateral.value:.1f} m."
            )
            if math.isfinite(corner.value + lateral.value)
            else "Most frames give no pose: train longer, on frames with corners."
        )
    if coverage:
        doubt = "" if coverage.ci_high >= NOMINAL_COVERAGE else ", which is too few"
        yield (
            f"The 90% intervals for lateral position hold the truth in {coverage.value:.0%} of "
            f"the frames with a pose{doubt}."
        )


def _real_footage(landing: Landing) -> Iterator[str]:
    for name in landing.values("dataset", "lard real"):
        mixed, alone = (
            landing.get("lard real", "ap50", dataset=name, model=model, condition="all")
            for model in ("mix", "detector")
        )
        if mixed:
            without = f"; with no real frame in training it is {alone.value:.2f}" if alone else ""
            yield (
                f"On the real test frames of {name}, the chain's AP50 is "
                f"{mixed.value:.2f}{without}."
            )
    if not landing.values("dataset", "lard real"):
        yield (
            "No real runway frames were tested, so nothing here is a claim about the world. Add "
            "some under footage."
        )


def _strategies(landing: Landing) -> Iterator[str]:
    if (best := landing.best_mixed) is None:
        return
    where = (
        "real test frames"
        if landing.day_set == "real_day"
        else "a second rendering style, standing in for real frames"
    )
    if gain := landing.get("sim2real", "ap_gain", model=best, condition=landing.day_set):
        verdict = (
            "helps"
            if gain.ci_low > 0
            else "hurts"
            if gain.ci_high < 0
            else "makes no clear difference"
        )
        yield (
            f"On {where}, adding synthetic frames {verdict}: {best}, the best mixed strategy "
            f"on validation frames, is {100 * gain.value:+.1f} AP points "
            f"from REAL ({100 * gain.ci_low:+.1f} to {100 * gain.ci_high:+.1f}; the paper's "
            "best: +8.9). "
            "That is one training of each; the interval leaves out the luck of training."
        )
    day, night = (
        landing.get("sim2real", "ap", model=best, condition=f"style_{light}")
        for light in ("day", "night")
    )
    if day and night and day.value > 0:
        yield (
            f"On rendered night frames, {best} has {night.value / day.value:.0%} of its AP by "
            "day (the paper, on real night frames: 65%)."
        )


def landing_findings(landing: Landing) -> list[str]:
    return [
        sentence
        for part in (_crosswind, _pose, _real_footage, _strategies)
        for sentence in part(landing)
    ]
