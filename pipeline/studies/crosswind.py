"""The RuSTaN paper's Table I: one method's detections of the markings, at each angle of roll."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from pipeline.geometry.warps import affine, roll_of, sides, turn
from pipeline.metrics.coco import MIN_SIDE_PX, SCORE_GRID, best_threshold, f1_curve, summary
from pipeline.metrics.estimates import grouped_mean, grouped_median
from pipeline.onboard.detections import MARKINGS, RUNWAY
from pipeline.onboard.levelling import level
from pipeline.onboard.looks import Network
from pipeline.onboard.windows import cut
from pipeline.store.frames import LABELS, Frame, decode_picture
from pipeline.store.results import Row, rows
from pipeline.studies.scoring import Seen, confusion, groups_of, matches_of, objects_of

KNOWN_ROTATIONS_DEG = (5, 15)


def operating_score(validation: Sequence[Seen]) -> float:
    return best_threshold([matches_of(validation, label) for label in MARKINGS])


def at_one_angle(
    seen: Sequence[Seen], threshold: float
) -> tuple[list[Row], pd.DataFrame, pd.DataFrame]:
    """Result rows, each label's F1 curve, and the confusion matrix."""
    groups, by_label = groups_of(seen), [matches_of(seen, label) for label in range(len(LABELS))]
    figures = summary([by_label[label] for label in MARKINGS], groups, threshold=threshold)
    everywhere = [matches_of(seen, label, all_runways=True) for label in MARKINGS]
    figures["ap_every_runway"] = summary(everywhere, groups)["ap"]
    objects = [objects_of(frame) for frame, _ in seen]
    is_small = [
        sides(boxes[(labels != RUNWAY) & (owed > 0)]).min(1) < MIN_SIDE_PX
        for labels, boxes, owed in objects
    ]
    figures["ignored_share"] = grouped_mean(
        np.hstack(is_small), np.repeat(groups, list(map(len, is_small)))
    )
    if any(sighting.roll_deg is not None for _, sighting in seen):
        errors = [
            abs((sighting.roll_deg or 0) - frame.pose[5]) for frame, sighting in seen if frame.pose
        ]
        figures["roll_error_deg"] = grouped_median(errors, groups)
    results = rows(figures, condition="markings")
    for name, matches in zip(LABELS, by_label, strict=True):
        results += rows(summary([matches], groups, threshold=threshold), condition=name)
    curves = pd.DataFrame(
        {name: f1_curve(matches) for name, matches in zip(LABELS, by_label, strict=True)}
    ).assign(score=SCORE_GRID)
    names = [*LABELS, "background"]
    return (
        results,
        curves,
        pd.DataFrame(confusion(seen, threshold), columns=names).assign(truth=names),
    )


def rotation_recovery(localiser: Network, frames: Iterable[Frame]) -> Iterator[Row]:
    """For frames of unknown roll: the change in its estimate when they are turned by a known angle.

    Both copies are enlarged alike, until no blank corner shows.
    """
    errors: dict[int, list[float]] = {angle: [] for angle in KNOWN_ROTATIONS_DEG}
    groups = []
    for number, frame in enumerate(frames):
        image, size = decode_picture(frame.image), (frame.width, frame.height)
        middle = np.divide(size, 2)
        groups.append(frame.group)
        for angle in KNOWN_ROTATIONS_DEG:
            added = angle * (-1) ** number
            zoom = 1.01 * (abs(turn(angle)) @ size / size).max()
            before, after = (
                roll_of(
                    level(localiser, cut(image, affine(zoom * turn(-roll), middle, middle), size))
                )
                for roll in (0, added)
            )
            errors[angle].append(abs(after - before - added))
    for angle, values in errors.items():
        yield from rows({"rotation_error_deg": grouped_median(values, groups)}, level=angle)
