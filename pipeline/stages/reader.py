"""Trains the network that reads a runway's designator."""

from pipeline.landing.reader import Reader, labelled_crops, train_reader
from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import pooled, run_on_frames, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import output, section, settings
from pipeline.store.weights import write_weights


def main() -> None:
    schedule = settings(Schedule, "reader")
    rng, reader = seeded(schedule), Reader()
    with training_of("reader", schedule):
        train_reader(
            reader, labelled_crops(pooled()), schedule, choose_device(section("device")), rng
        )
    write_weights(weights_path("reader"), reader.state_dict(), {})


if __name__ == "__main__":
    run_on_frames(main, output("models", "reader"))
