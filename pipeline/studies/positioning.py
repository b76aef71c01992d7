"""Calibrating the chain's intervals, and measuring its corners, positions and alerts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, zip_longest

import numpy as np
import pandas as pd

from pipeline.geometry.camera import Camera
from pipeline.geometry.cone import positions_from_paths
from pipeline.geometry.earth import Floats
from pipeline.geometry.pnp import STATE
from pipeline.geometry.quads import corners_of
from pipeline.geometry.warps import are_inside
from pipeline.metrics.coco import best_threshold, summary
from pipeline.metrics.conformal import conformal_factor
from pipeline.metrics.estimates import grouped_median, grouped_rate
from pipeline.onboard.alerts import NO_RUNWAY, PATH_ALERTS, WRONG_RUNWAY, Limits, path_alerts
from pipeline.onboard.chain import Approach, Briefing, Calibration, corner_errors_px
from pipeline.onboard.detections import RUNWAY
from pipeline.store.frames import Frame, approached_runway
from pipeline.store.results import Estimate, Row, rows
from pipeline.studies.scoring import Seen, groups_of, matches_of

DISTANCES_NM = (0, 0.25, 0.5, 1, 1.5, 2, 3)
USUAL_SIZE_M = (2500, 45)  # For a runway that is out of view, whose label is not stored.
POSITION = STATE[:3]
CORNER_COLUMNS = [f"corner_{number}_px" for number in range(4)]
ERROR_COLUMNS = [*STATE, *CORNER_COLUMNS]
EXPECTED_COLUMNS = [f"expected_{name}" for name in (*POSITION, *CORNER_COLUMNS)]


def true_state(frame: Frame) -> Floats:
    assert frame.path
    forward, left, up = positions_from_paths(np.array([frame.path]))[0]
    return np.array([-forward, -left, up, *frame.path[3:]])


def _another(designator: str | None) -> str:
    """The likeliest mix-up: the parallel runway, or else the next number."""
    assert designator
    number, letter = int(designator[:2]), designator[2:]
    return f"{number:02}{'R' if letter == 'L' else 'L'}" if letter else f"{number % 36 + 1:02}"


def outcomes(
    seen: Sequence[Seen], calibration: Calibration, limits: Limits, *, as_video: bool = False
) -> pd.DataFrame:
    """A row a frame: absolute errors, which are infinite where the chain gives no answer."""
    records = []
    for _, run in groupby(seen, lambda each: (each.frame.airport, each.frame.runway)):
        approach = Approach(calibration)
        for frame, sighting in run:
            assert frame.camera
            assert frame.path
            target, truth = approached_runway(frame), true_state(frame)
            length, width = (target.get("size_m") if target else None) or USUAL_SIZE_M
            briefing = Briefing(
                Camera.from_list(frame.width, frame.height, frame.camera),
                (length, width),
                frame.runway,
                limits,
            )
            verdict = approach.judge(sighting, briefing, frame.time_s if as_video else None)
            errors, expected = (
                np.full(len(ERROR_COLUMNS), np.inf),
                np.full(len(EXPECTED_COLUMNS), np.nan),
            )
            if verdict.fix:
                errors[:6], expected[:3] = (
                    abs(verdict.fix.state - truth),
                    np.sqrt(verdict.fix.covariance.diagonal()[:3]),
                )
            if target:
                corners = corners_of(target)
                if verdict.runway and calibration.has_corners:
                    errors[6:], expected[3:] = (
                        np.linalg.norm(verdict.runway.corners[0] - corners, axis=1),
                        corner_errors_px(verdict.runway)[0],
                    )
                errors[6:][~are_inside(corners, (frame.width, frame.height))] = np.nan
            mistaken = Approach(calibration).judge(
                sighting, replace(briefing, designator=_another(frame.runway))
            )
            due = path_alerts(truth, limits)
            records.append(
                {
                    "id": frame.id,
                    "group": frame.group,
                    "distance_nm": frame.path[0],
                    "in_view": target is not None,
                    "is_empty": not frame.objects,
                    **dict(
                        zip(ERROR_COLUMNS + EXPECTED_COLUMNS, [*errors, *expected], strict=True)
                    ),
                    **{
                        alert: alert in verdict.alerts
                        for alert in (*PATH_ALERTS, NO_RUNWAY, WRONG_RUNWAY)
                    },
                    **{f"{alert}_due": alert in due for alert in PATH_ALERTS},
                    "is_read": verdict.designator is not None,
                    "is_right": verdict.designator == frame.runway,
                    "warns_of_another": WRONG_RUNWAY in mistaken.alerts,
                }
            )
    return pd.DataFrame(records)


def _errors(table: pd.DataFrame, columns: list[str]) -> tuple[Floats, Floats, np.ndarray]:
    """Errors, expected errors and groups, flat. A corner outside the picture is left out."""
    errors, expected = (
        table[columns].to_numpy().ravel(),
        table[[f"expected_{name}" for name in columns]].to_numpy().ravel(),
    )
    kept = ~np.isnan(errors)
    return errors[kept], expected[kept], table["group"].to_numpy().repeat(len(columns))[kept]


def calibrate(
    cone: Sequence[Seen], away: Sequence[Seen], real: Sequence[Seen], *, has_corners: bool
) -> Calibration:
    """On validation frames. Real ones, which have no known pose, count only for the threshold."""
    calibration = Calibration(
        best_threshold([matches_of(seen, RUNWAY) for seen in ([*cone, *away], real) if seen]),
        has_corners,
    )
    table = outcomes(cone, calibration, Limits()).query("in_view")
    factors = []
    for columns in (CORNER_COLUMNS, *([name] for name in POSITION)):
        errors, expected, _ = _errors(table, columns)
        factors.append(conformal_factor((errors / expected)[np.isfinite(errors)]))
    position = [factor for factor in factors[1:] if factor is not None]
    return replace(calibration, corner_factor=factors[0], position_factors=position or None)


def accuracy(table: pd.DataFrame, calibration: Calibration) -> dict[str, Estimate]:
    """Median errors count a frame without an answer as infinitely wrong."""
    table = table[table["in_view"]]
    figures = {"pose_share": grouped_rate(np.isfinite(table["lateral_m"]), table["group"])}
    figures |= {
        name.replace("_", "_error_"): grouped_median(table[name], table["group"])
        for name in STATE[3:]
    }
    factors = [calibration.corner_factor, *(calibration.position_factors or ())]
    for name, factor in zip_longest(("corner_px", *POSITION), factors):
        errors, expected, groups = _errors(table, CORNER_COLUMNS if name == "corner_px" else [name])
        figures[name.replace("_", "_error_")] = grouped_median(errors, groups)
        if factor is not None:
            given = np.isfinite(errors)
            figures[name.split("_")[0] + "_coverage"] = grouped_rate(
                (errors <= factor * expected)[given], groups[given]
            )
            figures[name.replace("_", "_width_")] = grouped_median(
                2 * factor * expected[given], groups[given]
            )
    return figures


def cone_rows(seen: Sequence[Seen], table: pd.DataFrame, calibration: Calibration) -> Iterator[Row]:
    matches, groups, distance_nm = matches_of(seen, RUNWAY), groups_of(seen), table["distance_nm"]
    bands: list[tuple[Row, float, float]] = [
        ({"condition": "cone"}, 0, np.inf),
        ({"condition": "within 1 NM"}, 0, 1),
    ]
    for keys, near, far in [
        *bands,
        *(
            ({"condition": "distance", "level": far}, near, far)
            for near, far in pairwise(DISTANCES_NM)
        ),
    ]:
        among = (distance_nm > near) & (distance_nm <= far)
        yield from rows(
            summary([matches], groups, among) | accuracy(table[among], calibration), **keys
        )
    yield from rows(
        summary([matches_of(seen, RUNWAY, all_runways=True)], groups), condition="every runway"
    )


def _alert(name: str, raised: pd.Series, due: pd.Series, groups: pd.Series) -> list[Row]:
    return rows(
        {
            "missed": grouped_rate(~raised[due], groups[due]),
            "false": grouped_rate(raised[~due], groups[~due]),
        },
        condition=name,
    )


def alert_rows(cone: pd.DataFrame, away: pd.DataFrame, threshold: pd.DataFrame) -> Iterator[Row]:
    """Shares of the frames where each alert was due, and was not. No pose means a missed alert."""
    cone = cone[cone["in_view"]]
    for name in PATH_ALERTS:
        yield from _alert(name, cone[name], cone[f"{name}_due"], cone["group"])
    both = pd.concat([cone, away[away["is_empty"]]], ignore_index=True)
    yield from _alert(NO_RUNWAY, both[NO_RUNWAY], both["is_empty"], both["group"])
    # Each frame is judged twice: briefed for another runway, and for its own.
    raised = pd.concat([threshold["warns_of_another"], threshold[WRONG_RUNWAY]], ignore_index=True)
    yield from _alert(
        WRONG_RUNWAY,
        raised,
        pd.Series(raised.index < len(threshold)),
        pd.concat([threshold["group"]] * 2, ignore_index=True),
    )
    read = threshold[threshold["is_read"]]
    yield from rows(
        {
            "read": grouped_rate(threshold["is_read"], threshold["group"]),
            "right": grouped_rate(read["is_right"], read["group"]),
        },
        condition="designator",
    )


def under_sabotage(seen: Sequence[Seen], table: pd.DataFrame) -> dict[str, Estimate]:
    """Errors are over the frames that still get a pose: the ones that a pilot would believe.

    An alert is silently missed if the chain does not say that it has no reliable runway either.
    """
    posed, groups = table[np.isfinite(table["lateral_m"])], table["group"].to_numpy()
    raised, due = (table[[name + end for name in PATH_ALERTS]].to_numpy() for end in ("", "_due"))
    by_alert = groups[:, None].repeat(len(PATH_ALERTS), 1)
    is_silent = ~raised & ~table[[NO_RUNWAY]].to_numpy()
    return {
        **summary([matches_of(seen, RUNWAY)], groups),
        "pose_share": grouped_rate(np.isfinite(table["lateral_m"]), groups),
        **{
            name.replace("_", "_error_"): grouped_median(posed[name], posed["group"])
            for name in POSITION
        },
        "missed_alerts": grouped_rate(~raised[due], by_alert[due]),
        "silently_missed_alerts": grouped_rate(is_silent[due], by_alert[due]),
        "false_alerts": grouped_rate(raised[~due], by_alert[~due]),
    }
