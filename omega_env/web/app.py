"""The routes."""

import asyncio
import functools
import json
import mimetypes
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from omega_env._utils.errors import InputError
from omega_env.core.game import Game
from omega_env.web import analysis, answers
from omega_env.web.answers import Answer
from omega_env.web.guards import LocalOnly, read_body
from omega_env.web.menu import describe_menu
from omega_env.web.questions import Question
from omega_env.web.roster import Roster

MAX_QUESTION_BYTES = 2**20
MAX_UPLOAD_BYTES = 8 * 2**20
_MOST_THINKERS = 4  # further ones queue, which keeps threads free for drawing positions

Endpoint = Callable[[Request], Awaitable[Response]]


def make_app(
    first: Game, seats: Sequence[str], roster: Roster, seed: int | None = None
) -> Starlette:
    """The page, opening on the game `first` with these names in its seats."""
    # Some Windows registries call scripts plain text, which browsers then refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    menu = {**describe_menu(first, seats, roster), "max_upload_bytes": MAX_UPLOAD_BYTES}
    view = functools.partial(answers.view, roster=roster)
    thinkers = asyncio.Semaphore(_MOST_THINKERS)

    async def send_menu(request: Request) -> Response:
        return _json(menu)

    async def open_records(request: Request) -> Response:
        data = await read_body(request, MAX_UPLOAD_BYTES)
        name = request.query_params.get("name", "the file")
        done = request.query_params.get("done", "")
        first = int(done) if done.isdecimal() else 0
        return _json(await run_in_threadpool(answers.opened_records, data, name, first))

    def quick(answer: Callable[[Question], Answer]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            body = await read_body(request, MAX_QUESTION_BYTES)
            return _json(await run_in_threadpool(lambda: answer(Question(body, seed))))

        return endpoint

    def slow(answer: Callable[[Question, Roster], Answer]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            body = await read_body(request, MAX_QUESTION_BYTES)
            async with thinkers:
                if await request.is_disconnected():  # the page moved on while this queued
                    raise ClientDisconnect
                return _json(await run_in_threadpool(lambda: answer(Question(body, seed), roster)))

        return endpoint

    return Starlette(
        routes=[
            Route("/api/menu", send_menu),
            Route("/api/view", quick(view), methods=["POST"]),
            Route("/api/move", slow(answers.agent_move), methods=["POST"]),
            Route("/api/analysis", slow(analysis.of_position), methods=["POST"]),
            Route("/api/review", slow(analysis.of_game), methods=["POST"]),
            Route("/api/save", quick(answers.saved_record), methods=["POST"]),
            Route("/api/open", open_records, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ],
        middleware=[Middleware(LocalOnly)],
        exception_handlers=dict.fromkeys([InputError, HTTPException, ClientDisconnect], _refuse),
    )


def _json(answer: Answer, status: int = 200) -> Response:
    # `vars` turns scenes into objects. Escaping to ASCII lets even broken names through.
    return Response(json.dumps(answer, default=vars), status, media_type="application/json")


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    return _json({"error": str(error)}, 400)
