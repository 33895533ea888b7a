"""Notices of what tracking and splitting did to the rows."""

from collections.abc import Iterator

import polars as pl

from topicmill.core.confidence import SURE_CONFIDENCE
from topicmill.model.curation.fates import listed
from topicmill.model.model import Past
from topicmill.model.names import automatic_name
from topicmill.model.registry import Notice
from topicmill.model.verdicts import Verdicts

# A found topic is swallowed once a tracked one has this share of it, and so many passages.
_SWALLOWED, _LEAST_PASSAGES = 0.7, 10


def outcomes(verdicts: Verdicts, topics: pl.DataFrame, past: Past | None) -> Iterator[Notice]:
    """`topics` are the rows of topics.parquet. A split is told once."""
    registry = verdicts.model.registry
    sizes = dict(topics["topic_id", "mentioned"].rows())

    def label(topic_id: int) -> str:
        return f"{topic_id} (“{registry.names[topic_id]}”)"

    def as_it_was(topic_id: int) -> str:
        """Its name now goes by what is left of it."""
        terms = topics.filter(topic_id=topic_id)["terms"].item()
        return f"{topic_id} ({automatic_name(terms.to_list())})"

    for topic_id, name in topics.filter("tracked", mentioned=0)["topic_id", "name"].rows():
        message = f"No row fits the tracked topic “{name}”. Examples or reviews may help it."
        yield Notice(topic_id=topic_id, message=message)
    for topic_id, swallowed in _swallowed(verdicts).items():
        yield Notice(
            topic_id=topic_id,
            message=f"The tracked topic “{registry.names[topic_id]}” has taken most of "
            f"{listed([*map(as_it_was, swallowed)])}. If that is the same subject, merge them. "
            "If not, track it too.",
        )
    told = past.model.guidance.ids.parts if past else {}
    for key, parts in registry.guided.parts.items():
        if told.get(key) != parts:
            whole = (registry.arrangement.merged.get(part, part) for part in parts)
            went = [f"{sizes[part]:,} in {label(part)}" for part in dict.fromkeys(whole)]
            message = f"Topic {parts[0]} is split as you asked. Its rows are now {listed(went)}."
            yield Notice(topic_id=parts[0], message=message)


def _swallowed(verdicts: Verdicts) -> dict[int, list[int]]:
    registry, found = verdicts.model.registry, dict[int, list[int]]()
    if not (tracked := [*registry.guided.tracked.values()]):
        return found
    passages = verdicts.passages.filter(pl.col("found_confidence") >= SURE_CONFIDENCE)
    pairs = passages.group_by(registry.merging(pl.col("found_id", "topic_id"))).len()
    least = (_SWALLOWED * pl.col("len").sum().over("found_id")).clip(_LEAST_PASSAGES)
    pairs = pairs.filter(pl.col("len") >= least, pl.col("found_id") != pl.col("topic_id"))
    for topic_id, own in sorted(pairs["topic_id", "found_id"].rows()):
        if topic_id in tracked and own not in registry.arrangement.hidden:
            found.setdefault(topic_id, []).append(own)
    return found
