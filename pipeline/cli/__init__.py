"""The `aerobust` command. Each subcommand imports what it needs when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.store.errors import one_line_errors

app = typer.Typer(
    help="How vision models on aircraft and UAVs hold up. `dvc repro` runs the study.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
def profile(
    name: Annotated[str, typer.Argument(help="smoke, default, standard, ucm or paper.")],
) -> None:
    """Write a profile into params.yaml, keeping your own sources."""
    from pipeline.cli.profiles import write_profile

    with one_line_errors():
        write_profile(name)


@app.command()
def inspect(
    path: Annotated[Path, typer.Argument(help="A folder, or a zip or tar archive.")],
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
    as_json: AsJson = False,
) -> None:
    """Give each image's class, confidence and adversarial flag."""
    from pipeline.cli.classification import classify_files

    with one_line_errors():
        classify_files(inputs, dataset, as_json=as_json)
