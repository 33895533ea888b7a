"""Do ids, main topics and quality last through refreshes of 20NG, and is a new group found?

python -m benchmarks.refresh_stability [growth] [withheld] [--seed N]
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.refresh_support import feed, new_workspace, newsgroups
from topicmill.evaluation.clustering import purity
from topicmill.flows.start import refresh
from topicmill.operations.history import Run
from topicmill.store.baseline import TRAINED
from topicmill.store.paths import Workspace
from topicmill.store.release import current_release
from topicmill.store.schemas import ASSIGNMENTS, TOPICS

COLUMNS = ("ingest.id_column=id", "ingest.text_column=text")
GROWTH, REFRESHES = 1.05, 5


def main_topics(workspace: Workspace) -> pl.DataFrame:
    rows = ASSIGNMENTS.read(workspace.current_release, ["doc_id", "topic_id"])
    return rows.drop_nulls().rename({"doc_id": "id"})


def purity_of(workspace: Workspace, documents: pl.DataFrame) -> float:
    rows = main_topics(workspace).join(documents, on="id")
    return purity(rows["label"].to_numpy(), rows["topic_id"].to_numpy())


def training(run: Run) -> dict[str, float]:
    times = zip(run.stages, run.stage_seconds, strict=True)
    return {stage: round(seconds, 2) for stage, seconds in times if stage in TRAINED}


def continuity(workspace: Workspace, before: pl.DataFrame) -> str:
    changes = current_release(workspace).changes
    same = before.join(main_topics(workspace), on="id")
    return (
        f"ids kept {changes['lineage']['ecrtm']['kept']}/50 and "
        f"{changes['lineage']['ica']['kept']}/12, "
        f"main topic kept {(same['topic_id'] == same['topic_id_right']).mean():.1%}, "
        f"alerts {len(changes['alerts'])}"
    )


def growth(workspace: Workspace, documents: pl.DataFrame) -> None:
    """Five refreshes of 5% each, and then a cold fit of the same documents."""
    size = int(documents.height / GROWTH**REFRESHES)
    feed(workspace, documents[:size])
    print(f"first release: {size:,} documents, purity {purity_of(workspace, documents):.3f}")
    for _ in range(REFRESHES):
        before, start, size = main_topics(workspace), size, round(size * GROWTH)
        warm = training(feed(workspace, documents[start:size]))
        warm_purity = purity_of(workspace, documents)
        print(f"+5%: {continuity(workspace, before)}, purity {warm_purity:.3f}, seconds {warm}")
    before = main_topics(workspace)
    cold = training(refresh(workspace, full=True))
    cold_purity = purity_of(workspace, documents)
    print(f"cold: {continuity(workspace, before)}, purity {cold_purity:.3f}, seconds {cold}")
    print(f"warm less cold purity: {warm_purity - cold_purity:+.3f}")
    print(f"cold / warm training time: {sum(cold.values()) / sum(warm.values()):.1f}")


def withheld(workspace: Workspace, documents: pl.DataFrame, label: int) -> None:
    group = documents.filter(label=label)
    feed(workspace, documents.filter(pl.col("label") != label))
    before = main_topics(workspace)
    feed(workspace, group)
    rows = main_topics(workspace).join(documents, on="id")
    tally = rows.group_by("topic_id").agg(ours=(pl.col("label") == label).sum(), size=pl.len())
    best = tally.join(TOPICS.read(workspace.current_release), on="topic_id").top_k(1, by="ours")
    topic_id, ours, size, terms = best.select("topic_id", "ours", "size", "terms").row(0)
    print(f"group {label} added: {continuity(workspace, before)}")
    print(
        f"  topic {topic_id} ({'old' if topic_id in before['topic_id'] else 'new'} id; "
        f"{' '.join(terms[:6])}) has {ours / group.height:.0%} of it, {ours / size:.0%} pure"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["growth", "withheld"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--groups", type=int, nargs="+", default=[14, 10])
    args = parser.parse_args()
    documents, settings = newsgroups(args.seed), (*COLUMNS, f"seed={args.seed}")
    with tempfile.TemporaryDirectory() as folder:
        if "growth" in args.parts:
            growth(new_workspace(Path(folder, "growth"), settings), documents)
        for label in args.groups if "withheld" in args.parts else []:
            withheld(new_workspace(Path(folder, str(label)), settings), documents, label)


if __name__ == "__main__":
    main()
