"""Listening on loopback, and opening the user's browser."""

import logging
import os
import secrets
import sys
import threading
import webbrowser

import uvicorn

from topicmill.core.listening import listen
from topicmill.editor.app import make_app
from topicmill.editor.desk import Desk
from topicmill.store.paths import Workspace

_HOST = "127.0.0.1"


def serve_editor(workspace: Workspace, port: int) -> None:
    """Until Ctrl-C or SIGTERM."""
    # The page shows what becomes of each edit.
    logging.getLogger("topicmill").setLevel(logging.ERROR)
    with listen(_HOST, port) as listener:
        desk = Desk(workspace, warms_up=True)
        token, ticket = (secrets.token_urlsafe(24) for _ in range(2))
        origin = f"http://{_HOST}:{listener.getsockname()[1]}"
        print(f"{workspace.root.name} is open at {origin}/{token}/")
        print("Whoever has that address can read and edit it. Stop with Ctrl-C.", flush=True)
        if opens_browser := sys.stdout.isatty() and _has_screen():
            threading.Thread(
                target=webbrowser.open, args=[f"{origin}/{ticket}"], daemon=True
            ).start()
        app = make_app(desk, token, {ticket} if opens_browser else set())
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


def _has_screen() -> bool:
    """Without one, a browser for the terminal would take it over."""
    return sys.platform == "darwin" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
