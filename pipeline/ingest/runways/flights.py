"""Simulator frames or video, with a log of poses."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from pipeline.geometry.camera import Camera, CameraSettings, focal_length_px
from pipeline.geometry.earth import Earth, Floats
from pipeline.geometry.projection import mounted
from pipeline.geometry.runways import runway_key
from pipeline.ingest.runways.earth_studio import pair_by_number
from pipeline.ingest.runways.listing import Item, Listing, Source, frame_number
from pipeline.ingest.runways.poses import (
    CAMERA_COLUMNS,
    COLUMNS,
    Angles,
    PoseLog,
    Simulator,
    is_data_txt,
    poses_at,
    read_cameras,
    read_pose_log,
)
from pipeline.store.errors import InputError
from pipeline.store.frames import Frame
from pipeline.store.params import Count, Number, Positive, Settings
from pipeline.store.sheets import has_columns

VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v")


class Recording(Settings):
    camera: CameraSettings | None = None
    simulator: Simulator = "auto"
    angles: Angles = "auto"
    fps: Positive | None = None
    """Of a folder of frames, to pair them with the log by time."""
    time_offset_s: Number = 0
    """How long after the log's first row the first frame was taken."""
    every: Count = 1
    earth: Earth | None = None


def _is_log(path: Path) -> bool:
    return is_data_txt(path) or has_columns(path, COLUMNS[0], COLUMNS[4])


def _video_length(path: Path) -> tuple[int, float]:
    capture = cv2.VideoCapture(str(path))
    count, fps = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), capture.get(cv2.CAP_PROP_FPS)
    capture.release()
    if count < 1 or not fps > 0:
        raise InputError(f"{path.name} cannot be read as a video")
    return count, fps


def _frames(poses: Floats, times_s: Floats | None, recording: Recording) -> list[Frame]:
    lens = recording.camera
    if lens:
        known = ~np.isnan(poses[:, 0])
        poses[known] = mounted(poses[known], lens, recording.earth or "wgs84")
    return [
        Frame(id="", pose=pose, time_s=None if times_s is None else float(times_s[row]))
        for row, pose in enumerate(poses.tolist())
    ]


def _by_row(log: PoseLog, recording: Recording) -> list[Frame]:
    """A frame for each row, with what else the row says."""
    frames, sheet = _frames(log.poses.copy(), log.times_s, recording), log.sheet
    names = map(runway_key, sheet.text("airport"), sheet.text("runway"), strict=True)
    frames = [
        replace(
            frame,
            airport=airport or None,
            runway=runway or None,
            weather=weather or None,
            light=light or None,
        )
        for frame, (airport, runway), weather, light in zip(
            frames, names, sheet.text("weather"), sheet.text("light"), strict=True
        )
    ]
    if recording.camera or not all(column in sheet for column in CAMERA_COLUMNS):
        return frames
    cameras = (
        Camera.pinhole(int(w), int(h), float(focal_length_px(h, fov)))
        for fov, w, h in read_cameras(sheet)
    )
    return [
        replace(f, width=c.width, height=c.height, camera=c.as_list())
        for f, c in zip(frames, cameras, strict=True)
    ]


def _by_time(
    name: str, log: PoseLog, numbers: Floats, fps: float | None, recording: Recording
) -> list[Frame]:
    if log.times_s is not None and fps:
        times_s = numbers / fps
        return _frames(poses_at(log, times_s + recording.time_offset_s), times_s, recording)
    if len(log.poses) == numbers[-1] + 1:
        by_row = _by_row(log, recording)
        return [by_row[int(number)] for number in numbers]
    advice = "set `fps`" if log.times_s is not None else "add a `time_s` column"
    raise InputError(
        f"{name} has {len(log.poses)} poses for {numbers[-1] + 1:.0f} frames: to pair them, "
        f"{advice} or add an `image` or `frame` column"
    )


def _one_flight(source: Source, path: Path, recording: Recording) -> tuple[list[Item], list[str]]:
    log, name = read_pose_log(path, recording.simulator, recording.angles), source.name(path)
    images = [image for image in source.images if image.is_relative_to(path.parent)]
    videos = [
        file
        for file in source.files
        if file.suffix.lower() in VIDEO_SUFFIXES and file.parent == path.parent
    ]
    videos = [video for video in videos if video.stem == path.stem] or videos
    if "image" in log.sheet:
        return [
            source.item(*row)
            for row in zip(
                log.sheet.text("image"),
                [path] * len(log.poses),
                _by_row(log, recording),
                strict=True,
            )
        ], []
    if len(videos) > 1:
        raise InputError(f"{name} lies beside several videos: give it the name of its own")
    if videos:
        count, fps = _video_length(videos[0])
        frames = _by_time(name, log, np.arange(count, dtype=float), fps, recording)
        return [
            Item(replace(f, id=f"{source.name(videos[0])}/{n:06}"), videos[0], video_frame=n)
            for n, f in enumerate(frames)
        ], []
    if "frame" in log.sheet:
        wanted = log.sheet.numbers(["frame"])[:, 0]
        log.sheet.refuse(
            "frame",
            np.diff(wanted, prepend=wanted[0] - 1) < 1,
            "should be higher than the one before",
        )
        by_number = dict(zip(wanted.astype(int).tolist(), _by_row(log, recording), strict=True))
        return pair_by_number(source, name, by_number, images)
    if not (
        numbers := sorted(
            {number for image in images if (number := frame_number(image)) is not None}
        )
    ):
        raise InputError(f"{name} has no video and no numbered pictures beside it")
    span = range(numbers[0], numbers[-1] + 1)
    if len(span) > 100 * len(numbers):
        raise InputError(
            f"{name}: the pictures' numbers are not frame numbers; add an `image` column"
        )
    frames = _by_time(name, log, np.arange(len(span), dtype=float), recording.fps, recording)
    return pair_by_number(source, name, dict(zip(span, frames, strict=True)), images)


def read(source: Source, recording: Recording) -> Listing | None:
    items, notes = [], []
    logs = [path for path in source.with_suffix(".csv", ".tsv", ".txt") if _is_log(path)]
    for path in logs:
        found, problems = _one_flight(source, path, recording)
        posed = [item for item in found if item.frame.pose and not np.isnan(item.frame.pose[0])]
        if len(posed) < len(found):
            problems.append(
                f"{source.name(path)}: {len(found) - len(posed)} frames fall outside the log "
                "and are left out"
            )
        items += posed[:: recording.every]
        notes += problems
    kind = "X-Plane Data.txt" if any(map(is_data_txt, logs)) else "pose log"
    return Listing(kind, items, notes, needs_poses_labelled=True) if logs else None
