"""Writes the landing chain as ONNX at each precision, and checks each against the original."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict
from itertools import islice

from pipeline.deploy.chain import DESCRIPTION, samples_of, write_chain
from pipeline.landing.layers import Runner
from pipeline.onboard.alerts import Limits
from pipeline.onboard.bundles import Bundling, open_chain, verdict_on, write_manifest
from pipeline.onboard.chain import Networks
from pipeline.onboard.detections import MARKINGS, RUNWAY
from pipeline.recognition.precision import choose_device
from pipeline.stages.calibration import load_calibration
from pipeline.stages.landing import run_on_frames, trial_frames
from pipeline.stages.networks import chain_modules, has_distiller
from pipeline.stages.workspace import output, section, settings
from pipeline.store.files import atomic_folder
from pipeline.store.frames import Frame, decode_picture
from pipeline.store.results import Row, rows, write_results
from pipeline.store.work import worker_count
from pipeline.studies.restoration import ap_lost
from pipeline.studies.scoring import Seen, look_at

FOLDER = output("models", "bundle")
SAMPLED_FRAMES = 6


def _checks(count: int) -> Iterator[tuple[str, list[Frame], list[int]]]:
    """On validation frames, since the outcome chooses what is offered."""
    yield "runway", list(islice(trial_frames("validation", "cone"), count)), [RUNWAY]
    yield "markings", list(islice(trial_frames("validation", "roll"), count)), list(MARKINGS)
    if has_distiller():
        frames = list(islice(trial_frames("validation", "final", "pairs"), count))
        yield "markings in weather", frames, list(MARKINGS)


def main() -> None:
    chosen, modules = settings(Bundling, "bundle"), chain_modules()
    checks, device = list(_checks(chosen.frames)), choose_device(section("device"))
    # In float32, or the original's own rounding would count as a loss of the export's.
    chain = Networks(
        **{name: Runner(deepcopy(each), device, is_exact=True) for name, each in modules.items()}
    )

    def looks(networks: Networks) -> list[list[Seen]]:
        return [
            look_at(networks, frames, name, with_markings=name != "runway")
            for name, frames, _ in checks
        ]

    shown = (
        decode_picture(frame.image) for _, frames, _ in checks for frame in frames[-SAMPLED_FRAMES:]
    )
    samples, original = samples_of(chain, shown), looks(chain)
    facts = {
        "calibration": asdict(load_calibration("rustan")),
        "alerts": settings(Limits, "alerts").model_dump(),
        "description": DESCRIPTION,
    }
    results: list[Row] = []
    with atomic_folder(FOLDER) as root:
        for precision in dict.fromkeys(chosen.precisions):
            (folder := root / precision).mkdir()
            files = write_chain(folder, modules, samples, precision)
            write_manifest(folder, "landing", files, facts)
            seen = looks(open_chain(folder, callers=worker_count())[0])
            lost = {
                name: ap_lost(own, before, labels)
                for (name, _, labels), own, before in zip(checks, seen, original, strict=True)
            }
            write_manifest(
                folder, "landing", files, facts | verdict_on(lost, precision, chosen.tolerance)
            )
            results += [
                row
                for name, each in lost.items()
                for row in rows({"lost": each}, model=precision, condition=name)
            ]
        write_results(root, results, study="bundle", dataset="trials", split="validation")


if __name__ == "__main__":
    run_on_frames(main, FOLDER)
