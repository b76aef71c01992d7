"""Fetches an archive and verifies its digest."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from pipeline.ingest.archives import download
from pipeline.stages.workspace import output, run, settings
from pipeline.store.errors import about
from pipeline.store.params import Settings


class Download(Settings):
    url: Annotated[str, Field(pattern=r"^https?://\S+$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")]


def file_path(name: str) -> Path:
    return output("data", "download", name)


def main(name: str) -> None:
    chosen = settings(Download, "download", name)
    with about(f"download.{name}"):
        download(chosen.url, chosen.sha256, file_path(name))


if __name__ == "__main__":
    run(main)
