"""Pictures and plots of a set of runway frames."""

import io
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from PIL import Image, ImageDraw, ImageOps

from pipeline.geometry.cone import PATH_COLUMNS, positions_from_paths
from pipeline.geometry.quads import corners_of
from pipeline.report.figures import STYLE, data_uri, saved
from pipeline.report.frame_sets import FrameSet
from pipeline.store.frames import LABEL_COLOURS, Frame

SHOWN_WIDTH_PX = 640
SUPERSAMPLING = 2
LINE_PX = 3
MAX_POINTS = 4000
MAX_AIRPORT_BARS = 25
PLAIN_PX = 640


def _window(
    picture: Image.Image, frame: Frame, box: tuple[float, float, float, float], width_px: int
) -> Image.Image:
    """Part of the picture with its labels. A runway's outline has a dot at its near left corner."""
    scale = SUPERSAMPLING * width_px / (box[2] - box[0])
    size = SUPERSAMPLING * width_px, round(scale * (box[3] - box[1]))
    shown = picture.resize(size, Image.Resampling.BICUBIC, box)
    pen = ImageDraw.Draw(shown)
    for found in reversed(frame.objects):
        outline, colour = (
            scale * (np.reshape(found["box"], (2, 2)) - box[:2]),
            LABEL_COLOURS[found["label"]],
        )
        corners = scale * (corners_of(found) - box[:2])
        if found["label"] == "runway" and (abs(corners) < 1e5).all():
            pen.line(corners[[0, 1, 2, 3, 0]].ravel().tolist(), colour, LINE_PX)
            pen.circle(corners[3].tolist(), 1.7 * LINE_PX, colour)
        elif found["label"] == "runway" or np.diff(outline, axis=0).min() >= 2 * LINE_PX:
            pen.rectangle(outline.ravel().tolist(), outline=colour, width=LINE_PX)
    return shown.reduce(SUPERSAMPLING)


def with_labels_drawn(frame: Frame, found_boxes: Sequence[list[float]] = ()) -> str:
    """A small runway is shown again, enlarged, in the corner."""
    picture = Image.open(io.BytesIO(frame.image)).convert("RGB")
    for box in found_boxes:
        ImageDraw.Draw(picture).rectangle(box, outline="white", width=max(1, frame.width // 480))
    shown = _window(picture, frame, (0, 0, frame.width, frame.height), SHOWN_WIDTH_PX)
    for found in [found for found in frame.objects if found["label"] == "runway"][:1]:
        low, high = np.reshape(found["box"], (2, 2))
        if (side := 1.6 * max(12, *(high - low))) < min(frame.width / 5, frame.height):
            left, top = ((low + high - side) / 2).clip(0, (frame.width - side, frame.height - side))
            inset = _window(
                picture, frame, (left, top, left + side, top + side), SHOWN_WIDTH_PX // 4
            )
            shown.paste(ImageOps.expand(inset, 2, "white"))
    buffer = io.BytesIO()
    shown.save(buffer, "JPEG", quality=85, subsampling=0)
    return data_uri(buffer.getvalue(), "jpeg")


def plain(content: bytes) -> str:
    picture, buffer = Image.open(io.BytesIO(content)).convert("RGB"), io.BytesIO()
    picture.thumbnail((PLAIN_PX, PLAIN_PX))
    picture.save(buffer, "JPEG", quality=85)
    return data_uri(buffer.getvalue(), "jpeg")


def caption(frame: Frame) -> str:
    distance = f"{frame.path[0]:.2f} NM" if frame.path and not np.isnan(frame.path[0]) else None
    return ", ".join(filter(None, [frame.id, distance, frame.light, frame.weather]))


def _histogram(axes: Axes, frames: FrameSet, column: str, title: str, *, log: bool = False) -> None:
    values = frames.measures[column].dropna()
    if len(values):
        low, high = values.min(), values.max() + 1e-6
        bins = (
            np.geomspace(low / 1.1, high * 1.1, 21) if log else np.linspace(low, high, 21)
        ).tolist()
        for number, (_, _, part) in enumerate(frames.parts()):
            if len(own := part[column].dropna()):
                axes.hist(
                    own,
                    bins,
                    weights=np.full(len(own), 100 / len(own)),
                    histtype="step",
                    color=f"C{number}",
                )
        if log:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 100 else (1,)))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_locator(NullLocator())
    axes.set(title=title, ylabel="% of frames")


@mpl.rc_context(STYLE)
def quality_plots(frames: FrameSet) -> str:
    """The LARD paper's Figures 4 to 9. A panel that the source has no data for is left out."""
    table = frames.measures
    has = {column: bool(table[column].notna().any()) for column in table}
    panels = ["centres", "aspect", *["fill"] * has["fill_ratio"], "area"]
    panels += ["distance", "side", "top"] * has["distance_nm"] + ["seconds"] * has[
        "time_to_landing_s"
    ]
    panels += ["map"] * has["lat_deg"] + ["groups"]
    panels += ["."] * (-len(panels) % 3)
    figure = Figure((9.5, 0.4 + 0.85 * len(panels)), layout="constrained")
    axes = figure.subplot_mosaic(np.reshape(panels, (-1, 3)).tolist())

    for number, (split, subset, part) in enumerate(frames.parts()):
        shown = part.iloc[:: 1 + len(table) // MAX_POINTS]
        forward, left, up = positions_from_paths(shown[PATH_COLUMNS].to_numpy(float)).T
        points = {
            "centres": (shown["centre_x"], shown["centre_y"]),
            "side": (-forward / 1000, up),
            "top": (-forward / 1000, -left),
            "map": (shown["lon_deg"], shown["lat_deg"]),
        }
        for panel in points.keys() & axes.keys():
            label = split if subset == "none" else f"{split}, {subset}"
            axes[panel].scatter(
                *points[panel], s=5, alpha=0.6, linewidths=0, color=f"C{number}", label=label
            )
    axes["centres"].set(title="Runway centres in the picture", xlim=(0, 1), ylim=(1, 0))
    histograms = {
        "aspect": ("aspect_ratio", "Box height / width", True),
        "fill": ("fill_ratio", "Fill ratio", False),
        "area": ("box_area_px", "Box area, px²", True),
        "distance": ("distance_nm", "Distance to threshold, NM", False),
        "seconds": ("time_to_landing_s", "Time to landing, s", False),
    }
    for panel, (column, title, log) in histograms.items():
        if panel in axes:
            _histogram(axes[panel], frames, column, title, log=log)
    if "side" in axes:
        for bound in frames.cone.bounds:
            edge = np.array([[distance, *bound[1:]] for distance in frames.cone.bounds[:, 0]])
            forward, left, up = positions_from_paths(edge).T
            for panel, offset in (("side", up), ("top", -left)):
                axes[panel].plot(-forward / 1000, offset, color="black", linewidth=0.8)
        axes["side"].set(
            title="The cone from the side", xlabel="km to threshold", ylabel="height, m"
        )
        axes["top"].set(
            title="The cone from above", xlabel="km to threshold", ylabel="right of centreline, m"
        )
    if "map" in axes:
        axes["map"].set(
            title="Airports",
            xlabel="longitude",
            ylabel="latitude",
            xlim=(-180, 180),
            ylim=(-90, 90),
        )
    sizes = table["group"].value_counts()
    top = sizes.head(MAX_AIRPORT_BARS)
    axes["groups"].bar(range(len(top)), top, color="#8795a1")
    axes["groups"].set_xticks(
        range(len(top)), [str(name)[-12:] for name in top.index], rotation=90, size=6
    )
    axes["groups"].set(title=f"Frames in {len(top)} of {len(sizes)} groups")
    figure.legend(
        *axes["centres"].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=4,
        frameon=False,
        markerscale=3,
    )
    return saved(figure)
