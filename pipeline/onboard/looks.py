"""Three looks: search the frame, measure each find close up, then find its markings."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pipeline.geometry.earth import Floats
from pipeline.geometry.projection import bounding_box, clip_to_picture
from pipeline.geometry.warps import affine, picture_bounds, sides, warped
from pipeline.metrics.boxes import iou
from pipeline.onboard import windows
from pipeline.onboard.detections import BOX, MARKINGS, RUNWAY, Detections, decode, in_picture
from pipeline.store.shards import Pixels

Network = Callable[[Pixels], Floats]
"""From RGB pictures (n, height, width, 3) to that network's raw output."""

LARGEST_STRIDE_PX = 32
SEARCH_PX = 960
# Training windows are small, so the search leaves large runways to a smaller copy of the frame.
MAX_SOUGHT_PX, OVERVIEW_SHRINK = 72, 4
MAX_FINDS = 8
CLOSE_UP_WEIGHT = 0.7
MAX_CLOSE_UPS = 3
SETTLED_IOU = 0.6
MIN_MATCH_IOU = 0.1
MARKED_SCORE = 0.3
MAX_MARKED_RUNWAYS = 2
MARKINGS_MARGIN_PX = 24


def _whole_strides(size_px: Floats) -> tuple[int, int]:
    width, height = (
        (np.ceil(size_px / LARGEST_STRIDE_PX - 1e-3).clip(1) * LARGEST_STRIDE_PX)
        .astype(int)
        .tolist()
    )
    return width, height


def level_boxes_of(boxes: Floats, window_from_level: Floats) -> Floats:
    return (boxes - np.tile(window_from_level[:2, 2], 2)) / np.tile(
        window_from_level.diagonal()[:2], 2
    )


def search(network: Network, image: Pixels, level_from_image: Floats) -> Detections:
    """Likely runways. Only their boxes are filled in, in the level frame."""
    extent, longest = picture_bounds(level_from_image, *image.shape[1::-1]), max(image.shape[:2])
    parts = []
    for shrink, largest_px in ((1, MAX_SOUGHT_PX), (OVERVIEW_SHRINK, np.inf)):
        zoom = min(1, SEARCH_PX / longest) / shrink
        window_from_level = affine(zoom * np.eye(2), extent[:2])
        window = windows.cut(
            image, window_from_level @ level_from_image, _whole_strides(zoom * sides(extent))
        )
        cells = network(window[None])[0]
        found = decode(cells[sides(cells[:, BOX]).max(1) <= largest_px], [RUNWAY])
        parts.append(replace(found, boxes=level_boxes_of(found.boxes, window_from_level)))
    return Detections.joined(parts).distinct()[:MAX_FINDS]


def close_ups(
    network: Network, image: Pixels, level_from_image: Floats, finds: Detections
) -> tuple[Detections, Floats]:
    """The runways in the picture's pixels, and their boxes in the level frame.

    A find whose box changes much is looked at again. Its score is a geometric mean of two looks.
    """
    pending = list(zip(finds.scores, finds.boxes, strict=True))
    runways, level_boxes = [], []
    for look in range(MAX_CLOSE_UPS):
        if not pending:
            break
        views = [windows.centred_on(box, windows.close_up_zoom(box)) for _, box in pending]
        outputs = network(
            np.stack(
                [windows.cut(image, view @ level_from_image, windows.WINDOW_PX) for view in views]
            )
        )
        unsettled = []
        for (score, box), view, cells in zip(pending, views, outputs, strict=True):
            found = decode(cells, [RUNWAY])
            boxes = level_boxes_of(found.boxes, view)
            if not (overlaps := iou(box[None], boxes)[0]).max(initial=0) > MIN_MATCH_IOU:
                continue
            best = int(np.argmax(overlaps * found.scores))
            if overlaps[best] < SETTLED_IOU and look < MAX_CLOSE_UPS - 1:
                unsettled.append((score, boxes[best]))
            elif len(
                runway := in_picture(found[[best]], view @ level_from_image, *image.shape[1::-1])
            ):
                runways.append(
                    replace(runway, scores=score * (runway.scores / score) ** CLOSE_UP_WEIGHT)
                )
                level_boxes.append(boxes[best])
        pending = unsettled
    return Detections.joined(runways), np.reshape(level_boxes, (-1, 4))


def markings(
    network: Network, image: Pixels, level_from_image: Floats, level_box: Floats
) -> Detections:
    zoom = windows.markings_zoom(level_box)
    size = _whole_strides(zoom * sides(level_box) + MARKINGS_MARGIN_PX)
    window_from_image = windows.centred_on(level_box, zoom, size) @ level_from_image
    cells = network(windows.cut(image, window_from_image, size)[None])[0]
    return in_picture(decode(cells, MARKINGS), window_from_image, *image.shape[1::-1])


def detect(
    network: Network,
    image: Pixels,
    level_from_image: Floats,
    *,
    with_markings: bool = True,
    earlier: Detections | None = None,
) -> Detections:
    """All that is found in (height, width, 3) RGB pixels, the surest first, in those pixels.

    The runways found a moment `earlier` take the place of the search.
    """
    if earlier is None:
        finds = search(network, image, level_from_image)
    else:
        outlines = [clip_to_picture(corners, *image.shape[1::-1]) for corners in earlier.corners]
        boxes = [bounding_box(warped(level_from_image, outline)) for outline in outlines]
        finds = replace(earlier, boxes=np.reshape(boxes, (-1, 4)))
        finds = finds[np.isfinite(finds.boxes).all(1)]
    runways, level_boxes = close_ups(network, image, level_from_image, finds)
    marked: list[Floats] = []
    for row in np.argsort(-runways.scores) if with_markings else ():
        box = level_boxes[row]
        is_new = iou(box[None], np.reshape(marked, (-1, 4))).max(initial=0) < SETTLED_IOU
        if (
            is_new
            and runways.scores[row] >= MARKED_SCORE
            and sides(box)[0] >= windows.MIN_MARKED_RUNWAY_PX
        ):
            marked.append(box)
    parts = [markings(network, image, level_from_image, box) for box in marked[:MAX_MARKED_RUNWAYS]]
    return Detections.joined([runways, *parts]).distinct()
