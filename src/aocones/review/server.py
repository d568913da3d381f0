"""The local server. It has no route to a file by name: images are asked for by their number in the study."""

import os
import secrets
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aocones.core.errors import AOConesError, InputError
from aocones.core.window import Window
from aocones.publish.report.panels import certainty
from aocones.results.grading.edits import Edits
from aocones.results.grading.logs import Coordinate, Edit, EditLog, StaleEditError
from aocones.results.pairs import partner_of
from aocones.results.records import Record, read_record
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview, Json
from aocones.study.report import report_study

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LARGEST_REQUEST = 1_000_000
_FILE_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
"""Of the page's files, as IANA registers them."""


class _Asked(BaseModel):
    """The parameters of every request about an image."""

    image: int = Field(ge=0)
    level: int = Field(default=0, ge=0, le=12)
    column: int = Field(default=0, ge=0)
    row: int = Field(default=0, ge=0)
    paired: bool = False
    left: Coordinate = 0
    top: Coordinate = 0
    right: Coordinate = 1
    bottom: Coordinate = 1
    cells: bool = False
    after: int = Field(default=-1, ge=-1)


class _Change(BaseModel):
    revision: int
    edit: Edit
    near: tuple[Coordinate, Coordinate] | None = None


class _PageFiles(StaticFiles):
    """Does not trust the system's file types: Windows can call a script plain text, which no browser will run."""

    def file_response(
        self, full_path: str | os.PathLike[str], stat_result: os.stat_result, scope: Scope, status_code: int = 200
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        response.headers["Content-Type"] = _FILE_TYPES.get(Path(full_path).suffix, "application/octet-stream")
        return response


class _Guard:
    """Other programs and other sites can reach loopback too."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._prefix = app, f"/{token}/".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        host, length = headers.get("host", ""), headers.get("content-length", "0")
        allowed = (
            secrets.compare_digest(scope["raw_path"][: len(self._prefix)], self._prefix)
            and host.partition(":")[0] in ("127.0.0.1", "localhost")
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and "transfer-encoding" not in headers
            and int(length) <= _LARGEST_REQUEST
        )
        refusal = PlainTextResponse("Open the whole address that 'aocones review' printed.", 403)
        await (self._app if allowed else refusal)(scope, receive, send_with_headers)


def _to_review(results: Path) -> list[Record]:
    """A pair is reviewed once: on its lead image, unless a grader has begun on the other."""

    def is_wanted(record: Record) -> bool:
        if not (record.pairing and (partner := partner_of(results, record))) or Edits(results, record).is_frozen:
            return True
        return record.pairing.is_lead and not Edits(results, partner).is_frozen

    return list(filter(is_wanted, read_records(results)))


class ReviewServer:
    """Serves one grader's review of one results folder, under a secret `token`."""

    def __init__(self, results: Path, grader: str) -> None:
        self.token = secrets.token_urlsafe(18)
        self._results, self._grader = results, grader
        self._records = sorted(_to_review(results), key=lambda each: certainty(each, each.measurements.whole))
        if not self._records:
            raise InputError(f"{results} holds no counted image")
        self._review, self._lock = lru_cache(3)(self._open), threading.Lock()

    def app(self) -> Starlette:
        """The web application, which answers only this computer's own pages."""
        routes = [
            self._route("/api/queue", self._queue),
            self._route("/api/tables", self._tables, "POST"),
            self._route("/api/{image}/edit", self._edit, "POST"),
            self._route("/api/{image}/{what}", self._look),
            Mount("/", _PageFiles(directory=Path(__file__).parent / "static", html=True)),
        ]
        return Starlette(
            routes=[Mount(f"/{self.token}", routes=routes)], middleware=[Middleware(_Guard, token=self.token)]
        )

    def _route(self, path: str, answer: Callable[[dict[str, str], bytes], Json | bytes], method: str = "GET") -> Route:
        def locked(parameters: dict[str, str], body: bytes) -> Response:
            with self._lock:
                try:
                    found = answer(parameters, body)
                except StaleEditError as error:
                    self._review.cache_clear()
                    return JSONResponse({"error": str(error)}, 409)
                except (AOConesError, ValidationError) as error:
                    return JSONResponse({"error": _printable(str(error))}, 400)
            return Response(found, media_type="image/png") if isinstance(found, bytes) else JSONResponse(found)

        async def endpoint(request: Request) -> Response:
            return await run_in_threadpool(
                locked, {**request.query_params, **request.path_params}, await request.body()
            )

        return Route(path, endpoint, methods=[method])

    def _open(self, image: int) -> ImageReview:
        if image >= len(self._records):
            raise InputError("there is no such image")
        return ImageReview(self._results, read_record(self._results, self._records[image].stem), self._grader)

    def _queue(self, parameters: dict[str, str], body: bytes) -> Json:
        """Only this grader's own progress shows."""
        images = [
            {
                "name": _printable(record.entry.label),
                "status": record.status,
                "reason": record.reason,
                "height": record.shape[0],
                "width": record.shape[1],
                "review": EditLog.of(Edits(self._results, record).folder, self._grader).review,
            }
            for record in self._records
        ]
        return {"grader": self._grader, "images": images}

    def _look(self, parameters: dict[str, str], body: bytes) -> Json | bytes:
        asked = _Asked.model_validate(parameters)
        review = self._review(asked.image)
        match parameters["what"]:
            case "tile":
                return review.tile(asked.level, asked.column, asked.row, asked.paired)
            case "cones":
                return review.cones(Window(asked.left, asked.top, asked.right, asked.bottom), asked.cells)
            case "doubtful":
                return review.doubtful(asked.after)
        return review.state()

    def _edit(self, parameters: dict[str, str], body: bytes) -> Json:
        change = _Change.model_validate_json(body)
        return self._review(_Asked.model_validate(parameters).image).edit(change.edit, change.revision, change.near)

    def _tables(self, parameters: dict[str, str], body: bytes) -> Json:
        report_study(self._results)
        return {}


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
