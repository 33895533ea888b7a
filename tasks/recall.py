"""Take over the last release's terms, and a sample of the documents that the source let go."""

import polars as pl

from topicmill.changes.arrivals import text_hashes
from topicmill.changes.baseline import find_origin, release_terms
from topicmill.changes.memory import still_remembered
from topicmill.changes.sampling import recent_texts
from topicmill.changes.waiting import models_may_stay, untrained_texts
from topicmill.curation.file import read_curation
from topicmill.pipeline.stage import Stage
from topicmill.releases.standing import made_from
from topicmill.settings.params import Params
from topicmill.text.preprocessor import Preprocessor
from topicmill.workspace.paths import CURATION, PREPROCESSOR, Workspace
from topicmill.workspace.schemas import (
    ARRIVALS,
    DOCUMENTS,
    EARLIER_TERMS,
    RECENT,
    REMEMBERED,
    UNTRAINED,
    WITNESSES,
)

_RECALLED = (REMEMBERED, EARLIER_TERMS, RECENT, UNTRAINED)


def run(workspace: Workspace, params: Params, warm: bool = True, last_run: str = "") -> None:
    """Without an origin, what is there stays: a release's own baseline reproduces it."""
    rows, terms, recent, untrained = (table.read_or_empty(workspace) for table in _RECALLED)
    origin, _ = find_origin(workspace, last_run) or (None, None)
    if origin:
        before = ARRIVALS.read(origin, ["text_hash"])["text_hash"]
        now = before if made_from(workspace, origin, DOCUMENTS) else text_hashes(workspace)
        witnesses = WITNESSES.read_or_empty(origin)
        rows = still_remembered(witnesses, before, now, params.refresh.remember)
        recent = recent_texts(RECENT.read_or_empty(origin), before, now)
        before, now = before.unique().sort(), now.unique().sort()
        # For the release's own texts, its own input: or publishing would make `preprocess` stale.
        terms, untrained = EARLIER_TERMS.read_or_empty(origin), UNTRAINED.read_or_empty(origin)
        if not now.equals(before):
            phrases = Preprocessor.load(PREPROCESSOR.path(origin)).phrases
            terms = pl.DataFrame({"term": [*dict.fromkeys([*phrases, *release_terms(origin)])]})
            untrained = untrained_texts(origin, before, now).to_frame()
        if untrained.height:
            tracked = read_curation(CURATION.path(workspace)).track
            if not (warm and models_may_stay(origin, params, tracked)):
                untrained = untrained.clear()
    found = rows.select(REMEMBERED.schema.names), terms, recent, untrained
    for table, content in zip(_RECALLED, found, strict=True):
        table.write(workspace, content)


STAGE = Stage(run, reads=(DOCUMENTS,), writes=_RECALLED, always=True)
