"""Progress bars, and the ordered map that spreads work over the cores."""

import multiprocessing
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

from pipeline.store.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Show a bar once the work has taken a second; in a log, refresh it rarely."""
    interval_s = 0.2 if sys.stderr.isatty() else 15
    yield from tqdm(items, desc=label, total=total, delay=1, mininterval=interval_s)


def worker_count() -> int:
    """From the environment and not from params, since it changes no result."""
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    text = os.environ.get("AEROBUST_WORKERS", str(usable))
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"AEROBUST_WORKERS should be a count of 1 or more (got '{text}')")
    return int(text)


def _in_order(
    pool: Executor, function: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Holds only `ahead` results at a time, so that memory does not grow with the work."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """On threads: for work in codecs, which release the GIL."""
    workers = worker_count()
    return _in_order(ThreadPoolExecutor(workers), function, items, 8 * workers)


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], label: str, total: int | None = None
) -> Iterator[Result]:
    """`thread_map`, with a bar."""
    count = len(items) if isinstance(items, Sized) else total
    return progress(thread_map(function, items), label, count)


def process_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """On processes: for work that is largely Python."""
    workers = worker_count()
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    return _in_order(pool, function, items, 2 * workers)
