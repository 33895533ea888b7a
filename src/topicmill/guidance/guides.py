"""Tracked topics and splits as one layer over a trained model's mixtures."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from topicmill.core.archive import read_archive, write_archive
from topicmill.ecrtm.clusters import kmeans, membership
from topicmill.guidance.neighbourhood import Neighbourhood, Placed
from topicmill.guidance.tracker import Tracker

_BLOCK = 4096
_SPLIT_TRIES = 5


@dataclass(frozen=True)
class Parts:
    """Part i takes from the column `parents[i]` into `columns[i]`. Earlier splits come first."""

    parents: np.ndarray
    columns: np.ndarray
    centres: np.ndarray

    def divide(self, mixtures: np.ndarray, passages: Placed) -> None:
        for parent in dict.fromkeys(self.parents.tolist()):
            own = self.parents == parent
            nearest = (passages.smooth @ self.centres[own].T).argmax(axis=1)
            weights, mixtures[:, parent] = mixtures[:, parent].copy(), 0
            mixtures[np.arange(len(mixtures)), self.columns[own][nearest]] = weights


def divide(passages: Placed, parts: int, rng: np.random.Generator) -> np.ndarray:
    """Each passage's part, the largest being 0."""
    tries = (kmeans(passages.smooth, parts, rng) for _ in range(_SPLIT_TRIES))
    labels = max(tries, key=lambda found: found[0])[1]
    return np.argsort(np.argsort(-np.bincount(labels, minlength=parts), kind="stable"))[labels]


def give_wholly(mixtures: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    mixtures[rows] = 0
    mixtures[rows, columns] = 1


@dataclass(frozen=True)
class Guides:
    """The columns are the model's topics, the tracked ones, and then the new parts of splits.

    `components` has each column's terms, and `claims` the tracker's verdict on the sample.
    """

    sample: Neighbourhood
    components: np.ndarray
    claims: np.ndarray
    tracker: Tracker | None = None
    parts: Parts | None = None

    def arrays(self) -> dict[str, np.ndarray]:
        found = {}
        for name, part in vars(self).items():
            if isinstance(part, np.ndarray):
                found[name] = part
            elif part:
                found |= {f"{name}.{key}": a for key, a in vars(part).items() if a is not None}
        return dict(sorted(found.items()))

    def steer(
        self,
        mixtures: np.ndarray,
        confidence: np.ndarray,
        counts: sparse.csr_array,
        sentences: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """From the model's mixtures and confidences of these passages to the guided ones."""
        blocks = []
        for rows in gen_batches(len(mixtures), _BLOCK):
            placed = self.sample.place(counts[rows], None if sentences is None else sentences[rows])
            blocks.append(self.steer_placed(mixtures[rows], confidence[rows], placed))
        return np.vstack([block[0] for block in blocks]), np.hstack([block[1] for block in blocks])

    def steer_placed(
        self, mixtures: np.ndarray, confidence: np.ndarray, passages: Placed
    ) -> tuple[np.ndarray, np.ndarray]:
        n_found, confidence = mixtures.shape[1], confidence.copy()
        mixtures = np.pad(mixtures, ((0, 0), (0, len(self.components) - n_found)))
        if self.tracker:
            claims = self.tracker.claim(passages)
            rows = np.flatnonzero(claims >= 0)
            claimed, topics = passages.select(rows), claims[rows]
            give_wholly(mixtures, rows, n_found + topics)
            # The very nearest may be the passage itself, which would vouch for its own topic.
            others = claimed.neighbours[:, claimed.neighbours.shape[1] > 1 :]
            agreeing = (self.claims[others] == topics[:, None]).mean(axis=1)
            confidence[rows] = np.maximum(
                self.tracker.fit_of(claimed, topics) * agreeing,
                self.tracker.sureness(claimed, topics),
            )
        if self.parts:
            self.parts.divide(mixtures, passages)
        return mixtures, confidence


_GROUPS = {"sample": Neighbourhood, "tracker": Tracker, "parts": Parts}


def save_guides(guides: Guides | None, path: Path) -> None:
    write_archive(path, "Guides", {}, guides.arrays() if guides else {})


def load_guides(path: Path) -> Guides | None:
    found: dict[str, Any] = {}
    for key, array in read_archive(path, "Guides")[1].items():
        group, dot, name = key.partition(".")
        if group in Guides.__annotations__:  # Format 2 has more.
            found[group] = found.get(group, {}) | {name: array} if dot else array
    found |= {name: kind(**found[name]) for name, kind in _GROUPS.items() if name in found}
    return Guides(**found) if found else None


def term_weights(counts: sparse.csr_array, columns: np.ndarray, n_columns: int) -> np.ndarray:
    """Columns × terms: high for a term that a column's passages have often and others seldom."""
    present = (membership(columns, n_columns) @ (counts > 0).astype(np.float32)).toarray()
    shares = present / (present.sum(axis=0) + 1)
    return normalize(shares * np.sqrt(present), norm="l1").astype(np.float32)
