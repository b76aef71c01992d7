"""Plots that compare the defenses."""

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from pipeline.report.dataset import Dataset
from pipeline.report.figures import STYLE, error_bars, radius_curve, saved
from pipeline.report.findings import QUALIFIED_ASR


def _colour(dataset: Dataset, name: str) -> tuple[float, float, float, float] | str:
    if dataset.is_own:
        return "C0"
    if name in dataset.victims:
        return f"{0.2 + 0.45 * dataset.victims.index(name) / len(dataset.victims):.2f}"
    number = dataset.defenses.index(name)
    return mpl.colormaps["tab20"](2 * number % 20 + number // 10 % 2)


@mpl.rc_context(STYLE)
def shown_examples(dataset: Dataset) -> str:
    """The paper's Figures 13 and 14."""
    figure = Figure((9, 0.8 + 2.7 * len(dataset.victims)), layout="constrained")
    places, width = np.arange(len(dataset.attacks)), 0.84 / (1 + len(dataset.defenses))
    panels = figure.subplots(len(dataset.victims), squeeze=False).flat
    for axes, victim in zip(panels, dataset.victims, strict=True):
        for number, name in enumerate([victim, *dataset.defenses]):
            rows = dataset.rows("shown", "asr", model=name, condition=victim).set_index("attack")
            rows = rows.loc[dataset.attacks]
            axes.bar(
                places - 0.42 + (number + 0.5) * width,
                100 * rows["value"],
                width,
                yerr=error_bars(rows),
                error_kw={"linewidth": 0.6},
                label=name if number else "no defense",
                color=_colour(dataset, name) if number else "0.6",
            )
        axes.axhline(100 * QUALIFIED_ASR, color="black", linewidth=0.6, linestyle=":")
        axes.set_xticks(places, dataset.attacks)
        axes.set(
            title=f"Examples made against {victim}", ylabel="attack success rate, %", ylim=(0, 104)
        )
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
    )
    return saved(figure)


@mpl.rc_context(STYLE)
def by_budget(dataset: Dataset) -> str:
    figure = Figure((9, 4), layout="constrained")
    axes = figure.subplots()
    for name in dataset.contenders:
        rows, colour = dataset.rows("adaptive", "accuracy", model=name), _colour(dataset, name)
        line = ":" if name in dataset.victims else "-"
        radius_curve(axes, rows, name, colour, line)
    axes.set(title=f"{rows['attack'].iloc[0].upper()} aimed at each model itself")
    figure.legend(loc="outside right center", frameon=False)
    return saved(figure)
