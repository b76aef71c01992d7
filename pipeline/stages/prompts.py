"""Encodes the captions that diffusion learns from, and the prompts in params.

They are two outputs, so that a new prompt trains nothing again.
"""

from pipeline.stages.landing import is_idle, leave_idle
from pipeline.stages.weather_lane import PAIRS, Foundation, write_embedded
from pipeline.stages.workspace import output, run, section, settings
from pipeline.store.errors import about
from pipeline.weather.wording import Embedded, captions


def main() -> None:
    lists = {"captions": captions(), "asked": section("prompts")}
    if is_idle(PAIRS):
        for name in lists:
            leave_idle(output("models", "prompts", name))
        return
    from pipeline.weather.pretrained import encoded, text_encoder  # Seconds to import.

    chosen = settings(Foundation, "foundation")
    with about("foundation"):
        encoder = text_encoder(
            str(chosen.stable_diffusion or chosen.text_encoder),
            is_stable_diffusion=bool(chosen.stable_diffusion),
        )
    for name, texts in lists.items():
        with about("prompts"):
            write_embedded(name, Embedded(texts, encoded(texts, *encoder)))


if __name__ == "__main__":
    run(main)
