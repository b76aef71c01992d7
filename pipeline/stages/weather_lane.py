"""What the stages of the weather lane share, and the settings of those that are slow to import."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, model_validator

from pipeline.stages.landing import trial_frames, weights_path
from pipeline.stages.workspace import output
from pipeline.store.frames import Frame
from pipeline.store.params import Count, Settings, Whole
from pipeline.store.weights import read_weights, write_weights
from pipeline.weather.wording import Embedded

PAIRS = output("data", "pairs", "train")
# Beside synthesized frames: each one's noise predictions, as float16 in the frames' order.
CLUES_FILE = "clues.float16"


class Foundation(Settings):
    text_encoder: str | None = None
    stable_diffusion: str | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if bool(self.text_encoder) == bool(self.stable_diffusion):
            raise ValueError("give one of `text_encoder` and `stable_diffusion`")
        return self


class Synthesis(Settings):
    frames: Whole
    real_frames: Whole = 0
    steps: Count | None = None
    depth_model: str | None = None
    seed: Whole = 0


class Realism(Settings):
    frames: Annotated[Count, Field(ge=4)] = 390


def natural_pairs(split: str) -> Iterator[Frame]:
    """Those whose visibility is their kind's own, as a caption describes it."""
    return trial_frames(split, "natural", "pairs")


def write_embedded(name: str, embedded: Embedded) -> None:
    write_weights(
        weights_path("prompts", name), {"words": embedded.words}, {"texts": embedded.texts}
    )


def read_embedded(name: str) -> Embedded:
    tensors, facts = read_weights(weights_path("prompts", name))
    return Embedded(facts["texts"], tensors["words"])
