"""What an OpenAI-style client sends, and the photos in it. Fields that are not named here are ignored."""

import base64
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator

from evcap.errors import UsageError

MAX_IMAGES = 64


def _list_or_nothing(value: Any) -> Any:
    """Plain text may stand in for a list of parts or messages, and holds no image."""
    return [] if value is None or isinstance(value, str) else value


class ImageUrl(BaseModel):
    url: str


class Part(BaseModel):
    image_url: ImageUrl | str | None = None


class Message(BaseModel):
    content: Annotated[list[Part], BeforeValidator(_list_or_nothing)] = []


class Format(BaseModel):
    type: Literal["text"] = "text"  # a client that asks for JSON must not be given a caption


class TextOptions(BaseModel):
    format: Format | None = None


class ChatRequest(BaseModel):
    messages: list[Message]
    stream: bool | None = False
    response_format: Format | None = None
    n: Literal[1] | None = 1


class ResponsesRequest(BaseModel):
    input: Annotated[list[Message], BeforeValidator(_list_or_nothing)]
    stream: bool | None = False
    text: TextOptions | None = None


def photos_in(messages: list[Message]) -> list[bytes]:
    """Those of the last message that has any."""
    for message in reversed(messages):
        if images := [part.image_url for part in message.content if part.image_url is not None]:
            if len(images) > MAX_IMAGES:
                raise UsageError(f"more than {MAX_IMAGES} images in one message: send fewer")
            return [_decode(image if isinstance(image, str) else image.url) for image in images]
    raise UsageError("no image: evcap captions photos and does not chat: send one as a data: URL")


def _decode(url: str) -> bytes:
    header, _, payload = url.partition(",")
    if not (header.startswith("data:") and header.endswith(";base64")):
        raise UsageError("the server fetches no URL and reads no path: send the image as a base64 data: URL")
    try:
        return base64.b64decode(payload)
    except ValueError as error:
        raise UsageError("the image's base64 is damaged: encode it again") from error
