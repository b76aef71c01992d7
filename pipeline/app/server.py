"""Serves the workbench to this machine alone."""

import os
import socket
from collections.abc import Awaitable, Callable
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI, Request, Response

from pipeline.store.errors import InputError

HOST = "127.0.0.1"
MAX_UPLOAD = "2gb"
# Gradio's page names fonts and scripts on other hosts; this keeps the browser from asking for them.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def serve_workbench(port: int) -> None:
    """Gradio serves only its own folder of uploads and results, which goes when this ends."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError:
        raise InputError(f"--port: {port} is in use; name another") from None
    app, hosts = FastAPI(openapi_url=None), {f"{name}:{port}" for name in (HOST, "localhost")}

    @app.middleware("http")
    async def only_this_page(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        """Another site must not reach it through the user's browser, by name or from a form."""
        host = request.headers.get("host")
        if host not in hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return Response(status_code=403)
        response = await answer(request)
        response.headers["Content-Security-Policy"] = POLICY
        return response

    with TemporaryDirectory(prefix="aerobust-workbench-") as scratch:
        os.environ.update(
            GRADIO_TEMP_DIR=scratch, GRADIO_ANALYTICS_ENABLED="False", GRADIO_ALLOWED_PATHS=""
        )
        from pipeline.app.page import mounted  # Gradio reads those as it loads.

        config = uvicorn.Config(
            mounted(app, MAX_UPLOAD), log_level="warning", timeout_graceful_shutdown=1
        )
        print(f"The workbench is at http://{HOST}:{port}; Ctrl-C ends it.", flush=True)
        uvicorn.Server(config).run([listener])
