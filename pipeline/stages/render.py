"""Renders a scenario's frames, with their labels."""

from dataclasses import replace
from pathlib import Path

from pipeline.geometry.scenario import read_scenario
from pipeline.render.landing.batches import render
from pipeline.render.landing.shot import Conditions
from pipeline.stages.split import SplitName, frame_splits
from pipeline.stages.workspace import Name, output, run, settings
from pipeline.store.errors import about
from pipeline.store.files import atomic_folder
from pipeline.store.frames import write_frames
from pipeline.store.params import Whole


class Rendered(Conditions):
    scenario: Name
    ground: Path
    split: SplitName | None = None
    seed: Whole = 0


def main(name: str) -> None:
    chosen = settings(Rendered, "render", name)
    scenario = read_scenario(output("data", "scenario", chosen.scenario, suffix=".parquet"))
    airports = list(scenario.frames["airport"])
    splits = frame_splits(airports, [None] * len(airports), chosen.split)
    conditions = Conditions(**chosen.model_dump(include=set(Conditions.model_fields)))
    frames = render(scenario, conditions, chosen.ground, chosen.seed)
    facts = {"origin": "rendered", "notes": [], "cone": scenario.settings.cone.model_dump()}
    with about(f"render.{name}"), atomic_folder(output("data", "frames", name)) as folder:
        write_frames(
            folder,
            (replace(frame, split=split) for frame, split in zip(frames, splits, strict=True)),
            facts,
        )


if __name__ == "__main__":
    run(main)
