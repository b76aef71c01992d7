"""A frame's result as plain JSON values."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pipeline.geometry.pnp import STATE, Fix, approach_angles_deg
from pipeline.onboard.chain import Calibration, Sighting, Verdict, corner_errors_px
from pipeline.onboard.detections import RUNWAY, Detections
from pipeline.store.frames import LABELS


def _plain(values: ArrayLike, digits: int = 2) -> Any:
    return np.round(np.asarray(values, float), digits).tolist()


def _detection(
    found: Detections, row: int, calibration: Calibration, verdict: Verdict
) -> dict[str, Any]:
    record = {
        "label": LABELS[found.labels[row]],
        "score": _plain(found.scores[row], 4),
        "box": _plain(found.boxes[row]),
        "corners": _plain(found.corners[row]) if calibration.has_corners else None,
    }
    if found.labels[row] == RUNWAY:
        factor = calibration.corner_factor
        record["corner_radii_px"] = (
            None if factor is None else _plain(factor * corner_errors_px(found)[row])
        )
        record["approached"] = verdict.runway is not None and np.array_equal(
            verdict.runway.boxes[0], found.boxes[row]
        )
    return record


def _pose(fix: Fix, calibration: Calibration) -> dict[str, Any]:
    pose = dict(
        zip(
            (*STATE, "lateral_deg", "glide_deg"),
            _plain([*fix.state, *approach_angles_deg(fix.state)]),
            strict=True,
        )
    )
    pose["intervals"] = None
    if calibration.position_factors:
        reach = np.sqrt(fix.covariance.diagonal()[:3]) * calibration.position_factors
        pose["intervals"] = dict(
            zip(STATE[:3], _plain(fix.state[:3, None] + np.outer(reach, (-1, 1))), strict=True)
        )
    return pose


def record_of(
    sighting: Sighting, verdict: Verdict, calibration: Calibration, min_score: float
) -> dict[str, Any]:
    found = sighting.detections
    return {
        "detections": [
            _detection(found, row, calibration, verdict)
            for row in range(len(found))
            if found.scores[row] >= min_score
        ],
        "pose": verdict.fix and _pose(verdict.fix, calibration),
        "no_pose": verdict.no_pose,
        "designator": verdict.designator,
        "alerts": verdict.alerts,
    }
