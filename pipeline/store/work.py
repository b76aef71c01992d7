"""Progress bars, and the ordered map that spreads work over cores or machines."""

import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice

from tqdm import tqdm

from pipeline.store.cluster import Needs, RayPool, with_plain_errors
from pipeline.store.errors import InputError

FILES_PER_TASK = 32
MAP_THREAD = "map"
CLUSTER_ADDRESS: ContextVar[str | None] = ContextVar("cluster_address", default=None)
_PROCESSES: ContextVar[Executor | None] = ContextVar("processes", default=None)


def progress[Item](items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Show a bar once the work has taken a second; in a log, refresh it rarely."""
    interval_s = 0.2 if sys.stderr.isatty() else 15
    yield from tqdm(items, desc=label, total=total, delay=1, mininterval=interval_s)


def in_lots[Item](items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def worker_count() -> int:
    """From the environment and not from params, since it changes no result."""
    text = os.environ.get("AEROBUST_WORKERS", str(os.process_cpu_count() or 1))
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"AEROBUST_WORKERS should be a count of 1 or more (got '{text}')")
    return int(text)


def _in_order[Item, Result](
    pool: AbstractContextManager[Executor],
    function: Callable[[Item], Result],
    items: Iterable[Item],
    ahead: int,
) -> Iterator[Result]:
    """Holds only `ahead` results at a time, so that memory does not grow with the work."""
    pending: deque[Future[Result]] = deque()
    with pool as executor:
        try:
            for item in items:
                pending.append(executor.submit(function, item))
                if len(pending) > ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """On threads: for work in codecs and networks, which release the GIL."""
    workers = worker_count()
    return _in_order(ThreadPoolExecutor(workers, MAP_THREAD), function, items, 8 * workers)


def is_one_of_many() -> bool:
    """Whether this is a thread of `thread_map`, whose others fill the other cores."""
    return threading.current_thread().name.startswith(MAP_THREAD)


def _new_processes() -> Executor:
    return ProcessPoolExecutor(worker_count(), multiprocessing.get_context("spawn"))


@contextmanager
def shared_processes() -> Iterator[None]:
    """The maps inside use the same workers, which take seconds to start and fill their caches."""
    with _new_processes() as pool:
        token = _PROCESSES.set(pool)
        try:
            yield
        finally:
            _PROCESSES.reset(token)


def process_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """On processes: for work that is largely Python."""
    pool = nullcontext(shared) if (shared := _PROCESSES.get()) else _new_processes()
    try:
        yield from _in_order(pool, function, items, 2 * worker_count())
    except BrokenExecutor:
        raise InputError("a worker was killed; if memory ran out, lower AEROBUST_WORKERS") from None


def _on_each[Item, Result](function: Callable[[Item], Result], lot: list[Item]) -> list[Result]:
    return list(map(function, lot))


def shard_map[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    here: Callable[[Callable[[Item], Result], Iterable[Item]], Iterator[Result]],
    needs: Needs = Needs(),  # noqa: B008
) -> Iterator[Result]:
    """In order, on the cluster if there is one, and else by the map `here`.

    A result must follow from its item alone, since the task of a lost worker is run again.
    """
    if (address := CLUSTER_ADDRESS.get()) is None:
        return here(function, items)
    pool, lots = RayPool(address, needs), in_lots(items, needs.items_per_task)
    done = _in_order(pool, partial(_on_each, function), lots, 2 * pool.workers)
    return chain.from_iterable(with_plain_errors(done))


def file_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], label: str, total: int
) -> Iterator[Result]:
    """For work on one picture at a time."""
    return progress(shard_map(function, items, thread_map, Needs(FILES_PER_TASK)), label, total)
