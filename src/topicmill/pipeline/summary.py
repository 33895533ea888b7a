"""What a run prints at its end."""

import polars as pl

from topicmill.model.verdicts import Verdicts
from topicmill.report.shares import Shares
from topicmill.store.models import load_model
from topicmill.store.parts import open_corpus
from topicmill.store.paths import REPORT, Workspace
from topicmill.store.schemas import TOPICS

_TOPICS_SHOWN = 10
_TERMS_SHOWN = 4


def summarise(workspace: Workspace) -> str:
    with open_corpus(workspace) as corpus:
        verdicts = Verdicts(load_model(workspace), corpus)
    statuses, merged = verdicts.rows["status"], verdicts.model.registry.merging(pl.col("topic_id"))
    tally = statuses.value_counts().sort("count", "status", descending=[True, False])
    counted = ", ".join(f"{count:,} {status}" for status, count in tally.rows())
    shares = Shares.of(
        TOPICS.read(workspace), verdicts.rows, verdicts.passages.with_columns(merged)
    )
    topics = shares.topics.filter(~pl.col("hidden"))
    largest = topics.sort("general", -pl.col("share"), maintain_order=True).head(_TOPICS_SHOWN)
    by = ", by weighted share" * shares.weighted
    lines = [
        f"{len(statuses):,} documents: {counted}.",
        f"{shares.unsure:,} fit no topic well, and count as Other."
        + (f" {shares.hidden:,} are in hidden topics." if shares.hidden else ""),
        f"The largest {largest.height} of {topics.height} topics{by}:",
        f"{'id':>5}  share",
    ]
    for topic_id, share, name, terms in largest.select("topic_id", "share", "name", "terms").rows():
        said = name.lower().replace(",", " ").split()
        others = [term for term in terms if term not in said][:_TERMS_SHOWN]
        listed = f" ({', '.join(others)})" if others else ""
        lines.append(f"{topic_id:>5}  {share:>5.1%}  {name}{listed}")
    return "\n".join([*lines, f"Report: {REPORT.path(workspace)}"])
