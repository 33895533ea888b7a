"""Edits that an analyst may want: headings, merges, splits, and topics to track.

They are found in a sample of the passages, before the user's names, merges and hidings apply.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.analysis import resemblance
from topicmill.analysis.resemblance import cohesion, most_typical, telling_terms
from topicmill.core.confidence import SURE_CONFIDENCE
from topicmill.core.vectors import unit
from topicmill.model.quoting import own_wording
from topicmill.model.sample import as_matrix
from topicmill.model.verdicts import Verdicts
from topicmill.naming.spelling import as_written, joined
from topicmill.settings.sections import ReportSettings

_SAMPLE = 12_000
# Of each kind. The page shows fewer, once it has dropped those that edits have overtaken.
_MOST = 10
_EXAMPLES, _TEXTS_PER_TERM = 5, 20
_FEWEST_IN_A_GROUP = 8
# Where the report may show no text, this many documents must have each word of a name.
_LEAST_DOCUMENTS = 10
# A term marks a subject without a topic if this share of its passages is unsure.
_MOSTLY = 0.6
# Words alone are weaker evidence. This share of a topic's part must have a term of its name, and
# a group must hold together this many times as well as the usual topic.
_NAMED, _TIGHTER = 0.45, 1.5
# Half of all sound topics are looser than the usual one, so a subject need only come near it.
_NEARLY = 0.85


@dataclass(frozen=True)
class Sample:
    """Passages in random order, which terms each `has`, and its sentence vector if there is one."""

    passages: pl.DataFrame
    has: sparse.csr_array
    vectors: np.ndarray
    # Without a sentence model, a passage's vector is the sum of these for its terms.
    words: np.ndarray | None = None

    @classmethod
    def read(cls, verdicts: Verdicts) -> "Sample":
        passages = verdicts.passages.bottom_k(_SAMPLE, by="key").sort("key")
        found = verdicts.reading.sample(passages)
        found = found[found.find(passages)["row"].to_numpy()]
        has = (found.counts > 0).astype(np.float32)
        if (vectors := found.vectors) is not None:
            return cls(passages, has, vectors)
        rarity = np.log1p(len(found) / has.sum(axis=0).clip(1))
        words = rarity[:, None] * as_matrix(verdicts.model.embedding.words["vector"])
        return cls(passages, has, unit(has @ words), words)

    @cached_property
    def points(self) -> np.ndarray:
        return unit(self.vectors - self.vectors.mean(axis=0))

    @cached_property
    def sure(self) -> np.ndarray:
        return (self.passages["confidence"] >= SURE_CONFIDENCE).to_numpy()

    @cached_property
    def topics(self) -> dict[int, np.ndarray]:
        """Each topic's sure passages, or all of them if none is sure."""
        ids = self.passages["topic_id"].to_numpy()
        members = {int(each): np.flatnonzero(ids == each) for each in np.unique(ids)}
        return {i: m[self.sure[m]] if self.sure[m].any() else m for i, m in members.items()}

    @cached_property
    def centres(self) -> np.ndarray:
        return unit(np.array([self.points[each].sum(axis=0) for each in self.topics.values()]))

    @cached_property
    def usual_cohesion(self) -> float:
        return float(np.median([cohesion(self.points[each]) for each in self.topics.values()]))

    def having(self, term: int, members: np.ndarray) -> np.ndarray:
        return members[self.has[members][:, [term]].toarray()[:, 0] > 0]

    def share_named(self, members: np.ndarray, terms: list[int]) -> float:
        return float(np.mean(self.has[members][:, terms].sum(axis=1) > 0))

    def cohesion_around(self, term: int, members: np.ndarray) -> float:
        """Of passages that share a term. By words alone, they must share more than that term."""
        if self.words is None:
            return cohesion(self.points[members])
        others = self.has[members]
        others.data[others.indices == term] = 0
        has_others = others.sum(axis=1)[:, None] > 0
        return cohesion(has_others * unit(unit(others @ self.words) - self.vectors.mean(axis=0)))


@dataclass(frozen=True)
class Subject:
    """Passages of the sample, and the terms that name them."""

    members: np.ndarray
    terms: list[int]


def find_headings(sample: Sample, general: Sequence[int] = ()) -> list[tuple[list[int], Subject]]:
    has_subject = ~np.isin(list(sample.topics), general)
    ids, found = np.array(list(sample.topics))[has_subject], []
    for places in resemblance.families(sample.centres[has_subject]):
        parts = [sample.topics[each] for each in ids[places]]
        members = np.sort(np.concatenate(parts))
        terms = telling_terms(sample.has, parts, np.flatnonzero(sample.sure), 3)
        found.append((ids[places].tolist(), Subject(members, terms)))
    return sorted(found, key=lambda heading: -len(heading[1].members))


def find_alike(sample: Sample) -> list[list[int]]:
    """The larger topic of a pair comes first, since a merge keeps the first id."""
    ids = list(sample.topics)
    return [
        sorted((ids[one], ids[other]), key=lambda each: -len(sample.topics[each]))
        for one, other in resemblance.alike_pairs(sample.centres)[:_MOST]
    ]


def find_splits(sample: Sample) -> list[tuple[int, list[Subject]]]:
    found = []
    for topic_id, members in sample.topics.items():
        if halved := resemblance.two_parts(sample.points, members, _NEARLY * sample.usual_cohesion):
            shared, parts = halved
            both = np.concatenate(parts)
            subjects = [Subject(part, telling_terms(sample.has, [part], both, 2)) for part in parts]
            named = min(sample.share_named(each.members, each.terms) for each in subjects)
            if sample.words is None or named >= _NAMED:
                found.append((shared, topic_id, subjects))
    return [(topic_id, subjects) for _, topic_id, subjects in sorted(found)[:_MOST]]


def find_groups(sample: Sample) -> list[Subject]:
    """Unsure passages that share a term and hold together as well as a topic does."""
    unsure = np.flatnonzero(~sample.sure)
    by_term = sample.has[unsure].tocsc()
    counts = by_term.sum(axis=0)
    marks = (counts >= _FEWEST_IN_A_GROUP) & (counts >= _MOSTLY * sample.has.sum(axis=0))
    least, found = sample.usual_cohesion * (_NEARLY if sample.words is None else _TIGHTER), []
    for term in np.flatnonzero(marks).tolist():
        members = unsure[by_term.indices[by_term.indptr[term] : by_term.indptr[term + 1]]]
        if (held := sample.cohesion_around(term, members)) >= least:
            found.append((-held * len(members) ** 0.5, term, members))
    found.sort()
    groups = [members for *_, members in found]
    kept = resemblance.unlike_others(sample.points, groups, sample.centres, _MOST)
    return [Subject(found[place][2], [found[place][1]]) for place in kept]


def suggest(verdicts: Verdicts, settings: ReportSettings) -> dict[str, Any]:
    """The content of suggestions.json. Examples are passages' places, so it holds no text."""
    sample = Sample.read(verdicts)
    headings = find_headings(sample, [*verdicts.model.registry.lineages["ecrtm"].general.values()])
    splits, groups = find_splits(sample), find_groups(sample)
    subjects = [each for _, each in headings] + [each for _, parts in splits for each in parts]
    names = iter(_names(verdicts, sample, subjects + groups, settings))

    def shown(subject: Subject) -> dict[str, Any]:
        typical = most_typical(sample.points, subject.members)[:_EXAMPLES]
        examples = sample.passages[typical].select("doc_row", "start", "end")
        return {"name": next(names), "examples": examples.to_dicts()}

    titles = _distinct([next(names) or "Various" for _ in headings])
    return {
        "headings": [
            {"name": name, "topics": ids} for name, (ids, _) in zip(titles, headings, strict=True)
        ],
        "alike": find_alike(sample),
        "splits": [{"topic_id": i, "parts": list(map(shown, parts))} for i, parts in splits],
        "groups": [group for group in map(shown, groups) if group["name"]],
    }


def _names(
    verdicts: Verdicts, sample: Sample, subjects: Sequence[Subject], settings: ReportSettings
) -> list[str]:
    """Each subject's terms as its passages write them. A name is empty if none may be shown."""
    preprocessor = verdicts.model.preprocessor
    masks = verdicts.masks(settings.mask_personal_data)
    least = 1 if settings.include_text else _LEAST_DOCUMENTS
    uses = [
        (place, preprocessor.vocabulary[term], passages.head(_TEXTS_PER_TERM))
        for place, subject in enumerate(subjects)
        for term in subject.terms
        for passages in [sample.passages[sample.having(term, subject.members)]]
        if passages["doc_row"].n_unique() >= least
    ]
    phrases = [term for _, term, _ in uses]
    if uses and preprocessor.ordered and settings.include_text:
        places = pl.concat(rows for *_, rows in uses)
        texts = iter(own_wording(verdicts.corpus, preprocessor, places, masks.label))
        samples = [[next(texts) for _ in range(len(rows))] for *_, rows in uses]
        phrases = as_written(phrases, samples, preprocessor.rules.stop_words)
    parts: list[list[str]] = [[] for _ in subjects]
    for (place, *_), phrase in zip(uses, phrases, strict=True):
        parts[place].append(masks.phrase(phrase))
    return [joined(each) for each in parts]


def _distinct(names: list[str]) -> list[str]:
    repeats = [names[:place].count(name) for place, name in enumerate(names)]
    return [f"{name} {n + 1}" if n else name for name, n in zip(names, repeats, strict=True)]
