"""Does a curation.yaml that uses every key hold through six monthly refreshes and a --full?

python -m benchmarks.curation_years [--counts-alone]

Set PREFECT_API_URL to save starting a server for each refresh.
"""

import argparse
import json
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.rehearsal import QUICK_ICA
from benchmarks.two_years import TOPICS, headlines
from topicmill.flows.start import refresh
from topicmill.model.registry import Catalogue
from topicmill.pipeline.create import create_workspace
from topicmill.store.paths import CURATION, Workspace
from topicmill.store.release import current_release
from topicmill.store.schemas import ASSIGNMENTS, DOCUMENTS

FIRST_MONTHS, REFRESHES = 2, 6
TRACK = {
    "Ukraine": ["Protesters Clash With Police in Kiev", "Russia Moves Troops Near Ukraine"],
    "Ebola": [],
}


def read(workspace: Workspace) -> tuple[pl.DataFrame, Catalogue]:
    release = current_release(workspace)
    rows = ASSIGNMENTS.read(release).hstack(DOCUMENTS.read(workspace, ["text"]))
    return rows, Catalogue(release)


def describe(workspace: Workspace, edits: dict, first: pl.DataFrame) -> str:
    """For each edit, how many of the sure rows that it first had are still where it put them."""
    rows, catalogue = read(workspace)
    topics = catalogue.topics
    pairs = first.filter("sure").join(rows, "doc_id", suffix="_now")

    def held(before: pl.Series | list[int], now: pl.Series | list[int]) -> str:
        own = pairs.filter(pl.col("topic_id").is_in(list(before)))
        return f"{own['topic_id_now'].is_in(list(now)).mean():.0%}"

    merge = [catalogue.merged.get(i, i) for i in edits["merge"][0]]
    first_parts, parts = edits["parts"], next(iter(catalogue.guided.parts.values()), [])
    corrected = rows.filter(pl.col("doc_id").is_in(edits["corrections"]))
    target = catalogue.guided.tracked["Ukraine"]
    figures = {
        name: topics.filter(tracked=True, name=name)["sure_documents"][0] for name in TRACK
    } | {
        "merge": held(edits["merge"][0], merge),
        "parts": [held([old], [new]) for old, new in zip(first_parts, parts, strict=False)],
        "hidden": held(edits["hide"], topics.filter("hidden")["topic_id"]),
        "heading": held(edits["headings"]["Mine"], topics.filter(heading="Mine")["topic_id"]),
        "corrected": f"{(corrected['topic_id'] == target).sum()} of {corrected.height}",
    }
    notices = [f"\n    {notice['message']}" for notice in catalogue.curated["notices"]]
    return "  ".join(f"{name} {value}" for name, value in figures.items()) + "".join(notices)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts-alone", action="store_true")
    settings = [f"train_ecrtm.topics={TOPICS}", *QUICK_ICA]
    settings += ["embed.sentences="] * parser.parse_args().counts_alone
    months = headlines().sort("month", "row").partition_by("month")[: FIRST_MONTHS + REFRESHES]
    with tempfile.TemporaryDirectory() as folder:
        (inbox := Path(folder, "inbox")).mkdir()
        pl.concat(months[:FIRST_MONTHS]).select("text").write_csv(inbox / "0.csv")
        refresh(workspace := create_workspace(Path(folder), str(inbox), settings))
        rows, catalogue = read(workspace)
        by_size = catalogue.topics.filter(model="ecrtm").sort("sure_documents", descending=True)
        ids = by_size["topic_id"].to_list()
        elsewhere = rows.filter(pl.col("text").str.contains("Russia|Putin"))["doc_id"][:5]
        edits = {
            "track": TRACK,
            "split": {ids[0]: 2},
            "merge": [ids[1:4]],
            "hide": ids[4:6],
            "headings": {"Mine": ids[6:10]},
            "corrections": dict.fromkeys(elsewhere, "Ukraine"),
        }
        CURATION.path(workspace).write_text(json.dumps(edits), encoding="utf-8")
        refresh(workspace)
        first, catalogue = read(workspace)
        edits["parts"] = catalogue.guided.parts[str(ids[0])]
        print("edited:", describe(workspace, edits, first), flush=True)
        for month in months[FIRST_MONTHS:]:
            month.select("text").write_csv(inbox / f"{month['month'][0]}.csv")
            refresh(workspace)
            print(f"{month['month'][0]}:", describe(workspace, edits, first), flush=True)
        refresh(workspace, full=True)
        print("--full:", describe(workspace, edits, first))
        rows = read(workspace)[0].filter("sure")
        for name in TRACK:
            print(name, rows.filter(topic_name=name)["text"].shuffle(0)[:8].to_list())


if __name__ == "__main__":
    main()
