"""The routes, served on this machine alone and guarded against other web sites."""

import asyncio
import contextlib
import json
import mimetypes
import os
import re
import socket
import sys
import threading
import webbrowser
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from omega_env._utils.errors import InputError, whole_number
from omega_env.core.game import Game
from omega_env.web import answers
from omega_env.web.answers import Answer, Question
from omega_env.web.roster import Roster

MAX_QUESTION_BYTES = 2**20
MAX_UPLOAD_BYTES = 8 * 2**20
_MOST_THINKERS = 4  # further ones queue, which keeps threads free for drawing positions
_LOOPBACK, _USUAL_PORT = "127.0.0.1", 8765
# Any port will do, so that the page can be reached through a forwarded one.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # or an upgrade would leave old scripts with a new server
}

Endpoint = Callable[[Request], Awaitable[Response]]


def serve(app: Starlette, port: int | None, open_browser: bool) -> None:
    """Serve until interrupted."""
    # Its own logging config would close every handler that the process already has.
    config = uvicorn.Config(app, log_config=None, log_level="warning", ws="none")
    with listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        print(f"Play at {address} (Ctrl-C stops the server)", flush=True)
        if open_browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        uvicorn.Server(config).run([listener])


def listen(port: int | None) -> socket.socket:
    """A socket on `port`; or for None on the usual port, and on any free one if that is taken."""
    wanted = _USUAL_PORT if port is None else whole_number("port", port, 0, 65535)
    try:
        listener = socket.create_server((_LOOPBACK, wanted))
    except OSError as error:
        if port is None:
            return listen(0)
        reason = os.strerror(error.errno) if error.errno else error
        raise InputError(f"cannot use port {port}: {reason}; choose another --port") from error
    # Connections inherit this. Without it each answer's body waits on its header's receipt.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _has_screen() -> bool:
    """Without one, `webbrowser` might take over the terminal with a text browser."""
    signs = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform != "linux" or any(os.environ.get(sign) for sign in signs)


def make_app(first: Game, seats: Sequence[str], roster: Roster) -> Starlette:
    """The page, opening on the game `first` with these names in its seats."""
    # Some Windows registries call scripts plain text, which browsers then refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    menu = {**answers.describe_menu(first, seats, roster), "max_upload_bytes": MAX_UPLOAD_BYTES}
    thinkers = asyncio.Semaphore(_MOST_THINKERS)

    async def send_menu(request: Request) -> Response:
        return _json(menu)

    async def open_records(request: Request) -> Response:
        data = await _read_body(request, MAX_UPLOAD_BYTES)
        name = request.query_params.get("name", "the file")
        done = request.query_params.get("done", "")
        first = int(done) if done.isdecimal() else 0
        return _json(await run_in_threadpool(answers.opened_records, data, name, first))

    def asking(answer: Callable[[Question, Roster], Answer], thinks: bool = False) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            body = await _read_body(request, MAX_QUESTION_BYTES)
            async with thinkers if thinks else contextlib.nullcontext():
                if await request.is_disconnected():  # the page moved on while this queued
                    raise ClientDisconnect
                question = await run_in_threadpool(Question, body, roster.seed)
                return _json(await run_in_threadpool(answer, question, roster))

        return endpoint

    return Starlette(
        routes=[
            Route("/api/menu", send_menu),
            Route("/api/view", asking(answers.view), methods=["POST"]),
            Route("/api/move", asking(answers.agent_move, thinks=True), methods=["POST"]),
            Route("/api/analysis", asking(answers.analysis, thinks=True), methods=["POST"]),
            Route("/api/review", asking(answers.game_review, thinks=True), methods=["POST"]),
            Route("/api/save", asking(answers.saved_record), methods=["POST"]),
            Route("/api/open", open_records, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ],
        middleware=[Middleware(_LocalOnly)],
        exception_handlers=dict.fromkeys([InputError, HTTPException, ClientDisconnect], _refuse),
    )


def _json(answer: Answer, status: int = 200) -> Response:
    # `vars` turns scenes into objects. Escaping to ASCII lets even broken names through.
    return Response(json.dumps(answer, default=vars), status, media_type="application/json")


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    return _json({"error": str(error)}, 400)


class _LocalOnly:
    """Answers only requests that are addressed to this machine and come from our own page."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        app = JSONResponse({"error": refusal}, 403) if refusal else self._app
        await app(scope, receive, send_with_headers)


def _refusal(headers: Headers) -> str | None:
    host = headers.get("host", "")
    if not _LOCAL_HOST.fullmatch(host):
        return "the Host header must be 127.0.0.1 or localhost"
    # Browsers name the origin of every POST, and other programs on this machine need not.
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return "the Origin header names another site"
    return None


async def _read_body(request: Request, limit: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise HTTPException(413, f"the upload is larger than the limit of {limit:,} bytes")
    return bytes(body)
