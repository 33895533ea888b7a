"""The routes. Only a tab that was given the address, with its token, can reach any of them."""

import secrets
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Annotated, Any

from fastapi import APIRouter, Body, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse

from topicmill.editor import reviewing
from topicmill.editor.changes import Change
from topicmill.editor.desk import Busy, Desk
from topicmill.editor.files import Conflict
from topicmill.editor.state import Record, describe_desk, version_of
from topicmill.errors import InputError, TopicmillError

_HOSTS = ("127.0.0.1", "localhost")
_MOST_BYTES = 2_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    # With `no-referrer`, a browser would not name the origin of our own requests.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_STATUSES: dict[type, int] = {Busy: 423, Conflict: 409, InputError: 422}
_KINDS = {"js": "text/javascript", "css": "text/css"}
_UNKNOWN = "Open the address that `topicmill open` printed. It is another at each start."


def make_app(desk: Desk, token: str, tickets: set[str]) -> FastAPI:
    """A ticket leads to the token once, and so may stand in a command line that others can see."""
    app, routes = FastAPI(openapi_url=None), APIRouter(prefix=f"/{token}")

    @app.middleware("http")
    async def admit(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        given = request.scope["path"].partition("/")[2].partition("/")[0]
        if refusal := _refusal(request):
            response: Response = PlainTextResponse(refusal, 403)
        elif secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            response = await answer(request)
        elif given in tickets:
            tickets.remove(given)
            response = RedirectResponse(f"/{token}/")
        else:
            response = PlainTextResponse(_UNKNOWN, 403)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(TopicmillError)
    @app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> Response:
        return JSONResponse({"error": str(error)}, _STATUSES.get(type(error), 500))

    @app.exception_handler(RequestValidationError)
    def refuse_form(*_: Any) -> Response:
        return JSONResponse({"error": "That request is not one that the page makes."}, 422)

    @routes.get("/")
    def report() -> Response:
        try:
            draft = desk.draft()
        except InputError:
            return RedirectResponse("edit")  # It says what is wrong.
        return HTMLResponse(with_controls(draft.report(), version_of(draft)))

    @routes.get("/edit")
    def editor() -> Response:
        return HTMLResponse(_asset("editor.html"))

    @routes.get("/static/{name}")
    def static(name: str) -> Response:
        if not (kind := _KINDS.get(name.rpartition(".")[2])) or not (text := _asset(name)):
            return Response(status_code=404)
        return Response(text, media_type=kind)

    @routes.get("/state")
    def state() -> Response:
        return JSONResponse(describe_desk(desk))

    @routes.get("/ready")
    def ready() -> Record:
        """It answers once the report has been drawn anew."""
        (draft := desk.draft()).report()
        return {"version": version_of(draft)}

    @routes.get("/suggestions")
    def suggestions() -> Record:
        return desk.draft().suggestions()

    @routes.post("/edit")
    def edit(changes: list[Change]) -> Response:
        return JSONResponse({"told": desk.edit(changes), "state": describe_desk(desk)})

    @routes.post("/undo")
    def undo(words: Annotated[str, Body(embed=True)]) -> Response:
        return JSONResponse({"told": desk.undo(words), "state": describe_desk(desk)})

    @routes.post("/publish")
    def publish() -> Response:
        desk.publish()
        return JSONResponse({"state": describe_desk(desk)})

    @routes.post("/rows")
    def rows(wanted: reviewing.Wanted) -> list[Record]:
        return reviewing.rows_to_review(desk.draft(), wanted)

    @routes.get("/row")
    def row(doc_id: Annotated[str, Query()]) -> Record:
        return reviewing.one_row(desk.draft(), doc_id)

    @routes.post("/reviews")
    def reviews(given: list[reviewing.Review]) -> Record:
        return reviewing.save_reviews(desk, given)

    app.include_router(routes)
    return app


def with_controls(report: str, version: str) -> str:
    """The report as it is forwarded may not even reach its own server."""
    page = report.replace("; script-src ", "; connect-src 'self'; script-src 'self' ", 1)
    style = f"<style>{_asset('desk.css')}</style>"
    scripts = "".join(
        f'<script src="static/{name}.js" data-version="{version}"></script>'
        for name in ("desk", "picker", "dialogs", "overlay")
    )
    start, _, end = page.rpartition("</body>")
    return f"{start}{style}{scripts}</body>{end}"


def _refusal(request: Request) -> str | None:
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    # A web page can reach loopback under a name of its own. A tunnel may change the port.
    if host.partition(":")[0] not in _HOSTS:
        return f"Only {' and '.join(_HOSTS)} are answered."
    if origin != f"http://{host}" and (origin or request.method != "GET"):
        return "Only the page itself may ask for this."
    length = request.headers.get("content-length", "")
    if request.method != "GET" and not (length.isdecimal() and int(length) <= _MOST_BYTES):
        return f"A request may have {_MOST_BYTES:,} bytes, and must say how many."
    return None


def _asset(name: str) -> str:
    """Empty if there is none."""
    folders = (files(f"topicmill.{package}") / "templates" for package in ("editor", "report"))
    found = (file for folder in folders for file in folder.iterdir() if file.name == name)
    return next((file.read_text(encoding="utf-8") for file in found), "")
