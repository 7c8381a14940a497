"""Keeping other web sites, and oversized requests, away from the server."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port will do, so that the page can be reached through a forwarded one.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # or an upgrade would leave old scripts with a new server
}


class LocalOnly:
    """Answers only requests that are addressed to this machine and come from our own page."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        objection = _objection(Headers(scope=scope)) if scope["type"] == "http" else None
        app = JSONResponse({"error": objection}, 403) if objection else self._app
        await app(scope, receive, send_with_headers)


def _objection(headers: Headers) -> str | None:
    host = headers.get("host", "")
    if not _LOCAL_HOST.fullmatch(host):
        return "the Host header must be 127.0.0.1 or localhost"
    # Browsers name the origin of every POST, and other programs on this machine need not.
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return "the Origin header names another site"
    return None


async def read_body(request: Request, limit: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise HTTPException(413, f"the upload is larger than the limit of {limit:,} bytes")
    return bytes(body)
