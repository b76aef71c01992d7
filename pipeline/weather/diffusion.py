"""Training climatic diffusion, on either backbone; then further, under the distillation loss."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pipeline.landing.layers import as_tensor
from pipeline.landing.samples import Rng
from pipeline.recognition.optimiser import Optimiser, Schedule
from pipeline.recognition.precision import mixed_precision
from pipeline.weather.climate import Climate
from pipeline.weather.examples import CROP_PX
from pipeline.weather.lessons import Pairs, lessons
from pipeline.weather.pix2pix import Generator, as_clue
from pipeline.weather.scenes import Scenes
from pipeline.weather.wording import Embedded


def _distillation_loss(
    climate: Climate, generator: Generator, scenes: Scenes, latents: Tensor, noise: Tensor
) -> Tensor:
    """The paper's equation 4."""
    degraded = climate.codec.decode(latents, scenes).clamp(0, 1)
    with mixed_precision(climate.device):
        return F.l1_loss(generator.translate(degraded, as_clue(noise)), scenes.clear)


def train_climate(
    climate: Climate,
    pairs: Pairs,
    captions: Embedded,
    schedule: Schedule,
    rng: Rng,
    generator: Generator | None = None,
) -> None:
    """In place. Given the frozen generator, only the ControlNet learns, from both losses: the
    distillation loss alone would teach it to add no weather.
    """
    device, words = climate.device, captions.words.to(climate.device)
    stream = lessons(pairs, climate.codec, captions.texts, device, rng)
    if generator is not None:
        climate.unet.requires_grad_(False)
        generator.to(device).eval().requires_grad_(False)
    optimiser = Optimiser(climate, schedule)
    for batch in optimiser.batches("diffusion", rng, stream):
        clean = torch.stack([lesson.latent for lesson in batch]).to(device)
        times = torch.from_numpy(rng.integers(len(climate.signal), size=len(batch))).to(device)
        noise, (kept, added) = climate.noise([rng] * len(batch)), climate.shares(times)
        output, own_clean, own_noise = climate(
            kept * clean + added * noise,
            times,
            words[[lesson.caption for lesson in batch]].float(),
            as_tensor(np.stack([lesson.hint for lesson in batch]), device),
        )
        loss = F.mse_loss(output, climate.target(clean, noise, times))
        if generator is not None:
            scenes = Scenes.of([pairs.scene(each.row).resized(CROP_PX) for each in batch], device)
            loss += _distillation_loss(climate, generator, scenes, own_clean, own_noise)
        optimiser.step(loss)
    climate.eval()
