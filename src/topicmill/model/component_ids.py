"""ICA's ids and signs follow the documents at each component's poles."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.ica import ICATopics
from topicmill.model import founders as founding
from topicmill.model.matching import Matching, correlations, match, old_order, tally
from topicmill.model.model import Past
from topicmill.model.registry import Lineage
from topicmill.model.sample import Sample
from topicmill.model.succession import successor, term_index

_WITNESSES = 10_000
# A passage is at a pole if it leans this far, beside the component's most extreme passages.
_POLE, _EXTREME_QUANTILE = 0.5, 0.99


def follow_components(model: ICATopics, known: Sample, past: Past | None) -> Lineage:
    """Give the model's components their old places and signs."""
    founders = founding.still_known(past, "ica", known)
    rows = np.union1d(known.lowest(_WITNESSES), founders["row"].to_numpy())
    counts = known.counts[rows]
    if past:
        before, index = past.model.ica, term_index(past, known.terms)
        old_ids = before.lineage.ids
        origin = founders.select(
            pl.col("topic_id").replace_strict(old_ids, range(len(old_ids)), return_dtype=pl.Int64),
            "pole",
            place=np.searchsorted(rows, founders["row"].to_numpy()),
        )
        old = np.where(index >= 0, before.estimator.components_[:, index], 0)
        matching, order, signs = match_components(old, model.components_, counts, origin)
        model.reorder(order, signs)
        lineage = successor(past, "ica", matching)
    else:
        lineage = Lineage.first("ica", len(model.components_))
    components, poles, places = at_poles(leanings(model.components_, counts))
    found = known.table[rows[places]].select(
        "key", row=rows[places], topic_id=lineage.ids[components], pole=poles
    )
    return replace(lineage, founders=founding.renewed(founders, lineage.ids, found).drop("row"))


def match_components(
    old: np.ndarray, new: np.ndarray, counts: sparse.csr_array, origin: pl.DataFrame
) -> tuple[Matching, np.ndarray, np.ndarray]:
    """Match components × terms by these passages. `origin` has founders as `at_poles` gives them.

    Returns the matching as it is after reordering, and the order and signs that restore the old.
    """
    scores, last = leanings(new, counts), at_poles(leanings(old, counts))
    strongest, shape = np.abs(scores).argmax(axis=1), (len(old), len(new))
    agreement = np.zeros(shape)
    np.add.at(agreement, last[0], last[1][:, None] * scores[last[2]])
    flips = np.where(agreement < 0, -1, 1)

    def whereabouts(components: np.ndarray, poles: np.ndarray, places: np.ndarray) -> np.ndarray:
        """A passage that changed sides is not held."""
        went = strongest[places]
        same_side = scores[places, went] * poles * flips[components, went] > 0
        return tally(components, np.where(same_side, went, -1), shape)

    # Squared, the correlations are shares of variance, and add up to 1 over a split.
    by_terms = correlations(old, new) ** 2
    matching = match(whereabouts(*last), whereabouts(*origin.to_numpy().T), by_terms)
    order = old_order(matching.parents, len(old))
    parents = matching.parents[order]
    return matching.reordered(order), order, np.where(parents >= 0, flips[parents, order], 1)


def leanings(components: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
    """Passages × components: how far their words lean, in standard deviations of chance.

    Profiles shrink much the same scores, but the paper preset's would take hours.
    """
    totals, lengths = counts.sum(axis=0), counts.sum(axis=1)
    centred = components - (components @ totals / totals.sum())[:, None]
    spreads = np.sqrt(centred**2 @ totals / totals.sum()).clip(1e-12)
    return counts @ centred.T / spreads / np.sqrt(lengths.clip(1))[:, None]


def at_poles(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The strongest component, its sign and the row, of each passage that clearly leans."""
    sizes = np.abs(scores)
    strongest, extremes = sizes.argmax(axis=1), np.quantile(sizes, _EXTREME_QUANTILE, axis=0)
    places = np.flatnonzero(sizes.max(axis=1) > _POLE * extremes[strongest])
    return strongest[places], np.sign(scores[places, strongest[places]]).astype(np.int64), places
