"""A classifier that the user brings, with its own preprocessing."""

import pickle
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from pipeline.recognition.zoo import build_network, look_up
from pipeline.store.errors import InputError
from pipeline.store.params import nearest

STATE_KEYS = ("state_dict", "model_state_dict", "model")


class Preprocessed(nn.Module):
    """From images in [0, 1] to logits, whether the network gives those or probabilities."""

    def __init__(
        self,
        network: Callable[[Tensor], Any],
        mean: Sequence[float],
        std: Sequence[float],
        channel_order: Literal["rgb", "bgr"],
    ):
        super().__init__()
        self.network, self.is_bgr, self.gives_probabilities = network, channel_order == "bgr", False
        # As parameters, so that even a network that torch cannot see into has a device.
        self.mean, self.std = (
            nn.Parameter(torch.tensor(values).view(1, -1, 1, 1), requires_grad=False)
            for values in (mean, std)
        )

    def forward(self, images: Tensor) -> Tensor:
        output = self.network(((images.flip(1) if self.is_bgr else images) - self.mean) / self.std)
        # ultralytics gives probabilities and then logits; transformers, an object that has them.
        output = (
            output[-1] if isinstance(output, tuple | list) else getattr(output, "logits", output)
        )
        return output.clamp(min=1e-38).log() if self.gives_probabilities else output

    @torch.no_grad()
    def try_on(self, images: Tensor, class_count: int) -> None:
        try:
            output = self.eval().requires_grad_(False)(images)
        except Exception as error:  # The user's code, or a runtime, may raise anything.
            raise InputError(
                f"the model cannot take images of shape {tuple(images.shape[1:])}; check "
                f"`input_px`, and that `mean` has a number for each channel ({error})"
            ) from error
        if not isinstance(output, Tensor) or output.shape != (len(images), class_count):
            given = tuple(getattr(output, "shape", ()))[1:]
            raise InputError(
                f"classes: has {class_count} names, and the model gives {given} scores"
            )
        sums = output.sum(1)
        self.gives_probabilities = bool(output.min() >= 0 and (sums - 1).abs().max() < 1e-3)


def read_state(path: Path) -> dict[str, Tensor]:
    """Nothing in the file is run. A training checkpoint gives up the weights inside it."""
    try:
        state = (
            load_file(path)
            if path.suffix == ".safetensors"
            else torch.load(path, "cpu", weights_only=True)
        )
    except (pickle.UnpicklingError, SafetensorError, RuntimeError, EOFError, KeyError) as error:
        raise InputError(
            f"path: {path} is no plain state dict; save `model.state_dict()`, or give a `factory`"
        ) from error
    for key in STATE_KEYS:
        state = state[key] if isinstance(state.get(key), dict) else state
    return {re.sub(r"^(module\.|_orig_mod\.)+", "", name): tensor for name, tensor in state.items()}


def from_architecture(name: str, path: Path, class_count: int, input_px: int) -> nn.Module:
    network, state = build_network(look_up(name), class_count, input_px, {}), read_state(path)
    own = network.state_dict()
    for key in own:
        if key not in state and not key.endswith("num_batches_tracked"):
            raise InputError(f"path: {path} has no '{key}', so it is not a {name}")
        if key in state and state[key].shape != own[key].shape:
            raise InputError(
                f"path: '{key}' is {tuple(state[key].shape)}, where a {name} with {class_count} "
                f"`classes` at {input_px} px has {tuple(own[key].shape)}"
            )
    if extra := sorted(state.keys() - own.keys()):
        raise InputError(f"path: {path} has '{extra[0]}', which a {name} has not")
    network.load_state_dict(state, strict=False)
    return network


def matched_classes(folders: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """Each folder's class in the model, by name; case, spaces, - and _ aside."""

    def plain(name: str) -> str:
        return re.sub(r"[\s_-]", "", name).casefold()

    matches = {}
    for folder in folders:
        same = [folder] if folder in known else [n for n in known if plain(n) == plain(folder)]
        if len(same) != 1:
            raise InputError(
                f"test: the model has no one class '{folder}'; {nearest(folder, known)}"
            )
        matches[folder] = same[0]
    return matches
