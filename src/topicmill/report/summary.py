"""What a run prints at its end."""

import polars as pl

from topicmill.report.shares import Shares
from topicmill.workspace.paths import REPORT, Workspace
from topicmill.workspace.schemas import ASSIGNMENTS

_TOPICS_SHOWN = 10
_TERMS_SHOWN = 4


def summarise(workspace: Workspace) -> str:
    statuses = ASSIGNMENTS.read(workspace, ["status"])["status"]
    tally = statuses.value_counts().sort("count", "status", descending=[True, False])
    counted = ", ".join(f"{count:,} {status}" for status, count in tally.rows())
    shares = Shares.read(workspace)
    topics = shares.topics.filter(~pl.col("hidden"))
    hidden = shares.topics.filter("hidden")["sure_documents"].sum()
    largest = topics.sort("share", descending=True, maintain_order=True).head(_TOPICS_SHOWN)
    lines = [
        f"{len(statuses):,} documents: {counted}.",
        f"{shares.unsure:,} fit no topic well, and count as Other."
        + (f" {hidden:,} are in hidden topics." if hidden else ""),
        f"The largest {largest.height} of {topics.height} topics:",
        f"{'id':>5}  share",
    ]
    for topic_id, share, name, terms in largest.select("topic_id", "share", "name", "terms").rows():
        said = name.lower().replace(",", " ").split()
        others = [term for term in terms if term not in said][:_TERMS_SHOWN]
        listed = f" ({', '.join(others)})" if others else ""
        lines.append(f"{topic_id:>5}  {share:>5.1%}  {name}{listed}")
    return "\n".join([*lines, f"Report: {REPORT.path(workspace)}"])
