"""`aerobust predict`."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import islice, permutations
from pathlib import Path
from typing import TextIO

from pipeline.cli.briefing import Lens
from pipeline.export.annotated import Sink, folder_sink, picture_sink, video_sink
from pipeline.ingest.streams import Shot, Stream, open_stream
from pipeline.onboard.alerts import Limits
from pipeline.onboard.bundles import open_chain, read_manifest
from pipeline.onboard.chain import Approach, Briefing, Calibration, Networks, cleared_picture
from pipeline.onboard.drawing import annotated
from pipeline.onboard.records import record_of
from pipeline.onboard.runtimes import Runtime
from pipeline.onboard.tracking import LANES, sightings
from pipeline.store.errors import InputError, about, warn
from pipeline.store.files import atomic
from pipeline.store.work import progress


def _refuse_to_overwrite(stream: Stream, others: list[Path], targets: dict[str, Path]) -> None:
    inputs = {path.resolve() for path in [*stream.files, *others]}
    for option, path in targets.items():
        is_folder = option != "--out" and stream.kind == "folder" and not stream.fps
        if path in inputs or (path.exists() and not is_folder and not path.is_file()):
            raise InputError(
                f"{option}: {path} is one of the inputs, or no plain file; name another"
            )
    for (option, path), (other, place) in permutations(targets.items(), 2):
        if path.is_relative_to(place):
            raise InputError(f"{option} should lie outside {other}")


@contextmanager
def _lines(out: Path | None) -> Iterator[TextIO]:
    if out is None:
        yield sys.stdout
        return
    with atomic(out) as draft, draft.open("w", encoding="utf-8") as file:
        yield file


def _sink(stream: Stream, target: Path) -> AbstractContextManager[Sink]:
    if stream.fps:
        return video_sink(target, stream.fps)
    return folder_sink(target) if stream.kind == "folder" else picture_sink(target)


def _chain(bundle: Path | None, runtime: Runtime | None) -> tuple[Networks, Calibration, Limits]:
    if bundle:
        return *open_chain(bundle, runtime), Limits(**read_manifest(bundle, "landing")["alerts"])
    from pipeline.stages.calibration import workspace_chain  # Needs torch.

    return workspace_chain(LANES)


def _readable(shots: Iterable[Shot | InputError], unread: list[InputError]) -> Iterator[Shot]:
    for shot in shots:
        if isinstance(shot, InputError):
            unread.append(shot)
        else:
            yield shot


def predict(
    given: str,
    lens: Lens,
    runway: tuple[tuple[float, float] | None, str | None],
    *,
    out: Path | None,
    annotate: Path | None,
    cleared: Path | None,
    bundle: Path | None,
    runtime: Runtime | None,
    other_inputs: list[Path],
    fps: float | None,
    min_score: float,
    max_frames: int | None,
) -> None:
    """Unreadable pictures in a folder do not cost the others their results."""
    asked = {"--out": out, "--annotate": annotate, "--cleared": cleared}
    targets = {option: path.resolve() for option, path in asked.items() if path}
    stream = open_stream(given, fps)
    _refuse_to_overwrite(stream, other_inputs, targets)
    networks, calibration, limits = _chain(bundle, runtime)
    if cleared and not calibration.has_distiller:
        raise InputError("--cleared: no generator is trained; see `pairs`, and run `dvc repro`")
    approach, briefing, done = Approach(calibration), Briefing(None, *runway, limits), 0
    unread: list[InputError] = []

    with ExitStack() as stack:
        lines, sinks = stack.enter_context(_lines(targets.pop("--out", None))), {}
        for option, path in targets.items():
            with about(option):
                sinks[option] = stack.enter_context(_sink(stream, path))
        if stream.kind == "camera":  # It has no other end.
            stack.enter_context(suppress(KeyboardInterrupt))
        shots = _readable(islice(stream.shots, max_frames), unread)
        for shot, sighting in progress(
            sightings(calibration.chain(networks), calibration.reliable_score, shots), "predict"
        ):
            briefing = replace(briefing, camera=lens(*shot.pixels.shape[1::-1]))
            record = record_of(
                sighting, approach.judge(sighting, briefing, shot.time_s), calibration, min_score
            )
            when = (
                {}
                if shot.time_s is None
                else {"frame": shot.number, "time_s": round(shot.time_s, 4)}
            )
            print(
                json.dumps({"source": shot.source, **when, **record}, allow_nan=False),
                file=lines,
                flush=True,
            )
            name = Path(shot.source).relative_to(given) if stream.kind == "folder" else Path()
            if annotate:
                sinks["--annotate"](
                    name, annotated(shot.pixels, record, calibration.reliable_score)
                )
            if cleared:
                sinks["--cleared"](name, cleared_picture(networks, calibration, sighting))
            done += 1
        if unread and not done:
            raise unread[0]
    if briefing.camera is None or briefing.size_m is None:
        warn("there is no pose without both --fov or --calibration, and --runway-size or --runways")
    if unread:
        raise InputError(f"{len(unread)} of the pictures are left out, such as {unread[0]}")
