"""The landing chain: what the networks see in a frame, and what follows from it."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from pipeline.geometry.camera import Camera
from pipeline.geometry.earth import Floats
from pipeline.geometry.pnp import Fix, approach_angles_deg, locate
from pipeline.geometry.warps import roll_of
from pipeline.onboard.alerts import NO_RUNWAY, WRONG_RUNWAY, Limits, path_alerts
from pipeline.onboard.clearing import in_whole_strides
from pipeline.onboard.designators import Reading, fits, read_designators
from pipeline.onboard.detections import Detections
from pipeline.onboard.levelling import level
from pipeline.onboard.looks import Network, detect
from pipeline.onboard.refinement import refine
from pipeline.onboard.smoothing import Smoother
from pipeline.store.shards import Pixels

DOUBTED_ROLL_DEG, CONVINCING_SCORE = 10.0, 0.7
MAX_MISFIT = 4.0
USUAL_LATERAL_DEG = 3.0
# A doubtful find has vague corners, which fit any runway, so the score must count too.
SCORE_WEIGHT = 15.0


@dataclass(frozen=True)
class Networks:
    detector: Network
    localiser: Network | None = None
    refiner: Network | None = None
    reader: Network | None = None
    distiller: Network | None = None


@dataclass(frozen=True)
class Calibration:
    """What is fitted on validation frames once the networks are trained."""

    reliable_score: float
    has_corners: bool = True
    corner_factor: float | None = None
    """Times a corner's expected error, the radius of its 90% interval."""
    position_factors: list[float] | None = None
    """Times the standard errors of distance, lateral offset and height, their 90% intervals."""
    has_distiller: bool = False
    distils: bool = False
    """Whether the chain looks at the cleared frame. A generator that harms it is only for show."""

    def chain(self, networks: Networks) -> Networks:
        return networks if self.distils else replace(networks, distiller=None)


@dataclass(frozen=True)
class Briefing:
    """What is known before the approach."""

    camera: Camera | None = None
    size_m: tuple[float, float] | None = None
    designator: str | None = None
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class Sighting:
    detections: Detections
    roll_deg: float | None
    """By which the frame was turned, if it was."""
    readings: list[Reading]
    picture: Pixels | None = None
    """What the networks looked at: the frame, with any weather cleared."""
    had_weather: bool = False
    """Whether the generator ran, and changed the frame."""


@dataclass(frozen=True)
class Verdict:
    alerts: list[str]
    runway: Detections | None = None
    """The one taken to be approached."""
    fix: Fix | None = None
    no_pose: str | None = None
    """Why there is no fix."""
    designator: str | None = None


def _surest_runway(found: Detections) -> float:
    return float(found.runways().scores.max(initial=0))


def observe(
    networks: Networks,
    image: Pixels,
    *,
    with_markings: bool = True,
    following: Sighting | None = None,
) -> Sighting:
    """Distil, rectify, detect. The runways of `following` take the place of a search."""
    had_weather = False
    if networks.distiller and (following is None or following.had_weather):
        cleared = in_whole_strides(networks.distiller, image)
        image, had_weather = cleared, not np.array_equal(cleared, image)
    near_deg = following.roll_deg if following else None
    level_from_image = (
        level(networks.localiser, image, near_deg) if networks.localiser else np.eye(3)
    )
    roll_deg = roll_of(level_from_image) if networks.localiser else None
    look = partial(
        detect,
        networks.detector,
        image,
        with_markings=with_markings,
        earlier=following.detections if following else None,
    )
    found = look(level_from_image)
    # A wing or a strut can pass for the horizon, so a large turn must be borne out by a runway.
    if abs(roll_deg or 0) > DOUBTED_ROLL_DEG and _surest_runway(found) < CONVINCING_SCORE:
        unturned = look(np.eye(3))
        if _surest_runway(unturned) > _surest_runway(found):
            found, level_from_image, roll_deg = unturned, np.eye(3), None
    if networks.refiner:
        found = refine(networks.refiner, image, level_from_image, found)
    readings = read_designators(networks.reader, image, found) if networks.reader else []
    return Sighting(found, roll_deg, readings, image, had_weather)


def cleared_picture(networks: Networks, calibration: Calibration, sighting: Sighting) -> Pixels:
    """For show, whether or not the chain looked at it."""
    assert sighting.picture is not None
    if calibration.distils or not networks.distiller:
        return sighting.picture
    return in_whole_strides(networks.distiller, sighting.picture)


def corner_errors_px(found: Detections) -> Floats:
    """(n, 4): how far off the network expects each corner to be."""
    return np.linalg.norm(found.spreads, axis=-1)


def _approached(
    runways: Detections, roll_deg: float | None, calibration: Calibration, briefing: Briefing
) -> tuple[Detections, Fix | None, str | None]:
    """Of several runways, the best by its score, its fit to the size given, and lying ahead."""
    surest = runways[[int(runways.scores.argmax())]]
    if not calibration.has_corners:
        return surest, None, "the detector was trained on boxes without corners"
    if briefing.camera is None or briefing.size_m is None:
        lacking = ["the camera's field of view or calibration"] * (briefing.camera is None) + [
            "the runway's size"
        ] * (briefing.size_m is None)
        return surest, None, f"it needs {' and '.join(lacking)}"
    fixes = {
        row: fix
        for row in range(len(runways))
        if (
            fix := locate(
                runways.corners[row],
                runways.spreads[row],
                briefing.camera,
                briefing.size_m,
                roll_deg,
            )
        )
        and fix.misfit <= MAX_MISFIT
    }
    if not fixes:
        return surest, None, "the corners do not fit a runway of that size through that lens"

    def doubt(row: int) -> float:
        aside = approach_angles_deg(fixes[row].state)[0] / USUAL_LATERAL_DEG
        return float(aside**2 + fixes[row].misfit ** 2 - SCORE_WEIGHT * runways.scores[row])

    best = min(fixes, key=doubt)
    return runways[[best]], fixes[best], None


class Approach:
    """Judges the frames of one video in order, or frames on their own if they have no time."""

    def __init__(self, calibration: Calibration):
        self.calibration, self._smoother = calibration, Smoother()
        self._designator: str | None = None

    def judge(self, sighting: Sighting, briefing: Briefing, time_s: float | None = None) -> Verdict:
        runways = sighting.detections.runways(self.calibration.reliable_score)
        if not len(runways):
            return Verdict([NO_RUNWAY], no_pose="no runway is seen well enough")
        runway, fix, no_pose = _approached(runways, sighting.roll_deg, self.calibration, briefing)
        is_fresh = True
        if fix and time_s is not None:
            # Errors persist from frame to frame, so the interval stays as wide as one frame's.
            state, is_fresh = self._smoother.update(fix, time_s)
            fix = replace(fix, state=state)
        # A designator passes under the nose; it is remembered for as long as the track lasts.
        low, high = runway.boxes.reshape(2, 2)
        names = [
            name
            for name, _, centre in sighting.readings
            if ((low <= centre) & (centre <= high)).all()
        ]
        remembered = None if is_fresh else self._designator
        self._designator = (
            names[0] if names and not fits(names[0], remembered or "") else remembered
        )

        alerts = path_alerts(fix.state, briefing.limits) if fix else []
        if no_pose and self.calibration.has_corners and briefing.camera and briefing.size_m:
            alerts.append(NO_RUNWAY)  # Silence would pass for being on course.
        if (
            briefing.designator
            and self._designator
            and not fits(self._designator, briefing.designator)
        ):
            alerts.append(WRONG_RUNWAY)
        return Verdict(alerts, runway, fix, no_pose, self._designator)
