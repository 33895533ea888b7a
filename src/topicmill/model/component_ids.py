"""ICA's ids and signs follow the documents at each component's poles."""

from dataclasses import replace

import numpy as np
import polars as pl

from topicmill.ica import ICATopics
from topicmill.ica.profiles import leanings
from topicmill.model import founders as founding
from topicmill.model.matching import Matching, correlations, match, old_order, tally
from topicmill.model.model import Past
from topicmill.model.registry import Lineage
from topicmill.model.sample import Sample
from topicmill.model.succession import successor, term_index
from topicmill.text.subjects import Kind

_WITNESSES = 10_000
# A passage is at a pole if it leans this far, beside the component's most extreme passages.
_POLE, _EXTREME_QUANTILE = 0.5, 0.99


def follow_components(model: ICATopics, known: Sample, past: Past | None) -> Lineage:
    """Give the model's components their old places and signs."""
    founders = founding.still_known(past, "ica", known)
    rows = np.union1d(known.lowest(_WITNESSES), founders["row"].to_numpy())
    rows = rows[known.kinds[rows] == Kind.SUBJECT] if model.axes_ else rows
    founders = founders.filter(pl.col("row").is_in(rows.tolist()))
    counts, vectors = known.counts[rows], known[rows].vectors
    if past:
        before, index = past.model.ica, term_index(past, known.terms)
        old_ids = before.lineage.ids
        origin = founders.select(
            pl.col("topic_id").replace_strict(old_ids, range(len(old_ids)), return_dtype=pl.Int64),
            "pole",
            place=np.searchsorted(rows, founders["row"].to_numpy()),
        )
        old, axes = (
            np.where(index >= 0, before.estimator.components_[:, index], 0),
            before.estimator.axes_,
        )
        if axes and vectors is not None and past.model.embedding.sentences.reader == known.reader:
            last = axes.scores(vectors)
        else:
            last = leanings(old, counts)
        matching, order, signs = match_components(
            last,
            model.scores(counts, vectors),
            correlations(old, model.components_),
            origin,
            # Turned round, a component would be named after an empty pole.
            may_turn=model.axes_.has_pole[:, 0] if model.axes_ else True,
        )
        model.reorder(order, signs)
        lineage = successor(past, "ica", matching)
    else:
        lineage = Lineage.first("ica", len(model.components_))
    components, poles, places = at_poles(model.scores(counts, vectors))
    found = known.table[rows[places]].select(
        "key", row=rows[places], topic_id=lineage.ids[components], pole=poles
    )
    return replace(lineage, founders=founding.renewed(founders, lineage.ids, found).drop("row"))


def match_components(
    old: np.ndarray,
    scores: np.ndarray,
    alike: np.ndarray,
    origin: pl.DataFrame,
    may_turn: np.ndarray | bool = True,
) -> tuple[Matching, np.ndarray, np.ndarray]:
    """Match by passages' old and new scores, or failing that by how `alike` the terms' values are.

    `origin` has founders as `at_poles` gives them.
    Returns the matching as it is after reordering, and the order and signs that restore the old.
    """
    last, strongest, shape = at_poles(old), np.abs(scores).argmax(axis=1), alike.shape
    agreement = np.zeros(shape)
    np.add.at(agreement, last[0], last[1][:, None] * scores[last[2]])
    flips = np.where((agreement < 0) & may_turn, -1, 1)

    def whereabouts(components: np.ndarray, poles: np.ndarray, places: np.ndarray) -> np.ndarray:
        """A passage that changed sides is not held."""
        went = strongest[places]
        same_side = scores[places, went] * poles * flips[components, went] > 0
        return tally(components, np.where(same_side, went, -1), shape)

    # Squared, the correlations are shares of variance, and add up to 1 over a split.
    matching = match(whereabouts(*last), whereabouts(*origin.to_numpy().T), alike**2)
    order = old_order(matching.parents, len(alike))
    parents = matching.parents[order]
    return matching.reordered(order), order, np.where(parents >= 0, flips[parents, order], 1)


def at_poles(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The strongest component, its sign and the row, of each passage that clearly leans."""
    sizes = np.abs(scores)
    strongest, extremes = sizes.argmax(axis=1), np.quantile(sizes, _EXTREME_QUANTILE, axis=0)
    places = np.flatnonzero(sizes.max(axis=1) > _POLE * extremes[strongest])
    return strongest[places], np.sign(scores[places, strongest[places]]).astype(np.int64), places
