"""Tracked topics and corrections against people's codes and known intents.

python -m benchmarks.curation_quality [names] [codebook] [single] [corrections] [--counts-alone]
    [--rows N]
"""

import argparse
from collections.abc import Iterator

import numpy as np
import polars as pl

import topicmill
from benchmarks.refresh_support import QUICK_ICA
from benchmarks.review import coded, micro_f1
from benchmarks.short_corpora import OUT_OF_SCOPE, short_corpus
from topicmill import TopicModel

FOUND, EXAMPLES, SINGLES, CORRECTIONS, SEED = 20, 3, 20, 100, 7
RESTAURANT = {code: [code] for code in ("service", "price", "ambience", "drinks", "location")}
MIXED = {
    code: [code] for code in ("food", "staff", "place", "service", "menu", "ambience", "price")
}
# What is tracked together, each name with the codes that it stands for. Some stand for none.
NAMED: dict[str, list[dict[str, list[str]]]] = {
    "restaurant_reviews": [
        RESTAURANT,
        {code.title(): [code] for code in ("service", "price", "food", "ambience")},
        {"Football": [], "Weather": [], "Software bugs": []},
    ],
    "mixed_sentences": [MIXED],
    "patient_comments": [
        {"Timeliness of care": ["Timeliness of care"]},
        {"Waiting": ["Timeliness of care"]},
    ],
    "election_answers": [{"Abortion": ["61"]}, {"Gardening": [], "Pets": []}],
}


def by_name(corpus: str) -> Iterator[str]:
    rows = coded(corpus)
    model = topicmill.fit(rows["text"], topics=30, settings=QUICK_ICA)
    for names in NAMED[corpus]:
        tracked = model.curate({"track": dict.fromkeys(names)})
        lists = tracked.assignments["topic_ids"]
        ids = dict(tracked.topics.filter("tracked")["name", "topic_id"].rows())
        found = np.array([lists.list.contains(ids[name]) for name in names])
        truth = np.array(
            [
                [bool({*own} & {*codes}) for own in rows["codes"].to_list()]
                for codes in names.values()
            ]
        )
        sizes = zip(names, found.sum(1), (found & truth).sum(1), truth.sum(1), strict=True)
        told = "; ".join("{} takes {}, {} rightly, of {}".format(*each) for each in sizes)
        yield f"{corpus}: micro F1 {micro_f1(found, truth):.3f}. {told}"


class Trial:
    def __init__(self, corpus: str, counts_alone: bool, most_rows: int) -> None:
        rows = short_corpus(corpus).with_columns(pl.col("label").str.replace_all("_", " "))
        self.rows = rows.sample(most_rows, seed=SEED) if most_rows < rows.height else rows
        self.intents = sorted(set(self.rows["label"]) - {OUT_OF_SCOPE})
        settings = QUICK_ICA | ({"embed.sentences": None} if counts_alone else {})
        self.model = topicmill.fit(self.rows["text"], topics=FOUND, settings=settings)

    def trained(self, track: dict[str, list[str]], topics: int = FOUND) -> TopicModel:
        """From the start, with these topics tracked. No text is encoded again."""
        model, settings = self.model.curate({"track": track}), {"train_ecrtm.topics": topics}
        return model.update(self.rows["text"], full=True, settings=settings)

    def track(self, intents: list[str], number: int) -> dict[str, list[str]]:
        shuffled = self.rows.sample(fraction=1, shuffle=True, seed=SEED)
        return {name: shuffled.filter(label=name)["text"][:number].to_list() for name in intents}

    def placed(self, model: TopicModel, track: dict[str, list[str]]) -> pl.DataFrame:
        """The rows that are no example, with their topics, and the tracked `name` of each."""
        names = dict(model.topics.filter("tracked")["topic_id", "name"].rows())
        name = pl.col("topic_id").replace_strict(names, default="", return_dtype=pl.String)
        rows = self.rows.hstack(model.assignments).with_columns(name=name)
        return rows.filter(~pl.col("text").is_in([t for texts in track.values() for t in texts]))


def codebook(trial: Trial, number: int) -> str:
    track = trial.track(trial.intents, number)
    rows = trial.placed(trial.trained(track), track)
    inside, outside = rows.filter(pl.col("label") != OUT_OF_SCOPE), rows.filter(label=OUT_OF_SCOPE)
    right = inside["name"] == inside["label"]
    figures = f"right {right.mean():.3f}  sure {inside['sure'].mean():.3f}"
    figures += f"  right of the sure {right.filter(inside['sure']).mean():.3f}"
    return figures + (f"  sure of oos {outside['sure'].mean():.3f}" if outside.height else "")


def single(trial: Trial) -> str:
    scores, sizes = [], []
    for intent in (
        np.random.default_rng(SEED).choice(trial.intents, SINGLES, replace=False).tolist()
    ):
        track = trial.track([intent], EXAMPLES)
        rows = trial.placed(trial.model.curate({"track": track}), track)
        taken, wanted = rows["name"] == intent, rows["label"] == intent
        scores.append(2 * (taken & wanted).sum() / (taken.sum() + wanted.sum()))
        sizes.append(taken.sum())
    return f"mean F1 {np.mean(scores):.3f}  least F1 {min(scores):.3f}  fewest rows {min(sizes)}"


def corrections(trial: Trial, track: dict[str, list[str]], topics: int = FOUND) -> str:
    """A found topic stands for its commonest intent, and a tracked one for its own."""
    rows = trial.placed(model := trial.trained(track, topics), track)
    tally = rows.drop_nulls("topic_id").group_by("topic_id", "name", "label").len()
    tally = tally.sort("len", "label", descending=True).unique("topic_id", keep="first")
    tally = tally.with_columns(label="name").filter(pl.col("label") != "") if track else tally
    meanings = dict(tally["topic_id", "label"].rows())
    homes = dict(tally.sort("len", "topic_id")["label", "topic_id"].rows())
    is_right = pl.col("topic_id").replace_strict(meanings, default="") == pl.col("label")
    wrong = rows.filter(~is_right, pl.col("label").is_in(homes))
    wrong = wrong.sample(min(CORRECTIONS, wrong.height), seed=SEED)
    edits = {doc_id: homes[label] for doc_id, label in wrong["doc_id", "label"].rows()}
    after = trial.placed(model.curate({"corrections": edits}), track)
    own = pl.col("doc_id").is_in(edits)
    was, now = (each.filter(~own).select(is_right).to_series() for each in (rows, after))
    left = rows.filter(~own, ~is_right, pl.col("label").is_in(homes)).height
    return (
        f"{after.filter(own, is_right).height} stay; of the others, {left} could be and "
        f"{(now & ~was).sum()} are "
        f"mended and {(was & ~now).sum()} spoilt: {now.sum() - was.sum():+} net"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["names", "codebook", "single", "corrections"])
    parser.add_argument("--counts-alone", action="store_true")
    parser.add_argument("--rows", type=int, default=10**9, help="at most")
    args = parser.parse_args()
    for corpus in NAMED if "names" in args.parts else ():
        print(*by_name(corpus), sep="\n", flush=True)
    if args.parts == ["names"]:
        return
    banking = Trial("banking77", args.counts_alone, args.rows)
    if "codebook" in args.parts:
        print("banking77, names:", codebook(banking, 0), flush=True)
        print("banking77, examples:", codebook(banking, EXAMPLES), flush=True)
        clinc = Trial("clinc150", args.counts_alone, args.rows)
        print("clinc150, examples:", codebook(clinc, EXAMPLES), flush=True)
    if "single" in args.parts:
        print("banking77, one intent:", single(banking), flush=True)
    if "corrections" in args.parts:
        for topics in (len(banking.intents), FOUND):
            print(
                f"corrections, {topics} found topics:", corrections(banking, {}, topics), flush=True
            )
        for number in (0, EXAMPLES):
            track = banking.track(banking.intents, number)
            print(f"corrections, {number} examples:", corrections(banking, track), flush=True)


if __name__ == "__main__":
    main()
