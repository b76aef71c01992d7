"""Training the generator that takes weather off a frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.landing.bank import Bank
from pipeline.landing.detector import Detector
from pipeline.landing.layers import as_tensor
from pipeline.landing.losses import detection_loss
from pipeline.landing.rustan import Localiser, differentiable_cut
from pipeline.landing.samples import Rng, Scene, as_targets
from pipeline.onboard.windows import WINDOW_PX
from pipeline.recognition.optimiser import Optimiser, Schedule
from pipeline.recognition.precision import mixed_precision
from pipeline.store.params import NonNegative, Whole
from pipeline.weather.examples import CROP_PX, Example, examples, stacked, thumbnails
from pipeline.weather.pix2pix import (
    CELL_PX,
    CLUE_CHANNELS,
    CLUE_PX,
    Generator,
    Outline,
    PatchGan,
    random_patches,
)

# On board there is no diffusion network, so the generator must do as well without its clue.
CLUE_DROPOUT = 0.5
# Weather that changes a picture by less than this is not worth the risk of clearing.
NOTICEABLE_CHANGE = 5 / 255
OUTLINE_BATCH, MAX_THUMBNAILS = 32, 20_000
GATE_WEIGHT, ROLL_WEIGHT = 0.05, 0.15


class Distilling(Schedule):
    outline_steps: Whole = 1000
    synthesized_share: Annotated[NonNegative, Field(le=1)] = 0.33
    diffusion_loss: bool = True
    gan_weight: NonNegative = 0.01
    """Beside an L1 loss of weight 1, as in Pix2Pix."""
    chain_weight: NonNegative = 0.03


@dataclass(frozen=True)
class Source:
    bank: Bank
    share: float
    has_weather: bool = True
    clues: np.ndarray | None = None
    """For each row, the diffusion network's noise prediction at each of its steps."""


def _draws(sources: Sequence[Source], rng: Rng) -> Iterator[tuple[Example, np.ndarray]]:
    streams = [examples(each.bank, rng, with_weather=each.has_weather) for each in sources]
    odds = np.array([source.share for source in sources])
    while True:
        number = rng.choice(len(sources), p=odds / odds.sum())
        example, clues = next(streams[number]), sources[number].clues
        # Drawn either way, so that a run without clues meets the same examples.
        step, is_dropped = rng.random(), rng.random() < CLUE_DROPOUT
        clue = np.zeros((CLUE_CHANNELS, CLUE_PX, CLUE_PX), np.float32)
        if clues is not None and not is_dropped:
            by_step = clues[example.row]
            clue[:] = by_step[int(step * len(by_step))]
        yield example, clue


def _detector_loss(
    detector: Detector, batch: Sequence[Example], cleared: Tensor, rng: Rng
) -> Tensor:
    """How badly the chain's frozen detector does on its looks at the cleared pictures."""
    scenes = [Scene(example.degraded, example.truth, 0, rng) for example in batch]
    others = (Scene.around_runway, Scene.close_up, Scene.close_up, Scene.background)
    windows = [scene.markings() for scene in scenes]
    windows += [others[rng.integers(len(others))](scene) for scene in scenes]
    views = np.stack([window.window_from_image for window in windows]).reshape(2, -1, 3, 3)
    shown = cleared.clamp(0, 1)
    pictures = torch.cat([differentiable_cut(shown, look, WINDOW_PX) for look in views])
    with mixed_precision(cleared.device):
        cells = detector.cells(pictures)
    return detection_loss(cells, as_targets(windows, cleared.device))


def _roll_error_deg(localiser: Localiser, cleared: Tensor, clear: Tensor) -> Tensor:
    """Fog hides the horizon, and one that is painted in askew would turn the frame wrongly."""
    errors = []
    for shrink in (2, 4):  # About the sizes of the chain's two passes.
        with mixed_precision(cleared.device):
            own, true = (localiser(F.avg_pool2d(each, shrink)) for each in (cleared, clear))
        errors.append(own[:, 1, 0].atan2(own[:, 1, 1]) - true[:, 1, 0].atan2(true[:, 1, 1]))
    return torch.cat(errors).abs().mean().rad2deg()


def _train_outline(
    outline: Outline, sources: Sequence[Source], chosen: Distilling, device: torch.device, rng: Rng
) -> None:
    """On thumbnails, cropped and mirrored at random. It is then frozen."""
    cached = {
        bank: thumbnails(bank, CELL_PX, MAX_THUMBNAILS) for bank in {each.bank for each in sources}
    }
    odds, (width, height) = (
        np.array([each.share for each in sources]),
        np.floor_divide(CROP_PX, CELL_PX),
    )

    def crops() -> Iterator[np.ndarray]:
        while True:
            source = sources[rng.choice(len(sources), p=odds / odds.sum())]
            pair = cached[source.bank][rng.integers(len(cached[source.bank]))]
            top, left = rng.integers(np.subtract(pair.shape[1:3], (height, width)) + 1)
            crop = pair[[int(not source.has_weather), 1], top : top + height, left : left + width]
            yield crop[:, :, :: rng.choice([-1, 1])]

    schedule = Schedule(steps=chosen.outline_steps, lr=chosen.lr, batch_size=OUTLINE_BATCH)
    optimiser = Optimiser(outline.to(device), schedule)
    for batch in optimiser.batches("outline", rng, crops):
        degraded, clear = (
            torch.from_numpy(np.stack(batch, 1)).to(device).float().permute(0, 1, 4, 2, 3)
        )
        with mixed_precision(device):
            cleared = outline(degraded)
        optimiser.step(F.smooth_l1_loss(cleared, clear, beta=0.05))
    outline.requires_grad_(False)


def train_generator(
    generator: Generator,
    sources: Sequence[Source],
    readers: tuple[Detector, Localiser],
    chosen: Distilling,
    device: torch.device,
    rng: Rng,
) -> None:
    """In place. With clues, the L1 term is the paper's diffusion-distillation loss.

    L1 alone blurs faint paint away, so the chain's frozen `readers` also judge each picture.
    """
    _train_outline(generator.outline, sources, chosen, device, rng)
    critic = PatchGan(6)
    optimiser = Optimiser(nn.ModuleList([generator, critic]).to(device), chosen)
    generator.outline.eval()
    detector, localiser = readers
    frozen = nn.ModuleList(readers).eval().requires_grad_(False)
    frozen.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    for drawn in optimiser.batches("distil", rng, lambda: _draws(sources, rng)):
        batch, clues = zip(*drawn, strict=True)
        degraded, clear = (as_tensor(pictures, device) for pictures in stacked(batch))
        weights = torch.from_numpy(np.stack([each.importance() for each in batch])).to(device)
        with mixed_precision(device):
            change, log_odds = generator.change(
                degraded, torch.from_numpy(np.stack(clues)).to(device)
            )
        cleared = change.applied(degraded)
        has_weather = (degraded - clear)[:, :, ::4, ::4].abs().mean((1, 2, 3)) > NOTICEABLE_CHANGE
        loss = ((cleared - clear).abs() * weights[:, None]).mean()
        loss += GATE_WEIGHT * F.binary_cross_entropy_with_logits(log_odds, has_weather.float())
        if chosen.gan_weight:
            given, true, made = random_patches(degraded, clear, cleared)
            with mixed_precision(device):
                fooling, own = critic.losses(*(torch.cat([given, x], 1) for x in (true, made)))
            loss += chosen.gan_weight * (fooling + own)
        if chosen.chain_weight:
            misread = _detector_loss(detector, batch, cleared, rng)
            misread += ROLL_WEIGHT * _roll_error_deg(localiser, cleared, clear)
            loss += chosen.chain_weight * misread
        optimiser.step(loss)
    generator.eval()
