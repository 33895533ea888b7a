"""Which new topic continues which old one, by unbalanced optimal transport."""

import os
from dataclasses import dataclass

import numpy as np
from scipy import optimize

# Below this similarity two topics are unrelated, however little else there is to choose.
LEAST_SIMILARITY = 0.4
LEAST_SHARED_VARIANCE = 0.3
_ENTROPY = 0.15
_MASS_PENALTY = 0.5
# A route counts when it carries this share of all that leaves its old topic or reaches its new.
_LEAST_FLOW = 0.15


@dataclass(frozen=True)
class Event:
    """`new`, `retired`, `split` (into `related_ids`) or `merged` (into `related_ids`)."""

    kind: str
    topic_id: int
    related_ids: list[int]


@dataclass(frozen=True)
class Matching:
    """`parents[j]` is the old topic whose id new topic j keeps, or -1. `routes` is old × new."""

    parents: np.ndarray
    routes: np.ndarray

    def events(self, old_ids: np.ndarray, new_ids: np.ndarray) -> list[Event]:
        """One event for each id that begins, ends, or gives part of its topic to a new id."""
        born = self.parents < 0
        events = [
            Event("new", int(new_ids[j]), old_ids[self.routes[:, j]].tolist())
            for j in np.flatnonzero(born)
        ]
        for i, routes in enumerate(self.routes):
            lives = i in self.parents
            if routes.sum() > 1 and (routes & born).any():
                events.append(Event("split", int(old_ids[i]), new_ids[routes].tolist()))
                if not lives:
                    events.append(Event("retired", int(old_ids[i]), []))
            elif not lives:
                kind = "merged" if routes.any() else "retired"
                events.append(Event(kind, int(old_ids[i]), new_ids[routes].tolist()))
        return events


def match(similarity: np.ndarray, least: float = LEAST_SIMILARITY) -> Matching:
    """Match topics, given old × new similarities of at most 1.

    Each topic has unit mass. The plan P minimises ⟨P, 1 − similarity⟩ with an entropy term and
    KL penalties on its margins, so mass may vanish (a retirement), appear (a birth) or divide.
    """
    # POT would otherwise spend seconds importing these.
    for backend in ("PYTORCH", "JAX", "CUPY", "TENSORFLOW"):
        os.environ.setdefault(f"POT_BACKEND_DISABLE_{backend}", "1")
    from ot.unbalanced import sinkhorn_unbalanced

    # A diverged model matches nothing, and is the gate's to refuse.
    similarity = np.nan_to_num(similarity.astype(np.float64)).clip(0, 1)
    n_old, n_new = similarity.shape
    plan = sinkhorn_unbalanced(
        np.ones(n_old), np.ones(n_new), 1 - similarity, _ENTROPY, _MASS_PENALTY
    )
    plan *= similarity >= least
    routes = plan > _LEAST_FLOW * np.minimum(plan.sum(axis=1)[:, None], plan.sum(axis=0))
    old, new = optimize.linear_sum_assignment(plan * routes, maximize=True)
    parents = np.full(n_new, -1)
    parents[new] = np.where(routes[old, new], old, -1)
    return Matching(parents, routes)


def topic_similarity(old: np.ndarray, new: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Cosines between ECRTM topics, given as topics × shared terms, with the terms' counts.

    Only what a topic holds above an even share of a term counts, and common terms count more,
    since the rare ones move between topics freely.
    """

    def profiles(components: np.ndarray) -> np.ndarray:
        excess = (components - components.mean(axis=0)).clip(min=0)
        return _unit_rows(excess * np.sqrt(totals))

    return profiles(old) @ profiles(new).T


def match_components(old: np.ndarray, new: np.ndarray) -> tuple[Matching, np.ndarray, np.ndarray]:
    """Match ICA components, given as components × shared terms, whatever their signs.

    Returns the matching as it is after reordering, and the order and signs that restore the old.
    """
    correlation = _standardised(old) @ _standardised(new).T
    # Squared, the correlations are shares of variance, and add up to 1 over a split.
    matching = match(correlation**2, LEAST_SHARED_VARIANCE)
    order = _old_order(matching.parents, len(old))
    parents = matching.parents[order]
    signs = np.where((parents >= 0) & (correlation[parents, order] < 0), -1, 1)
    return Matching(parents, matching.routes[:, order]), order, signs


def _standardised(components: np.ndarray) -> np.ndarray:
    means = components.sum(axis=1, keepdims=True) / max(components.shape[1], 1)
    return _unit_rows(components - means)


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)


def _old_order(parents: np.ndarray, n_old: int) -> np.ndarray:
    """The order that puts each kept topic where its parent stood, and new ones in the gaps."""
    kept, born = np.flatnonzero(parents >= 0), np.flatnonzero(parents < 0)
    places = np.empty(len(parents), dtype=int)
    places[kept] = parents[kept]
    places[born] = np.setdiff1d(np.arange(n_old + len(born)), parents[kept])[: len(born)]
    return np.argsort(places)
