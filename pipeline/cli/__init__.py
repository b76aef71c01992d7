"""The `aerobust` command. Each subcommand imports what it needs when it runs."""

import io
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from pipeline.store.errors import InputError, one_line_errors

app = typer.Typer(
    help="How vision models on aircraft and UAVs hold up. `dvc repro` runs the study.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
PROFILES = "smoke, default, standard, ucm or paper."
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
NewFolder = Annotated[Path, typer.Option(help="A folder that is new or empty.")]
ExportFormat = Literal[
    "yolo", "yolo-pose", "yolo-mask", "coco", "lard", "lard-v2", "earth-studio", "onnx"
]
Bundle = Annotated[
    Path | None, typer.Option(help="A folder from `export --format onnx` to run, without torch.")
]
OnRuntime = Annotated[
    Literal["openvino", "onnxruntime"] | None,
    typer.Option(help="For --bundle; by default the faster for each file."),
]


@app.callback()
def _print_any_name() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    profile: Annotated[str, typer.Option(help=PROFILES)] = "default",
) -> None:
    """Make a workspace: a Git repository in which `dvc repro` builds the report."""
    from pipeline.cli.workspaces import create

    with one_line_errors():
        create(folder, profile)


@app.command()
def profile(
    name: Annotated[str, typer.Argument(help=PROFILES)],
) -> None:
    """Write a profile into params.yaml, keeping your own sources."""
    from pipeline.cli.profiles import write_profile

    with one_line_errors():
        write_profile(name)


@app.command()
def upgrade() -> None:
    """Bring a workspace up to the installed version, keeping your params and your edits."""
    from pipeline.cli.profiles import add_missing_sections
    from pipeline.cli.workspaces import refresh

    with one_line_errors():
        conflicts = refresh()
        add_missing_sections()
        if conflicts:
            raise InputError(
                f"your edits and ours meet in {', '.join(map(str, conflicts))}; both are there, "
                "after `<<<<<<< yours`: keep what you want, and remove the markers"
            )


@app.command()
def inspect(
    path: Annotated[
        Path,
        typer.Argument(help="A folder, a zip or tar archive, or one file of labels or runways."),
    ],
    as_json: AsJson = False,
) -> None:
    """Show what ingest would read there. Exits with 0 if it is usable."""
    from pipeline.cli.inspection import show_source

    with one_line_errors():
        show_source(path, as_json=as_json)


@app.command()
def classify(
    inputs: Annotated[list[Path], typer.Argument(help="Images, or folders of them.")],
    dataset: Annotated[
        str | None, typer.Option(help="Whose models to use, if params has several.")
    ] = None,
    bundle: Bundle = None,
    runtime: OnRuntime = None,
    as_json: AsJson = False,
) -> None:
    """Give each image's class, confidence and adversarial flag."""
    from pipeline.cli.classification import classify_files

    with one_line_errors():
        classify_files(inputs, dataset, bundle, runtime, as_json=as_json)


@app.command()
def predict(
    source: Annotated[
        str,
        typer.Argument(metavar="INPUT", help="A picture, a folder, a video, or a camera's number."),
    ],
    out: Annotated[Path | None, typer.Option(help="JSON lines; printed if not given.")] = None,
    annotate: Annotated[
        Path | None, typer.Option(help="A picture, folder or video to draw the results in.")
    ] = None,
    cleared: Annotated[
        Path | None, typer.Option(help="The same, for the frames with their weather cleared.")
    ] = None,
    fov: Annotated[float | None, typer.Option(help="Horizontal field of view, in degrees.")] = None,
    calibration: Annotated[
        Path | None, typer.Option(help="An OpenCV calibration, in place of --fov.")
    ] = None,
    runway_size: Annotated[
        str | None, typer.Option(help="Length and width in metres, as 3000x45.")
    ] = None,
    runways: Annotated[
        Path | None, typer.Option(help="A file of runways to look the size up in.")
    ] = None,
    airport: Annotated[str | None, typer.Option(help="With --runways.")] = None,
    runway: Annotated[str | None, typer.Option(help="The designator expected, as 09L.")] = None,
    fps: Annotated[
        float | None,
        typer.Option(min=0.01, max=1000, help="Take a folder as a video at this rate."),
    ] = None,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out detections below it.")
    ] = 0.1,
    max_frames: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    bundle: Bundle = None,
    runtime: OnRuntime = None,
) -> None:
    """Find the runway, the camera's pose and any alerts. For research; not certified for flight."""
    from pipeline.cli import briefing

    with one_line_errors():
        lens, expected = (
            briefing.lens_of(fov, calibration),
            briefing.runway_of(runway_size, runways, airport, runway),
        )
        from pipeline.cli import prediction

        prediction.predict(
            source,
            lens,
            expected,
            out=out,
            annotate=annotate,
            cleared=cleared,
            bundle=bundle,
            runtime=runtime,
            other_inputs=[path for path in (calibration, runways) if path],
            fps=fps,
            min_score=min_score,
            max_frames=max_frames,
        )


@app.command()
def project(
    poses: Annotated[Path, typer.Argument(help="A CSV table of camera poses.")],
    runways: Annotated[Path, typer.Option(help="LARD's JSON, OurAirports' CSV or an apt.dat.")],
    earth: Annotated[
        Literal["sphere", "wgs84"], typer.Option(help="sphere for Earth Studio; else wgs84.")
    ],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    calibration: Annotated[
        Path | None, typer.Option(help="An OpenCV calibration, in place of the camera columns.")
    ] = None,
) -> None:
    """Add the runway's four corners, in pixels, to a table of poses."""
    from pipeline.cli.projection import project_table

    with one_line_errors():
        project_table(poses, runways, earth, out, calibration)


@app.command()
def export(
    name: Annotated[
        str,
        typer.Argument(help="A set of frames; a scenario; or, for onnx, `landing` or a data set."),
    ],
    kind: Annotated[ExportFormat, typer.Option("--format")],
    out: NewFolder,
    precision: Annotated[
        Literal["float32", "bfloat16", "int8"], typer.Option(help="For onnx.")
    ] = "float32",
) -> None:
    """Write runway frames, a scenario or trained networks, for another tool."""
    from pipeline.cli import exporting

    with one_line_errors():
        if kind == "onnx":
            exporting.export_bundle(name, precision, out)
        else:
            exporting.export(name, kind, out)


@app.command()
def gate() -> None:
    """Hold the results to the thresholds under `gates`. Exits with 1 if any is not met."""
    from pipeline.cli.gating import all_gates_pass

    with one_line_errors():
        if not all_gates_pass():
            raise typer.Exit(1)


@app.command()
def serve(port: Annotated[int, typer.Option(min=1, max=65535)] = 7860) -> None:
    """Open the workbench, a page for this machine alone, to try the trained models by hand."""
    with one_line_errors():
        if not find_spec("gradio"):
            raise InputError("the workbench needs Gradio: install the extra `workbench`")
        from pipeline.app.server import serve_workbench

        serve_workbench(port)


@app.command()
def fly(
    scenario: Annotated[str, typer.Argument(help="A name under `scenario` in params.yaml.")],
    screenshots: Annotated[Path, typer.Option(help="X-Plane's Output/screenshots folder.")],
    out: NewFolder,
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 49000,
    visibility_m: Annotated[float, typer.Option(min=10, max=200_000)] = 40_000,
    rain: Annotated[float, typer.Option(min=0, max=1)] = 0,
    cloud_cover: Annotated[float, typer.Option(min=0, max=1)] = 0,
    settle_s: Annotated[float, typer.Option(min=0, help="Wait before each screenshot.")] = 0.5,
    load_s: Annotated[float, typer.Option(min=0, help="Wait for scenery at a new airport.")] = 20,
    timeout_s: Annotated[float, typer.Option(min=0.1, help="Longest wait for X-Plane.")] = 60,
) -> None:
    """Take a screenshot at each pose of a scenario, in a running X-Plane 12."""
    from pipeline.cli import exporting
    from pipeline.export.xplane import Flying

    with one_line_errors():
        flying = Flying(screenshots, visibility_m, rain, cloud_cover, settle_s, load_s, timeout_s)
        exporting.fly(scenario, out, host, port, flying)
