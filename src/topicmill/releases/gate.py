"""The checks that a model must pass to be published, each as early as it can be made.

The `gate` settings give the limits for the whole corpus and the model. A model that holds a
non-finite value is refused too. Coherence and held-out fit are not compared with a release that had
another number of topics, other tracked topics or other splits. `--force` is recorded in the
manifest.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from topicmill.model.corpus import HAS_TEXT
from topicmill.settings.sections import GateSettings

if TYPE_CHECKING:
    from topicmill.model.model import Model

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


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def measure_rows(rows: pl.DataFrame) -> dict[str, int]:
    counts = rows.select(
        rows=pl.len(), unreadable=pl.col("problem").count(), without_text=(~HAS_TEXT).sum()
    )
    return counts.row(0, named=True)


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


def check_finite(stage: str, arrays: Iterable[np.ndarray]) -> Check:
    """For a training stage, before any later one trips over what it made."""
    bad = sum(int((~np.isfinite(array)).sum()) for array in arrays if array.dtype.kind == "f")
    return Check("finite", not bad, f"The {stage} stage made {bad:,} non-finite values.")


class Vitals(NamedTuple):
    """All that the gate needs of a model, so that it need not load one."""

    measures: dict[str, Any]
    # The terms at the vocabulary's threshold, which are known only thanks to the texts at hand.
    rarest_terms: list[int]

    @classmethod
    def of(cls, model: "Model") -> "Vitals":
        counts = model.topics.estimator.term_counts_
        rarest = np.flatnonzero(counts <= counts[counts > 0].min())
        return cls(measure_topics(model), rarest.tolist())


def measure_topics(model: "Model") -> dict[str, Any]:
    topics, metrics = (
        model.descriptions.topics.filter(model="ecrtm"),
        model.descriptions.metrics["ecrtm"],
    )
    # What the user tracks or merges is no sign of a collapse.
    found = topics.head(len(model.topics.lineage.ids))
    terms = found["terms"].explode()
    return {
        "topics": found.height,
        "guided": model.guidance.ids.ids,
        "set_aside": len(model.plan.track),
        "diversity": terms.n_unique() / min(len(terms), len(model.preprocessor.vocabulary)),
        "largest_topic": float(found["passages"].to_numpy().max() / topics["passages"].sum()),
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
    if any(now[name] != before[name] for name in sizes):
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
