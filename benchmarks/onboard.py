"""The chain and the guarded classifier from their bundles, beside eager PyTorch."""

import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import typer

from benchmarks.runways import AEROBUST, measured, show
from pipeline.deploy.onnx_files import FromBytes
from pipeline.export.annotated import picture_sink, video_sink
from pipeline.geometry.approach import Approach
from pipeline.geometry.camera import Camera, CameraSettings, focal_length_px
from pipeline.geometry.fictional import fictional_airports
from pipeline.geometry.scenario import Poses, plan
from pipeline.ingest.streams import Shot, open_stream
from pipeline.landing.yolo import stock_model
from pipeline.metrics.coco import summary
from pipeline.onboard import chain
from pipeline.onboard.bundles import Bundling, open_chain, open_classifier
from pipeline.onboard.clearing import in_whole_strides
from pipeline.onboard.detections import MARKINGS, RUNWAY
from pipeline.onboard.levelling import level
from pipeline.onboard.tracking import LANES, sightings
from pipeline.render.landing.batches import render
from pipeline.render.landing.shot import Conditions
from pipeline.render.landing.trials import FLIGHT, held_out_airports
from pipeline.stages.bundle import FOLDER
from pipeline.stages.calibration import workspace_chain
from pipeline.stages.deployed import chosen_study, load_guarded
from pipeline.stages.landing import trial_frames
from pipeline.stages.networks import chain_modules
from pipeline.stages.workspace import output, settings
from pipeline.store.frames import decode_picture
from pipeline.store.shards import encode_png
from pipeline.store.work import worker_count
from pipeline.studies.scoring import groups_of, look_at, matches_of, without_pictures

BRIEFING = chain.Briefing(Camera.pinhole(640, 384, float(focal_length_px(640, 30))), (2500, 45))
OPTIONS = ("--fov", 30, "--runway-size", "2500x45")
app = typer.Typer()


def film(path: Path, width: int, height: int, fps: float, weather: str = "rain") -> int:
    """An approach from 0.8 NM, and its last frame as a picture. Returns how many frames it has."""
    runways = fictional_airports(1, seed=77)
    poses = Poses(
        airports=["/".join(runways.keys[0])],
        approach=Approach(start_nm=0.8, end_nm=0.1, fps=fps, crosswind_kt=10, gust_kt=4),
        camera=CameraSettings(width=width, height=height, fov_horizontal_deg=30),
    )
    scenario = plan(runways, poses)
    with video_sink(path, fps) as add:
        for frame in render(
            scenario, Conditions(weather={weather: 1}, strength=(0.2, 0.2)), Path("data/ground"), 0
        ):
            add(path, picture := decode_picture(frame.image))
    with picture_sink(path.with_suffix(".jpg")) as save:
        save(path, picture)
    return len(scenario.frames)


def report(name: str, latencies_s: list[float], seconds: float) -> None:
    p50, p99 = 1000 * np.percentile(latencies_s, [50, 99])
    print(
        f"{name}: {len(latencies_s) / seconds:.1f} a second, p50 {p50:.1f} ms, p99 {p99:.1f} ms",
        flush=True,
    )


def one_at_a_time(
    name: str, work: Callable[[np.ndarray], object], pictures: list[np.ndarray]
) -> None:
    work(pictures[0])
    times = [time.perf_counter()]
    for picture in pictures:
        work(picture)
        times.append(time.perf_counter())
    report(name, np.diff(times).tolist(), times[-1] - times[0])


def streamed(
    name: str, networks: chain.Networks, calibration: chain.Calibration, shots: list[Shot]
) -> None:
    """Latency runs from a frame's being read to its pose and alerts."""
    read_s, latencies, approach = [], [], chain.Approach(calibration)

    def source() -> Iterator[Shot]:
        for shot in shots:
            read_s.append(time.perf_counter())
            yield shot

    for shot, sighting in sightings(networks, calibration.reliable_score, source()):
        approach.judge(sighting, BRIEFING, shot.time_s)
        latencies.append(time.perf_counter() - read_s[shot.number])
    report(name, latencies, time.perf_counter() - read_s[0])


def bundles(root: Path) -> list[Path]:
    return sorted(path.parent for path in root.glob("*/bundle.json"))


@app.command()
def landing() -> None:
    """The whole chain, generator included, on an approach in rain at 640 x 384."""
    with TemporaryDirectory() as scratch:
        film(video := Path(scratch, "approach.mp4"), 640, 384, 30)
        shots = list(open_stream(str(video)).shots)
    for folder in bundles(FOLDER):
        for runtime in (None, "openvino") if folder.name == "float32" else (None,):
            streamed(
                f"{folder.name} on {runtime or 'its own runtimes'}",
                *open_chain(folder, runtime),
                shots,
            )
    networks, calibration, _ = workspace_chain(LANES)
    streamed("PyTorch, as `predict` runs it", networks, calibration, shots)

    torch.set_num_threads(worker_count())

    def eager(module: torch.nn.Module) -> Callable[[np.ndarray], np.ndarray]:
        wrapped = FromBytes(module.to(memory_format=torch.channels_last)).requires_grad_(False)
        return lambda pictures: wrapped(torch.from_numpy(pictures.copy())).numpy()

    plain, pictures = (
        chain.Networks(**{name: eager(each) for name, each in chain_modules().items()}),
        [shot.pixels for shot in shots[::6]],
    )
    approach, stock = chain.Approach(calibration), stock_model("yolov8n-pose.yaml")
    one_at_a_time(
        "the same networks, plain eager",
        lambda x: approach.judge(chain.observe(plain, x), BRIEFING),
        pictures,
    )

    def with_stock(picture: np.ndarray) -> None:
        level(plain.localiser, cleared := in_whole_strides(plain.distiller, picture))
        stock.predict(cleared, imgsz=640, verbose=False)

    one_at_a_time("generator, RuSTaN and one look by ultralytics' predict", with_stock, pictures)


@app.command()
def accuracy(precision: str = "float32") -> None:
    """On test frames: stills at 5 degrees of roll, and approaches at 30 frames a second."""
    runways = held_out_airports("T", 3, 0)
    names = ["/".join(runways.keys[rows[0]]) for rows in runways.by_airport.values()]
    flight = FLIGHT.model_copy(update={"fps": 30, "start_nm": 0.35, "end_nm": 0.2})
    scenario = plan(
        runways,
        Poses(airports=names, approach=flight, camera=CameraSettings(fov_horizontal_deg=30)),
    )
    flown = list(render(scenario, Conditions(), Path("data/ground"), 0))
    original, calibration, _ = workspace_chain()
    exported = open_chain(FOLDER / precision)[0]
    shots = (
        Shot("", n, frame.time_s, decode_picture(frame.image)) for n, frame in enumerate(flown)
    )
    followed = sightings(exported, calibration.reliable_score, shots)
    runs = {
        "stills, PyTorch": look_at(
            original, trial_frames("test", "roll 5"), "", with_markings=True
        ),
        "stills, bundle": look_at(exported, trial_frames("test", "roll 5"), "", with_markings=True),
        "video, PyTorch, every frame searched": look_at(
            original, flown[::3], "", with_markings=True
        ),
        "video, bundle, followed": [
            without_pictures(flown[s.number], each) for s, each in followed
        ][::3],
    }
    for name, seen in runs.items():
        markings, runway = (
            summary([matches_of(seen, label) for label in labels], groups_of(seen))["ap"].value
            for labels in (MARKINGS, [RUNWAY])
        )
        print(f"{name}: {len(seen)} frames, markings {markings:.3f}, runway {runway:.3f}")


@app.command()
def commands(precision: str = "float32", long_fps: int = 30) -> None:
    """From start to exit, decoding included. The long video repeats the approach for 10 minutes."""
    show("aerobust --help", 1, *measured(AEROBUST, "--help"))
    with TemporaryDirectory() as scratch:
        video, long = Path(scratch, "approach.mp4"), Path(scratch, "long.mp4")
        bundle = "--bundle", FOLDER / precision

        def predict(what: str, count: int, source: Path, *more: object) -> None:
            out = "--out", Path(scratch, "out.jsonl")
            show(what, count, *measured(AEROBUST, "predict", source, *OPTIONS, *out, *more))

        predict("a video at 640 x 384", film(video, 640, 384, 30), video, *bundle)
        predict("one picture", 1, video.with_suffix(".jpg"), *bundle)
        predict("one picture, no bundle", 1, video.with_suffix(".jpg"))
        with video_sink(long, long_fps) as add:
            shots = islice(open_stream(str(video)).shots, 0, None, 30 // long_fps)
            for shot in islice(cycle(shots), 600 * long_fps):
                add(long, shot.pixels)
        predict("10 minutes of video", 600 * long_fps, long, *bundle)
        predict("a video at 1920 x 1080", film(video, 1920, 1080, 5), video, *bundle)


@app.command()
def classifier(dataset: str) -> None:
    """`bundle.classifier` with its detector."""
    study = chosen_study(dataset)
    pixels, root = study.images("test", 200).pixels, output("models", "guarded", dataset)
    pictures = [np.ascontiguousarray(each.transpose(1, 2, 0))[None] for each in pixels]
    guarded = FromBytes(load_guarded(study, settings(Bundling, "bundle").classifier))
    with torch.inference_mode():
        one_at_a_time("eager PyTorch", lambda picture: guarded(torch.from_numpy(picture)), pictures)
    with TemporaryDirectory() as scratch:
        (image := Path(scratch, "one.png")).write_bytes(encode_png(pixels[0]))
        for folder in bundles(root):
            for runtime in (None, "openvino") if folder.name == "float32" else (None,):
                one_at_a_time(
                    f"{folder.name} on {runtime or 'its own runtime'}",
                    open_classifier(folder, runtime)[0],
                    pictures,
                )
            show(
                f"aerobust classify, {folder.name}",
                1,
                *measured(AEROBUST, "classify", image, "--bundle", folder),
            )


if __name__ == "__main__":
    app()
