"""The HTTP server: `/metrics` and `/healthz`."""

import os
import socket
import threading
from collections.abc import Callable
from typing import Any

import uvicorn
from fastapi import FastAPI, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from phasewatch.errors import UserError
from phasewatch.service.config import split_address

Health = Callable[[], dict[str, Any]]


def create_app(registry: CollectorRegistry, health: Health, host: str) -> FastAPI:
    app = FastAPI(title="Phasewatch", openapi_url=None)
    # A web page could otherwise read a loopback server by pointing its own name at 127.0.0.1.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", host])

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz")
    def healthz() -> JSONResponse:
        report = health()
        return JSONResponse(report, status_code=503 if report["status"] == "failing" else 200)

    return app


class WebServer:
    def __init__(self, listen: str) -> None:
        """Takes the port at once, so that one in use is an error before anything has started."""
        host, port = split_address(listen)
        try:
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise UserError(f"cannot listen on {listen} ([web] listen): {os.strerror(error.errno or 0)}") from None
        self._host = listen.rpartition(":")[0]
        self.url = f"http://{self._host}:{self._socket.getsockname()[1]}"
        self._running: tuple[uvicorn.Server, threading.Thread] | None = None

    def start(self, registry: CollectorRegistry, health: Health) -> None:
        app = create_app(registry, health, self._host)
        config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[self._socket]], name="web", daemon=True)
        thread.start()
        self._running = server, thread

    def close(self) -> None:
        if self._running:
            server, thread = self._running
            server.should_exit = True
            thread.join()
        self._socket.close()
