"""The bounded sample of passages that the models learn from, in a large corpus.

Keys draw it, so it depends on no order and changes little from one refresh to the next.
"""

import numpy as np
import polars as pl

from topicmill.changes.arrivals import text_hashes
from topicmill.changes.passages import passage_keys
from topicmill.workspace.paths import Workspace
from topicmill.workspace.reading import held_out_mask, runs_by_shard
from topicmill.workspace.schemas import RECENT, SAMPLE, VOCABULARY

MOST_PASSAGES = 100_000
_MOST_RECENT = 30_000
# A rare topic has rare words, and a new one has few documents yet. Each has better odds.
_UNUSUAL_SHARE, _BETTER_ODDS = 0.01, 10


def write_sample(workspace: Workspace) -> int:
    """Returns its size, which is 0 if the models can learn from every passage."""
    keys, candidates = np.zeros(0, np.uint64), np.flatnonzero(~held_out_mask(workspace))
    if len(candidates) > MOST_PASSAGES:
        table = passage_keys(workspace, text_hashes(workspace))[candidates]
        keys, rarity = table["key"].to_numpy(), _rarity(workspace)[candidates]
        is_recent = table["text_hash"].is_in(RECENT.read_or_empty(workspace)["text_hash"].implode())
        favours = is_recent.to_numpy() + 1 * (rarity > np.quantile(rarity, 1 - _UNUSUAL_SHARE))
        lots = keys / _BETTER_ODDS**favours
        keys = np.sort(keys[np.argpartition(lots, MOST_PASSAGES)[:MOST_PASSAGES]])
    SAMPLE.write(workspace, {"key": keys})
    return len(keys)


def recent_texts(earlier: pl.DataFrame, before: pl.Series, now: pl.Series) -> pl.DataFrame:
    """The latest arrivals. `before` and `now` are the release's texts and the source's."""
    new = now.filter(~now.is_in(before.implode())).unique().sort()
    return pl.concat([new.to_frame(), earlier]).unique(maintain_order=True).head(_MOST_RECENT)


def _rarity(workspace: Workspace) -> np.ndarray:
    """Each passage's mean of minus the log of its words' counts in the corpus."""
    surprises = -np.log1p(VOCABULARY.read(workspace, ["count"])["count"].to_numpy())
    return np.concatenate(
        [
            np.add.reduceat(surprises[runs.tokens], runs.offsets[:-1]) / runs.lengths
            for runs in runs_by_shard(workspace)
        ]
    )
