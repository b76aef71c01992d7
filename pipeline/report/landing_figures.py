"""The landing lane's plots."""

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline.report.figures import STYLE, saved
from pipeline.report.landing_results import METHODS, PAPER_MAP, Landing
from pipeline.store.frames import LABELS

COLOURS = {"none": "#c8553d", "stn": "#e0a030", "rustan": "#2a6f97", "rotated": "#5a9367"}
BY_DISTANCE = (
    ("Runway AP50-95", {"ap": ""}),
    ("Corners (px)", {"corner_error_px": "median error", "corner_width_px": "interval's width"}),
    (
        "Lateral position (m)",
        {"lateral_error_m": "median error", "lateral_width_m": "interval's width"},
    ),
    (
        "Coverage of 90% intervals",
        {f"{name}_coverage": name for name in ("corner", "lateral", "height", "distance")},
    ),
)


def _line(axes: Axes, rows: pd.DataFrame, label: str, colour: str) -> None:
    rows = rows.sort_values("level").replace(np.inf, np.nan)
    axes.plot(rows["level"], rows["value"], "o-", markersize=3, label=label, color=colour)
    axes.fill_between(
        rows["level"], rows["ci_low"], rows["ci_high"], alpha=0.13, color=colour, linewidth=0
    )


def _shown_angles(landing: Landing) -> list[float]:
    angles = sorted(landing.f1["level"].unique())
    return list(dict.fromkeys([angles[0], 15 if 15 in angles else angles[-1]]))


@mpl.rc_context(STYLE)
def map_by_roll(landing: Landing) -> str:
    figure = Figure((9, 3.4), layout="constrained")
    axes = figure.subplots()
    for model, name in METHODS.items():
        _line(
            axes,
            landing.rows("crosswind", model=model, metric="ap", condition="markings"),
            name,
            COLOURS[model],
        )
        if paper := PAPER_MAP.get(model):
            axes.plot(list(paper), list(paper.values()), ":", color=COLOURS[model])
    axes.plot([], [], ":", color="grey", label="the paper, on its own data")
    axes.set(xlabel="Roll (degrees)", ylabel="mAP50-95 of the markings", ylim=(0, 1))
    figure.legend(loc="outside right upper", frameon=False)
    return saved(figure)


@mpl.rc_context(STYLE)
def f1_curves(landing: Landing) -> str:
    """The paper's Figure 7, a and b."""
    angles = _shown_angles(landing)
    figure = Figure((9, 2.2 * len(angles)), layout="constrained")
    for row, angle in zip(
        figure.subplots(len(angles), len(METHODS), sharex=True, sharey=True, squeeze=False),
        angles,
        strict=True,
    ):
        for axes, (model, name) in zip(row, METHODS.items(), strict=True):
            curves = landing.f1[(landing.f1["model"] == model) & (landing.f1["level"] == angle)]
            lines = axes.plot(curves["score"], curves[list(LABELS)])
            axes.set(title=f"{name}, {angle:g}°", ylim=(0, 1.02))
    figure.legend(lines, LABELS, loc="outside right upper", frameon=False)
    figure.supxlabel("Least score", fontsize=9)
    figure.supylabel("F1", fontsize=9)
    return saved(figure)


@mpl.rc_context(STYLE)
def confusions(landing: Landing) -> str:
    """The paper's Figure 7, c and d."""
    angles, names = _shown_angles(landing), [*LABELS, "background"]
    figure = Figure((9, 0.7 + 2.1 * len(angles)), layout="constrained")
    for row, angle in zip(
        figure.subplots(len(angles), len(METHODS), sharex=True, sharey=True, squeeze=False),
        angles,
        strict=True,
    ):
        for axes, (model, name) in zip(row, METHODS.items(), strict=True):
            counts = landing.confusion[
                (landing.confusion["model"] == model) & (landing.confusion["level"] == angle)
            ][names].to_numpy()
            shares = counts / counts.sum(1, keepdims=True).clip(1)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
            for y, x in np.argwhere(counts):
                axes.text(
                    x,
                    y,
                    counts[y, x],
                    ha="center",
                    va="center",
                    size=7,
                    color="white" if shares[y, x] > 0.5 else "black",
                )
            axes.set_title(f"{name}, {angle:g}°")
            axes.set_xticks(range(len(names)), names, rotation=60, ha="right")
            axes.set_yticks(range(len(names)), names)
    figure.supxlabel("Found", fontsize=9)
    figure.supylabel("True", fontsize=9)
    return saved(figure)


@mpl.rc_context(STYLE)
def by_distance(landing: Landing) -> str:
    figure = Figure((9, 5), layout="constrained")
    for axes, (title, metrics) in zip(
        figure.subplots(2, 2, sharex=True).flat, BY_DISTANCE, strict=True
    ):
        for number, (metric, label) in enumerate(metrics.items()):
            _line(
                axes,
                landing.rows("pose", model="rustan", condition="distance", metric=metric),
                label,
                f"C{number}",
            )
        axes.set_title(title)
        axes.set_ylim(0, 1.02 if len(metrics) != 2 else None)
        if len(metrics) > 1:
            axes.legend(frameon=False)
    axes.axhline(0.9, color="grey", linestyle=":")
    figure.supxlabel("Far end of each band of distance (NM)", fontsize=9)
    return saved(figure)


@mpl.rc_context(STYLE)
def by_real_frames(landing: Landing, name: str) -> str:
    figure = Figure((9, 2.8), layout="constrained")
    axes = figure.subplots()
    for metric, label, colour in (("ap50", "AP50", "C0"), ("ap", "AP50-95", "C1")):
        _line(
            axes,
            rows := landing.rows("lard real", dataset=name, condition="all", metric=metric),
            label,
            colour,
        )
    axes.set(xlabel="Real frames in training", ylim=(0, 1), xticks=rows["level"].unique())
    figure.legend(loc="outside right upper", frameon=False)
    return saved(figure)
