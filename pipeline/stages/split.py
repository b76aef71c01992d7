"""Divides a data set into training, validation and test images."""

from typing import Literal, Self

from pydantic import model_validator

from pipeline.ingest.splits import assign_splits, split_frames
from pipeline.stages.workspace import output, run, settings
from pipeline.store.errors import about, warn
from pipeline.store.files import write_table
from pipeline.store.params import Positive, Settings
from pipeline.store.shards import read_index

SplitName = Literal["train", "validation", "test"]


class Split(Settings):
    test: Positive = 0.2
    validation: Positive = 0.1

    @model_validator(mode="after")
    def _leaves_training_images(self) -> Self:
        if self.test + self.validation >= 1:
            raise ValueError(
                "test and validation are shares, such as 0.2, and must add up to less than 1"
            )
        return self


def frame_splits(groups: list[str], given: list[str | None], all_in: SplitName | None) -> list[str]:
    """For the stages that write runway frames, which are split once, whatever the seed."""
    shares = settings(Split, "split")
    return (
        [all_in] * len(groups)
        if all_in
        else split_frames(groups, given, test=shares.test, validation=shares.validation)
    )


def main(dataset: str, seed: str) -> None:
    shares = settings(Split, "split")
    index = read_index(output("data", "ingest", dataset))
    with about(f"ingest.{dataset}"):
        table = assign_splits(index, test=shares.test, validation=shares.validation, seed=int(seed))
    if unused := int((table["split"] == "unused").sum()):
        warn(
            f"ingest.{dataset}: {unused} images are left out, since a copy or "
            "group-mate is held out"
        )
    write_table(output("data", "split", dataset, seed, suffix=".parquet"), table)


if __name__ == "__main__":
    run(main)
