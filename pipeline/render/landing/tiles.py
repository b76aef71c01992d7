"""Tiles of ground cover, seen from above. The fourth channel is the height of what stands there."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from pipeline.render.landing.noise import Picture, Rng, as_colour, fractal, resized, to_bytes

# An approach sees the ground at a few degrees, so detail along it would be wasted.
TEXEL_ALONG_M, TEXEL_ACROSS_M = 8.0, 3.0
TILE_SHAPE = (384, 1024)
HEIGHT_STEP_M = 0.2
SIDE = 1024  # Tiles are drawn square, at TEXEL_ACROSS_M, and then squeezed.
PHOTO_PX = 48
PHOTOS = "photos"

CROPS = {
    "green": [(78, 108, 52), (92, 120, 58), (64, 92, 46), (108, 126, 66), (122, 108, 80)],
    "mixed": [(88, 110, 58), (150, 132, 98), (122, 100, 78), (170, 156, 108), (72, 96, 52)],
    "dry": [(166, 146, 108), (148, 124, 92), (182, 164, 124), (124, 108, 82), (116, 116, 74)],
}
ROOFS = [
    (226, 222, 214),
    (232, 226, 208),
    (200, 196, 190),
    (168, 104, 78),
    (146, 92, 72),
    (120, 120, 124),
    (84, 84, 90),
    (242, 240, 236),
]
TREE = (44, 60, 40)


def _plain(colour: Sequence[float], mottle: float, rng: Rng) -> Picture:
    tile = np.zeros((SIDE, SIDE, 4), np.float32)
    shade, hue = (fractal((SIDE, SIDE), roughness, rng)[..., None] for roughness in (1.1, 1.5))
    tile[..., :3] = np.multiply(colour, 1 + mottle * (shade + hue * (0.7, 0.2, 0.4)))
    return to_bytes(tile)


def _plant_trees(tile: Picture, share: float, rng: Rng) -> Picture:
    crowns = cv2.GaussianBlur(rng.normal(size=(SIDE, SIDE)).astype(np.float32), (0, 0), 1.2)
    crowns = crowns / crowns.std()
    vigour = crowns + 1.5 * fractal((SIDE, SIDE), 1.2, rng)
    grows = vigour > np.quantile(vigour, 1 - share)
    stand = fractal((SIDE, SIDE), 1.4, rng)[grows, None]
    colour = np.multiply(TREE, 1.15 + 0.28 * crowns[grows, None] + stand * (0.2, 0.12, 0.06))
    tile[grows] = to_bytes(np.column_stack([colour, (11 + 4 * crowns[grows]) / HEIGHT_STEP_M]))
    return tile


def _in_districts(draw: Callable[[], Picture], rng: Rng) -> Picture:
    """Turn a drawing on a square grid to several bearings, each in a region of its own."""
    source, tile = draw(), np.zeros((SIDE, SIDE, 4), np.uint8)
    region = np.argmax([fractal((SIDE, SIDE), 2.4, rng) for _ in range(3)], 0)
    for number in range(3):
        turn = cv2.getRotationMatrix2D(as_colour(rng.uniform(0, 255, 2)), rng.uniform(0, 180), 1)
        turned = cv2.warpAffine(source, turn, (SIDE, SIDE), borderMode=cv2.BORDER_WRAP)
        tile[region == number] = turned[region == number]
    return tile


def _plots(
    box: tuple[int, int, int, int], size: float, rng: Rng
) -> Iterator[tuple[int, int, int, int]]:
    x0, y0, x1, y1 = box
    if max(x1 - x0, y1 - y0) < size * rng.uniform(0.6, 1.8):
        yield box
    elif (x1 - x0) * rng.uniform(0.5, 2) > y1 - y0:
        cut = round(x0 + (x1 - x0) * rng.uniform(0.3, 0.7))
        yield from (
            plot
            for part in ((x0, y0, cut, y1), (cut, y0, x1, y1))
            for plot in _plots(part, size, rng)
        )
    else:
        cut = round(y0 + (y1 - y0) * rng.uniform(0.3, 0.7))
        yield from (
            plot
            for part in ((x0, y0, x1, cut), (x0, cut, x1, y1))
            for plot in _plots(part, size, rng)
        )


def _building(
    tile: Picture, x: int, y: int, size: Sequence[int], height_m: float, rng: Rng
) -> None:
    roof = np.multiply(ROOFS[rng.integers(len(ROOFS))], rng.uniform(0.8, 1.1))
    cv2.rectangle(tile, (x + 1, y + 1), (x + size[0] + 1, y + size[1] + 1), (36, 40, 42, 0), -1)
    cv2.rectangle(
        tile, (x, y), (x + size[0], y + size[1]), as_colour([*roof, height_m / HEIGHT_STEP_M]), -1
    )


def _fields(crops: str, rng: Rng) -> Picture:
    def draw() -> Picture:
        tile, hedged = np.zeros((SIDE, SIDE, 4), np.uint8), rng.uniform(0.1, 0.5)
        for x0, y0, x1, y1 in _plots((0, 0, SIDE, SIDE), rng.uniform(70, 130), rng):
            colour = np.multiply(
                CROPS[crops][rng.integers(5)], rng.normal(1, 0.09) + rng.normal(0, 0.025, 3)
            )
            tile[y0:y1, x0:x1, :3] = to_bytes(colour)
            tile[y0 : y1 : rng.integers(3, 9), x0:x1, :3] = to_bytes(colour * rng.uniform(0.88, 1))
            for end in ((x1, y0), (x0, y1)):
                is_hedge = rng.random() < hedged
                cv2.line(
                    tile,
                    (x0, y0),
                    end,
                    (*TREE, 35) if is_hedge else as_colour([*colour * rng.uniform(0.7, 1.4), 0]),
                    1 + is_hedge,
                )
            for _ in range(3 * (rng.random() < 0.2)):
                _building(
                    tile,
                    x0 + int(rng.integers(14)),
                    y0 + int(rng.integers(14)),
                    rng.integers(3, 8, 2).tolist(),
                    7,
                    rng,
                )
        return tile

    tile = _in_districts(draw, rng)
    tile[..., :3] = to_bytes(
        tile[..., :3] * (1 + 0.07 * fractal((SIDE, SIDE), 1.1, rng)[..., None])
    )
    return _plant_trees(tile, rng.uniform(0.02, 0.1), rng)


def _town(rng: Rng) -> Picture:
    def draw() -> Picture:
        tile = _plain((98, 104, 80), 0.14, rng)
        for x0, y0, x1, y1 in _plots((0, 0, SIDE, SIDE), 55, rng):
            use = ("houses", "works", "park")[rng.choice(3, p=[0.7, 0.2, 0.1])]
            if use == "works":
                tile[y0:y1, x0:x1, :3] = rng.integers(105, 165)
            pitch = {"houses": 7, "works": 24, "park": SIDE}[use]
            for x in range(x0 + 2, x1 - pitch // 2, pitch):
                for y in range(y0 + 2, y1 - pitch // 2, pitch):
                    if rng.random() < 0.75:
                        size = rng.integers(pitch // 3, pitch * 3 // 4, 2).tolist()
                        _building(tile, x, y, size, 5 + rng.exponential(pitch / 4), rng)
            cv2.rectangle(tile, (x0, y0), (x1, y1), (112, 112, 114, 0), 2)
        return tile

    return _plant_trees(_in_districts(draw, rng), rng.uniform(0.08, 0.3), rng)


KINDS: dict[str, Callable[[Rng], Picture]] = {
    "green": lambda rng: _fields("green", rng),
    "mixed": lambda rng: _fields("mixed", rng),
    "dry": lambda rng: _fields("dry", rng),
    "town": _town,
    "forest": lambda rng: _plant_trees(_plain((70, 90, 50), 0.12, rng), 0.9, rng),
    "scrub": lambda rng: _plant_trees(
        _plain((156, 140, 110), 0.15, rng), rng.uniform(0.05, 0.3), rng
    ),
    "grass": lambda rng: _plain((100, 114, 70), 0.06, rng),
    "water": lambda rng: _plain((44, 76, 92), 0.045, rng),
}


def built_in_tiles(variants: int, seed: int) -> Iterator[tuple[str, Picture]]:
    for number, (kind, draw) in enumerate(KINDS.items()):
        for variant in range(variants):
            yield (
                kind,
                resized(
                    draw(np.random.default_rng([seed, number, variant])), TILE_SHAPE, cv2.INTER_AREA
                ),
            )


def mosaic(photos: Sequence[Picture], rng: Rng) -> Picture:
    """A flat tile paved with aerial photographs (PHOTO_PX square, RGB) of one kind of ground."""

    def draw() -> Picture:
        count = -(-SIDE // PHOTO_PX)
        rows = [
            np.hstack(
                [
                    np.rot90(photos[int(rng.integers(len(photos)))], int(rng.integers(4)))
                    for _ in range(count)
                ]
            )
            for _ in range(count)
        ]
        return np.pad(np.vstack(rows)[:SIDE, :SIDE], ((0, 0), (0, 0), (0, 1)))

    return resized(_in_districts(draw, rng), TILE_SHAPE, cv2.INTER_AREA)
