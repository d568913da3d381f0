"""The local server's routes. None leads to a file by name: images are asked for by their codes."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from aocones.core.errors import AOConesError, OutputError
from aocones.review.answers import Answers, Change, Question, printable
from aocones.review.figures import Json
from aocones.review.guard import Guard

_FILE_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
"""Of the page's files, as IANA registers them."""
_REFUSED, _TRY_AGAIN = 400, 503
_MASKED_ERRORS = {
    _REFUSED: "a file of this image cannot be read; a review that is not masked says which",
    _TRY_AGAIN: "the results folder cannot be written",
}
"""The library's own messages name the file."""


class _PageFiles(StaticFiles):
    """Does not trust the system's file types: Windows can call a script plain text, which no browser will run."""

    def file_response(
        self, full_path: str | os.PathLike[str], stat_result: os.stat_result, scope: Scope, status_code: int = 200
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        response.headers["Content-Type"] = _FILE_TYPES.get(Path(full_path).suffix, "application/octet-stream")
        return response


def review_app(answers: Answers, token: str) -> Starlette:
    """The web application, which answers only this computer's own pages, under the secret `token`."""

    def route(path: str, answer: Callable[[Question, bytes], Json | bytes], method: str = "GET") -> Route:
        def respond(parameters: dict[str, str], body: bytes) -> Response:
            try:
                found = answer(Question.model_validate(parameters), body)
            except ValidationError as error:
                return _json({"error": f"the request is malformed: {error.errors()[0]['msg']}"}, _REFUSED)
            except AOConesError as error:
                status = _TRY_AGAIN if isinstance(error, OutputError) else _REFUSED
                return _json(
                    {"error": _MASKED_ERRORS[status] if answers.role.is_masked else printable(str(error))}, status
                )
            return Response(found, media_type="image/png") if isinstance(found, bytes) else _json(found)

        async def endpoint(request: Request) -> Response:
            try:
                body = await request.body()
            except ClientDisconnect:
                return Response(status_code=_REFUSED)
            return await run_in_threadpool(respond, {**request.query_params, **request.path_params}, body)

        return Route(f"/api/{path}", endpoint, methods=[method])

    def about_image(answer: Callable[[Question], Json | bytes]) -> Route:
        return route(f"{{image}}/{answer.__name__}", lambda asked, body: answer(asked))

    routes = [
        route("news", lambda asked, body: answers.news(asked)),
        route("tables", lambda asked, body: answers.tables(), "POST"),
        route("{image}/edit", lambda asked, body: answers.edit(asked, Change.model_validate_json(body)), "POST"),
        *(about_image(answer) for answer in (answers.about, answers.state, answers.cones, answers.doubtful)),
        *(about_image(answer) for answer in (answers.covers, answers.visits)),
        *(about_image(answer) for answer in (answers.square, answers.tint)),
        Mount("/", _PageFiles(directory=Path(__file__).parent / "static", html=True)),
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)], middleware=[Middleware(Guard, token=token)])


def _json(content: Json, status: int = 200) -> Response:
    """In ASCII, so that any name can be sent."""
    return Response(json.dumps(content, allow_nan=False, separators=(",", ":")), status, media_type="application/json")
