"""Renders the frames that the landing chain is calibrated and tested on."""

from pipeline.render.landing.trials import Trials, render_trials
from pipeline.stages.landing import run_on_frames
from pipeline.stages.workspace import output, settings
from pipeline.store.errors import about
from pipeline.store.files import atomic_folder
from pipeline.store.frames import write_frames
from pipeline.store.work import shared_processes


@shared_processes()
def main() -> None:
    trials = settings(Trials, "trials")
    with about("trials"), atomic_folder(output("data", "trials")) as folder:
        for split in ("validation", "test"):
            (folder / split).mkdir()
            write_frames(folder / split, render_trials(trials, split, output("data", "ground")), {})


if __name__ == "__main__":
    run_on_frames(main, output("data", "trials"))
