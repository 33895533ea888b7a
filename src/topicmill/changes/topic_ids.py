"""ECRTM's ids follow their documents, of which each release keeps a sample: its witnesses."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from topicmill.changes import founders as founding
from topicmill.changes.arrivals import last_batch, unseen
from topicmill.changes.matching import (
    LEAST_HELD,
    LEAST_HELD_ON_RELEARNING,
    LEAST_WITNESSES,
    match,
    tally,
    topic_similarity,
)
from topicmill.changes.passages import KnownPassages
from topicmill.changes.succession import Predecessor
from topicmill.ecrtm import ECRTM, SURE_CONFIDENCE
from topicmill.model.catalogue import FOUNDERS, Lineage
from topicmill.workspace.schemas import REMEMBERED, WITNESSES

_WITNESSES = 5000
# This many of an id's founders are remembered for as long as it lives.
_ANCHORS = 30
_BLOCK = 50_000


@dataclass(frozen=True)
class Reading:
    """A model's view of the known passages."""

    model: ECRTM
    passages: KnownPassages

    def components(self, rows: np.ndarray) -> np.ndarray:
        """Each row's main one."""
        distinct, places = np.unique(rows, return_inverse=True)
        found = [np.zeros(0, np.int64)]
        for start in range(0, len(distinct), _BLOCK):
            found.append(self.model.transform(*self._inputs(distinct[start:][:_BLOCK])).argmax(1))
        return np.concatenate(found)[places]

    def judge(self, rows: np.ndarray, ids: np.ndarray) -> pl.DataFrame:
        """The `key`, `row`, `topic_id` and `sure` of rising rows."""
        inputs = self._inputs(rows)
        return self.passages.table[rows].select(
            "key",
            row=rows,
            topic_id=ids[self.model.transform(*inputs).argmax(axis=1)],
            sure=self.model.confidence(*inputs) >= SURE_CONFIDENCE,
        )

    def _inputs(self, rows: np.ndarray) -> tuple[Any, np.ndarray | None]:
        return self.passages.counts(rows), self.passages.vectors(rows)


def follow_topics(
    now: Reading, before: Predecessor | None, previous: ECRTM | None, settings: dict[str, Any]
) -> None:
    """Write the lineage, the founders and the witnesses. `previous` is the baseline's model."""
    workspace, founders = (
        now.passages.workspace,
        founding.read_founders(before, "ecrtm", now.passages),
    )
    if before and previous:
        lineage = _succeed(now, before, previous, founders, settings)
    else:
        lineage = Lineage.first("ecrtm", now.model.n_components, settings)
    lineage.save(workspace, "ecrtm")

    sample = now.passages.sample(_WITNESSES)
    staying = founding.first_by_key(founders, _ANCHORS)["row"].to_numpy()
    candidates = _candidates(now, lineage.ids, founding.unfounded(founders, lineage.ids))
    judged = now.judge(np.unique(np.concatenate([sample, staying, candidates])), lineage.ids)
    founders = founding.renewed(founders, lineage.ids, _clear_cases(judged).with_columns(pole=1))
    FOUNDERS["ecrtm"].write(workspace, founders.drop("row"))

    anchors = founding.first_by_key(founders, _ANCHORS)
    rows = np.union1d(sample, anchors["row"].to_numpy())
    copies = now.passages.copies(rows[rows < now.passages.in_source])
    # Remembered passages go on as they came, also those that this model could not read.
    witnesses = pl.concat([copies, REMEMBERED.read_or_empty(workspace)]).join(
        judged.drop("row"), on="key", how="left", maintain_order="left"
    )
    anchor = pl.col("key").is_in(anchors["key"].implode())
    WITNESSES.write(
        workspace, witnesses.with_columns(pl.col("sure").fill_null(False), anchor=anchor)
    )


def _succeed(
    now: Reading,
    before: Predecessor,
    previous: ECRTM,
    founders: pl.DataFrame,
    settings: dict[str, Any],
) -> Lineage:
    past = before.lineage("ecrtm")
    old_ids = past.ids
    shape = len(old_ids), now.model.n_components

    def whereabouts(passages: pl.DataFrame) -> np.ndarray:
        old = passages["topic_id"].replace_strict(
            old_ids, range(len(old_ids)), return_dtype=pl.Int64
        )
        return tally(old.to_numpy(), now.components(passages["row"].to_numpy()), shape)

    old, new = before.on_shared_terms(previous.components_, now.model.components_)
    by_terms = topic_similarity(old, new, before.term_totals[before.shared])
    last = whereabouts(_clear_cases(_witnesses(now.passages, before, previous, settings)))
    check = now.model.self_check_
    least = LEAST_HELD_ON_RELEARNING if check and check.acted else LEAST_HELD
    matching = match(last, whereabouts(founders), by_terms, least)
    lineage = before.successor("ecrtm", matching, settings)
    if not now.model.warm_start or (check and check.acted):
        hashes = now.passages.table["text_hash"][: now.passages.in_source]
        lineage = replace(lineage, learned_batch=last_batch(hashes, before.baseline))
    else:
        lineage = replace(lineage, learned_batch=past.learned_batch, self_check=past.self_check)
    if check:
        found = {"gap": check.gap, "release": before.baseline.since, "acted": check.acted}
        lineage = replace(lineage, self_check=found)
    return lineage


def _witnesses(
    passages: KnownPassages, before: Predecessor, previous: ECRTM, settings: dict[str, Any]
) -> pl.DataFrame:
    """The baseline's. If it had none or they are gone, its model's view of today's passages."""
    lineage = before.lineage("ecrtm")
    stored = WITNESSES.read_or_empty(before.baseline)["key", "topic_id", "sure"].drop_nulls()
    found = passages.find(stored)
    was, now = (each.get("embed", {}).get("sentences") for each in (lineage.settings, settings))
    if 2 * found.height > stored.height or was not in (None, now) or not before.shared.any():
        return found
    rows = passages.sample(_WITNESSES)
    seen = rows[~unseen(passages.table["text_hash"][rows], before.baseline)]
    rows = seen if len(seen) >= LEAST_WITNESSES * len(lineage.ids) else rows
    readable = passages if was else replace(passages, reader=None)
    return Reading(previous.reindex_terms(before.term_index), readable).judge(rows, lineage.ids)


def _clear_cases(judged: pl.DataFrame) -> pl.DataFrame:
    """The sure passages, and all those of a topic that has too few sure ones."""
    return judged.filter(pl.col("sure") | (pl.col("sure").sum().over("topic_id") < LEAST_WITNESSES))


def _candidates(now: Reading, ids: np.ndarray, wanted: list[int]) -> np.ndarray:
    """Rows of these topics. Confidence costs more than a topic does, so only some are judged."""
    if not wanted:
        return np.zeros(0, np.int64)
    rows = now.passages.sample(2 * founding.MOST_FOUNDERS * len(ids))
    found = now.passages.table[rows].select("key", row=rows, topic_id=ids[now.components(rows)])
    own = found.filter(pl.col("topic_id").is_in(wanted))
    return founding.first_by_key(own, founding.MOST_FOUNDERS)["row"].to_numpy()
