"""The Faster R-CNN that every strategy starts from. It has seen no runway, real or synthetic."""

from itertools import count

from pipeline.landing.rcnn import Rcnn, starting_weights
from pipeline.landing.strategies import shapes, train_rcnn
from pipeline.onboard.windows import WINDOW_PX
from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import run_on_frames, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import output, section, settings
from pipeline.store.weights import write_weights


class Warm(Schedule):
    backbone: str
    pretrained: bool = True


def main() -> None:
    chosen = settings(Warm, "warm")
    with training_of("warm", chosen):
        weights = starting_weights(chosen.backbone) if chosen.pretrained else {}
        rng, model = seeded(chosen), Rcnn(chosen.backbone, weights)
        train_rcnn(
            model,
            lambda size: ([shapes(WINDOW_PX, rng) for _ in range(size)] for _ in count()),
            chosen,
            choose_device(section("device")),
            rng,
        )
    write_weights(weights_path("warm"), model.state_dict(), {"backbone": chosen.backbone})


if __name__ == "__main__":
    run_on_frames(main, output("models", "warm"))
