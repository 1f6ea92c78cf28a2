"""How much work may wait. A request beyond that is refused before its body is read."""

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from evcap.server.failures import failure

MAX_BODY = 200 * 10**6
MAX_WAITING = 64
MAX_WAITING_BYTES = 10 * MAX_BODY


class Admission:
    """Counts the POSTs, which are the requests that bring photos."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._sizes: list[int] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await self.app(scope, receive, send)
        request = Request(scope)
        size = int(request.headers.get("content-length", MAX_BODY))
        if size > MAX_BODY:
            message = f"larger than {MAX_BODY // 10**6} MB: scale the photo down, or use the command line"
            return await failure(request, 413, message)(scope, receive, send)
        if len(self._sizes) >= MAX_WAITING or sum(self._sizes) + size > MAX_WAITING_BYTES:
            busy = failure(request, 503, "the queue is full: try again shortly", {"Retry-After": "2"})
            return await busy(scope, receive, send)
        self._sizes.append(size)
        try:
            return await self.app(scope, receive, send)
        finally:
            self._sizes.remove(size)
