"""One rendered frame, with its labels."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from pipeline.geometry.projection import runway_object, visible_boxes
from pipeline.render.landing import weather as weathers
from pipeline.render.landing.cockpit import draw_cockpit
from pipeline.render.landing.daylight import (
    EXTINCTION_TIMES_VISIBILITY,
    Daylight,
    Light,
    draw_daylight,
)
from pipeline.render.landing.lights import Lamps, papi_lamps, shine
from pipeline.render.landing.noise import Picture, Rng, paste, resized
from pipeline.render.landing.optics import NOISE_MARGIN_PX, Optics, draw_optics, expose
from pipeline.render.landing.scenery import draw_scenery, range_m
from pipeline.render.landing.site import Site
from pipeline.render.landing.view import View
from pipeline.render.landing.weather import Weather
from pipeline.store.frames import LABELS, Frame, Object, encode_depth
from pipeline.store.params import NonNegative, Positive, Settings, nearest

Share = Annotated[NonNegative, Field(le=1)]

MIN_MARK_PX = 0.5
MAX_HIDDEN_SHARE = 0.8
COCKPIT_RANGE_M = 1.0


class Conditions(Settings):
    light: dict[Light, NonNegative] = {"day": 1}
    """The odds of each."""
    weather: dict[str, NonNegative] = {"clear": 1}
    """The odds of `clear`, of each kind, and of mixtures such as `fog+rain`."""
    strength: tuple[Share, Share] = (0.1, 1)
    min_visibility: NonNegative = 1
    """Weather is thinned until visibility is this many times the distance to the threshold."""
    visibility: tuple[Positive, Positive] | None = None
    """In place of that: the range of such multiples that any weather is made to have."""
    cockpit: Share = 0.5
    camera_effects: Share = 1

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        for kind in (kind for name in self.weather if name != "clear" for kind in name.split("+")):
            if kind not in weathers.KINDS:
                raise ValueError(
                    f"weather has no kind '{kind}'; {nearest(kind, ['clear', *weathers.KINDS])}"
                )
        if not (any(self.light.values()) and any(self.weather.values())):
            raise ValueError("light and weather each need an entry with odds above 0")
        for key, ends in (("strength", self.strength), ("visibility", self.visibility)):
            if ends and ends[0] > ends[1]:
                raise ValueError(f"{key} should be [least, most]")
        return self


@dataclass(frozen=True)
class Look:
    """What a video keeps from frame to frame, and sampled frames each draw anew."""

    daylight: Daylight
    weather: Weather | None
    cockpit: Picture | None
    optics: Optics


def draw_look(conditions: Conditions, shape: tuple[int, int], distance_m: float, rng: Rng) -> Look:
    # A generator for each part, so that changing the weather changes nothing else.
    for_light, for_weather, for_cockpit, for_optics = rng.spawn(4)
    lights, names = sorted(conditions.light), sorted(conditions.weather)
    light = lights[_pick([conditions.light[key] for key in lights], for_light)]
    name = names[_pick([conditions.weather[key] for key in names], for_weather)]
    daylight, weather = draw_daylight(light, for_light), None
    if name != "clear" and conditions.visibility:
        weather = weathers.draw_weather(name, conditions.strength, 0, for_weather)
        multiple = np.exp(for_weather.uniform(*np.log(conditions.visibility)))
        weather = weathers.with_visibility(weather, daylight, multiple * distance_m)
    elif name != "clear":
        least_m = conditions.min_visibility * distance_m
        weather = weathers.draw_weather(name, conditions.strength, least_m, for_weather)
    return Look(
        daylight,
        weather,
        draw_cockpit(shape, daylight, for_cockpit)
        if for_cockpit.random() < conditions.cockpit
        else None,
        draw_optics(conditions.camera_effects, light != "day", for_optics),
    )


def _pick(odds: list[float], rng: Rng) -> int:
    return int(np.searchsorted(np.cumsum(odds), rng.random() * sum(odds), side="right"))


def _lamps(view: View, site: Site, daylight: Daylight) -> Lamps:
    parts = [papi_lamps(site.papi, view.position, site.up)]
    if daylight.runway_lamps_on:
        parts += [site.approach_lamps, site.strips[0].lamps]
    if daylight.light != "day":
        parts += [site.terrain.lamps, *(strip.lamps.dimmed(0.5) for strip in site.strips[1:])]
    return Lamps.joined(parts).dimmed(daylight.lamp_power)


def _hidden(boxes: Picture, cockpit: Picture | None) -> Picture:
    """Whether the cockpit covers nearly all of each box."""
    if cockpit is None:
        return np.zeros(len(boxes), bool)
    steps = np.linspace(0.1, 0.9, 4)
    x, y = (
        (boxes[:, axis, None] * (1 - steps) + boxes[:, axis + 2, None] * steps)
        .astype(int)
        .clip(0, cockpit.shape[1 - axis] - 1)
        for axis in (0, 1)
    )
    return (cockpit[y[:, :, None], x[:, None, :], 3] > 200).mean((1, 2)) > MAX_HIDDEN_SHARE


def label(view: View, site: Site, cockpit: Picture | None) -> list[Object]:
    """Every runway in view, the approached one first, each followed by its markings."""
    objects: list[Object] = []
    for strip in site.strips:
        runway = runway_object(strip.name, view.in_camera_frame(strip.corners), view.camera)
        if runway is None or _hidden(np.array([runway["box"]]), cockpit)[0]:
            continue
        objects.append(runway)
        quads = view.in_camera_frame(strip.mark_corners)
        boxes, corners = visible_boxes(quads, view.camera), view.camera.pixels(quads).reshape(-1, 8)
        rows = np.flatnonzero((boxes[:, 2:] - boxes[:, :2] >= MIN_MARK_PX).all(1))
        objects += [
            Object(
                label=strip.mark_labels[row],
                box=boxes[row].tolist(),
                corners=corners[row].tolist(),
                runway=strip.name,
            )
            for row in rows[~_hidden(boxes[rows], cockpit)]
        ]
    return objects


def shoot(view: View, site: Site, look: Look, frame_id: str, rng: Rng) -> Frame:
    daylight, weather = look.daylight, look.weather
    scenery, ranges, lamps = (
        draw_scenery(view, site, daylight),
        range_m(view, site),
        _lamps(view, site, daylight),
    )
    noise_offset = rng.integers(NOISE_MARGIN_PX, size=2)

    def finish(picture: Picture, air: Weather | None) -> bytes:
        extinction = daylight.extinction_per_m + (air.extinction_per_m if air else 0)
        shine(picture, view, lamps, extinction, halo=0.6 + (2.5 * air.strength if air else 0))
        if air:
            picture = weathers.precipitate(picture, air, daylight, rng)
        if look.cockpit is not None:
            paste(picture, look.cockpit)
        return expose(picture, look.optics, noise_offset)

    veiled = finish(weathers.veil(scenery, ranges, weather, daylight), weather) if weather else None
    clear = finish(scenery, None)
    if look.cockpit is not None:
        ranges[resized(look.cockpit[..., 3], ranges.shape) > 127] = COCKPIT_RANGE_M
    return Frame(
        id=frame_id,
        image=veiled or clear,
        clear_image=clear if veiled else None,
        depth=encode_depth(ranges),
        width=view.camera.width,
        height=view.camera.height,
        objects=label(view, site, look.cockpit),
        labelled=list(LABELS),
        light=daylight.light,
        weather="+".join(weather.kinds) if weather else "clear",
        weather_strength=weather.strength if weather else 0,
        visibility_m=EXTINCTION_TIMES_VISIBILITY
        / (daylight.extinction_per_m + (weather.extinction_per_m if weather else 0)),
    )
