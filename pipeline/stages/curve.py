"""Mixes in only some of the real frames, to show how many are worth labelling."""

from pipeline.stages.landing import has_frames, leave_idle, weights_path
from pipeline.stages.mix import Mixing, mix_in
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import output, run, settings


def main(name: str) -> None:
    mixing = settings(Mixing, "curve", name)
    if not has_frames("added"):
        leave_idle(output("models", "curve", name))
        return
    with training_of(f"curve.{name}", mixing):
        mix_in(mixing, weights_path("curve", name))


if __name__ == "__main__":
    run(main)
