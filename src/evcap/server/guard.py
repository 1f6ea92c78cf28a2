"""Who may call the server, and what a browser may do with its replies."""

import ipaddress
import re
import secrets

from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evcap.server.failures import failure

_POLICY = "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; frame-ancestors 'none'"
_DOCS_POLICY = f"{_POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"
_HEADERS = {
    "Cache-Control": "no-store",  # a forgotten photo must not live on in a browser's cache
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PUBLIC = re.compile(r"/(health|docs|openapi\.json|(page|static-offline-docs)/.*)?")  # nothing of the user's


def is_loopback(host: str) -> bool:
    """Judged by spelling alone: any other name may resolve elsewhere tomorrow."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, local: bool) -> None:
        self.app, self.token, self.local = app, token, local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = _DOCS_POLICY if scope["path"] == "/docs" else _POLICY
                MutableHeaders(scope=message).update(_HEADERS | {"Content-Security-Policy": policy})
            await send(message)

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if self.local and not is_loopback(re.sub(r":\d+$", "", host)):
            return failure(request, 403, "foreign Host: call this server as localhost or 127.0.0.1")
        if origin not in (None, f"http://{host}", f"https://{host}"):
            return failure(request, 403, "foreign Origin: only this server's own page may call it")
        if self.token and not _PUBLIC.fullmatch(request.scope["path"]):
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), self.token.encode()):
                message = "wrong or missing token: send `Authorization: Bearer TOKEN`"
                return failure(request, 401, message, {"WWW-Authenticate": "Bearer"})
        return None
