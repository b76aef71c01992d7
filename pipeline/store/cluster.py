"""Ray as an executor. Code and data travel with the work, so no disk need be shared."""

import logging
import os
import shutil
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from pipeline.store.errors import InputError
from pipeline.store.plugins import FOLDER as PLUGINS

PACKAGE = Path(__file__).parents[1]
CONNECT_S = 5
RETRIES = 5


class Needs(NamedTuple):
    items_per_task: int = 1
    folders: tuple[Path, ...] = ()
    """Of the workspace; workers find a copy at the same relative path."""
    cores: int = 1
    gpus: int = 0


@lru_cache(1)
def _connected(address: str, folders: tuple[Path, ...]) -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise InputError("cluster.address needs Ray: install the extra `cluster`") from None
    ray.shutdown()
    with TemporaryDirectory() as carried:
        for source, target in [
            (PACKAGE, Path(PACKAGE.name)),
            *((x, x) for x in (PLUGINS, *folders)),
        ]:
            if source.is_dir():
                ignored = shutil.ignore_patterns("__pycache__")
                shutil.copytree(source, Path(carried, target), ignore=ignored)
        try:
            if address != "auto":  # Ray itself would go on trying for many minutes.
                host, _, port = address.rpartition(":")
                socket.create_connection(
                    (host.removeprefix("ray://"), int(port)), CONNECT_S
                ).close()
            ray.init(address, runtime_env={"working_dir": carried}, logging_level=logging.ERROR)
        except (OSError, OverflowError, ray.exceptions.RayError) as error:
            raise InputError(f"cluster.address: no Ray answers at {address} ({error})") from None
    return ray


def _call[Result](function: Callable[..., Result], *arguments: object) -> Result:
    return function(*arguments)


class RayPool(Executor):
    def __init__(self, address: str, needs: Needs):
        ray = _connected(address, needs.folders)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        able = [node for node in nodes if node.get("CPU") and node.get("GPU", 0) >= needs.gpus]
        if not able:
            raise InputError(
                "cluster.address: no node has a free core, or the GPU that `device` asks for"
            )
        cores = min(needs.cores, *(int(node["CPU"]) for node in able))
        self.workers = sum(int(node["CPU"]) // cores for node in able)
        self._task = ray.remote(num_cpus=cores, num_gpus=needs.gpus, max_retries=RETRIES)(_call)
        self._stored = cache(ray.put)  # A function may hold a whole network; it is sent once.

    def submit[Result](
        self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
        reference = self._task.remote(self._stored(fn), *args, **kwargs)
        return reference.future()


def with_plain_errors[Result](results: Iterator[Result]) -> Iterator[Result]:
    from ray.exceptions import RayError, RayTaskError

    try:
        yield from results
    except RayTaskError as error:
        raise error.cause from error
    except RayError as error:
        raise InputError(f"the cluster could not finish the work: {error}") from None
