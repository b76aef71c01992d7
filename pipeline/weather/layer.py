"""Weather as a small picture of its own, which is laid over a frame and so can move nothing in it.

Its first channels describe the air: extinction, airlight and gloom. The rest describe rain or snow:
one drop's shape at the frame's own scale, how much the drops cover, and how bright they are.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pipeline.render.landing.daylight import EXTINCTION_TIMES_VISIBILITY
from pipeline.store.shards import Pixels
from pipeline.weather.scenes import Scene, Scenes, shrunk

SIDE, CHANNELS = 24, 8
EXTINCTION, AIRLIGHT, GLOOM = slice(0, 1), slice(1, 4), slice(4, 5)
AIR, SHAPE, COVER, PEAK = slice(0, 5), 5, 6, 7
# Each channel is scaled to a spread of about 1, which diffusion expects.
USUAL_VISIBILITY_M, EXPOSURE_SCALE, TINT_SCALE, GLOOM_SCALE = 3000.0, 0.4, 0.08, 0.25
COVER_SCALE, SHAPE_SCALE = 0.04, 6.0
FIT_PX, FIT_CELLS, FIT_STEPS = (64, 40), (6, 8), 80
DROP_WIDTH_PX = 640
MIN_DROP_COVER, MIN_SHAPE, MIN_COVER = 0.045, 0.07, 2e-4
# Far drops are many, small and faint: each class's count, size and brightness.
DROP_CLASSES = ((18, 0.5, 0.5), (5, 0.85, 0.85), (1, 1.25, 1.2))
MAX_DROPS = 4000


def extinction_per_m(layers: Tensor) -> Tensor:
    return (
        EXTINCTION_TIMES_VISIBILITY / USUAL_VISIBILITY_M * layers[:, EXTINCTION].clamp(-6, 6).exp()
    )


def airlight(layers: Tensor, skylight: Tensor) -> Tensor:
    """A multiple of the skylight where that is dark; it nears white only slowly, as in a camera."""
    brightness, warmth, green = layers[:, AIRLIGHT].split(1, 1)
    tint = torch.cat([warmth - green / 4, green / 2, -warmth - green / 4], 1)
    grey = skylight.mean(1, keepdim=True)
    level = 1 - (1 - grey.clamp(max=0.9)) ** (EXPOSURE_SCALE * (brightness - 0.5)).exp()
    return level * skylight / grey * (TINT_SCALE * tint).exp()


def veiled(layers: Tensor, scenes: Scenes) -> Tensor:
    """Koschmieder's law, by each pixel's own range."""

    def enlarged(maps: Tensor, like: Tensor) -> Tensor:
        return F.interpolate(maps, like.shape[2:], mode="bilinear")

    optical_depth = enlarged(extinction_per_m(layers), scenes.path_m) * scenes.path_m
    through = enlarged((-optical_depth).exp(), scenes.clear)
    air = airlight(layers, scenes.skylight).contiguous(memory_format=torch.channels_last)
    lit = (GLOOM_SCALE * (layers[:, GLOOM].mean((2, 3), keepdim=True) - 0.7)).exp()
    return enlarged(air, scenes.clear).lerp(lit * scenes.clear, through)


@torch.enable_grad()
def fit_air(scenes: Sequence[Scene], degraded: Sequence[Pixels], device: torch.device) -> Tensor:
    """The smoothest air that turns each clear picture into its twin."""
    small = Scenes.of([scene.resized(FIT_PX) for scene in scenes], device)
    wanted = torch.from_numpy(np.stack([shrunk(picture, FIT_PX) for picture in degraded]))
    wanted = wanted.to(device).permute(0, 3, 1, 2) / 255
    overall = torch.zeros(len(scenes), AIR.stop, 1, 1, device=device, requires_grad=True)
    patches = torch.zeros(len(scenes), 2, *FIT_CELLS, device=device, requires_grad=True)

    def air() -> Tensor:  # Only the density and the brightness vary from place to place.
        return overall + F.pad(patches, (0, 0, 0, 0, 0, AIR.stop - 2))

    optimiser = torch.optim.Adam([overall, patches], betas=(0.8, 0.9))
    for step in range(FIT_STEPS):
        optimiser.param_groups[0]["lr"] = 0.25 * (1 - step / FIT_STEPS)
        misfit = F.smooth_l1_loss(veiled(air(), small), wanted, beta=0.02, reduction="none")
        roughness = 0.004 * patches[:, 0].square() + 0.02 * patches[:, 1].square()
        optimiser.zero_grad()
        (misfit.mean((1, 2, 3)) + roughness.mean((1, 2))).sum().backward()
        optimiser.step()
    return F.interpolate(air().detach(), (SIDE, SIDE), mode="bicubic")


def visibility_m(layers: Tensor) -> Tensor:
    return EXTINCTION_TIMES_VISIBILITY / extinction_per_m(layers).mean((1, 2, 3))


def drop_channels(shape: Tensor, cover: Tensor, peak: Tensor) -> Tensor:
    """(3, SIDE, SIDE), from a shape that peaks at 1."""
    scalars = (cover.sqrt() / COVER_SCALE - 1, 4 * peak - 1)
    return torch.stack([SHAPE_SCALE * shape, *(value.expand_as(shape) for value in scalars)])


def drops_of(layer: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The inverse of `drop_channels`, for a whole layer."""
    cover = (COVER_SCALE * (layer[COVER].mean() + 1).clamp(min=0)).square()
    return layer[SHAPE] / SHAPE_SCALE, cover, (layer[PEAK].mean() + 1) / 4


def no_drops() -> Tensor:
    return drop_channels(torch.zeros(SIDE, SIDE), torch.zeros(()), torch.zeros(()))


def measure_drops(air: Tensor, scene: Scene, degraded: Pixels) -> Tensor:
    """From what the air leaves unexplained. Copies of a shape share its autocorrelation."""
    height, width = degraded.shape[:2]
    size = DROP_WIDTH_PX, max(SIDE, round(height * DROP_WIDTH_PX / width))
    scenes = Scenes.of([Scene(shrunk(scene.clear, size), scene.range_m)], air.device)
    expected = 255 * veiled(air[None], scenes)[0].mean(0).cpu().numpy()
    seen = shrunk(degraded, size).mean(2, np.float32)
    excess = (seen - expected + 128).clip(0, 255).astype(np.uint8)
    cover = (excess.astype(np.float32) - cv2.medianBlur(excess, 11)) / (255 - expected).clip(25)
    # Where the scene has edges of its own, a slight misfit of the air would pass for drops.
    is_plain = cv2.dilate(abs(expected - cv2.blur(expected, (5, 5))), np.ones((3, 3))) < 4
    cover = np.where(is_plain & (cover > MIN_DROP_COVER), cover.clip(max=1), 0)
    if cover.mean() < MIN_COVER / 4:
        return no_drops()
    correlation = np.fft.irfft2(abs(np.fft.rfft2(cover - cover.mean())) ** 2, cover.shape)
    shape = np.roll(correlation, (SIDE // 2, SIDE // 2), (0, 1))[:SIDE, :SIDE] / correlation[0, 0]
    figures = shape.clip(0), cover[is_plain].mean(), np.quantile(cover[cover > 0], 0.97)
    return drop_channels(*(torch.tensor(values, dtype=torch.float32) for values in figures))


def scattered(layer: Tensor, height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """(height, width): how much of each pixel the drops cover."""
    shape, cover, peak = (values.cpu().numpy() for values in drops_of(layer))
    canvas = np.zeros(height * width, np.float32)
    if cover < MIN_COVER or shape.max() < 3 * MIN_SHAPE:
        return canvas.reshape(height, width)
    # An autocorrelation is symmetric, and the mean of both halves has less noise.
    core = (shape[1:, 1:] + shape[:0:-1, :0:-1]) / (2 * shape.max())
    sprites = []
    for _, size, brightness in DROP_CLASSES:
        side = 2 * round(size * SIDE / 2 * width / DROP_WIDTH_PX) + 1
        sprite = cv2.resize(core, (side, side), interpolation=cv2.INTER_CUBIC)
        sprites.append(brightness * peak * ((sprite - MIN_SHAPE) / 0.6).clip(0, 1))
    ink = sum(
        count * sprite.sum() for (count, _, _), sprite in zip(DROP_CLASSES, sprites, strict=True)
    )
    lots = min(cover * height * width / max(ink, 1e-3), MAX_DROPS / DROP_CLASSES[0][0])
    for (count, _, _), sprite in zip(DROP_CLASSES, sprites, strict=True):
        rows, columns = np.nonzero(sprite)
        tops, lefts = (
            rng.integers(side, size=(round(count * lots), 1)) for side in (height, width)
        )
        places = (tops + rows) % height * width + (lefts + columns) % width
        np.add.at(canvas, places.ravel(), np.tile(sprite[rows, columns], len(tops)))
    return canvas.reshape(height, width).clip(max=0.9)


def mixed(first: Tensor, second: Tensor) -> Tensor:
    """Two weathers at once: extinctions add, and each colours the air by its share."""
    total = torch.logaddexp(first[EXTINCTION], second[EXTINCTION])
    light = second[AIRLIGHT].lerp(first[AIRLIGHT], (first[EXTINCTION] - total).exp().mean())
    (shape, cover, peak), (other_shape, other_cover, other_peak) = map(drops_of, (first, second))
    share = cover / (cover + other_cover + 1e-9)
    drops = drop_channels(
        other_shape.lerp(shape, share), cover + other_cover, other_peak.lerp(peak, share)
    )
    return torch.cat([total, light, first[GLOOM].minimum(second[GLOOM]), drops])
