"""The editor's web server. It listens on the loopback address, and answers only under a path that nobody can guess."""

import secrets
import socket
import sqlite3
import sys
import webbrowser
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import cv2
import uvicorn
from fastapi import FastAPI, Query, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from cimtnet.core.errors import CimtError, InputError
from cimtnet.datasets.loader import find_recordings
from cimtnet.editor import requests
from cimtnet.editor.desk import Desk, OutdatedViewError
from cimtnet.results.folder import ResultsFolder
from cimtnet.results.rebuilding import require_finished

_HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",  # keeps scans out of the browser's cache on disk
    "X-Content-Type-Options": "nosniff",
}
_SWITCH_S = 0.0003


def serve(folder: Path, scans: Path | None, reader: str | None, *, blind: bool, port: int, open_browser: bool) -> None:
    """Until interrupted. `scans` is the input, where it has moved since it was measured."""
    require_finished(folder)
    moved = {recording.id: recording.path for recording in find_recordings(scans).recordings} if scans else {}
    with ResultsFolder.open(folder) as results, _listen(port) as listener:
        require_finished(folder, results.record)
        desk, token = Desk(results, moved), secrets.token_urlsafe(24)
        with closing(desk.follower):
            app = _guarded(_editor(desk, {"folder": folder.resolve().name, "reader": reader, "blind": blind}), token)
            address = f"http://{_HOST}:{listener.getsockname()[1]}/{token}/"
            print(f"Review at {address}\nEvery change is stored at once. Ctrl-C stops the editor.", flush=True)
            if open_browser:
                webbrowser.open(address)
            sys.setswitchinterval(_SWITCH_S)  # or a reader would wait while large tables are written
            uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise InputError(f"port {port} cannot be used ({error.strerror}); leave `port` out") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _guarded(editor: FastAPI, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.mount(f"/{token}", editor)

    @app.middleware("http")
    async def require_token(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        given = request.scope["path"].lstrip("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(), token.encode()):
            return Response("Open the address that `cimtnet review` printed.", 403, _HEADERS, "text/plain")
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"])
    return app


def _editor(desk: Desk, start: dict[str, Any]) -> FastAPI:
    """Its handlers are coroutines that never wait, so the desk serves one request at a time."""
    app = FastAPI(openapi_url=None)

    def checked(who: Any) -> Any:
        if start["blind"] and not who.blind_round:
            raise InputError("this editor was started with blind=true; choose a blind round")
        return who

    @app.get("/api/start")
    async def opening() -> Response:
        return JSONResponse(start | {"trouble": desk.follower.trouble})

    @app.get("/api/scans")
    async def scans(who: Annotated[requests.Reader, Query()]) -> Response:
        return JSONResponse(desk.items(checked(who)))

    @app.get("/api/scan")
    async def scan(place: Annotated[requests.Place, Query()]) -> Response:
        return JSONResponse(desk.view(checked(place)))

    @app.get("/api/frames")
    async def frames(place: Annotated[requests.Place, Query()]) -> Response:
        return JSONResponse(desk.frames(checked(place)))

    @app.get("/api/image")
    async def image(id: str, frame: int) -> Response:
        return Response(cv2.imencode(".bmp", desk.pixels(id, frame))[1].tobytes(), media_type="image/bmp")

    @app.post("/api/change")
    async def change(change: requests.Change) -> Response:
        return JSONResponse(desk.change(checked(change)))

    @app.post("/api/scale")
    async def scale(request: requests.Rescale) -> Response:
        return JSONResponse({"measured_again": desk.rescale(checked(request))})

    def refuse(_: Request, error: Exception) -> Response:
        status = 409 if isinstance(error, OutdatedViewError) else 400 if isinstance(error, CimtError) else 500
        return JSONResponse({"error": str(error)}, status)

    for kind in (CimtError, OSError, sqlite3.Error):
        app.add_exception_handler(kind, refuse)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app
