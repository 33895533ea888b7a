"""Listening: on loopback, or anywhere with a token."""

import gc
import os
from pathlib import Path

import uvicorn
from threadpoolctl import threadpool_limits

from topicmill.api.app import TOKEN_VARIABLE, is_loopback, make_app
from topicmill.api.scorer import CurrentModel
from topicmill.core.listening import listen
from topicmill.errors import InputError


def serve_api(folder: str, host: str, port: int) -> None:
    """Until Ctrl-C or SIGTERM. Requests that have begun are then still answered."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token or is_loopback(host)):
        raise InputError(
            f"--host {host} is open to other machines, so it needs a token. Put one in the "
            f"environment variable {TOKEN_VARIABLE}, such as the output of `openssl rand -hex 24`."
        )
    current = CurrentModel(Path(folder).expanduser().resolve())
    listener = listen(host, port)
    address = f"[{host}]" if ":" in host else host
    whose = f"release {release}" if (release := current.get().release) else "the last run"
    print(f"Answering from {whose} on http://{address}:{listener.getsockname()[1]}", flush=True)
    config = uvicorn.Config(make_app(current, token), log_level="warning", access_log=False)
    # A full collection would go through all the libraries' objects, and take longer than a batch.
    gc.freeze()
    # After each small product, BLAS's threads would spin on the cores that the encoder needs.
    with threadpool_limits(1, "blas"):
        uvicorn.Server(config).run([listener])
