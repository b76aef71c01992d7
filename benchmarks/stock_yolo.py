"""Stock YOLOv8n, trained from scratch on a set of real frames, beside `aerobust predict`.

Run it in a workspace after `dvc repro`. Both are scored on the set's test frames, by one rule.
"""

import json
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import typer

from benchmarks.runways import AEROBUST, measured
from pipeline.landing.yolo import stock_model
from pipeline.store.frames import read_frames
from pipeline.studies.scoring import BOX_COLUMNS
from pipeline.studies.strategies import compare

COLUMNS = ["frame", "label", "score", *BOX_COLUMNS]


def train(name: str, folder: Path, epochs: int) -> Path:
    """With ultralytics' defaults; it keeps the best epoch on the validation frames."""
    measured(AEROBUST, "export", name, "--format", "yolo", "--out", folder / "data")
    stock_model("yolov8n.yaml").train(
        data=folder / "data/data.yaml",
        epochs=epochs,
        imgsz=640,
        project=folder,
        name="run",
        plots=False,
        amp=False,
    )
    return folder / "run/weights/best.pt"


def stock_predictions(weights: Path, pictures: Path, size_px: int) -> pd.DataFrame:
    results = stock_model(str(weights)).predict(
        pictures, conf=0.001, imgsz=size_px, classes=[0], stream=True
    )
    rows = [
        [int(Path(result.path).stem), "runway", score, *box]
        for result in results
        for *box, score, _ in result.boxes.data.tolist()
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def our_predictions(pictures: Path, out: Path) -> pd.DataFrame:
    measured(AEROBUST, "predict", pictures, "--out", out)
    lines = map(json.loads, out.read_text().splitlines())
    rows = [
        [int(Path(line["source"]).stem), found["label"], found["score"], *found["box"]]
        for line in lines
        for found in line["detections"]
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def main(name: str, epochs: int = 20, weights: Path | None = None) -> None:
    """`weights` is the best.pt of an earlier run, in place of training."""
    with TemporaryDirectory() as scratch:
        folder, frames = Path(scratch), []
        weights = weights or train(name, folder, epochs)
        (pictures := folder / "test").mkdir()
        for frame in read_frames(Path("data/frames", name)):
            if frame.split == "test":
                (pictures / f"{len(frames)}.jpg").write_bytes(frame.image)
                frames.append(replace(frame, image=b""))
        runs = {
            "stock": lambda: stock_predictions(weights, pictures, 640),
            "stock at 960 px": lambda: stock_predictions(weights, pictures, 960),
            "aerobust predict": lambda: our_predictions(pictures, folder / "ours.jsonl"),
        }
        predictions = {}
        for model, run in runs.items():
            start = time.perf_counter()
            predictions[model] = run()
            print(f"{model}: {len(frames) / (time.perf_counter() - start):.1f} frames a second")
    print(
        pd.DataFrame(compare(frames, predictions, "stock")).to_string(
            index=False, float_format="%.3f"
        )
    )


if __name__ == "__main__":
    typer.run(main)
