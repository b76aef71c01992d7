"""`python -m pipeline.stages NAME ...` runs a stage in a fork of a process that has the libraries.

Importing torch and timm takes longer than many a stage. The first stage of a run starts that
process, which imports none of our stages and leaves once it has been idle for a few seconds. Where
forking is unsafe, or AEROBUST_FORK is 0, a stage runs here.
"""

import atexit
import gc
import hashlib
import importlib
import json
import os
import runpy
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

LIBRARIES = (
    "torch",
    "torch._dynamo",
    "timm",
    "pandas",
    "pyarrow.parquet",
    "sklearn.svm",
    "cv2",
    "pydantic.main",
    "pydantic.type_adapter",
    "ruamel.yaml",
    "safetensors.torch",
)
IDLE_S, GRACE_S, WATCH_S = 15, 5, 0.2
STREAMS = (0, 1, 2)
# These differ from stage to stage, and no library reads them as it loads.
PASSING = ("DVC_", "PYTEST_", "PWD", "OLDPWD", "SHLVL", "_")


def run_stage(name: str, *arguments: str) -> None:
    sys.argv = [name, *arguments]
    runpy.run_module(f"pipeline.stages.{name}", run_name="__main__", alter_sys=True)


def _end_with_parent() -> None:
    """A stage that outlived a killed DVC would write its output under the next run's feet."""
    parent = psutil.Process(os.getppid())
    watched = [parent, *parent.parents()[: "-c" in parent.cmdline()]]  # Past DVC's shell.
    with suppress(psutil.NoSuchProcess):
        while all(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in watched):
            threading.Event().wait(WATCH_S)
    os._exit(1)


def _is_mine(peer: socket.socket) -> bool:
    """Anyone on the machine can reach an abstract socket."""
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
    return struct.unpack("3i", credentials)[1] == os.getuid()


def _end_with(client: socket.socket) -> None:
    """When the client is interrupted or killed, so is its stage, with time to clear its drafts."""
    client.recv(1)
    os.kill(os.getpid(), signal.SIGINT)
    threading.Event().wait(GRACE_S)
    os.killpg(0, signal.SIGKILL)


def _become_stage(client: socket.socket) -> None:
    for descriptor, stream in zip(socket.recv_fds(client, 1, 3)[1], STREAMS, strict=True):
        os.dup2(descriptor, stream)
    folder, path, environment, arguments = json.loads(client.makefile().readline())
    os.chdir(folder)
    os.environ.update(environment)
    sys.path[:] = path
    importlib.invalidate_caches()
    for name in [name for name in sys.modules if name.split(".")[0] == "pipeline"]:
        del sys.modules[name]
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_end_with, args=[client], daemon=True).start()
    run_stage(*arguments)
    gc.freeze()


def _fall_silent() -> None:
    """Runs after all other exit handlers. Triton would go on to list what is frozen as leaked."""
    sys.stderr.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def serve(listener: socket.socket) -> None:
    atexit.register(_fall_silent)
    for library in LIBRARIES:
        importlib.import_module(library)
    gc.freeze()  # Or each stage would spend a second, as it ends, on sweeping these libraries.
    running: dict[int, socket.socket] = {}
    idle_s = 0.0
    while idle_s < IDLE_S:
        if select.select([listener], [], [], 0.02)[0] and _is_mine(client := listener.accept()[0]):
            if not (child := os.fork()):
                os.setsid()
                for other in (listener, *running.values()):
                    other.close()
                _become_stage(client)
                return
            running[child] = client
        idle_s = 0 if running else idle_s + 0.02
        for child in list(running):
            if (ended := os.waitpid(child, os.WNOHANG))[0]:
                with running.pop(child) as waiting, suppress(OSError):
                    waiting.sendall(str(os.waitstatus_to_exitcode(ended[1])).encode())
                if os.WIFSIGNALED(ended[1]):  # Its workers would wait for it for ever.
                    with suppress(ProcessLookupError):
                        os.killpg(child, signal.SIGKILL)


def _ask(arguments: list[str]) -> int | None:
    """The stage's exit code, or None if no server took it."""
    lasting = {key: value for key, value in os.environ.items() if not key.startswith(PASSING)}
    # Installing a package touches its folder, so a server never outlives its libraries.
    installed = [Path(path).stat().st_mtime for path in sys.path if path.endswith("site-packages")]
    identity = (
        os.getuid(),
        sys.executable,
        sorted(lasting.items()),
        os.sched_getaffinity(0),
        installed,
    )
    address = (
        b"\0aerobust-"
        + hashlib.sha256(repr(identity).encode() + Path(__file__).read_bytes()).digest()
    )
    with socket.socket(socket.AF_UNIX) as listener, suppress(OSError):  # One may be there already.
        listener.bind(address)
        listener.listen()
        subprocess.Popen(
            [sys.executable, "-m", "pipeline.stages", "--serve", str(listener.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    with socket.socket(socket.AF_UNIX) as server, suppress(OSError):
        server.connect(address)
        if _is_mine(server):
            socket.send_fds(server, [b"."], STREAMS)
            request = [str(Path.cwd()), sys.path, dict(os.environ), arguments]
            server.sendall(json.dumps(request).encode() + b"\n")
            return int(server.recv(16) or 1)
    return None


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        serve(socket.socket(fileno=int(sys.argv[2])))
        sys.exit()
    if os.environ.keys() & {"DVC_ROOT", "TORCHELASTIC_RUN_ID"}:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    if (
        sys.platform != "linux"
        or os.environ.get("AEROBUST_FORK") == "0"
        or (code := _ask(sys.argv[1:])) is None
    ):
        run_stage(*sys.argv[1:])
    else:
        sys.exit(code if code >= 0 else f"error: the stage was killed by signal {-code}")
