"""Runways, and files of runway frames as other tools write them."""

from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.geometry.cone import poses_from_paths
from pipeline.geometry.fictional import fictional_airports
from pipeline.geometry.projection import POSE_COLUMNS
from pipeline.geometry.runways import runway_frame
from pipeline.ingest.runways.databases import write_lard_database
from pipeline.store.frames import read_frames
from tests.helpers import edit_params, noise, save, stage

RUNWAYS = fictional_airports(3, seed=7)
AIRPORT, RUNWAY = RUNWAYS.keys[0]
PATHS = np.array([[1 - 0.1 * i, 3, 1 - 0.5 * i, 2 * i, -3, 4 - 2 * i] for i in range(5)])


def flight(folder):
    """Five numbered frames, their poses, and the runways."""
    poses = poses_from_paths(PATHS, runway_frame(RUNWAYS.corners[0], "wgs84"), "wgs84")
    for number in range(len(poses)):
        save(folder / "frames" / f"shot_{number + 8}.png", noise(number, (96, 160, 3)))
    table = pd.DataFrame(poses, columns=POSE_COLUMNS)
    table.to_csv(folder / "log.csv", index=False)
    write_lard_database(folder / "runways.json", RUNWAYS)
    return table


def voc(path, size, boxes):
    objects = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin>"
        f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
        for name, (x0, y0, x1, y1) in boxes
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"<annotation><filename>stale.jpg</filename><size><width>{size[0]}</width>"
        f"<height>{size[1]}</height></size>{objects}</annotation>"
    )


def voc_frames(folder):
    for video in range(4):
        for number in range(2):
            save(folder / f"images/clip{video}_{number}.jpg", noise(video, (60, 80, 3)))
            voc(
                folder / f"labels/clip{video}_{number}.xml",
                (80, 60),
                [("Runway", (10, 20, 30.5, 40)), ("entrance", (10, 35, 30, 40))],
            )
    return folder


def ingested(section, path, **settings):
    edit_params(**{section: {"mine": {"path": str(path), **settings}}})
    stage(section, "mine")
    return list(read_frames(Path("data/frames/mine")))


def corners_of(frame):
    return np.reshape(frame.objects[0]["corners"], (4, 2))
