"""The workbench's page. It alone imports Gradio. Users' text goes only where it stays text."""

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import cv2
import gradio as gr
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from pipeline.app import approaching, classifying
from pipeline.geometry.pnp import STATE
from pipeline.render.landing.shot import Conditions
from pipeline.render.landing.weather import KINDS
from pipeline.report.figures import amplified, confusion_figure
from pipeline.stages.calibration import FOLDER
from pipeline.stages.landing import is_idle
from pipeline.stages.workspace import section
from pipeline.store.errors import InputError
from pipeline.store.results import ENSEMBLE
from pipeline.store.shards import Pixels
from pipeline.studies.positioning import true_state

SHOWN_PX, REFRESH_S = 384, 0.25
# Each slider's label, least, most, start and step.
POSE = {
    "distance_nm": ("Distance, NM", 0.05, 3, 0.4, 0.05),
    "vertical_deg": ("Glide angle, degrees", 1.5, 6, 3, 0.1),
    "lateral_deg": ("Right of the centreline, degrees", -6, 6, 0, 0.25),
    "crab_deg": ("Crab, degrees", -12, 12, 0, 1),
    "pitch_deg": ("Pitch, degrees", -10, 2, -4, 0.5),
    "roll_deg": ("Roll, degrees", -30, 30, 5, 1),
}


@contextmanager
def _told() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        raise gr.Error(escape(str(error)), print_exception=False) from None


def _enlarged(image: Pixels) -> np.ndarray:
    return cv2.resize(
        image.transpose(1, 2, 0), (SHOWN_PX, SHOWN_PX), interpolation=cv2.INTER_NEAREST
    )


def _drawn(figure: Figure) -> Image.Image:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=110)
    return Image.open(buffer)


def _picture(label: str) -> Any:
    return gr.Image(label=label, interactive=False, format="png", buttons=["download"])


def _summary(opinion: classifying.Opinion) -> str:
    name = max(opinion.probabilities, key=opinion.probabilities.__getitem__)
    flag = "ADVERSARIAL" if opinion.score > 0 else "looks clean"
    return (
        f"{name}, {opinion.probabilities[name]:.1%}; {flag} (detector score {opinion.score:+.1f})"
    )


def _given(dataset: str, path: str | None) -> Pixels:
    if not path:
        raise InputError("choose an image first")
    return classifying.read(dataset, Path(path))


def _classify(dataset: str, path: str | None) -> str:
    with _told():
        return _summary(classifying.opinion(dataset, _given(dataset, path))) if path else ""


def _attack(dataset: str, path: str | None, victim: str, method: str, levels: int) -> list[Any]:
    with _told():
        clean = _given(dataset, path)
        made = classifying.attacked(dataset, clean, victim, method, levels)
    maps = classifying.feature_maps(dataset, victim, clean, made)
    figure = Figure((9, 6), layout="constrained")
    for depth, (column, layer) in enumerate(
        zip(figure.subplots(3, len(maps) or 1, squeeze=False).T, maps, strict=False), 1
    ):
        for axes, values, name in zip(
            column, layer, ("clean", "attacked", "difference"), strict=True
        ):
            axes.imshow(
                values,
                vmin=0,
                vmax=(values if name == "difference" else layer[:2]).max(),
                cmap="magma",
            )
            axes.set(title=f"{name}, depth {depth}", xticks=[], yticks=[])
    return [
        *map(_enlarged, (clean, made, amplified(clean, made))),
        _summary(classifying.opinion(dataset, made)),
        classifying.votes(dataset, clean, made),
        _drawn(figure),
    ]


def _batch(dataset: str, archive: str | None) -> tuple[str, Image.Image]:
    with _told():
        table = classifying.batch(dataset, Path(archive) if archive else None)
    right, classes = (
        table["label"] == table["prediction"],
        classifying.bench(dataset)[0].facts["classes"],
    )
    summary = (
        f"{right.mean():.1%} of {len(table)} images right; {table['flagged'].mean():.1%} flagged"
    )
    return summary, _drawn(confusion_figure(classes, table, ENSEMBLE))


def _classifier_tabs() -> None:
    names = list(section("ingest"))
    with gr.Tab("One image"):
        dataset = gr.Dropdown(names, value=names[0], label="Models trained on")
        with gr.Row():
            # The file is read as it was saved, by the rule that `aerobust classify` uses.
            image = gr.Image(
                sources=["upload", "webcam"],
                type="filepath",
                image_mode=None,
                label="Image",
                height=320,
                buttons=[],
            )
            with gr.Column():
                verdict = gr.Textbox(label="Verdict", interactive=False)
                victims = [*dict.fromkeys([*section("victims"), *section("defend"), ENSEMBLE])]
                controls = [
                    gr.Dropdown(victims, value=victims[0], label="Victim"),
                    gr.Dropdown(list(classifying.EFFORTS), value="pgd", label="Method"),
                    gr.Slider(1, 32, 4, step=1, label="Budget, grey levels"),
                ]
                button = gr.Button("Attack", variant="primary")
        with gr.Row():
            shown = [
                _picture(label)
                for label in ("As the model sees it", "Attacked", "The change, amplified")
            ]
        shown += [
            gr.Textbox(label="Verdict when attacked", interactive=False),
            gr.Dataframe(label="Each model's vote", datatype="str", interactive=False),
            _picture("Feature maps"),
        ]
        gr.on([image.change, dataset.change], _classify, [dataset, image], verdict)
        button.click(_attack, [dataset, image, *controls], shown)
    with gr.Tab("A batch"):
        given = [
            gr.Dropdown(names, value=names[0], label="Models to test"),
            gr.File(label="A zip or tar of class folders; without one, the test split"),
        ]
        button = gr.Button("Test", variant="primary")
        button.click(
            _batch,
            given,
            [gr.Textbox(label="Result", interactive=False), _picture("Confusion matrix")],
        )


def _outputs(steps: approaching.Steps, truth: np.ndarray | None = None) -> list[Any]:
    pose, record = steps.record["pose"] or {}, steps.record
    table = pd.DataFrame(
        [[name, f"{pose[name]:.1f}" if pose else ""] for name in STATE],
        columns=["Pose", "Measured"],
    )
    if truth is not None:
        table["True"] = [f"{value:.1f}" for value in truth]
    alerts = ", ".join(record["alerts"]).replace("_", " ") or "none"
    return [
        *steps[:4],
        alerts + (f" (no pose: {record['no_pose']})" if record["no_pose"] else ""),
        table,
    ]


def _render(light: Any, weather: str, strength: float, airport: int, *pose: float) -> list[Any]:
    conditions = Conditions(
        light={light: 1},
        weather={weather: 1},
        strength=(strength, strength),
        min_visibility=0,
        cockpit=0,
    )
    with _told():
        frame = approaching.rendered(dict(zip(POSE, pose, strict=True)), conditions, airport)
        return _outputs(approaching.on_frame(frame), true_state(frame))


def _play(path: str | None, fov_deg: float, length_m: float, width_m: float) -> Iterator[list[Any]]:
    with _told():
        if not path:
            raise InputError("choose a picture or a video first")
        shown_s, last = 0.0, None
        for last in approaching.on_file(Path(path), fov_deg, (length_m, width_m)):
            if time.monotonic() - shown_s > REFRESH_S:
                shown_s = time.monotonic()
                yield _outputs(last)
        if last:
            yield _outputs(last)


def _landing_tab() -> None:
    with gr.Tab("Landing"), gr.Row():
        with gr.Column(scale=1):
            with gr.Tab("Rendered"):
                draw = gr.Button("Render", variant="primary")
                choices = [
                    gr.Radio(["day", "dusk", "night"], value="day", label="Time"),
                    gr.Dropdown(["clear", *KINDS, "fog+rain"], value="fog", label="Weather"),
                ]
                sliders = [
                    gr.Slider(0, 1, 0.3, step=0.05, label="Strength"),
                    gr.Slider(0, 50, 0, step=1, label="Airport"),
                    *(
                        gr.Slider(*ends, step=step, label=label)
                        for label, *ends, step in POSE.values()
                    ),
                ]
            with gr.Tab("Your frame or video"):
                given = [
                    gr.File(label="A picture or a video"),
                    gr.Slider(5, 150, 60, step=1, label="Horizontal field of view, degrees"),
                    gr.Slider(100, 6000, 2500, step=10, label="Runway length, m"),
                    gr.Slider(5, 120, 45, step=1, label="Runway width, m"),
                ]
                play, stop = gr.Button("Run", variant="primary"), gr.Button("Stop")
        with gr.Column(scale=3):
            shown: list[Any] = []
            for labels in (
                ("1 The camera's frame", "2 Weather cleared"),
                ("3 Turned level", "4 Detections and pose"),
            ):
                with gr.Row():
                    shown += map(_picture, labels)
            shown += [
                gr.Textbox(label="Alerts", interactive=False),
                gr.Dataframe(datatype="str", interactive=False),
            ]
    changes = [draw.click, *(each.input for each in choices), *(each.release for each in sliders)]
    gr.on(changes, _render, [*choices, *sliders], shown, trigger_mode="always_last")
    stop.click(None, cancels=[play.click(_play, given, shown)])


def workbench() -> Any:
    has_chain = FOLDER.is_dir() and not is_idle(FOLDER)
    if not (section("ingest") or has_chain):
        raise InputError("nothing has been trained here: run `dvc repro` or `dvc pull`")
    with gr.Blocks(
        title="aerobust workbench", analytics_enabled=False, delete_cache=(600, 600)
    ) as page:
        gr.Markdown("# aerobust workbench")
        if section("ingest"):
            _classifier_tabs()
        if has_chain:
            _landing_tab()
    for handler in page.fns.values():  # The models are shared, and their hooks are not thread-safe.
        handler.concurrency_id = "models"
    return page.queue()


def mounted(app: Any, max_upload: str) -> Any:
    theme = gr.themes.Base(
        font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]
    )
    return gr.mount_gradio_app(
        app,
        workbench(),
        "/",
        theme=theme,
        footer_links=[],
        max_file_size=max_upload,
        ssr_mode=False,
    )
