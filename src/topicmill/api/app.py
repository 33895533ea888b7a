"""The routes, and what a request must be to reach them.

- `POST /score` takes `texts` and, if you like, `ids`. It gives `release`, and `results` with the
  columns of `assignments.parquet`.
- `GET /topics` gives `release`, and `topics` with the rows of `topics.parquet`.
- `GET /health` gives `release`, and `status`: `ok`, or `behind` with the `problem` if the current
  release cannot be loaded.

A token goes in the header `Authorization: Bearer TOKEN`. Requests of over about 4,000 characters
take turns in a second process, with its own copy of the model, so that short ones do not wait.

The errors are 401 for a wrong token, 403 for another host's name, 413 past 10,000 texts or 10 MB,
422 for JSON of another form, and 503 if that second process was killed.
"""

import asyncio
import json
import secrets
from ipaddress import ip_address
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from topicmill.api.long_requests import LongScorer
from topicmill.api.scorer import SHORT_CHARACTERS, CurrentModel, Documents, Scorer
from topicmill.errors import InputError, PassingError

TOKEN_VARIABLE = "TOPICMILL_API_TOKEN"
MOST_TEXTS = 10_000
MOST_BYTES = 10_000_000

_FORM = 'Send JSON of the form {"texts": ["first", "second"]}, and "ids" beside it if you like.'


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def make_app(current: CurrentModel, token: str | None) -> FastAPI:
    async def admit(request: Request) -> None:
        if token:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            fits = secrets.compare_digest(given.strip().encode("latin-1"), token.encode())
            if not (fits and scheme.lower() == "bearer"):
                message = "Send the header `Authorization: Bearer TOKEN`, with the server's token."
                raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        # A web page can reach loopback under a name of its own.
        elif not is_loopback(request.url.hostname or ""):
            raise HTTPException(403, f"Call localhost, or start the server with {TOKEN_VARIABLE}.")

    # FastAPI's own pages load their scripts from the internet.
    app, scorer = FastAPI(openapi_url=None, dependencies=[Depends(admit)]), Scorer(current)
    long_scorer = LongScorer(current.root, scorer)

    @app.post("/score")
    async def score(request: Request) -> JSONResponse:
        body = await _body(request)
        # Handing a short body to a thread takes longer than reading it.
        is_short = len(body) <= SHORT_CHARACTERS
        documents = _documents(body) if is_short else await run_in_threadpool(_documents, body)
        submit = long_scorer.submit if documents.cost > SHORT_CHARACTERS else scorer.submit
        try:
            return JSONResponse(await asyncio.wrap_future(submit(documents)))
        except (InputError, UnicodeError, PassingError) as error:
            raise HTTPException(503 if type(error) is PassingError else 422, str(error)) from error

    @app.get("/topics")
    def topics() -> JSONResponse:
        model = current.get()
        return JSONResponse({"release": model.release, "topics": model.topics.to_dicts()})

    @app.get("/health")
    def health() -> dict[str, Any]:
        release, problem = current.get().release, current.problem
        return {"status": "behind" if problem else "ok", "release": release, "problem": problem}

    return app


async def _body(request: Request) -> bytearray:
    refusal = HTTPException(413, f"A request may have {MOST_BYTES:,} bytes. Send fewer texts.")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise refusal
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BYTES:
                raise refusal
    except ClientDisconnect as error:
        raise HTTPException(400, "The request was cut short.") from error
    return body


def _documents(body: bytearray) -> Documents:
    try:
        content = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPException(422, f"The request is not JSON in UTF-8. {_FORM}") from error
    match content:
        case {"texts": list(texts), **others} if others.keys() <= {"ids"}:
            ids = others.get("ids")
        case _:
            raise HTTPException(422, _FORM)
    if len(texts) > MOST_TEXTS:
        message = f"A request may have {MOST_TEXTS:,} texts, and this has {len(texts):,}."
        raise HTTPException(413, message)
    if ids is not None and not (isinstance(ids, list) and all(type(i) in (str, int) for i in ids)):
        raise HTTPException(422, '"ids" must be a list of strings or whole numbers.')
    if not all(isinstance(text, str | None) for text in texts):
        raise HTTPException(422, '"texts" must be a list of strings.')
    if ids is not None and len(ids) != len(texts):
        raise HTTPException(422, f"There are {len(texts):,} texts and {len(ids):,} ids.")
    return Documents(texts, ids or list(range(len(texts))))
