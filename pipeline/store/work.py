"""Progress bars, and the ordered map that spreads work over the cores."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Show a bar once the work has taken a second; in a log, refresh it rarely."""
    interval_s = 0.2 if sys.stderr.isatty() else 15
    yield from tqdm(items, desc=label, total=total, delay=1, mininterval=interval_s)


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], label: str
) -> Iterator[Result]:
    """Map in order on threads (codecs release the GIL), holding few results at a time."""
    workers = os.cpu_count() or 1
    window = 32 * workers
    with ThreadPoolExecutor(workers) as pool:
        results = (
            result
            for start in range(0, len(items), window)
            for result in pool.map(function, items[start : start + window])
        )
        yield from progress(results, label, len(items))
