"""Running the chain on a stream: frames take turns on two lanes, and a found runway is followed."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle
from typing import Protocol

from pipeline.onboard.chain import Networks, Sighting, observe
from pipeline.store.shards import Pixels

# Always two, so that results do not depend on the cores.
LANES = 2
# The search is the costliest look. Between two of them, close-ups follow what it found.
SEARCH_INTERVAL_S = 1.0


class Timed(Protocol):
    @property
    def pixels(self) -> Pixels: ...
    @property
    def time_s(self) -> float | None: ...


class Follower:
    def __init__(self, networks: Networks, reliable_score: float):
        self.networks, self.reliable_score = networks, reliable_score
        self._last: Sighting | None = None
        self._searched_s = 0.0

    def _to_follow(self, sighting: Sighting) -> Sighting | None:
        """Only reliable runways: close-ups alone would come to trust what the search doubted."""
        runways = sighting.detections.runways(self.reliable_score)
        return replace(sighting, detections=runways) if len(runways) else None

    def see(self, image: Pixels, time_s: float | None) -> Sighting:
        """A frame is searched after all if following loses the runway."""
        last, self._last = self._last, None
        if last and time_s is not None and 0 <= time_s - self._searched_s < SEARCH_INTERVAL_S:
            sighting = observe(self.networks, image, following=last)
            self._last = self._to_follow(sighting)
            if self._last:
                return sighting
        sighting = observe(self.networks, image)
        if time_s is not None:
            self._last, self._searched_s = self._to_follow(sighting), time_s
        return sighting


def sightings[Shot: Timed](
    networks: Networks, reliable_score: float, shots: Iterable[Shot]
) -> Iterator[tuple[Shot, Sighting]]:
    """In order. A frame is read only when a lane is free for it, so none waits in a queue."""
    followers, source = [Follower(networks, reliable_score) for _ in range(LANES)], iter(shots)

    def work(follower: Follower, read: Future[Shot | None]) -> tuple[Shot, Sighting] | None:
        shot = read.result()
        return None if shot is None else (shot, follower.see(shot.pixels, shot.time_s))

    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(LANES) as pool:

        def start(follower: Follower) -> Future[tuple[Shot, Sighting] | None]:
            return pool.submit(work, follower, reader.submit(lambda: next(source, None)))

        pending = deque(map(start, followers))
        for follower in cycle(followers):
            if (done := pending.popleft().result()) is None:
                return
            pending.append(start(follower))
            yield done
