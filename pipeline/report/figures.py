"""The report's plots and pictures, as data URIs, so that the page is one file."""

import base64
import io
import math
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline.report.dataset import Dataset, Failure
from pipeline.store.results import ENSEMBLE
from pipeline.store.shards import Pixels, encode_png

# Class names are the user's text: a dollar sign in one must not start a formula.
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
MAX_LABELLED_CLASSES = 45


def data_uri(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def saved(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    return data_uri(buffer.getvalue())


def error_bars(rows: pd.DataFrame) -> list[pd.Series]:
    return [
        100 * (rows["value"] - rows["ci_low"]).clip(0),
        100 * (rows["ci_high"] - rows["value"]).clip(0),
    ]


def radius_curve(axes: Axes, rows: pd.DataFrame, label: str, colour: Any, line: str) -> None:
    radius, (value, low, high) = (
        255 * rows["level"],
        100 * rows[["value", "ci_low", "ci_high"]].T.values,
    )
    axes.plot(radius, value, line, marker="o", markersize=3, color=colour, label=label)
    axes.fill_between(radius, low, high, color=colour, alpha=0.07, linewidth=0)
    axes.set(xlabel="L-inf radius, grey levels of 255", ylabel="accuracy, %", ylim=(-2, 102))


@mpl.rc_context(STYLE)
def accuracy_by_radius(dataset: Dataset) -> str:
    """The paper's Figures 2 and 3, with the direct attack on the ensemble beside them."""
    figure = Figure((9, 3.9), layout="constrained")
    for axes, victim in zip(
        figure.subplots(1, len(dataset.victims), squeeze=False).flat, dataset.victims, strict=True
    ):
        curves = [
            (
                model,
                dataset.rows("transfer", "accuracy", model=model, condition=victim),
                "black" if model == ENSEMBLE else f"C{number}",
                "-",
            )
            for number, model in enumerate(dataset.models)
        ]
        curves.append(
            (
                "ensemble, attacked directly",
                dataset.rows("adaptive", "accuracy", model=ENSEMBLE),
                "black",
                "--",
            )
        )
        for label, rows, colour, line in curves:
            radius_curve(axes, rows, label, colour, line)
        axes.set(title=f"PGD aimed at {victim}")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return saved(figure)


def confusion(dataset: Dataset, model: str) -> str:
    own = dataset.predictions.query("model == @model")
    return saved(confusion_figure(dataset.facts["classes"], own, model))


@mpl.rc_context(STYLE)
def confusion_figure(classes: list[str], own: pd.DataFrame, model: str) -> Figure:
    counts = (
        pd.crosstab(own["label"], own["prediction"])
        .reindex(index=classes, columns=classes, fill_value=0)
        .to_numpy()
    )
    side = min(9, 3.2 + 0.17 * len(classes))
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    axes.imshow(shares**0.5, cmap="Blues", vmin=0, vmax=1)  # The root lets rare mistakes show.
    if len(classes) <= MAX_LABELLED_CLASSES:
        names = [name if len(name) <= 20 else name[:19] + "…" for name in classes]
        axes.set_xticks(range(len(classes)), names, rotation=90)
        axes.set_yticks(range(len(classes)), names)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.35 else "black"
            axes.text(
                column,
                row,
                str(counts[row, column]),
                ha="center",
                va="center",
                color=colour,
                size=7,
            )
    axes.set(title=model, xlabel="predicted", ylabel="true")
    return figure


def amplified(clean: Pixels, adversarial: Pixels) -> Pixels:
    """The change, stretched to full contrast."""
    change = adversarial.astype(float) - clean
    reach = max(1, math.ceil(np.percentile(abs(change), 99.5)))
    return np.interp(change, (-reach, reach), (0, 255)).astype(np.uint8)


def pictures(failure: Failure) -> list[str]:
    """The image; for an attack also its example, and the change."""
    shown: list[Pixels] = [failure.clean]
    if failure.adversarial is not None:
        shown += [failure.adversarial, amplified(failure.clean, failure.adversarial)]
    return [data_uri(encode_png(pixels)) for pixels in shown]
