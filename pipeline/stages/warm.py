"""The Faster R-CNN that every strategy starts from. It has seen no runway, real or synthetic."""

from itertools import count

from pipeline.landing.rcnn import Rcnn, starting_weights
from pipeline.landing.strategies import shapes, train_rcnn
from pipeline.onboard.windows import WINDOW_PX
from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import run_on_frames, weights_path
from pipeline.stages.workspace import output, section, settings
from pipeline.store.errors import about
from pipeline.store.weights import write_weights


class Warm(Schedule):
    backbone: str
    pretrained: bool = True


def main() -> None:
    chosen = settings(Warm, "warm")
    with about("warm"):
        weights = starting_weights(chosen.backbone) if chosen.pretrained else {}
        rng, model = seeded(chosen), Rcnn(chosen.backbone, weights)
        stream = ([shapes(WINDOW_PX, rng) for _ in range(chosen.batch_size)] for _ in count())
        train_rcnn(model, stream, chosen, choose_device(section("device")))
    write_weights(weights_path("warm"), model.state_dict(), {"backbone": chosen.backbone})


if __name__ == "__main__":
    run_on_frames(main, output("models", "warm"))
