"""LARD's analysis of a data set's quality, for any set of runway frames."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pipeline.geometry.cone import PATH_COLUMNS, Cone
from pipeline.geometry.quads import area
from pipeline.geometry.warps import are_inside
from pipeline.metrics.estimates import count, median, rate
from pipeline.report.tables import Cell, Table, cell
from pipeline.store.frames import Frame
from pipeline.store.results import Estimate, Row, rows

SPLITS = ("train", "validation", "test")
CONE_CELLS_A_SIDE = 4
KEPT = ["id", "split", "subset", "group", "airport", "light", "weather", "time_to_landing_s"]
MEDIANS = ("aspect_ratio", "fill_ratio", "box_area_px", "distance_nm")


@dataclass(frozen=True)
class FrameSet:
    name: str
    facts: dict[str, Any]
    measures: pd.DataFrame
    """A row a frame, about its first runway."""
    examples: list[Frame]

    @property
    def origin(self) -> str:
        return (
            "built-in data"
            if self.facts["origin"] == "rendered"
            else f"your data, {self.facts['origin']}"
        )

    @property
    def cone(self) -> Cone:
        return Cone(**self.facts.get("cone", {}))

    def parts(self) -> Iterator[tuple[str, str, pd.DataFrame]]:
        """By split and subset, so that LARD's nominal and edge cases stay apart."""
        for split in SPLITS:
            for subset, part in self.measures[self.measures["split"] == split].groupby("subset"):
                yield split, str(subset), part


def _measure_frame(frame: Any) -> dict[str, float]:
    runways = [found for found in frame.objects if found["label"] == "runway"]
    measures: dict[str, float] = {"runways": len(runways), "boxes": len(frame.objects)}
    for names, values in ((PATH_COLUMNS, frame.path), (["lat_deg", "lon_deg"], frame.pose)):
        measures |= dict(zip(names, [np.nan] * 6 if values is None else values, strict=False))
    x0, y0, x1, y1 = runways[0]["box"] if runways else [np.nan] * 4
    corners = (
        np.full((4, 2), np.nan)
        if not runways or runways[0]["corners"] is None
        else runways[0]["corners"].reshape(4, 2)
    )
    is_whole = are_inside(corners, (frame.width, frame.height)).all()
    return measures | {
        "centre_x": (x0 + x1) / 2 / frame.width,
        "centre_y": (y0 + y1) / 2 / frame.height,
        "aspect_ratio": (y1 - y0) / (x1 - x0),
        "box_area_px": (x1 - x0) * (y1 - y0),
        "fill_ratio": area(corners) / ((x1 - x0) * (y1 - y0)) if is_whole else np.nan,
    }


def measure(shards: Iterable[pd.DataFrame]) -> pd.DataFrame:
    tables = [
        shard[KEPT].join(pd.DataFrame(map(_measure_frame, shard.itertuples()))) for shard in shards
    ]
    return pd.concat(tables, ignore_index=True).fillna({"subset": "none"})


def example_ids(measures: pd.DataFrame, wanted: int) -> list[str]:
    """Spread over the set. Test frames are shown only where there are no others."""
    seen = (
        measures[measures["split"] != "test"] if (measures["split"] != "test").any() else measures
    )
    return list(seen["id"].iloc[np.unique(np.linspace(0, len(seen) - 1, wanted).astype(int))])


def _estimates(part: pd.DataFrame, cone: Cone) -> dict[str, Estimate]:
    estimates = {
        "frames": count(len(part)),
        "groups": count(part["group"].nunique()),
        "airports": count(part["airport"].nunique()),
        "boxes": count(part["boxes"].sum()),
        "runway_in_view": rate(part["runways"] > 0),
        **{f"median_{name}": median(part[name].dropna()) for name in MEDIANS},
    }
    placed = part[PATH_COLUMNS].dropna(subset=PATH_COLUMNS[:3])
    if len(placed):
        low, high = cone.bounds
        # A source that lacks an angle is judged by the others.
        inside = cone.contains(np.where(placed.isna(), low, placed))
        cells = (
            (placed.to_numpy()[inside, :3] - low[:3]) / (high - low + 1e-9)[:3] * CONE_CELLS_A_SIDE
        )
        filled = len(np.unique(cells.astype(int).clip(0, CONE_CELLS_A_SIDE - 1), axis=0))
        estimates |= {
            "in_cone": rate(inside),
            "cone_coverage": count(
                filled / CONE_CELLS_A_SIDE ** np.count_nonzero((high - low)[:3])
            ),
        }
    return estimates


def result_rows(frames: FrameSet) -> list[Row]:
    return [
        row
        for split, subset, part in frames.parts()
        for row in rows(
            _estimates(part, frames.cone),
            study="frames",
            dataset=frames.name,
            split=split,
            condition=subset,
            model="none",
        )
    ]


def quality_table(frames: FrameSet) -> Table:
    body = []
    for split, subset, part in frames.parts():
        found = {
            name: estimate for name, estimate in _estimates(part, frames.cone).items() if estimate.n
        }
        coverage = found.get("cone_coverage")
        body.append(
            [
                Cell(split, "" if subset == "none" else subset),
                Cell(f"{len(part)}", f"groups: {part['group'].nunique()}"),
                cell(found["runway_in_view"]),
                *(
                    cell(found.get(f"median_{name}"), 1, 0 if "area" in name else 2)
                    for name in MEDIANS
                ),
                cell(found.get("in_cone")),
                Cell(f"{100 * coverage.value:.0f}" if coverage else "none"),
            ]
        )
    return Table(
        "Frames and their runways",
        "Medians, for each frame's first runway. Fill is the share of its box that a runway "
        "covers. Coverage is the share of "
        f"the cone's cells that hold a frame, with {CONE_CELLS_A_SIDE} steps each of distance "
        "and the two path angles.",
        [
            "Split",
            "Frames",
            "In view, %",
            "Height / width",
            "Fill",
            "Box, px²",
            "Distance, NM",
            "In cone, %",
            "Coverage, %",
        ],
        body,
    )


def frame_findings(frames: FrameSet) -> list[str]:
    table = frames.measures
    small = (table["box_area_px"] < 25**2).sum() / max(1, (table["runways"] > 0).sum())
    sentences = [
        f"{len(table)} frames from {table['group'].nunique()} airports or videos; "
        f"{(table['runways'] > 0).mean():.1%} show "
        f"a runway, and {small:.1%} of those runways are smaller than 25 by 25 pixels."
    ]
    if "in_cone" in (found := _estimates(table, frames.cone)):
        sentences.append(
            f"{found['in_cone'].value:.1%} of the poses lie in the approach cone, and they "
            f"reach {found['cone_coverage'].value:.0%} of its cells."
        )
    for column in ("light", "weather"):
        if len(shares := table[column].value_counts(normalize=True)) > 1:
            sentences.append(
                f"{column.title()}: "
                f"{', '.join(f'{name} {share:.0%}' for name, share in shares.items())}."
            )
    if skipped := frames.facts.get("listed", len(table)) - len(table):
        sentences.append(f"{skipped} listed frames had no readable picture and were skipped.")
    return sentences
