"""The application: routes, the page, and the guards around them."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from evcap.captioner import Captioner
from evcap.files import data_dir
from evcap.server import failures
from evcap.server.admission import MAX_BODY, Admission
from evcap.server.guard import Guard
from evcap.server.ratings import Ratings
from evcap.server.routes import captions, memory, openai, ratings
from evcap.server.worker import Worker

PAGE = Path(__file__).with_name("page")


def create_app(
    captioner: Captioner, model: str = "default", token: str | None = None, local: bool = True
) -> FastAPI:
    """`model` is what replies call the model. A `local` server answers to loopback names only."""
    app = FastAPIOffline(
        title="evcap",
        summary="Captions photos, with your own names for things. It does not chat.",
        version=version("evcap"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},  # else the docs page calls an outside service
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        max_body_size=MAX_BODY,
        exception_handlers=failures.HANDLERS,
        responses=failures.DOCUMENTED,
    )
    worker = Worker(captioner)
    # The guard checks the token, before a body is read. This gives the docs page its Authorize button.
    documented = [Depends(HTTPBearer(auto_error=False))] if token else []
    for router in (
        captions.routes(worker, model),
        memory.routes(worker),
        ratings.routes(Ratings(data_dir() / "ratings.db"), model),
        openai.routes(worker, model),
    ):
        app.include_router(router, dependencies=documented)

    @app.get("/health", tags=["server"])
    async def health() -> dict[str, str]:
        """Answers once the model is loaded. It needs no token."""
        return {"status": "ok", "version": app.version}

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html")

    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers will not run
    app.mount("/page", StaticFiles(directory=PAGE))
    app.add_middleware(Admission)
    app.add_middleware(Guard, token=token, local=local)
    return app
