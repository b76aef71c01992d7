"""Climatic diffusion: a U-Net, a ControlNet and their sampler. It alone imports diffusers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import diffusers
import numpy as np
import torch
from torch import Tensor, nn

from pipeline.recognition.precision import mixed_precision
from pipeline.store.errors import InputError
from pipeline.store.weights import read_weights, write_weights
from pipeline.weather.codecs import LayerCodec, VaeCodec
from pipeline.weather.scenes import HINT_CHANNELS

library: Any = diffusers
library.logging.set_verbosity_error()
PARTS = {
    "unet": "UNet2DConditionModel",
    "control": "ControlNetModel",
    "vae": "AutoencoderKL",
    "scheduler": "DDIMScheduler",
}


class Climate(nn.Module):
    def __init__(self, unet: Any, control: Any, scheduler: Any, vae: Any = None):
        super().__init__()
        self.unet, self.control, self.scheduler = unet, control, scheduler
        self.codec = LayerCodec() if vae is None else VaeCodec(vae)
        self.unet.requires_grad_(vae is None)  # A pretrained one stays as it is.
        self.signal = nn.Buffer(scheduler.alphas_cumprod.clone(), persistent=False)

    @property
    def device(self) -> torch.device:
        return self.signal.device

    def shares(self, times: Tensor) -> tuple[Tensor, Tensor]:
        """Of the clean latent and of the noise, in a noisy one."""
        signal = self.signal[times].view(-1, 1, 1, 1)
        return signal.sqrt(), (1 - signal).sqrt()

    def noise(self, rngs: Sequence[np.random.Generator]) -> Tensor:
        shape, offset = self.codec.shape, self.codec.noise_offset
        draws = [rng.normal(size=shape) + rng.normal(0, offset, (shape[0], 1, 1)) for rng in rngs]
        return torch.from_numpy(np.stack(draws)).to(self.signal)

    def forward(
        self, noisy: Tensor, times: Tensor, words: Tensor, hints: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The network's own output, and the clean latent and the noise that it implies."""
        noisy = noisy.contiguous(memory_format=torch.channels_last)
        with mixed_precision(self.device):
            down, middle = self.control(noisy, times, words, hints, return_dict=False)
            output = self.unet(
                noisy,
                times,
                words,
                down_block_additional_residuals=down,
                mid_block_additional_residual=middle,
            ).sample.float()
        kept, added = self.shares(times)
        clean = {
            "sample": output,
            "epsilon": (noisy - added * output) / kept,
            "v_prediction": kept * noisy - added * output,
        }[self.scheduler.config.prediction_type]
        return output, clean, (noisy - kept * clean) / added

    def target(self, clean: Tensor, noise: Tensor, times: Tensor) -> Tensor:
        return {
            "sample": clean,
            "epsilon": noise,
            "v_prediction": self.scheduler.get_velocity(clean, noise, times),
        }[self.scheduler.config.prediction_type]

    @torch.no_grad()
    def sample(
        self, start: Tensor, words: Tensor, hints: Tensor, steps: int
    ) -> tuple[Tensor, Tensor]:
        """DDIM. The clean latents, and each step's noise prediction (n, steps, ...)."""
        self.scheduler.set_timesteps(steps)
        first, *later = self.scheduler.timesteps.to(self.device)[:, None].expand(-1, len(start))
        _, clean, noise = self(start, first, words, hints)
        noises = [noise]
        for times in later:
            kept, added = self.shares(times)
            _, clean, noise = self(kept * clean + added * noise, times, words, hints)
            noises.append(noise)
        return clean, torch.stack(noises, 1)


def from_scratch(word_width: int) -> Climate:
    unet = library.UNet2DConditionModel(
        in_channels=LayerCodec.shape[0],
        out_channels=LayerCodec.shape[0],
        block_out_channels=(32, 32, 64),
        layers_per_block=1,
        down_block_types=("DownBlock2D", "DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D", "UpBlock2D"),
        cross_attention_dim=word_width,
        attention_head_dim=4,
        norm_num_groups=4,
        # A prompt speaks of the whole picture, so its gist also joins the time step.
        addition_embed_type="text",
        addition_embed_type_num_heads=8,
        resnet_time_scale_shift="scale_shift",
    )
    control = library.ControlNetModel.from_unet(
        unet, conditioning_embedding_out_channels=(8, 16), conditioning_channels=HINT_CHANNELS
    )
    # Layers are smooth, so a small network learns them sooner than it learns their noise.
    scheduler = library.DDIMScheduler(
        beta_schedule="squaredcos_cap_v2", prediction_type="sample", timestep_spacing="trailing"
    )
    return Climate(unet, control, scheduler)


def from_stable_diffusion(name: str) -> Climate:
    """From a hub name or a folder, in diffusers' layout, with a new ControlNet."""
    try:
        unet, vae = (
            getattr(library, PARTS[part]).from_pretrained(
                name, subfolder=part, use_safetensors=True, low_cpu_mem_usage=False
            )
            for part in ("unet", "vae")
        )
        scheduler = library.DDIMScheduler.from_pretrained(
            name, subfolder="scheduler", timestep_spacing="trailing"
        )
    except Exception as error:  # Each hub client has errors of its own.
        raise InputError(
            f"stable_diffusion: {name} cannot be fetched or read ({type(error).__name__}); "
            "name a checkpoint in diffusers' layout, or give `text_encoder` in its place"
        ) from error
    control = library.ControlNetModel.from_unet(
        unet,
        conditioning_embedding_out_channels=(16, 32, 96, 256)[: len(vae.config.block_out_channels)],
        conditioning_channels=HINT_CHANNELS,
    )
    return Climate(unet, control, scheduler, vae)


def save_climate(path: Path, climate: Climate) -> None:
    parts = {part: getattr(climate, part, getattr(climate.codec, part, None)) for part in PARTS}
    # Keys with an underscore hold paths and versions.
    configs = {
        name: {key: value for key, value in part.config.items() if not key.startswith("_")}
        for name, part in parts.items()
        if part is not None
    }
    write_weights(path, climate.state_dict(), configs)


def load_climate(path: Path, device: torch.device) -> Climate:
    tensors, configs = read_weights(path)
    parts = {
        name: getattr(library, PARTS[name]).from_config(each) for name, each in configs.items()
    }
    climate = Climate(**parts)
    climate.load_state_dict(tensors)
    climate.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return climate.eval()
