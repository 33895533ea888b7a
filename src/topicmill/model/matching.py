"""Which new topic continues which old one: the one that holds its documents."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import optimize

from topicmill.core.vectors import unit

# An id lives on in a topic that has this share of its passages, both of the last release's and of
# those that it was born with. Samples stand for both, so this is a little above the promised 40%.
LEAST_HELD = 0.41
# Relearning asks for more, so that the noise of other refreshes does not end ids on the brink.
LEAST_HELD_ON_RELEARNING = 0.43
# They must also be this share of that topic's old passages, or its subject is another.
_LEAST_OWN = 0.25
# A route counts when it carries this share of an old topic.
_LEAST_ROUTE = 0.15
_SCATTER_SHOWN = 3
# With fewer passages, a topic is judged by its terms.
LEAST_WITNESSES = 5


@dataclass(frozen=True)
class Event:
    """`new` (from `related_ids`), `split` or `merged` (into them), or `retired`.

    Each of the `moves` has the `share` of the old topic `from_id` that went to `to_id`.
    """

    kind: str
    topic_id: int
    related_ids: list[int]
    moves: list[dict[str, Any]] = field(default_factory=list, compare=False)


@dataclass(frozen=True)
class Matching:
    """`parents[j]` is the old topic whose id new topic j keeps, or -1.

    `shares[i, j]` is the part of old topic i that went to new topic j.
    """

    parents: np.ndarray
    shares: np.ndarray

    def events(self, old_ids: np.ndarray, new_ids: np.ndarray) -> list[Event]:
        """One event for each id that begins, ends, or gives part of its topic to a new id."""
        born, routes = self.parents < 0, self.shares >= _LEAST_ROUTE

        def moves(old: Any, new: Any) -> list[dict[str, Any]]:
            return [
                {"from_id": int(old_ids[i]), "to_id": int(new_ids[j]), "share": float(share)}
                for i, j in np.broadcast(old, new)
                for share in [self.shares[i, j].round(3)]
            ]

        events = []
        for j in np.flatnonzero(born):
            sources = np.flatnonzero(routes[:, j])
            events.append(
                Event("new", int(new_ids[j]), old_ids[sources].tolist(), moves(sources, j))
            )
        for i, ends in enumerate(map(np.flatnonzero, routes)):
            lives, topic_id, related = i in self.parents, int(old_ids[i]), new_ids[ends].tolist()
            if len(ends) > 1 and born[ends].any():
                events.append(Event("split", topic_id, related, moves(i, ends)))
                if not lives:
                    events.append(Event("retired", topic_id, []))
            elif not lives:
                kind = "merged" if len(ends) else "retired"
                largest = np.argsort(-self.shares[i], kind="stable")[:_SCATTER_SHOWN]
                went = ends if len(ends) else largest[self.shares[i, largest] > 0]
                events.append(Event(kind, topic_id, related, moves(i, went)))
        return events

    def reordered(self, order: np.ndarray) -> "Matching":
        return Matching(self.parents[order], self.shares[:, order])


def match(
    last: np.ndarray, origin: np.ndarray, by_terms: np.ndarray, least: float = LEAST_HELD
) -> Matching:
    """Match topics. Each array is old × new, and the first two count sure passages.

    `last` has those of the last release, and `origin` those that each id was born with. Their
    extra last column counts the passages that went to no topic.
    """
    enough = last.sum(axis=1, keepdims=True) >= LEAST_WITNESSES
    # A diverged model matches nothing, and is the gate's to refuse.
    shares = np.where(enough, _row_shares(last), np.nan_to_num(by_terms))
    counted = last[:, :-1]
    is_own = counted >= _LEAST_OWN * counted.sum(axis=0)
    may_keep = (shares >= least) & (is_own | ~enough)
    founded = origin.sum(axis=1) >= LEAST_WITNESSES
    may_keep[founded] &= _row_shares(origin[founded]) >= least
    # Of two topics that meet, the one that brings more keeps its id.
    old, new = optimize.linear_sum_assignment(may_keep * (counted + shares), maximize=True)
    parents = np.full(shares.shape[1], -1)
    parents[new] = np.where(may_keep[old, new], old, -1)
    return Matching(parents, shares)


def tally(old: np.ndarray, new: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Passages by their old and new topics, as `match` takes them. A new topic of -1 is none."""
    counts = np.zeros((shape[0], shape[1] + 1))
    np.add.at(counts, (old, new), 1)
    return counts


def topic_similarity(old: np.ndarray, new: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Cosines between ECRTM topics, given as topics × shared terms, with the terms' counts.

    Only what a topic holds above an even share of a term counts, and common terms count more,
    since the rare ones move between topics freely.
    """

    def profiles(components: np.ndarray) -> np.ndarray:
        excess = (components - components.mean(axis=0)).clip(min=0)
        return unit(excess * np.sqrt(totals))

    return profiles(old) @ profiles(new).T


def correlations(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Between ICA components, given as components × shared terms."""

    def standardised(rows: np.ndarray) -> np.ndarray:
        return unit(rows - rows.sum(axis=1, keepdims=True) / max(rows.shape[1], 1))

    return standardised(old) @ standardised(new).T


def old_order(parents: np.ndarray, n_old: int) -> np.ndarray:
    """The order that puts each kept topic where its parent stood, and new ones in the gaps."""
    kept, born = np.flatnonzero(parents >= 0), np.flatnonzero(parents < 0)
    places = np.empty(len(parents), dtype=int)
    places[kept] = parents[kept]
    places[born] = np.setdiff1d(np.arange(n_old + len(born)), parents[kept])[: len(born)]
    return np.argsort(places)


def _row_shares(counts: np.ndarray) -> np.ndarray:
    return counts[:, :-1] / counts.sum(axis=1, keepdims=True).clip(1)
