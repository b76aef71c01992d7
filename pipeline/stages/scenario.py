"""Plans camera poses at the runways of a database."""

from pathlib import Path

from pipeline.geometry.scenario import Poses, plan, write_scenario
from pipeline.ingest.runways.databases import read_runways
from pipeline.stages.workspace import output, run, settings
from pipeline.store.errors import about


class Planned(Poses):
    runways: Path


def scenario_path(name: str) -> Path:
    return output("data", "scenario", name, suffix=".parquet")


def main(name: str) -> None:
    chosen = settings(Planned, "scenario", name)
    with about(f"scenario.{name}"):
        write_scenario(scenario_path(name), plan(read_runways(chosen.runways), chosen))


if __name__ == "__main__":
    run(main)
