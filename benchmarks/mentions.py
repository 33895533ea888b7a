"""Whether the counts are those that a person would make, through `topicmill.fit`.

python -m benchmarks.mentions [CORPUS]... [--seeds 0 1] [--show N] [--against COMMIT]

The constants were chosen on the first halves, so code recovery is also given for the second.
`--show` prints so many random sure mentions beside their topics' names. The corpus
`app_reviews` has no codes, and is only for that.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import topicmill
from benchmarks.code_recovery import NO_SUBJECT, code_recovery, indicators
from benchmarks.corpora import data_folder
from benchmarks.ica_common import run_peer
from benchmarks.refresh_speed import unpack
from benchmarks.short_corpora import TOPICS, short_corpus, short_purity
from topicmill.core.confidence import SURE_CONFIDENCE

CODED = ("restaurant_reviews", "mixed_sentences", "election_answers", "patient_comments")
CODED_TOPICS = 30
# For a commit from before mentions, such as a190fba.
EARLIER = """
import sys, pathlib, polars
sys.path[:0] = [str(data["checkout"]), str(data["checkout"]) + "/src"]
from benchmarks.stages import MAIN_TOPICS, train
rows = polars.read_parquet(str(data["rows"]))
workspace = train(pathlib.Path.cwd(), rows, data["settings"].tolist())
result = MAIN_TOPICS.read(workspace)["topic_id", "confidence"].to_dict(as_series=False)
"""


def corpus(name: str) -> pl.DataFrame:
    if name in TOPICS:
        return short_corpus(name)
    if name == "app_reviews":
        path = data_folder() / "data" / "tables" / "app_reviews_utf16.csv"
        lines = path.read_text("utf-16").splitlines()[1:]
        return pl.DataFrame({"text": [line.partition("|")[2] for line in lines]})
    return pl.read_parquet(data_folder() / "data" / "coded" / f"{name}.parquet")


def figures(rows: pl.DataFrame, assigned: pl.DataFrame) -> dict[str, float]:
    counts, is_none = assigned["topic_ids"].list.len(), assigned["status"] == "no_answer"
    answered = ~is_none & (assigned["status"] != "empty")
    found = {
        "mention a topic": (counts.filter(answered) > 0).mean(),
        "topics a row": counts.filter(counts > 0).mean(),
    }
    if "label" in rows:
        topics = assigned["topic_id"].fill_null(-1).to_numpy()
        return found | {
            "purity": short_purity(rows["label"].filter(topics >= 0), topics[topics >= 0]),
            "of all": short_purity(rows["label"], topics),
        }
    if "codes" not in rows:
        return found
    found["code recovery"] = code_recovery(rows["codes"], indicators(assigned["topic_ids"])[1])
    half = rows.height // 2
    found["of the second half"] = code_recovery(
        rows["codes"][half:], indicators(assigned["topic_ids"][half:])[1]
    )
    has_subject = rows["codes"].list.set_difference(NO_SUBJECT).list.len() > 0
    found["no_answer of those with a subject"] = is_none.filter(has_subject).mean()
    if (is_void := rows["codes"].list.contains(NO_SUBJECT[0])).any():
        found["no_answer of the unlabelled"] = is_none.filter(is_void).mean()
    return found


def earlier(commit: str, texts: pl.Series, topics: int, seed: int) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        unpack(commit, Path(folder))
        texts.to_frame("text").write_parquet(source := Path(folder) / "rows.parquet")
        settings = [f"train_ecrtm.topics={topics}", f"seed={seed}"]
        found = run_peer(
            sys.executable, EARLIER, checkout=folder, rows=str(source), settings=settings
        )
    sure = pl.when(pl.col("confidence") >= SURE_CONFIDENCE).then("topic_id")
    return pl.DataFrame(found).with_columns(
        topic_ids=pl.concat_list(sure).list.drop_nulls(), status=pl.lit("scored")
    )


def tell(name: str, runs: list[dict[str, float]]) -> None:
    means = (f"{key} {np.mean([run[key] for run in runs]):.3f}" for key in runs[0])
    print(name, *means, sep="  ", flush=True)


def show(model: topicmill.TopicModel, texts: pl.Series, number: int) -> None:
    names = dict(model.topics["topic_id", "name"].rows())
    some = texts.sample(min(len(texts), 20 * number), seed=1)
    for row in model.mentions(some).filter("sure").sample(number, seed=1).to_dicts():
        words = some[int(row["doc_id"])][row["start"] : row["end"]]
        print(f"  {names[row['topic_id']]:45} {words[:120]!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=[*CODED, *TOPICS])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--show", type=int, default=0)
    parser.add_argument("--against", metavar="COMMIT", help="measured with the first seed")
    args = parser.parse_args()
    for name in args.corpora:
        rows, runs, topics = corpus(name), [], TOPICS.get(name, CODED_TOPICS)
        for seed in args.seeds:
            # Sentiment changes no topic, and takes time.
            settings = {"seed": seed, "sentiment.enabled": False}
            model = topicmill.fit(rows["text"], topics=topics, settings=settings)
            metrics = model.edition.verdicts.model.descriptions.metrics["ecrtm"]
            terms = {"NPMI": metrics["npmi"], "TD": metrics["td_strict"]}
            runs.append(figures(rows, model.assignments) | terms)
        tell(name, runs)
        if args.against:
            assigned = earlier(args.against, rows["text"], topics, args.seeds[0])
            tell(f"  {args.against}", [figures(rows, assigned)])
        if args.show:
            show(model, rows["text"], args.show)


if __name__ == "__main__":
    main()
