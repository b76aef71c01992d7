"""The data behind `dvc plots`. JSON, since a spreadsheet would run a class name found in a CSV."""

from collections.abc import Iterator
from typing import Any

from pipeline.report.dataset import Dataset
from pipeline.store.results import ENSEMBLE


def plot_files(dataset: Dataset) -> Iterator[tuple[str, Any]]:
    """Each file's path below the plots folder, and its records."""
    for name, own in dataset.predictions.groupby("model"):
        yield (
            f"confusion/{dataset.name}/{name}.json",
            own[["label", "prediction"]].to_dict("records"),
        )
    for study in ("attack", ENSEMBLE):
        for (victim, model), rows in dataset.rows(study, "asr").groupby(["condition", "model"]):
            records = rows[["attack"]].assign(asr=rows["value"]).to_dict("records")
            yield f"attacks/{dataset.name}/{model}.aimed_at.{victim}.json", records
    for study in ("transfer", "adaptive"):
        for (victim, model), rows in dataset.rows(study, "accuracy").groupby(
            ["condition", "model"]
        ):
            points = zip(rows["level"], rows["value"], strict=True)
            curve = [
                {"grey_levels": round(255 * radius, 3), "accuracy": value}
                for radius, value in points
            ]
            yield f"radius/{dataset.name}/{model}.aimed_at.{victim}.json", curve
