"""Overhead optical scenes. Colours are drawn without regard to class: only layout tells."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw

from pipeline.store.shards import Pixels

SUPERSAMPLING = 2
# The canvas is wider than the picture, so that turning it leaves no blank corner.
CANVAS_PER_PICTURE = 1.45

Colour = tuple[int, ...]


class Scene:
    """A canvas whose visible part spans about -1 to 1 on both axes."""

    def __init__(self, canvas_px: int, rng: np.random.Generator):
        self.rng = rng
        self.ground = rng.uniform(70, 150) + rng.normal(0, 14, 3)
        self.image = Image.new("RGB", (canvas_px, canvas_px), self.tint(0))
        self.pen = ImageDraw.Draw(self.image)
        self.centre_px = canvas_px / 2
        self.px_per_unit = canvas_px / CANVAS_PER_PICTURE / 2 * rng.uniform(0.85, 1.3)

    def tint(self, lighter: float, spread: float = 10) -> Colour:
        colour = self.ground + lighter + self.rng.normal(0, spread, 3)
        return tuple(colour.clip(0, 255).astype(int).tolist())

    def anywhere(self, count: int) -> list[list[float]]:
        points: list[list[float]] = self.rng.uniform(-1.5, 1.5, (count, 2)).tolist()
        return points

    def px(self, *coordinates: float) -> list[float]:
        return [self.centre_px + value * self.px_per_unit for value in coordinates]

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        self.pen.rectangle(
            self.px(x - width / 2, y - height / 2, x + width / 2, y + height / 2), colour
        )

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        self.pen.ellipse(self.px(x - radius, y - radius, x + radius, y + radius), colour)

    def tree(self, x: float, y: float) -> None:
        radius = self.rng.uniform(0.04, 0.09)
        self.disc(x + radius / 2, y + radius / 2, radius, self.tint(-55, 4))
        self.disc(x, y, radius, self.tint(self.rng.uniform(-30, 15), 6))

    def house(self, x: float, y: float) -> None:
        width, height = self.rng.uniform(0.14, 0.26, 2)
        self.box(x + 0.03, y + 0.03, width, height, self.tint(-50, 4))
        self.box(x, y, width, height, self.tint(self.rng.uniform(10, 60), 18))
        self.box(x, y + height / 4, width, height / 2, self.tint(self.rng.uniform(-10, 25), 12))

    def strip(self, y: float, width: float) -> None:
        self.box(0, y, 5, width, self.tint(self.rng.choice([-1, 1]) * self.rng.uniform(20, 45), 4))


def _airfield(scene: Scene) -> None:
    y, width = scene.rng.uniform(-0.4, 0.4), scene.rng.uniform(0.25, 0.5)
    paving, paint = scene.tint(-35, 4), scene.tint(80, 4)
    scene.box(0, y + width + 0.2, 5, width / 3, paving)
    scene.box(scene.rng.uniform(-0.8, 0.8), y + width / 2 + 0.1, width / 3, width + 0.2, paving)
    scene.box(0, y, 5, width, paving)
    for x in np.arange(-2, 2, 0.35) + scene.rng.uniform(0, 0.35):
        scene.box(x, y, 0.18, 0.025, paint)
    threshold = scene.rng.uniform(-1.2, 1.2)
    for across in (-0.4, -0.22, 0.22, 0.4):
        scene.box(threshold, y + across * width, 0.3, width / 12, paint)


def _farmland(scene: Scene) -> None:
    for x, y in scene.anywhere(14):
        width, height = scene.rng.uniform(0.6, 1.5, 2)
        shade = scene.rng.uniform(-35, 35)
        scene.box(x, y, width, height, scene.tint(shade))
        furrow = scene.tint(shade - scene.rng.uniform(0, 25), 2)
        for offset in np.arange(-height / 2, height / 2, scene.rng.uniform(0.07, 0.14)):
            scene.box(x, y + offset, width, 0.025, furrow)


def _forest(scene: Scene) -> None:
    for x, y in scene.anywhere(int(scene.rng.integers(150, 600))):
        scene.tree(x, y)


def _rows_of_vehicles(
    scene: Scene, draw: Callable[[float, float, int], None], pitch: float
) -> None:
    occupied = scene.rng.uniform(0.35, 0.9)
    for y in np.arange(-1.8, 1.8, 0.8) + scene.rng.uniform(0, 0.8):
        scene.box(0, y, 5, 0.035, scene.tint(55, 4))
        for x in np.arange(-1.7, 1.7, pitch):
            for side in (-1, 1):
                if scene.rng.random() < occupied:
                    draw(x, y, side)


def _harbour(scene: Scene) -> None:
    def boat(x: float, y: float, side: int) -> None:
        bow = y + side * scene.rng.uniform(0.2, 0.36)
        stern, beam = y + side * 0.04, (y + bow) / 2
        hull = scene.px(x - 0.04, stern, x - 0.05, beam, x, bow, x + 0.05, beam, x + 0.04, stern)
        scene.pen.polygon(hull, scene.tint(scene.rng.uniform(20, 90), 18))

    _rows_of_vehicles(scene, boat, pitch=0.15)


def _parking_lot(scene: Scene) -> None:
    def car(x: float, y: float, side: int) -> None:
        scene.box(x, y + side * 0.14, 0.09, 0.19, scene.tint(scene.rng.uniform(-50, 90), 18))
        scene.box(x, y + side * 0.11, 0.07, 0.035, scene.tint(-55, 4))

    _rows_of_vehicles(scene, car, pitch=0.14)


def _residential(scene: Scene) -> None:
    built = scene.rng.uniform(0.4, 0.95)
    for y in np.arange(-1.8, 1.8, 0.9) + scene.rng.uniform(0, 0.9):
        scene.strip(y, 0.12)
        for x in np.arange(-1.7, 1.7, 0.33):
            for side in (-0.25, 0.25):
                if scene.rng.random() < built:
                    scene.house(x, y + side)


def _river(scene: Scene) -> None:
    for x, y in scene.anywhere(int(scene.rng.integers(0, 200))):
        scene.tree(x, y)
    along = np.linspace(-2, 2, 100)
    bends = scene.rng.uniform(0.1, 0.4) * np.sin(
        along * scene.rng.uniform(1.5, 3.5) + scene.rng.uniform(0, 6)
    )
    radius = scene.rng.uniform(0.08, 0.22)
    for reach, colour in ((radius + 0.04, scene.tint(30)), (radius, scene.tint(-35))):
        for x, y in zip(along, bends, strict=True):
            scene.disc(x, y, reach, colour)


def _storage_tanks(scene: Scene) -> None:
    radius = scene.rng.uniform(0.1, 0.24)
    for x in np.arange(-2, 3) * radius * 2.8:
        for y in np.arange(-1, 2) * radius * 2.8:
            if scene.rng.random() < 0.55 or x == y == 0:
                scene.disc(x + radius / 4, y + radius / 4, radius, scene.tint(-50, 4))
                scene.disc(x, y, radius, scene.tint(scene.rng.uniform(10, 70)))
                scene.disc(x, y, radius / 6, scene.tint(-10))


LAYOUTS = {
    "airfield": _airfield,
    "farmland": _farmland,
    "forest": _forest,
    "harbour": _harbour,
    "parking_lot": _parking_lot,
    "residential": _residential,
    "river": _river,
    "storage_tanks": _storage_tanks,
}
CLASSES = list(LAYOUTS)


def draw(label: str, size_px: int, rng: np.random.Generator) -> Pixels:
    """Returns (3, size_px, size_px)."""
    picture_px = SUPERSAMPLING * size_px
    scene = Scene(round(CANVAS_PER_PICTURE * picture_px), rng)
    for y in rng.uniform(-1.2, 1.2, rng.integers(3)):
        scene.strip(y, rng.uniform(0.05, 0.16))
    LAYOUTS[label](scene)
    # Every class gets some of the others' furniture.
    for furniture, most in ((scene.house, 8), (scene.tree, 45)):
        for x, y in scene.anywhere(int(rng.integers(most))):
            furniture(x, y)

    low = (scene.image.width - picture_px) // 2
    turned = scene.image.rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR)
    picture = turned.crop((low, low, low + picture_px, low + picture_px)).reduce(SUPERSAMPLING)
    pixels = np.asarray(picture, np.float32).transpose(2, 0, 1)
    for cells, strength in ((4, 9), (16, 5)):  # Cloud shadow, and uneven ground.
        blotches = Image.fromarray(rng.normal(0, strength, (cells, cells)).astype(np.float32))
        pixels = pixels + np.asarray(blotches.resize(picture.size, Image.Resampling.BICUBIC))
    # Exposure is redrawn last, so that neither mean colour nor contrast follows the class.
    centred = pixels - pixels.mean((1, 2), keepdims=True)
    cast = rng.uniform(90, 150) + rng.normal([[[0]], [[4]], [[-10]]], 6)
    exposed = centred * rng.uniform(18, 42) / centred.std() + cast + rng.normal(0, 3, pixels.shape)
    return np.asarray(exposed.round().clip(0, 255), np.uint8)
