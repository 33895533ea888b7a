"""Why one text got its topics and its profile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.core.tokens import TokenRuns
from topicmill.ecrtm import ECRTM
from topicmill.model.model import Model
from topicmill.model.registry import MODELS
from topicmill.model.sample import Sample
from topicmill.model.weighing import weights_in

_TOPICS = 5
_LEAST_WEIGHT = 0.05
_WORDS = 8


@dataclass(frozen=True)
class Reason:
    """A topic's weight in the text, and the text's words that did most for it, best first."""

    topic_id: int
    name: str
    weight: float
    words: list[str]


@dataclass(frozen=True)
class Explanation:
    """`topics` are ECRTM's and `profile` is ICA's, the strongest first. Print it to read it.

    Each is a list with `topic_id`, `name`, `weight` and `words`. It has up to five topics of at
    least 5%. Their words are those whose removal lowers the weight most, with any sentence vector
    held fixed. An empty `profile` is flat.
    """

    status: str
    topics: list[Reason]
    profile: list[Reason]
    unknown_words: int

    def __str__(self) -> str:
        def lines(reasons: list[Reason], form: str) -> list[str]:
            return [
                f"{r.topic_id:>6} {r.weight:{form}}  {r.name}\n{'':15}{', '.join(r.words)}"
                for r in reasons
            ]

        unknown = f"Unknown words: {self.unknown_words:,}"
        if not self.topics:
            return f"No topics: {self.status}\n{unknown}"
        profile = lines(self.profile, ">+6.2f") or ["  flat: no component fits"]
        return "\n".join(["Topics", *lines(self.topics, ">6.1%"), "ICA profile", *profile, unknown])


def explain(
    model: Model, passages: Sample, results: pl.DataFrame, verdict: pl.DataFrame
) -> Explanation:
    """`results` and `verdict` have one row each."""
    status, unknown_words = verdict["status", "unknown_words"].row(0)
    if not len(passages):
        return Explanation(status, [], [], unknown_words)
    registry, estimator, runs = model.registry, model.topics.estimator, passages.runs
    mixture, profile = (weights_in(results, registry, name)[0] for name in MODELS)
    known, ids = (registry.names, passages.terms), registry.topic_ids
    guided = model.components("ecrtm")[len(estimator.components_) :]
    parts = (
        _topic_support(estimator, runs, passages.vectors),
        _profile_support(guided, np.ones(len(guided)), runs),
    )
    support = registry.pool("ecrtm", np.vstack(parts).T).T
    topics = _reasons(_main_topics(mixture), mixture, support, ids["ecrtm"], *known)
    support = _profile_support(model.components("ica"), profile, runs)
    leanings = _reasons(_strongest_components(profile), profile, support, ids["ica"], *known)
    return Explanation(status, topics, leanings, unknown_words)


def _main_topics(mixture: np.ndarray) -> np.ndarray:
    order = np.argsort(-mixture, kind="stable")[:_TOPICS]
    return order[mixture[order] >= min(_LEAST_WEIGHT, mixture.max())]


def _topic_support(
    model: ECRTM, passages: TokenRuns, sentence_vectors: np.ndarray | None
) -> np.ndarray:
    """Topics × terms: how far a topic's weight in the text falls when the term is taken out."""
    support = np.zeros(model.components_.shape)
    counts, shares = passages.counts(), passages.lengths / max(passages.lengths.sum(), 1)
    for number, share in enumerate(shares):
        row = counts[[number]]
        # Variant i lacks term i, and the last one is the passage as it stands.
        variants = sparse.vstack([row] * (row.nnz + 1), format="csr")
        variants.data[np.arange(row.nnz) * (row.nnz + 1)] = 0
        variants.eliminate_zeros()
        vectors = None if sentence_vectors is None else sentence_vectors[[number] * (row.nnz + 1)]
        mixtures = model.transform(variants, sentence_embeddings=vectors)
        support[:, row.indices] += share * (mixtures[-1] - mixtures[:-1]).T
    return support


def _profile_support(
    components: np.ndarray, profile: np.ndarray, passages: TokenRuns
) -> np.ndarray:
    """Components × terms: how far each term of the text lies on the side that the text leans to."""
    counts = np.bincount(passages.tokens, minlength=passages.n_terms)
    return np.sign(profile)[:, None] * components * np.log1p(counts)


def _strongest_components(profile: np.ndarray) -> np.ndarray:
    return np.argsort(-np.abs(profile), kind="stable")[: np.count_nonzero(profile)]


def _reasons(
    places: np.ndarray,
    weights: np.ndarray,
    support: np.ndarray,
    ids: np.ndarray,
    names: Mapping[int, str],
    vocabulary: Sequence[str],
) -> list[Reason]:
    found = []
    for place in places:
        best = np.argsort(-support[place], kind="stable")[:_WORDS]
        words = [vocabulary[term] for term in best if support[place, term] > 0]
        found.append(Reason(int(ids[place]), names[ids[place]], float(weights[place]), words))
    return found
