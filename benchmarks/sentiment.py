"""How well sentiment agrees with people's marks, and what it costs.

    python -m benchmarks.sentiment [--tuning] [--no-sentence-model] [CORPUS ...]
    python -m benchmarks.sentiment --time

The examples and the thresholds were tuned on the even rows. The odd ones are reported. A model is
fitted to the half's texts alone, and sees no mark or rating.
"""

import argparse
import logging
import os
import subprocess
import sys
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import topicmill
from benchmarks.corpora import data_folder
from topicmill.embeddings.sentences import embed_sentences

SIDES = ("positive", "negative")
_QUERIES = 3000


def coded(name: str) -> pl.DataFrame:
    return pl.read_parquet(data_folder() / "data" / "coded" / f"{name}.parquet")


def agreement(marks: pl.Series, calls: pl.Series) -> str:
    """Balanced accuracy of the calls, and again with every neutral or mixed one as a miss."""
    pairs = pl.DataFrame({"mark": marks, "call": calls.fill_null("none")})
    called = pairs.filter(pl.col("call").is_in(SIDES))

    def balanced(rows: pl.DataFrame) -> float:
        return float(np.mean([(rows.filter(mark=side)["call"] == side).mean() for side in SIDES]))

    return (
        f"{pairs.height:,} marked, {called.height / pairs.height:.1%} called, "
        f"{(pairs['call'] == 'mixed').mean():.1%} mixed, balanced accuracy {balanced(called):.3f} "
        f"({balanced(pairs):.3f} with the others as misses)"
    )


def also(calls: pl.Series, mark: str) -> str:
    """What a judge that always takes a side would lose."""
    return f"; of {len(calls):,} marked {mark}, {(calls == mark).sum() / len(calls):.0%} called so"


def patient_comments(rows: pl.DataFrame, model: topicmill.TopicModel) -> str:
    rows = rows.with_columns(model.assignments["status"], call=model.assignments["sentiment"])
    rows = rows.filter(pl.col("status") != "no_answer")
    others = also(rows.filter(sentiment=3)["call"], "neutral")
    rows = rows.filter(pl.col("sentiment") != 3)
    marks = pl.Series(np.where(rows["sentiment"] > 3, *SIDES))
    return agreement(marks, rows["call"]) + others


def mixed_sentences(rows: pl.DataFrame, model: topicmill.TopicModel) -> str:
    """A subject's mention is the one whose sentence vector is nearest to the subject's name."""
    rows = rows.with_columns(doc_id=pl.int_range(pl.len()).cast(pl.String))
    rows = rows.with_columns(neutral=pl.col("codes").list.set_difference(pl.concat_list(SIDES)))
    subjects = pl.concat(
        rows.select("doc_id", subject=mark, mark=pl.lit(mark)).explode("subject")
        for mark in (*SIDES, "neutral")
    ).filter(pl.col("subject") != "miscellaneous")
    mentions = model.mentions(rows["text"]).join(rows["doc_id", "text"], "doc_id")
    said = mentions.select(pl.col("text").str.slice("start", pl.col("end") - pl.col("start")))
    names = subjects["subject"].unique().to_list()
    cosines = embed_sentences(said["text"].to_list()) @ embed_sentences(names).T
    pairs = mentions.hstack(pl.DataFrame(cosines, names)).unpivot(
        names, index=["doc_id", "sentiment"], variable_name="subject"
    )
    nearest = pairs.group_by("doc_id", "subject").agg(pl.col("sentiment").sort_by("value").last())
    subjects = subjects.join(nearest, ["doc_id", "subject"], "left")
    polar = subjects.filter(pl.col("mark") != "neutral")
    others = also(subjects.filter(mark="neutral")["sentiment"], "neutral")
    return agreement(*polar["mark", "sentiment"]) + others


def one_sided(rows: pl.DataFrame, model: topicmill.TopicModel) -> str:
    """Rows whose marked subjects all have one polarity."""
    positive, negative = (rows[side].list.len() > 0 for side in SIDES)
    marks = pl.Series(np.where(positive, *SIDES))
    calls = model.assignments["sentiment"]
    others = also(calls.filter(positive & negative), "mixed")
    return agreement(*(c.filter(positive ^ negative) for c in (marks, calls))) + others


def queries(rows: pl.DataFrame, model: topicmill.TopicModel) -> str:
    share = model.assignments["sentiment"].is_in([*SIDES, "mixed"]).sum() / rows.height
    return f"{rows.height:,} queries, {share:.1%} called positive, negative or mixed"


MEASURES = {
    "patient_comments": patient_comments,
    "mixed_sentences": mixed_sentences,
    "review_sentences_de": one_sided,
    "restaurant_reviews": one_sided,
    "clinc150": queries,
}


def half(name: str, tuning: bool) -> pl.DataFrame:
    if name != "clinc150":
        return coded(name).gather_every(2, 0 if tuning else 1)
    rows = pl.read_csv(data_folder() / "data" / "clinc150" / "queries.csv")
    return rows.gather_every(2, 0 if tuning else 1).sample(_QUERIES, seed=0)


def first_run(enabled: bool) -> float:
    """CPU seconds of `init` and `run`, with the models downloaded."""
    source, before = data_folder() / "data" / "coded" / "patient_comments.parquet", os.times()
    with TemporaryDirectory() as folder:
        settings = ["--set", f"sentiment.enabled={enabled}", "--set", "ingest.date_column="]
        for arguments in (["init", folder, "--source", str(source), *settings], ["run", folder]):
            command = [sys.executable, "-c", "from topicmill.cli import main; main()", *arguments]
            subprocess.run(command, check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=[*MEASURES])
    for flag in ("--tuning", "--no-sentence-model", "--time"):
        parser.add_argument(flag, action="store_true")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if arguments.time:
        without, judged = first_run(False), first_run(True)
        print(f"{judged:.0f} CPU s with sentiment, {without:.0f} without: {judged / without:.2f}")
        return
    settings = {"sentiment.enabled": True, "train_ica.solver": "fastica"}
    settings |= {"embed.sentences": None} if arguments.no_sentence_model else {}
    for name in arguments.corpora:
        rows = half(name, arguments.tuning)
        model = topicmill.fit(rows["text"].to_list(), settings=settings)
        print(f"{name}: {MEASURES[name](rows, model)}", flush=True)


if __name__ == "__main__":
    main()
