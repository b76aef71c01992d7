"""What a way of coping with weather wins back, and what it costs."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.geometry.cone import positions_from_paths
from pipeline.geometry.earth import Floats
from pipeline.geometry.warps import are_inside
from pipeline.metrics.coco import resampled_ap, summary
from pipeline.metrics.estimates import from_resamples, grouped_mean, resampled_weights
from pipeline.metrics.pictures import psnr_db, ssim
from pipeline.onboard.chain import Networks, observe
from pipeline.onboard.detections import RUNWAY
from pipeline.store.frames import Frame, decode_depth, decode_picture, showing
from pipeline.store.results import Estimate, Row, rows
from pipeline.store.work import progress, thread_map
from pipeline.studies.scoring import Seen, groups_of, matches_of, without_pictures

VISIBILITIES = (1, 1.5, 2.25, 3.4, 5)
NO_RESTORATION, CLEAR, PERFECT = "none", "clear", "perfect"
BEYOND_BLUR_PX = (61, 31)


class Restored(NamedTuple):
    seen: list[Seen]
    likeness: Floats
    """(frames, 2): PSNR and SSIM of what the detector saw, against the clear twin."""


def restore(
    networks: Networks, frames: Iterable[Frame], label: str, *, with_markings: bool
) -> Restored:
    def look(frame: Frame) -> tuple[Seen, list[float]]:
        sighting = observe(networks, decode_picture(frame.image), with_markings=with_markings)
        likeness = []
        if frame.clear_image and sighting.picture is not None:
            clear = decode_picture(frame.clear_image)
            likeness = [psnr_db(sighting.picture, clear), ssim(sighting.picture, clear)]
        return without_pictures(frame, sighting), likeness

    looks = list(progress(thread_map(look, frames), label))
    scores = [likeness for _, likeness in looks if likeness]
    return Restored([seen for seen, _ in looks], np.reshape(scores, (-1, 2)))


def _resampled(seen: Sequence[Seen], labels: Iterable[int], weights: Floats) -> tuple[Floats, int]:
    matches = [matches_of(seen, label) for label in labels]
    return resampled_ap(matches, weights)["ap"], int(sum(each.owed.sum() for each in matches))


def gains(
    own: Restored, unrestored: Restored, clear: Sequence[Seen], labels: Sequence[int]
) -> dict[str, Estimate]:
    """All three meet the same draws of airports or videos, so the differences are paired."""
    groups = groups_of(clear)
    (ap, n), (before, _), (ceiling, _) = (
        _resampled(seen, labels, resampled_weights(groups))
        for seen in (own.seen, unrestored.seen, clear)
    )
    taken = np.where(ceiling > before, ceiling - before, np.nan)
    return {
        "ap_gain": from_resamples(ap - before, n),
        "recovered": from_resamples((ap - before) / taken, n),
        "psnr_db": grouped_mean(own.likeness[:, 0], groups),
        "ssim": grouped_mean(own.likeness[:, 1], groups),
        "psnr_gain_db": grouped_mean(own.likeness[:, 0] - unrestored.likeness[:, 0], groups),
    }


def ap_lost(own: Sequence[Seen], plain: Sequence[Seen], labels: Sequence[int]) -> Estimate:
    weights = resampled_weights(groups_of(plain))
    (ap, n), (before, _) = (_resampled(seen, labels, weights) for seen in (own, plain))
    return from_resamples(before - ap, n)


def perfectly_restored(frame: Frame) -> Frame:
    """The most that restoring can do without inventing: the clear frame wherever a twentieth of
    the scene's light comes through, and only its blurred colours beyond.
    """
    assert frame.depth
    assert frame.visibility_m
    clear = decode_picture(frame.clear_image or frame.image)
    is_seen = cv2.resize(decode_depth(frame.depth), clear.shape[1::-1]) < frame.visibility_m
    share = cv2.blur(is_seen.astype(np.float32), (5, 5))
    picture = cv2.blendLinear(clear, cv2.blur(clear, BEYOND_BLUR_PX), share, 1 - share)
    return showing(frame, np.asarray(picture))


def visibility_in_distances(frame: Frame) -> float:
    assert frame.path
    assert frame.visibility_m
    return frame.visibility_m / float(np.linalg.norm(positions_from_paths(np.array([frame.path]))))


def by_weather(seen: Sequence[Seen], labels: Sequence[int]) -> Iterator[Row]:
    """AP for each kind, each third of its strength, and each band of visibility."""
    matches, groups = [matches_of(seen, label) for label in labels], groups_of(seen)
    kinds = np.array([frame.weather for frame, _ in seen])
    strengths = np.array([frame.weather_strength for frame, _ in seen], float)
    multiples = np.array([visibility_in_distances(frame) for frame, _ in seen])

    def among(chosen: np.ndarray, **keys: object) -> list[Row]:
        return rows({"ap": summary(matches, groups, chosen)["ap"]}, **keys)

    for kind in sorted(set(kinds)):
        yield from among(kinds == kind, condition=kind)
        for weak, strong in pairwise((0, 0.35, 0.7, 1)):
            is_in = (kinds == kind) & (strengths > weak) & (strengths <= strong)
            yield from among(is_in, condition=kind, level=strong)
    for low, high in pairwise(VISIBILITIES):
        yield from among(
            (multiples >= low) & (multiples < high), condition="visibility", level=high
        )


def phantoms(seen: Sequence[Seen], threshold: float, *, any_is_false: bool) -> Floats:
    """Reliable runways a frame that are not there; with `any_is_false`, or that cannot be seen."""
    matches = matches_of(seen, RUNWAY, min_side_px=0)
    is_sure = matches.scores >= threshold
    is_false = is_sure & (any_is_false | matches.false_alarms[0])
    return np.bincount(matches.frames[is_false], minlength=len(seen)).astype(float)


def corner_drifts_px(own: Sequence[Seen], clear: Sequence[Seen]) -> tuple[Floats, list[str]]:
    """How far each corner of the clear frame's surest runway has moved; infinite if it is lost."""
    drifts: list[float] = []
    groups: list[str] = []
    for (frame, sighting), (_, before) in zip(own, clear, strict=True):
        now, then = sighting.detections.runways(), before.detections.runways()
        if len(then):
            apart = np.linalg.norm(now.corners - then.corners[0], axis=2)
            nearest = apart[apart.sum(1).argmin()] if len(now) else np.full(4, np.inf)
            kept = nearest[are_inside(then.corners[0], (frame.width, frame.height))]
            drifts, groups = [*drifts, *kept], groups + [frame.group] * len(kept)
    return np.array(drifts), groups
