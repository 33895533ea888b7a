"""All the measures of one model, under the names that reports/metrics.json gives them.

They are keyed by model, and measured when it changes, on at most 200,000 texts. ICA is judged on
its high poles.

- `npmi`: the mean normalised PMI of each topic's top 10 terms, within passages. From −1 to 1.
- `c_v`: C_V of the top terms, with windows of 110 words, counted as gensim does. It flatters rare
  words, so on very short texts trust `npmi` more. Published figures use Wikipedia, and cannot be
  compared.
- `td_strict`, `td_distinct`: the shares of top terms that are in one topic only, and distinct.
- `purity`, `nmi`: with labels, how well held-out documents' main topics agree with them.
- `accuracy`, `macro_f1`: with up to 200 labels, an RBF SVM on the topics' weights.
- `held_out_fit`: how much better than word frequencies ECRTM predicts a held-out word, in nats.
- `flat_share`: the share of distinct texts that stood out on no ICA component, at the training.
- `reference_npmi`, `reference_c_v`, `reference_coverage`: coherence in `evaluate.reference`, and
  the share of top terms that it has. A missing term gets the lowest score.
"""

import logging
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topicmill.core.tokens import TokenRuns
from topicmill.evaluation.classification import MOST_CLASSES, classify
from topicmill.evaluation.clustering import nmi, purity, strongest
from topicmill.evaluation.coherence import C_V_WINDOW, NPMI_TERMS, WindowCounts, count_windows
from topicmill.evaluation.diversity import distinct_diversity, strict_diversity

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cooccurrence:
    """What NPMI and C_V need from a corpus. Shards add up."""

    by_passage: WindowCounts
    by_window: WindowCounts

    @classmethod
    def count(cls, topics: np.ndarray, passages: TokenRuns, ordered: bool) -> "Cooccurrence":
        return cls(
            count_windows(topics[:, :NPMI_TERMS], passages, None),
            count_windows(topics, passages.whole_documents(), C_V_WINDOW if ordered else None),
        )

    def __add__(self, other: "Cooccurrence | None") -> "Cooccurrence":
        if other is None:
            return self
        return Cooccurrence(self.by_passage + other.by_passage, self.by_window + other.by_window)

    def reference_metrics(self) -> dict[str, float]:
        return {
            "reference_c_v": float(self.by_window.c_v().mean()),
            "reference_npmi": float(self.by_passage.npmi().mean()),
            "reference_coverage": self.by_window.coverage(),
        }


def topic_metrics(
    topics: np.ndarray, corpus: Cooccurrence, reference: Cooccurrence | None
) -> dict[str, float]:
    metrics = {
        "c_v": float(corpus.by_window.c_v().mean()),
        "npmi": float(corpus.by_passage.npmi().mean()),
    } | diversities(topics)
    return metrics | reference.reference_metrics() if reference else metrics


def diversities(topics: np.ndarray) -> dict[str, float]:
    return {"td_strict": strict_diversity(topics), "td_distinct": distinct_diversity(topics)}


def label_metrics(
    weights: np.ndarray, labels: np.ndarray, held_out: np.ndarray, random_state: int
) -> dict[str, float]:
    """Scores on the held-out documents. `labels` are class numbers, with -1 for none."""
    train, test = (labels >= 0) & ~held_out, (labels >= 0) & held_out
    n_classes = len(np.unique(labels[labels >= 0]))
    if n_classes < 2 or not train.any() or not test.any():
        if n_classes:
            logger.warning("No label metrics: they need two labels and some held-out documents.")
        return {}
    clusters = strongest(weights[test])
    metrics = {"purity": purity(labels[test], clusters), "nmi": nmi(labels[test], clusters)}
    if n_classes > MOST_CLASSES:
        logger.warning("No SVM scores: %d labels, and the limit is %d.", n_classes, MOST_CLASSES)
        return metrics
    scores = classify(weights[train], labels[train], weights[test], labels[test], random_state)
    return metrics | scores


def unigram_score(counts: sparse.csr_array, term_totals: np.ndarray) -> float:
    """A token's mean log-likelihood from term frequencies alone: what topics must improve on."""
    log_shares = np.log((term_totals + 1) / (term_totals + 1).sum())
    return float(np.average(log_shares[counts.indices], weights=counts.data.astype(np.float64)))
