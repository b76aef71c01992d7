"""Reads frames or video whose poses are known, and labels them by projection."""

from dataclasses import replace
from pathlib import Path

from pipeline.ingest.decode import Decoded
from pipeline.ingest.runways.databases import read_runways
from pipeline.ingest.runways.flights import Recording
from pipeline.ingest.runways.labelling import Labeller
from pipeline.ingest.runways.listing import Item
from pipeline.ingest.runways.sources import list_flights
from pipeline.stages.footage import FrameSource, opened, store
from pipeline.stages.workspace import run, settings
from pipeline.store.errors import InputError


class Flights(FrameSource, Recording):
    runways: Path


def main(name: str) -> None:
    chosen = settings(Flights, "flights", name)
    with opened(f"flights.{name}", chosen.path) as source:
        if (listing := list_flights(source, chosen)) is None:
            raise InputError(
                f"{chosen.path} has no pose log, LARD scenario or Earth Studio tracking file"
            )
        earth = chosen.earth or ("sphere" if listing.format == "Earth Studio" else "wgs84")
        labeller, lens = Labeller(read_runways(chosen.runways), earth), chosen.camera
        if lens is None and not all(item.frame.camera for item in listing.items):
            raise InputError(
                "camera: is missing; give the simulator's, as in `camera: {fov_horizontal_deg: 60}`"
            )

        def labelled(item: Item, image: Decoded) -> Item:
            frame = item.frame
            if lens and not frame.camera:
                # A calibration holds for the size that it states; a field of view for any.
                size = (
                    {}
                    if lens.matrix
                    else dict(zip(("height", "width"), image.pixels.shape, strict=False))
                )
                camera = lens.model_copy(update=size).camera()
                frame = replace(
                    frame, width=camera.width, height=camera.height, camera=camera.as_list()
                )
            return replace(item, frame=labeller.label(frame))

        items = [replace(item, frame=labeller.with_runway(item.frame)) for item in listing.items]
        store(name, chosen, replace(listing, items=items), labelled)


if __name__ == "__main__":
    run(main)
