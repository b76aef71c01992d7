"""Writes a runway database: of fictional airports, or of corners typed in params."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from pipeline.geometry.earth import ecef_from_geodetic
from pipeline.geometry.fictional import fictional_airports
from pipeline.geometry.runways import Runways, from_unordered_corners, runway_key, size_m
from pipeline.ingest.runways.databases import MAX_LENGTH_M, write_lard_database
from pipeline.stages.workspace import output, run, settings
from pipeline.store.errors import InputError, about
from pipeline.store.params import Count, Number, Settings, Whole

Place = tuple[
    Annotated[Number, Field(ge=-90, le=90)], Annotated[Number, Field(ge=-180, le=360)], Number
]


class Airports(Settings):
    fictional: Annotated[Count, Field(le=100_000)] | None = None
    seed: Annotated[Whole, Field(lt=2**31)] = 0
    corners: dict[
        Annotated[str, Field(pattern=r"^[\w-]+/\w+$")], tuple[Place, Place, Place, Place]
    ] = {}
    """By `AIRPORT/RUNWAY`: latitude, longitude and altitude of each corner, in any order."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if bool(self.fictional) == bool(self.corners):
            raise ValueError("give either fictional, a count of airports, or corners")
        return self


def database_path(name: str) -> Path:
    return output("data", "airports", name, suffix=".json")


def runways_of(name: str) -> Runways:
    if (chosen := settings(Airports, "airports", name)).fictional:
        return fictional_airports(chosen.fictional, chosen.seed)
    keys, corners = [runway_key(*typed.split("/")) for typed in chosen.corners], []
    for (_, runway), (typed, places) in zip(keys, chosen.corners.items(), strict=True):
        with about(f"airports.{name}.corners.{typed}"):
            corners.append(from_unordered_corners(np.array(places), runway))
            length, width = size_m(ecef_from_geodetic(corners[-1], "wgs84"))
            if not (2 < width < 300 and 2 * width < length < MAX_LENGTH_M):
                raise InputError(
                    f"these corners make it {length:,.0f} by {width:,.0f} m; each is "
                    "[latitude, longitude, altitude]"
                )
    return Runways(keys, np.array(corners))


def main(name: str) -> None:
    write_lard_database(database_path(name), runways_of(name))


if __name__ == "__main__":
    run(main)
