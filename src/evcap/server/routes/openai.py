"""OpenAI's routes, for the photo tools that speak them. They caption and do not chat."""

import asyncio
import json
import time
from collections.abc import Iterable
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from evcap.errors import PhotoError
from evcap.server import openai_replies as replies
from evcap.server.openai_requests import ChatRequest, Message, ResponsesRequest, photos_in
from evcap.server.worker import Worker


def routes(worker: Worker, model: str) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["OpenAI-style"])
    card = {"id": model, "object": "model", "created": int(time.time()), "owned_by": "evcap"}

    async def captions(messages: list[Message]) -> str:
        results = await asyncio.gather(*map(worker.caption, photos_in(messages)))
        for number, result in enumerate(results, 1):
            if result.error is not None:
                raise PhotoError(f"image {number}: {result.error}")
        return "\n".join(result.text for result in results)

    @router.post("/chat/completions")
    async def chat_completions(request: ChatRequest) -> Response:
        """Captions the last message that has images, one line each. It does not chat: text is ignored."""
        text = await captions(request.messages)
        if not request.stream:
            return JSONResponse(replies.completion(model, text))
        return _stream([*(f"data: {json.dumps(c)}" for c in replies.chunks(model, text)), "data: [DONE]"])

    @router.post("/responses")
    async def responses(request: ResponsesRequest) -> Response:
        """The same, for `input_image` parts."""
        response = replies.response(model, await captions(request.input))
        if not request.stream:
            return JSONResponse(response)
        return _stream(f"event: {e['type']}\ndata: {json.dumps(e)}" for e in replies.events(response))

    @router.get("/models")
    async def models() -> dict[str, Any]:
        """The one model that is loaded. It answers whichever model a request names."""
        return {"object": "list", "data": [card]}

    return router


def _stream(events: Iterable[str]) -> Response:
    """Beam search settles no word until it ends, so all the events are ready at once."""
    return Response("".join(f"{event}\n\n" for event in events), media_type="text/event-stream")
