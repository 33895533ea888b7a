"""Teaching and checking, with a simulated reviewer who gives people's codes.

python -m benchmarks.review [teach] [check] [both] [--part tuning|reported] [--draws N] [--seeds N]

The codes of 20 rows or more are tracked by name, beside 30 found topics. The learner's constants
were chosen on the F1 of the even rows with seed 0. What is reported is that of the odd rows, with
other seeds. The intervals are measured with the first seed alone: `check` with no row taught, and
`both` after 300.
"""

import argparse
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.proportion import proportion_confint

import topicmill
from benchmarks.refresh_support import QUICK_ICA
from topicmill.analysis.accuracy import accuracy
from topicmill.core.reuse import keep_results
from topicmill.model.curation.choosing import HAS_ANSWERED, rows_to_teach
from topicmill.model.curation.teaching import teach
from topicmill.model.pupils import Pupils, Studied
from topicmill.model.reviews.records import CHECK, IS_CHECK, NO_REVIEWS, TEACH, add_reviews
from topicmill.model.verdicts import Verdicts

CORPORA = ("patient_comments", "election_answers")
NO_SUBJECT = (
    *("Labelling not possible", "Not assigned", "Positive experience & gratitude"),
    "Negative experience & dissatisfaction",
)
STEPS, REPORTED = [*range(25, 301, 25), *range(400, 1001, 100)], (25, 100, 300, 1000)
LEAST_ROWS, CHECKED, COMMON = 20, 300, 0.02


def coded(name: str) -> pl.DataFrame:
    folder = Path(os.environ.get("TOPICMILL_TEST_DATA", "../shared")) / "data" / "coded"
    return pl.read_parquet(folder / f"{name}.parquet", columns=["id", "text", "codes"])


def micro_f1(found: np.ndarray, truth: np.ndarray) -> float:
    return 2 * (found & truth).sum() / max(found.sum() + truth.sum(), 1)


@dataclass(frozen=True)
class Scored(Verdicts):
    """What a check needs of taught verdicts. Most of their cost is in rewriting the mentions."""

    before: Verdicts
    studied: list[Studied]

    @property
    def rows(self) -> pl.DataFrame:
        return self.before.rows

    @cached_property
    def judged(self) -> list[np.ndarray]:
        order = np.argsort(pl.concat(own.texts["text_hash"] for own in self.studied).to_numpy())
        found = (Pupils(self.model, own).judged for own in self.studied)
        return [np.vstack(own)[order] for own in zip(*found, strict=True)]

    def scores(self, hashes: pl.Series) -> np.ndarray:
        return self.judged[0][self.corpus.hashes.search_sorted(hashes)]


class Trial:
    def __init__(self, name: str, seed: int, part: str) -> None:
        self.rows, self.seed = coded(name), seed
        sizes = self.rows["codes"].explode().drop_nulls().value_counts().sort("codes").rows()
        self.codes = [code for code, size in sizes if size >= LEAST_ROWS and code not in NO_SUBJECT]
        self.truth = np.array([np.isin(self.codes, own) for own in self.rows["codes"].to_list()])
        self.is_scored = np.arange(self.rows.height) % 2 == (part == "reported")
        self.places = {doc_id: place for place, doc_id in enumerate(self.rows["id"])}
        self.start = self.fitted().edition.verdicts
        self.ids = [self.start.model.guidance.ids.tracked[code] for code in self.codes]

    def fitted(self) -> topicmill.TopicModel:
        settings = QUICK_ICA | {"seed": self.seed}
        model = topicmill.fit(self.rows["id", "text"], id_column="id", topics=30, settings=settings)
        return model.curate({"track": dict.fromkeys(self.codes)})

    def reviewed(self, verdicts: Verdicts, doc_ids: pl.Series, purpose: str = TEACH) -> Verdicts:
        answers = {i: [*np.array(self.codes)[self.truth[self.places[i]]].tolist()] for i in doc_ids}
        reviews = verdicts.model.lessons.reviews if verdicts.model.lessons else NO_REVIEWS
        return teach(verdicts, add_reviews(reviews, verdicts, answers, purpose, codebook=True))

    def f1(self, verdicts: Verdicts) -> tuple[float, float]:
        """Ours on the rows that were not reviewed, and a logistic regression's on the same."""
        is_known = self.rows["id"].is_in(verdicts.model.lessons.table["doc_id"].implode())
        known, others = is_known.to_numpy(), ~is_known.to_numpy() & self.is_scored
        lists = verdicts.rows["topic_ids"]
        ours = np.array([lists.list.contains(i).to_numpy() for i in self.ids]).T
        studied = [*verdicts.study(verdicts.corpus.hashes)]
        hashes = np.concatenate([piece.hashes for piece, _ in studied])
        places = verdicts.rows["text_hash"].replace_strict(hashes, range(len(hashes)), default=0)
        vectors = np.vstack([own.meaning for _, own in studied])[places]
        plain = np.zeros_like(self.truth)
        for column in np.flatnonzero(self.truth[known].any(axis=0)):
            peer = LogisticRegression(C=10, class_weight="balanced")
            peer.fit(vectors[known], self.truth[known, column])
            plain[:, column] = peer.predict(vectors)
        return micro_f1(ours[others], self.truth[others]), micro_f1(
            plain[others], self.truth[others]
        )

    def taught(self, most: int) -> dict[int, Verdicts]:
        found = {0: self.start}
        for total in (step for step in STEPS if step <= most):
            last = found[done := max(found)]
            found[total] = self.reviewed(last, rows_to_teach(last, total - done)["doc_id"])
        return found

    def checks(self, verdicts: Verdicts) -> Iterator[np.ndarray]:
        """For each draw, figures × common codes."""
        rows = verdicts.rows.filter(HAS_ANSWERED)
        true = self.truth[rows["doc_row"]].mean(axis=0)
        is_common, rng = true > COMMON, np.random.default_rng(self.seed)
        pool = rows.join(verdicts.model.lessons.table, "doc_id", "anti", maintain_order="left")
        # A review is the same whatever others there are, so all are written once.
        lessons = self.reviewed(verdicts, pool["doc_id"], CHECK).model.lessons
        taught, answers = lessons.table.filter(~IS_CHECK), lessons.table.filter(IS_CHECK)
        studied = [own for _, own in verdicts.untaught.study(verdicts.corpus.hashes)]
        texts = verdicts.corpus.hashes.search_sorted(rows["text_hash"])
        while True:
            drawn = answers[np.sort(rng.choice(pool.height, CHECKED, replace=False))]
            learnt = replace(lessons, table=pl.concat([taught, drawn]))
            model = replace(verdicts.model, lessons=learnt)
            checked = Scored(model, verdicts.corpus, verdicts, studied)
            table = pl.DataFrame({"topic_id": self.ids}).join(
                accuracy(checked), "topic_id", maintain_order="left"
            )
            share, low, high = table["share", "low", "high"].to_numpy().T
            # What as many rows say alone, if they are drawn from all.
            hits = self.truth[rng.choice(rows["doc_row"], CHECKED, replace=False)].sum(axis=0)
            least, most = proportion_confint(hits, CHECKED, method="wilson")
            width = (most - least) * np.sqrt(1 - CHECKED / rows.height)
            counted = checked.judged[1][texts].mean(axis=0)[lessons.columns(np.array(self.ids))]
            errors = (abs(each - true) / true for each in (counted, hits / CHECKED, share))
            holds = (low <= true) & (true <= high)
            yield np.array([holds, high - low, width, *errors])[:, is_common]


def summary(draws: list[np.ndarray]) -> str:
    holds, ours, alone, *errors = np.mean(draws, axis=0)
    return (
        f"{len(holds)} codes; {holds.mean():.1%} hold (least {holds.min():.0%}); width "
        f"{(ours / alone).mean():.3f}; relative error of the count, the rows alone and the "
        f"corrected share: {', '.join(f'{each.mean():.0%}' for each in errors)}"
    )


def report(trial: Trial, parts: list[str], draws: int) -> None:
    taught = trial.taught(max(STEPS) if "teach" in parts else CHECKED * ("both" in parts))
    if "teach" in parts:
        for total in (0, *REPORTED):
            ours, plain = trial.f1(taught[total])
            print(f"  {total:>5} taught: F1 {ours:.3f}, logistic {plain:.3f}", flush=True)
        offered, began = rows_to_teach(taught[300], 25)["doc_id"], time.process_time()
        _ = trial.reviewed(taught[300], offered).mentioned
        print(f"  counts after 25 more than 300: {time.process_time() - began:.2f} CPU s")
    for total in [0] * ("check" in parts) + [CHECKED] * ("both" in parts):
        print(
            f"  {CHECKED} checked, {total} taught:",
            summary([*islice(trial.checks(taught[total]), draws)]),
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["teach", "check", "both"])
    parser.add_argument("--part", choices=["tuning", "reported"], default="reported")
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    keep_results(2_000_000_000)  # As `topicmill open` does.
    for name in CORPORA:
        for seed in range(1, args.seeds + 1) if args.part == "reported" else [0]:
            print(f"{name}, seed {seed}", flush=True)
            report(
                Trial(name, seed, args.part),
                [p for p in args.parts if p == "teach" or seed <= 1],
                args.draws,
            )


if __name__ == "__main__":
    main()
