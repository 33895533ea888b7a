"""The checks that a model must pass to be published, each as early as it can be made."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from topicmill.changes.arrivals import unseen_passages
from topicmill.changes.baseline import noted
from topicmill.core.archive import read_archive
from topicmill.model.catalogue import GuidedIds
from topicmill.settings.sections import GateSettings
from topicmill.workspace import schemas
from topicmill.workspace.paths import ECRTM_MODEL, ICA_MODEL, METRICS, Workspace
from topicmill.workspace.reading import read_terms, runs_by_shard

Measures = Mapping[str, Any]

# Less evidence than this refuses nothing: one odd row must not stop a week's release.
LEAST_BAD_ROWS = 5
LEAST_NEW_WORDS = 50
# A fit that is near zero has no meaningful fraction. In nats per token.
_LEAST_FIT_FALL = 0.05


_AS_READ = "Look at a file with `topicmill preview FILE`. Export it again, or take it out."
_WEAKER = "Compare reports/index.html with the release's, and look at the new rows and settings."
_ADVICE = {
    "unreadable_file": "Export it again, or give it the column names that the other files have. "
    "A change of `ingest` settings would apply to all the files.",
    "document_loss": "Put back what is missing, or export it again in full.",
    "known_words_fall": "Look at the new texts with `topicmill preview`: they may be garbled, in "
    "another language, or from the wrong column.",
    "template_share": "If a machine wrote these rows, filter them out of the export. If they "
    "share a footer or a form, set preprocess.drop_boilerplate.",
    "finite": "Run `topicmill refresh --full`, and undo any change to that stage's settings.",
    **dict.fromkeys(("least_diversity", "largest_topic", "coherence_fall", "fit_fall"), _WEAKER),
}
_MOST_NAMED = 5


@dataclass(frozen=True)
class Check:
    """`name` is its setting in the `gate` section, if it has one. `files` are those concerned."""

    name: str
    passed: bool
    finding: str
    files: tuple[str, ...] = ()
    accepted: bool = False

    @property
    def refuses(self) -> bool:
        return not (self.passed or self.accepted)

    @property
    def advice(self) -> str:
        return _ADVICE.get(self.name, _AS_READ)

    def explained(self, settings: GateSettings) -> str:
        parts = [self.finding]
        if self.name in GateSettings.model_fields:
            parts.append(f"The limit is gate.{self.name}: {getattr(settings, self.name)}.")
        if self.files and self.files[0] not in self.finding:
            parts.append(f"It concerns {some_of(self.files)}.")
        return " ".join(parts)


class WordCounts(NamedTuple):
    """For each document. A copy has no words, as it has no passages of its own."""

    known: np.ndarray
    words: np.ndarray


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def measure_rows(workspace: Workspace) -> dict[str, int]:
    blank = pl.col("text").str.contains(r"\S").not_()
    bad = pl.col("problem").is_not_null()
    counts = {"rows": pl.len(), "unreadable": bad.sum(), "without_text": (bad | blank).sum()}
    scan = schemas.DOCUMENTS.scan(workspace).select(**counts)
    return scan.collect(engine="streaming").row(0, named=True)


def check_rows(now: Measures, before: Measures, settings: GateSettings) -> Iterator[Check]:
    has, had = (counts["rows"] - counts["without_text"] for counts in (now, before))
    if not (had and now["rows"]):
        return
    yield Check(
        "document_loss",
        1 - has / had <= settings.document_loss,
        f"{has:,} documents have text, against {had:,} in the current release "
        f"({has / had - 1:+.0%}).",
    )
    more = max(0, now["without_text"] - before["without_text"])
    added = now["rows"] - before["rows"]
    # A source that replaces its rows has few more of them, so then all rows are the base.
    share = more / added if added >= more > 0 else now["without_text"] / now["rows"]
    usual = before["without_text"] / before["rows"]
    yield Check(
        "unreadable_jump",
        more < LEAST_BAD_ROWS or share - usual <= settings.unreadable_jump,
        f"{more:,} more rows are unreadable or blank"
        + (f": {share:.0%} of those that came in, against {usual:.0%} before." if more else "."),
    )


def count_lasting_words(workspace: Workspace) -> WordCounts:
    """Known are those that this vocabulary can expect to know in more text of the same kind."""
    documents = schemas.VOCABULARY.read(workspace, ["documents"])["documents"].to_numpy()
    # A term at the threshold is known only thanks to the document at hand.
    return _count_words(workspace, documents > documents.min())


def count_new_words(workspace: Workspace, unseen: np.ndarray, old_terms: list[str]) -> WordCounts:
    """Judge by the release's vocabulary, since enough noise works its way into a new one."""
    is_old = pl.Series(read_terms(workspace)).is_in(old_terms).to_numpy()
    known, words = _count_words(workspace, is_old, unseen_passages(workspace, unseen))
    return WordCounts(known, words * unseen)


def measure_words(counts: WordCounts) -> dict[str, float]:
    return {"known_words": float(counts.known.sum() / counts.words.sum())}


def check_words(
    counts: WordCounts, judged: np.ndarray, before: Measures, settings: GateSettings
) -> Iterator[Check]:
    if (words := counts.words[judged].sum()) < LEAST_NEW_WORDS:
        return
    known = counts.known[judged].sum() / words
    yield Check(
        "known_words_fall",
        bool(known >= before["known_words"] * (1 - settings.known_words_fall)),
        f"{1 - known:.0%} of the new documents' words are unknown words to the current release, "
        f"against a usual {1 - before['known_words']:.0%}.",
    )


def check_finite(workspace: Workspace, stage: str) -> Iterator[Check]:
    """For a training stage, before any later one trips over what it made."""
    if stage == "embed":
        arrays = [schemas.WORD_VECTORS.read(workspace)["vector"].explode().to_numpy()]
    elif stage == "train_ecrtm":
        arrays = list(read_archive(ECRTM_MODEL.path(workspace), "ECRTM")[1].values())
    else:
        arrays = list(read_archive(ICA_MODEL.path(workspace), "ICATopics")[1].values())
    bad = sum(int((~np.isfinite(array)).sum()) for array in arrays if array.dtype.kind == "f")
    yield Check("finite", not bad, f"The {stage} stage made {bad:,} non-finite values.")


def measure_topics(workspace: Workspace) -> dict[str, Any]:
    metrics = json.loads(METRICS.path(workspace).read_bytes())["ecrtm"]
    # What the user tracks or merges is no sign of a collapse.
    is_found = pl.col("topic_id").is_in(schemas.ECRTM_IDS.read(workspace)["topic_id"].implode())
    terms = schemas.TOPIC_MEASURES.read(workspace).filter(is_found)["terms"]
    most_distinct = min(len(terms.explode()), len(read_terms(workspace)))
    main = schemas.UNMERGED_PASSAGE_TOPICS.read(workspace, ["topic_id"])
    sizes = main.filter(is_found)["topic_id"].unique_counts().to_numpy()
    return {
        "topics": len(terms),
        "guided": GuidedIds.load(workspace).ids,
        "set_aside": len(noted(workspace, "train_ecrtm").get("track", ())),
        "diversity": terms.explode().n_unique() / most_distinct,
        "largest_topic": float(sizes.max(initial=0) / main.height),
        "npmi": metrics["npmi"],
        "held_out_fit": metrics.get("held_out_fit"),
    }


def check_collapse(now: Measures, settings: GateSettings) -> Iterator[Check]:
    def check(name: str, passed: bool, finding: str) -> Check:
        return Check(name, passed, finding + ("." if passed else ": the topics have collapsed."))

    finding = f"{now['diversity']:.0%} of the topics' top terms are distinct"
    yield check("least_diversity", now["diversity"] >= settings.least_diversity, finding)
    finding = f"The largest topic takes {now['largest_topic']:.0%} of the passages"
    yield check("largest_topic", now["largest_topic"] <= settings.largest_topic, finding)


def check_quality(now: Measures, before: Measures, settings: GateSettings) -> Iterator[Check]:
    # Both measures move with the number of topics, whatever the model's worth.
    sizes = ("topics", "guided", "set_aside")
    if any((now.get(name) or None) != (before.get(name) or None) for name in sizes):
        return
    yield Check(
        "coherence_fall",
        before["npmi"] - now["npmi"] <= settings.coherence_fall,
        f"Coherence (NPMI) is {now['npmi']:.3f}, against {before['npmi']:.3f} in the current "
        "release.",
    )
    fit, usual = now["held_out_fit"], before["held_out_fit"]
    if fit is not None and usual is not None:
        yield Check(
            "fit_fall",
            usual - fit <= max(settings.fit_fall * abs(usual), _LEAST_FIT_FALL),
            f"Held-out fit is {fit:.3f} nats per word, against {usual:.3f} in the current release.",
        )


def _count_words(
    workspace: Workspace, is_known: np.ndarray, passages: np.ndarray | None = None
) -> WordCounts:
    status = schemas.DOCUMENT_STATUS.read(workspace, ["text_row", "words"])
    known = np.zeros(status.height)
    for runs in runs_by_shard(workspace, passages):
        in_passages = np.add.reduceat(is_known[runs.tokens], runs.offsets[:-1], dtype=np.int32)
        np.add.at(known, runs.doc_rows, in_passages.astype(np.float64))
    is_first = status["text_row"].to_numpy() == np.arange(status.height)
    return WordCounts(known, status["words"].to_numpy() * is_first)
