"""Training windows: the three looks of the chain, each a little off, with their labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from pipeline.geometry.earth import Floats
from pipeline.geometry.projection import bounding_box, clip_to_picture
from pipeline.geometry.quads import MIRRORED_CORNERS
from pipeline.geometry.warps import affine, bounds, centres, picture_bounds, sides, turn, warped
from pipeline.landing.augment import (
    CLUTTER_ODDS,
    LEVELLING_ERROR_DEG,
    clutter,
    vary,
)
from pipeline.landing.bank import Bank, Labels
from pipeline.landing.losses import Targets
from pipeline.onboard import windows
from pipeline.onboard.detections import MARKINGS, NUMBER, RUNWAY
from pipeline.onboard.looks import MAX_SOUGHT_PX, OVERVIEW_SHRINK, SEARCH_PX, level_boxes_of
from pipeline.store.shards import Pixels

Rng = np.random.Generator

MIN_SIDE_PX = 1.25
EDGE_TRIES = (1, 30, 300)
IS_RUNWAY = np.arange(1 + len(MARKINGS)) == RUNWAY


@dataclass(frozen=True)
class Window:
    pixels: Pixels
    labels: NDArray[np.int_]
    boxes: Floats
    corners: Floats
    labelled: NDArray[np.bool_]
    window_from_image: Floats
    look_closer: Callable[[Floats], Window] | None = None
    """For a window of the search: the close-up of a box in it."""


def labelled_window(
    image: Pixels,
    truth: Labels,
    window_from_image: Floats,
    wanted: NDArray[np.bool_],
    size: tuple[int, int] = windows.WINDOW_PX,
) -> Window:
    """`wanted` says which labels this window teaches, if its source has them."""
    labelled = wanted & truth.labelled
    rows = np.flatnonzero(labelled[truth.labels])
    outlines = warped(window_from_image, truth.outlines[rows])
    whole = bounds(outlines)
    boxes = whole.clip(0, size * 2)
    for row in np.flatnonzero((boxes != whole).any(1) & (sides(boxes) >= MIN_SIDE_PX).all(1)):
        boxes[row] = bounding_box(clip_to_picture(outlines[row], *size))
    kept = (sides(boxes) >= MIN_SIDE_PX).all(1)
    corners = warped(window_from_image, truth.corners[rows[kept]])
    if np.linalg.det(window_from_image) < 0:
        corners = corners[:, MIRRORED_CORNERS]
    return Window(
        windows.cut(image, window_from_image, size),
        truth.labels[rows[kept]],
        boxes[kept],
        corners,
        labelled,
        window_from_image,
    )


def as_targets(batch: list[Window], device: torch.device) -> Targets:
    columns = (
        np.repeat(np.arange(len(batch)), [len(window.labels) for window in batch]),
        np.concatenate([window.labels for window in batch]),
        np.concatenate([window.boxes for window in batch], dtype=np.float32),
        np.concatenate([window.corners for window in batch], dtype=np.float32),
        np.stack([window.labelled for window in batch]),
    )
    return Targets(*(torch.from_numpy(column).to(device) for column in columns))


class Scene:
    """One frame, mirrored at random, and levelled to within `roll_deg`."""

    def __init__(
        self,
        image: Pixels,
        truth: Labels,
        roll_deg: float,
        rng: Rng,
        size: tuple[int, int] = windows.WINDOW_PX,
        *,
        mirrors: bool = True,
    ):
        self.image, self.truth, self.rng, self.size = image, truth, rng, size
        angle = (
            np.nan_to_num(self.truth.roll_deg)
            + rng.normal(0, LEVELLING_ERROR_DEG)
            + rng.uniform(-roll_deg, roll_deg)
        )
        side = rng.choice([-1, 1]) if mirrors else 1
        self.level_from_image = affine(np.diag([side, 1]) @ turn(angle))
        self.boxes = bounds(warped(self.level_from_image, self.truth.outlines))
        self.runways = self.boxes[self.truth.labels == RUNWAY]

    @classmethod
    def varied(
        cls,
        bank: Bank,
        row: int,
        roll_deg: float,
        rng: Rng,
        size: tuple[int, int] = windows.WINDOW_PX,
    ) -> Self:
        truth = bank.labels[row]
        scene = cls(vary(bank.picture(row), rng), truth, roll_deg, rng, size)
        if rng.random() < CLUTTER_ODDS:
            scene.image = clutter(scene.image, bounds(truth.outlines[truth.labels == RUNWAY]), rng)
        return scene

    def _window(self, window_from_level: Floats, wanted: NDArray[np.bool_]) -> Window:
        return labelled_window(
            self.image, self.truth, window_from_level @ self.level_from_image, wanted, self.size
        )

    def _runway(self) -> Floats:
        """More often the first, which is the one being approached."""
        return self.runways[self.rng.integers(len(self.runways)) if self.rng.random() < 0.4 else 0]

    def _search_zoom(self) -> Floats:
        zoom = min(1, SEARCH_PX / max(self.image.shape[:2])) * np.exp(self.rng.uniform(-0.45, 0.4))
        return zoom * np.exp(self.rng.normal(0, 0.1, 2))

    def whole(self) -> Window:
        extent = picture_bounds(self.level_from_image, *self.image.shape[1::-1])
        return self._window(windows.fitted(extent, self.size), IS_RUNWAY)

    def background(self) -> Window:
        """Most often on a long, steep edge, which the search might take for a runway."""
        grey = cv2.cvtColor(self.image[::2, ::2], cv2.COLOR_RGB2GRAY)
        ridges = cv2.blur(cv2.Sobel(grey, cv2.CV_16S, 2, 0, ksize=3), (1, 7))
        places = self.rng.integers(grey.shape, size=(self.rng.choice(EDGE_TRIES), 2))
        point = warped(
            self.level_from_image, 2 * places[abs(ridges[*places.T]).argmax(), ::-1].astype(float)
        )
        shrink = OVERVIEW_SHRINK if self.rng.random() < 0.1 else 1
        return self._search(self._search_zoom() / shrink, point)

    def around_runway(self) -> Window:
        if not len(self.runways):
            return self.background()
        box, zoom = self._runway(), self._search_zoom()
        if (zoom * sides(box)).max() > MAX_SOUGHT_PX * self.rng.uniform(0.7, 1.5):
            zoom /= OVERVIEW_SHRINK
        return self._search(zoom, centres(box))

    def _search(self, zoom: Floats, point: Floats) -> Window:
        window_from_level = affine(
            np.diag(zoom), point, self.rng.uniform(0.12, 0.88, 2) * self.size
        )
        window = self._window(window_from_level, IS_RUNWAY)
        return replace(
            window, look_closer=lambda box: self.close_up(level_boxes_of(box, window_from_level))
        )

    def close_up(self, box: Floats | None = None) -> Window:
        """Of a runway, as roughly as the search finds it, or of `box`."""
        if box is None and not len(self.runways):
            return self.background()
        box = self._runway() if box is None else box
        error = self.rng.choice([0.06, 0.18])
        zoom = windows.close_up_zoom(box) * np.exp(self.rng.normal(0, error, 2))
        return self._window(
            affine(np.diag(zoom), centres(box), self.rng.normal(0.5, error / 3, 2) * self.size),
            IS_RUNWAY,
        )

    def markings(self) -> Window:
        """Around a marking, the larger the likelier; another look if none is large enough."""
        box = self._runway() if len(self.runways) else np.zeros(4)
        zoom = windows.markings_zoom(box) * np.exp(self.rng.normal(0, 0.12, 2))
        inside = ((centres(self.boxes) > box[:2]) & (centres(self.boxes) < box[2:])).all(1)
        size_px = (zoom * sides(self.boxes)).min(1)
        odds = (
            inside
            * (size_px > 4)
            * size_px
            * (self.truth.labels != RUNWAY)
            * (1 + 2 * (self.truth.labels == NUMBER))
        )
        if sides(box)[0] < windows.MIN_MARKED_RUNWAY_PX or not odds.any():
            return self.close_up() if self.rng.random() < 0.6 else self.around_runway()
        point = centres(self.boxes[self.rng.choice(len(odds), p=odds / odds.sum())])
        return self._window(
            affine(np.diag(zoom), point, self.rng.uniform((0.25, 0.3), (0.75, 0.9)) * self.size),
            ~IS_RUNWAY,
        )
