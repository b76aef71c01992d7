"""What the stages of the weather lane share."""

from collections.abc import Iterator
from typing import Self

from pydantic import model_validator

from pipeline.stages.landing import trial_frames, weights_path
from pipeline.stages.workspace import output
from pipeline.store.frames import Frame
from pipeline.store.params import Settings
from pipeline.store.weights import read_weights, write_weights
from pipeline.weather.pix2pix import Generator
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


def natural_pairs(split: str) -> Iterator[Frame]:
    """Those whose visibility is their kind's own, as a caption describes it."""
    return trial_frames(split, "natural", "pairs")


def load_generator(stage: str, *cell: object) -> Generator:
    generator = Generator()
    generator.load_state_dict(read_weights(weights_path(stage, *cell))[0])
    return generator.eval()


def write_embedded(name: str, embedded: Embedded) -> None:
    write_weights(
        weights_path("prompts", name), {"words": embedded.words}, {"texts": embedded.texts}
    )


def read_embedded(name: str) -> Embedded:
    tensors, facts = read_weights(weights_path("prompts", name))
    return Embedded(facts["texts"], tensors["words"])
