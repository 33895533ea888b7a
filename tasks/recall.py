"""Remember a sample of the documents that a source has let go, so that their topics last."""

from topicmill.changes.arrivals import text_hashes
from topicmill.changes.baseline import find_origin
from topicmill.changes.memory import still_remembered
from topicmill.pipeline.stage import Stage
from topicmill.releases.standing import made_from
from topicmill.settings.params import Params
from topicmill.workspace.paths import Workspace
from topicmill.workspace.reading import read_remembered
from topicmill.workspace.schemas import ARRIVALS, DOCUMENTS, REMEMBERED, WITNESSES


def run(workspace: Workspace, params: Params, last_run: str = "") -> None:
    """Without an origin, what is there stays: a release's own baseline reproduces it."""
    origin, _ = find_origin(workspace, last_run) or (None, None)
    if origin is None:
        rows = read_remembered(workspace)
    elif not WITNESSES.path(origin).exists():
        rows = read_remembered(workspace).clear()
    else:
        before = ARRIVALS.read(origin, ["text_hash"])["text_hash"]
        now = before if made_from(workspace, origin, DOCUMENTS) else text_hashes(workspace)
        rows = still_remembered(WITNESSES.read(origin), before, now, params.refresh.remember)
    REMEMBERED.write(workspace, rows.select(REMEMBERED.schema.names))


STAGE = Stage(run, reads=(DOCUMENTS,), writes=(REMEMBERED,), always=True)
