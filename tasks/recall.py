"""Take over the last release's terms, and a sample of the documents that the source let go."""

import polars as pl

from topicmill.changes.arrivals import text_hashes
from topicmill.changes.baseline import find_origin, release_terms
from topicmill.changes.memory import still_remembered
from topicmill.changes.sampling import recent_texts
from topicmill.pipeline.stage import Stage
from topicmill.releases.standing import made_from
from topicmill.settings.params import Params
from topicmill.workspace.paths import Workspace
from topicmill.workspace.schemas import (
    ARRIVALS,
    DOCUMENTS,
    EARLIER_TERMS,
    RECENT,
    REMEMBERED,
    WITNESSES,
)


def run(workspace: Workspace, params: Params, last_run: str = "") -> None:
    """Without an origin, what is there stays: a release's own baseline reproduces it."""
    rows, terms = REMEMBERED.read_or_empty(workspace), EARLIER_TERMS.read_or_empty(workspace)
    recent = RECENT.read_or_empty(workspace)
    origin, _ = find_origin(workspace, last_run) or (None, None)
    if origin:
        before = ARRIVALS.read(origin, ["text_hash"])["text_hash"]
        now = before if made_from(workspace, origin, DOCUMENTS) else text_hashes(workspace)
        witnesses = WITNESSES.read_or_empty(origin)
        rows = still_remembered(witnesses, before, now, params.refresh.remember)
        recent = recent_texts(RECENT.read_or_empty(origin), before, now)
        # For the release's own texts, its own input: or publishing would make `preprocess` stale.
        terms = EARLIER_TERMS.read_or_empty(origin)
        if not now.unique().sort().equals(before.unique().sort()):
            terms = pl.DataFrame({"term": release_terms(origin)})
    REMEMBERED.write(workspace, rows.select(REMEMBERED.schema.names))
    EARLIER_TERMS.write(workspace, terms)
    RECENT.write(workspace, recent)


STAGE = Stage(run, reads=(DOCUMENTS,), writes=(REMEMBERED, EARLIER_TERMS, RECENT), always=True)
