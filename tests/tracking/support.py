"""A local receiver, and releases and runs that need no models."""

import json
import shutil
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

from tests.support import planted_rows, write_csv
from topicmill.core.fingerprint import file_digest
from topicmill.model.registry import MODELS
from topicmill.pipeline.record import recorded
from topicmill.releases import publishing
from topicmill.settings.params import load_params, override, render
from topicmill.store import stored
from topicmill.store.paths import LINEAGES, Workspace
from topicmill.store.release import current_release
from topicmill.store.schemas import TOPICS


def bare_workspace(root):
    root.mkdir()
    (root / "params.yaml").write_text("seed: 0\n")
    return Workspace(root)


def publish(workspace, highest_id=3, alert=None, **more_changes):
    previous, name = current_release(workspace), publishing.next_name(workspace)
    for model in MODELS:
        stored.store(LINEAGES[model].path(workspace), {"highest_id": highest_id})
    publishing.remove_leftovers(workspace)
    folder = workspace.releases / ".unfinished"
    shutil.copytree(workspace.root / "models", folder / "models")
    topic = {column.name: [None if column.nullable else 0] for column in TOPICS.schema}
    words = {"model": ["ecrtm"], "name": [name], "terms": [["a"]], "negative_terms": [["b"]]}
    TOPICS.write(folder, topic | words)
    (folder / "index.html").write_text(f"<h1 id='topic-0'>Report {name}</h1>")
    new = {"kind": "new", "topic_id": 0, "related_ids": [77]}
    changes = {
        "since": "000001",
        "documents": {"added": 100, "changed": 0, "removed": 0},
        "lineage": {"ecrtm": {"kept": 4}},
        "self_check": None,
        "plan": None,
        "alerts": [new | {"summary": alert}] if alert else [],
    } | more_changes
    stored.store(folder / "changes.json", changes)
    manifest = {
        "release": name,
        "previous": previous and previous.name,
        "changes_first_in": name,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "measures": {"rows": 500, "unreadable": 0, "npmi": 0.3, "held_out_fit": None},
        "gate": [],
        "sha256": {
            path.relative_to(folder).as_posix(): file_digest(path, "sha256")
            for path in folder.rglob("*.*")
        },
    }
    return publishing.publish(workspace, folder, manifest)


def run_ending_in(workspace, ending):
    """`ending` is an outcome, or an error to raise."""
    expected = () if isinstance(ending, str) else type(ending)
    with suppress(expected), recorded(workspace) as run:
        if expected:
            raise ending
        run.outcome = ending


def add(workspace, number, count=60, **options):
    rows = planted_rows(count, seed=number, **options)
    return write_csv(workspace.root / "inbox" / f"{number}.csv", rows)


def change(workspace, *settings):
    workspace.params.write_text(render(override(load_params(workspace.params), settings)))


def ids_by_theme(folder):
    topics = TOPICS.read(folder).filter(model="ecrtm")
    return {terms[0][:4]: topic_id for topic_id, terms in topics["topic_id", "terms"].rows()}


@contextmanager
def webhook():
    """A receiver whose URL holds a password. It takes messages while `status` is 200."""
    state = SimpleNamespace(messages=[], status=200, failing=())

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = 500 if message.get("topic") in state.failing else state.status
            if status == 200:
                state.messages.append(message)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"json://me:s3cr3t@127.0.0.1:{server.server_port}/s3cr3t"
        state.port = server.server_port
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield state
        server.shutdown()
