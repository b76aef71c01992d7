"""Text encoders and depth models. It alone imports transformers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn import functional as F

from pipeline.geometry.earth import Floats
from pipeline.store.errors import InputError
from pipeline.store.shards import Pixels
from pipeline.weather.depth import DepthModel
from pipeline.weather.wording import captions

library: Any = transformers
library.logging.set_verbosity_error()
library.logging.disable_progress_bar()
MAX_TOKENS = 24
POOLING_HEADS = 64  # The ControlNet splits a word among this many, whatever its width.
UNTRAINED = "untrained"


@contextmanager
def _fetching(key: str, name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each hub client has errors of its own.
        raise InputError(
            f"{key}: {name} cannot be fetched or read ({type(error).__name__}); name another "
            "model on the hub, or a folder"
        ) from error


def _untrained() -> tuple[Any, Any]:
    """A tiny encoder with random weights, for runs that may download nothing."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words += sorted(set(re.findall(r"\w+", " ".join(captions()).lower())))
    torch.manual_seed(0)
    config = library.BertConfig(
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
    )
    return library.BertTokenizer({word: n for n, word in enumerate(words)}), library.BertModel(
        config
    )


def text_encoder(name: str, *, is_stable_diffusion: bool) -> tuple[Any, Any]:
    """A tokenizer and its model."""
    if name == UNTRAINED:
        return _untrained()
    key = "stable_diffusion" if is_stable_diffusion else "text_encoder"
    folders = ("tokenizer", "text_encoder") if is_stable_diffusion else ("", "")
    kind = library.CLIPTextModel if is_stable_diffusion else library.AutoModel
    with _fetching(key, name):
        return (
            library.AutoTokenizer.from_pretrained(name, subfolder=folders[0]),
            kind.from_pretrained(name, subfolder=folders[1], use_safetensors=True),
        )


@torch.no_grad()
def encoded(texts: Sequence[str], tokenizer: Any, model: Any) -> Tensor:
    """(texts, tokens, width), in 16 bits. Stable Diffusion reads its padding too."""
    is_clip = isinstance(model, library.CLIPTextModel)
    length, parts = tokenizer.model_max_length if is_clip else MAX_TOKENS, []
    for text, ids in zip(texts, tokenizer(list(texts))["input_ids"], strict=True):
        if len(ids) > length:
            raise InputError(f"'{text[:80]}' is longer than {length} tokens")
    for start in range(0, len(texts), 64):
        tokens = tokenizer(
            list(texts[start : start + 64]),
            padding="max_length",
            max_length=length,
            return_tensors="pt",
        )
        if is_clip:
            parts.append(model.eval()(tokens["input_ids"])[0])
        else:
            parts.append(model.eval()(**tokens)[0] * tokens["attention_mask"][..., None])
    words = torch.cat(parts).half()
    return words if is_clip else F.pad(words, (0, -words.shape[2] % POOLING_HEADS))


def depth_model(name: str, device: torch.device) -> DepthModel:
    with _fetching("depth_model", name):
        processor = library.AutoImageProcessor.from_pretrained(name)
        model = library.AutoModelForDepthEstimation.from_pretrained(name, use_safetensors=True)
    is_metric = getattr(model.config, "depth_estimation_type", None) == "metric"
    is_metric |= model.config.model_type in ("zoedepth", "glpn", "depth_pro")
    model.to(device).eval()

    @torch.no_grad()
    def nearness(picture: Pixels) -> Floats:
        inputs = processor(images=picture, return_tensors="pt")["pixel_values"].to(device)
        depth = model(inputs).predicted_depth[0].float()
        return (1 / depth.clamp(min=1e-3) if is_metric else depth).cpu().numpy()

    return nearness
