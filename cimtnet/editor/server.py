"""The editor's web server. It listens on the loopback address, and answers only under a path that nobody can guess."""

import logging
import secrets
import socket
import sqlite3
import sys
import webbrowser
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import replace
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
from cimtnet.editor.session import OutdatedViewError, ReviewSession
from cimtnet.prediction.recognising import files_of
from cimtnet.results.entry import path_from
from cimtnet.results.folder import ResultsFolder
from cimtnet.results.summary import Summary

_HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",  # keeps scans out of the browser's cache on disk
    "X-Content-Type-Options": "nosniff",
}
_SWITCH_S = 0.0003
log = logging.getLogger(__name__)


def serve(
    folder: Path,
    scans: Path | None,
    reader: str | None,
    tell: Callable[[Summary], None],
    *,
    blind: bool,
    port: int,
    open_browser: bool,
) -> None:
    """Until interrupted. `scans` is the input, where it has moved. `tell` hears what changed as the folder opened."""
    with ResultsFolder.open(folder) as results, _listen(port) as listener:
        if scans:
            _find_moved_scans(results, scans)
        if not results.is_up_to_date:
            tell(results.rebuild())
        session, token = ReviewSession(results), secrets.token_urlsafe(24)
        with closing(session.follower):
            start = {"folder": folder.resolve().name, "reader": reader, "blind": blind}
            app = _guarded(_editor(session, start | {"unapplied": [] if blind else session.unapplied}), token)
            address = f"http://{_HOST}:{listener.getsockname()[1]}/{token}/"
            print(f"Review at {address}\nEvery change is stored at once. Ctrl-C stops the editor.", flush=True)
            if open_browser:
                webbrowser.open(address)
            sys.setswitchinterval(_SWITCH_S)  # or a reader would wait while large tables are written
            uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).run([listener])


def _find_moved_scans(results: ResultsFolder, scans: Path) -> None:
    """The folder remembers where they are."""
    entries, home = list(results.record.entries()), results.folder.resolve()
    found = files_of(entries, find_recordings(scans), results.record)
    if not found:
        raise InputError(f"{scans} holds none of the scans of {results.folder}; give the folder that they are in now")
    if lost := [entry.id for entry in entries if entry.pixels and entry.id not in found]:
        log.warning("%d scans, such as %s, are not in %s.", len(lost), lost[0], scans)
    moved = (replace(entry, path=path_from(home, found[entry.id])) for entry in entries if entry.id in found)
    results.derive_again(moved)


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


def _editor(session: ReviewSession, start: dict[str, Any]) -> FastAPI:
    """Its handlers are coroutines that never wait, so the session serves one request at a time."""
    app = FastAPI(openapi_url=None)

    def checked(who: Any) -> Any:
        if start["blind"] and not who.blind_round:
            raise InputError("this editor was started with blind=true; choose a blind round")
        return who

    @app.get("/api/start")
    async def opening() -> Response:
        return JSONResponse(start | {"trouble": session.follower.trouble})

    @app.get("/api/scans")
    async def scans(who: Annotated[requests.Reader, Query()]) -> Response:
        return JSONResponse(session.items(checked(who)))

    @app.get("/api/scan")
    async def scan(place: Annotated[requests.Place, Query()]) -> Response:
        return JSONResponse(session.view(checked(place)))

    @app.get("/api/frames")
    async def frames(place: Annotated[requests.Place, Query()]) -> Response:
        return JSONResponse(session.frames(checked(place)))

    @app.get("/api/image")
    async def image(id: str, frame: int) -> Response:
        return Response(cv2.imencode(".bmp", session.pixels(id, frame))[1].tobytes(), media_type="image/bmp")

    @app.post("/api/change")
    async def change(change: requests.Change) -> Response:
        return JSONResponse(session.change(checked(change)))

    @app.post("/api/scale")
    async def scale(request: requests.Rescale) -> Response:
        return JSONResponse({"measured_again": session.rescale(checked(request))})

    def refuse(_: Request, error: Exception) -> Response:
        status = 409 if isinstance(error, OutdatedViewError) else 400 if isinstance(error, CimtError) else 500
        return JSONResponse({"error": str(error)}, status)

    for kind in (CimtError, OSError, sqlite3.Error):
        app.add_exception_handler(kind, refuse)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app
