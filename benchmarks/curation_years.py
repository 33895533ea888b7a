"""Does a curation.yaml that uses every key hold through six monthly refreshes and a --full?

python -m benchmarks.curation_years [--counts-alone] [--refreshes N]
"""

import argparse

import polars as pl

import topicmill
from benchmarks.gated import pass_gate
from benchmarks.refresh_support import QUICK_ICA
from benchmarks.two_years import TOPICS, headlines
from topicmill import TopicModel

FIRST_MONTHS = 2
TRACK = {
    "Ukraine": ["Protesters Clash With Police in Kiev", "Russia Moves Troops Near Ukraine"],
    "Ebola": [],
}


def describe(model: TopicModel, edits: dict, first: TopicModel) -> str:
    """For each edit, how many of the sure rows that it first had are still where it put them."""
    rows, topics = model.assignments, model.topics
    registry, at_first = (each.edition.verdicts.model.registry for each in (model, first))
    pairs = first.assignments.filter("sure").join(rows, "doc_id", suffix="_now")

    def held(before: pl.Series | list[int], now: pl.Series | list[int]) -> str:
        own = pairs.filter(pl.col("topic_id").is_in(list(before)))
        return f"{own['topic_id_now'].is_in(list(now)).mean():.0%}"

    merge = [registry.arrangement.merged.get(i, i) for i in edits["merge"][0]]
    first_parts, parts = (next(iter(r.guided.parts.values()), []) for r in (at_first, registry))
    corrected = rows.filter(pl.col("doc_id").is_in(edits["corrections"]))
    target = registry.guided.tracked["Ukraine"]
    figures = {
        name: topics.filter(tracked=True, name=name)["sure_documents"][0] for name in TRACK
    } | {
        "merge": held(edits["merge"][0], merge),
        "parts": [held([old], [new]) for old, new in zip(first_parts, parts, strict=False)],
        "hidden": held(edits["hide"], topics.filter("hidden")["topic_id"]),
        "heading": held(edits["headings"]["Mine"], topics.filter(heading="Mine")["topic_id"]),
        "corrected": f"{(corrected['topic_id'] == target).sum()} of {corrected.height}",
    }
    notices = [f"\n    {notice['message']}" for notice in model.changes["notices"]]
    return "  ".join(f"{name} {value}" for name, value in figures.items()) + "".join(notices)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts-alone", action="store_true")
    parser.add_argument("--refreshes", type=int, default=6)
    args = parser.parse_args()
    settings = QUICK_ICA | ({"embed.sentences": None} if args.counts_alone else {})
    months = headlines().sort("month", "row").partition_by("month")
    source = pl.concat(months[:FIRST_MONTHS])
    columns = {"text_column": "text", "id_column": "row"}
    model = topicmill.fit(source["row", "text"], **columns, topics=TOPICS, settings=settings)
    ids = model.topics.filter(model="ecrtm").sort("sure_documents", descending=True)["topic_id"]
    elsewhere = model.assignments.filter(source["text"].str.contains("Russia|Putin"))["doc_id"][:5]
    edits = {
        "track": TRACK,
        "split": {ids[0]: 2},
        "merge": [ids[1:4].to_list()],
        "hide": ids[4:6].to_list(),
        "headings": {"Mine": ids[6:10].to_list()},
        "corrections": dict.fromkeys(elsewhere, "Ukraine"),
    }
    published = pass_gate(model)
    first = model = model.curate(edits)
    published = pass_gate(model, published)
    print("edited:", describe(model, edits, first), flush=True)
    for month in months[FIRST_MONTHS : FIRST_MONTHS + args.refreshes]:
        source = pl.concat([source, month])
        published = pass_gate(model := model.update(source["row", "text"]), published)
        print(f"{month['month'][0]}:", describe(model, edits, first), flush=True)
    pass_gate(model := model.update(source["row", "text"], full=True), published)
    print("--full:", describe(model, edits, first))
    rows = source.hstack(model.assignments).filter("sure")
    for name in TRACK:
        print(name, rows.filter(topic_name=name)["text"].shuffle(0)[:8].to_list())


if __name__ == "__main__":
    main()
