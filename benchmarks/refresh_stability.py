"""Do ids, main topics and quality last through refreshes of 20NG, and is a new group found?

python -m benchmarks.refresh_stability [growth] [withheld] [--seed N] [--rows N]
"""

import argparse
from itertools import pairwise
from typing import Any

import polars as pl

from benchmarks.refresh_support import growing, newsgroups
from topicmill import TopicModel
from topicmill.evaluation.clustering import purity

COLUMNS = {"ingest.id_column": "id", "ingest.text_column": "text"}
GROWTH, REFRESHES = 1.05, 5


def main_topics(model: TopicModel) -> pl.DataFrame:
    return model.assignments.select("topic_id", id="doc_id").drop_nulls()


def purity_of(model: TopicModel, documents: pl.DataFrame) -> float:
    rows = main_topics(model).join(documents, on="id")
    return purity(rows["label"].to_numpy(), rows["topic_id"].to_numpy())


def continuity(model: TopicModel) -> str:
    changes, had = model.changes, dict(model.topics["model"].value_counts().rows())
    kept = " and ".join(f"{own['kept']}/{had[name]}" for name, own in changes["lineage"].items())
    moved = changes["restated"]["moved"] / changes["restated"]["rows"]
    return (
        f"{changes['plan']['action']}, ids kept {kept}, main topic kept {1 - moved:.1%}, "
        f"alerts {len(changes['alerts'])}"
    )


def growth(documents: pl.DataFrame, settings: dict[str, Any]) -> None:
    """Five refreshes of 5% each, and then a cold fit of the same documents."""
    ends = [round(documents.height / GROWTH**left) for left in range(REFRESHES, -1, -1)]
    rows = documents.drop("label")
    models = growing((rows[a:b] for a, b in pairwise([0, *ends])), settings)
    print(f"first: {ends[0]:,} documents, purity {purity_of(next(models), documents):.3f}")
    for model in models:
        print(f"+5%: {continuity(model)}, purity {purity_of(model, documents):.3f}", flush=True)
    cold = model.update(rows, full=True)
    print(f"cold: {continuity(cold)}, purity {purity_of(cold, documents):.3f}")


def withheld(documents: pl.DataFrame, label: int, settings: dict[str, Any]) -> None:
    is_ours = pl.col("label") == label
    others, group = (documents.filter(own).drop("label") for own in (~is_ours, is_ours))
    before, model = growing([others, group], settings)
    rows = main_topics(model).join(documents, on="id")
    tally = rows.group_by("topic_id").agg(ours=is_ours.sum(), size=pl.len())
    best = tally.join(model.topics, on="topic_id").top_k(1, by="ours")
    topic_id, ours, size, terms = best.select("topic_id", "ours", "size", "terms").row(0)
    print(f"group {label} added: {continuity(model)}")
    print(
        f"  topic {topic_id} ({'old' if topic_id in before.topics['topic_id'] else 'new'} id; "
        f"{' '.join(terms[:6])}) has {ours / group.height:.0%} of it, {ours / size:.0%} pure"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["growth", "withheld"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--groups", type=int, nargs="+", default=[14, 10])
    parser.add_argument("--rows", type=int, default=10**9, help="at most")
    args = parser.parse_args()
    documents = newsgroups(args.seed)[: args.rows]
    # The words are shuffled, so a sentence model has nothing to read.
    settings = COLUMNS | {"seed": args.seed, "embed.sentences": None}
    if "growth" in args.parts:
        growth(documents, settings)
    for label in args.groups if "withheld" in args.parts else []:
        withheld(documents, label, settings)


if __name__ == "__main__":
    main()
