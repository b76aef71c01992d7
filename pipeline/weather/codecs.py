"""What differs between the two diffusion backbones: how a picture becomes a latent, and back."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.landing.layers import as_tensor
from pipeline.render.landing.noise import Rng, grey_to_rgb, resized
from pipeline.store.shards import Pixels
from pipeline.weather import layer
from pipeline.weather.scenes import Scene, Scenes, shrunk

FALLING = ("rain", "snow")
VAE_PX = (512, 320)


class LayerCodec(nn.Module):
    """The latent is a weather layer."""

    hint_px = (2 * layer.SIDE, 2 * layer.SIDE)
    shape = (layer.CHANNELS, layer.SIDE, layer.SIDE)
    # Plain noise hardly moves a channel's mean, which holds most of a layer's meaning.
    noise_offset = 0.5
    sampling_steps = 2

    def encode(
        self,
        scenes: Sequence[Scene],
        degraded: Sequence[Pixels],
        kinds: Sequence[str],
        device: torch.device,
    ) -> Tensor:
        airs = layer.fit_air(scenes, degraded, device)
        drops = [
            layer.measure_drops(air, scene, picture) if kind in FALLING else layer.no_drops()
            for air, scene, picture, kind in zip(airs, scenes, degraded, kinds, strict=True)
        ]
        return torch.cat([airs, torch.stack(drops).to(device)], 1)

    def decode(self, latents: Tensor, scenes: Scenes) -> Tensor:
        return layer.veiled(latents, scenes)

    def finish(self, latent: Tensor, picture: Pixels, scene: Scene, rng: Rng) -> Pixels:
        """What has no gradient: the drops. None fall inside the cockpit."""
        if not (cover := layer.scattered(latent, len(picture), picture.shape[1], rng)).any():
            return picture
        cover *= resized(scene.range_m.clip(1, 2) - 1, cover.shape)
        levels = grey_to_rgb(cv2.convertScaleAbs(cover, alpha=255))
        return np.asarray(
            cv2.add(picture, cv2.multiply(cv2.bitwise_not(picture), levels, scale=1 / 255))
        )


class VaeCodec(nn.Module):
    """The latent is Stable Diffusion's. The picture is painted anew, so things in it may move."""

    hint_px = VAE_PX
    noise_offset = 0.0
    sampling_steps = 20

    def __init__(self, vae: Any):
        super().__init__()
        self.vae = vae.eval().requires_grad_(False)
        shrink = 2 ** (len(vae.config.block_out_channels) - 1)
        self.shape = (vae.config.latent_channels, VAE_PX[1] // shrink, VAE_PX[0] // shrink)

    @torch.no_grad()
    def encode(
        self,
        scenes: Sequence[Scene],
        degraded: Sequence[Pixels],
        kinds: Sequence[str],
        device: torch.device,
    ) -> Tensor:
        pictures = (as_tensor(shrunk(picture, VAE_PX)[None], device) for picture in degraded)
        latents = [self.vae.encode(2 * picture - 1).latent_dist.mean for picture in pictures]
        return self.vae.config.scaling_factor * torch.cat(latents)

    def decode(self, latents: Tensor, scenes: Scenes) -> Tensor:
        pictures = self.vae.decode(latents / self.vae.config.scaling_factor).sample / 2 + 0.5
        return F.interpolate(pictures, scenes.clear.shape[2:], mode="bilinear")

    def finish(self, latent: Tensor, picture: Pixels, scene: Scene, rng: Rng) -> Pixels:
        return picture
