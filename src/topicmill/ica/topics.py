"""Topics as independent components over the vocabulary."""

from dataclasses import KW_ONLY, asdict, dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize, sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from topicmill.core.archive import plain_params, read_archive, write_archive
from topicmill.core.counts import (
    CountsEstimator,
    as_counts,
    require_choice,
    require_count,
    term_index,
)
from topicmill.core.progress import track
from topicmill.core.threads import thread_map
from topicmill.errors import InputError
from topicmill.ica import profiles
from topicmill.ica._profilers import CrossValidatedProfiler, NoiseProfiler
from topicmill.ica._weighting import WEIGHTINGS, weigh
from topicmill.ica._whitening import whiten
from topicmill.ica.solver import (
    Convergence,
    DcovICA,
    fastica_rotation,
    find_rotation,
    standard_order,
)

Counts: TypeAlias = sparse.sparray | sparse.spmatrix | np.ndarray

_SOLVERS = ("dcov", "fastica")
_JOBS_PER_ROUND = 32
# Each preset's weighting, and its settings for `DcovICA`.
_PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "default": ("balanced", {"pit": False, "n_init": 3, "block_size": 512, "tol": 1e-5}),
    "paper": ("counts", {"pit": True, "n_init": 4, "block_size": 2048}),
}


@dataclass(eq=False, repr=False)
class ICATopics(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CountsEstimator):
    """Signed topics that are statistically independent over the terms, and sparse profiles.

    Terms are the observations and documents the variables. The weighted counts are centred both
    ways and whitened, then rotated until the columns depend least on each other.

    Parameters
    ----------
    n_components : the number of topics.
    preset : "paper" follows the publication: raw counts, the symmetric objective with PIT, and
        a cross-validated lasso for each document. "default" has balanced weights, no PIT, and a
        lasso whose penalty follows the noise in the document.
    weighting : "counts", "tfidf", "log_tfidf", or "balanced", which is log tf-idf with the
        terms partly evened out and each document's influence capped; None for the preset's.
    solver : "dcov" or "fastica"; None for "dcov".
    warm_start : start `fit` from the last solution, and keep its order and signs.

    Attributes
    ----------
    components_ : components × terms. Rows are uncorrelated, with mean 0 and sample variance 1.
    mixing_ : the rotation for which `components_.T @ mixing_` is the whitened data.
    convergence_ : a `topicmill.ica.solver.Convergence`; None with FastICA.

    Examples
    --------
    >>> rates = np.kron(np.eye(4), np.ones((30, 10))) + 0.02
    >>> counts = np.random.default_rng(0).poisson(rates)
    >>> ICATopics(3, random_state=0).fit_transform(counts).shape
    (120, 3)
    """

    n_components: int = 12
    preset: str = "default"
    _: KW_ONLY
    weighting: str | None = None
    solver: str | None = None
    warm_start: bool = False
    random_state: int | np.random.RandomState | None = None

    def fit(self, X: Counts, y: None = None) -> Self:
        """Fit to X, documents × terms."""
        require_count("n_components", self.n_components, 1)
        usual_weighting, settings = _PRESETS[require_choice("preset", self.preset, tuple(_PRESETS))]
        weighting = require_choice("weighting", self.weighting or usual_weighting, WEIGHTINGS)
        solver = require_choice("solver", self.solver or "dcov", _SOLVERS)
        previous = getattr(self, "components_", None) if self.warm_start else None
        counts = as_counts(X) if previous is None else self._counts_of_known_terms(X)

        white, singular = whiten(weigh(counts, weighting, self.n_components), self.n_components)
        random = check_random_state(self.random_state)
        start = None if previous is None else _nearest_rotation(white, previous, random)
        self.convergence_: Convergence | None = None
        if solver == "dcov":
            search = DcovICA(**settings, random_state=random)
            rotation, self.convergence_ = find_rotation(white, search, start)
        else:
            rotation = fastica_rotation(white, random, start)
        rotation = standard_order(rotation, white, singular)
        if previous is not None:
            rotation = _aligned(rotation, white, previous)

        self.mixing_: np.ndarray = rotation.T
        totals = np.bincount(counts.indices, counts.data, minlength=counts.shape[1])
        self._adopt((white @ rotation).T, totals)
        return self

    def transform(self, X: Counts) -> np.ndarray:
        """Signed profiles, documents × components, in which most weights are zero.

        A row of zeros is flat: no topic fits that document. Rows do not affect each other.
        """
        counts = self._counts_of_known_terms(X)
        result = np.zeros((counts.shape[0], len(self.components_)))
        profiler, size = self._profiler, self._profiler.rows_per_job

        def fill(start: int) -> None:
            rows = slice(start, start + size)
            result[rows] = profiler.profiles(profiler.responses(counts[rows]))

        jobs = range(0, len(result), size)
        rounds = range(0, len(jobs), _JOBS_PER_ROUND)
        for first in track(rounds, "ICA profiles", len(rounds)):
            thread_map(fill, jobs[first : first + _JOBS_PER_ROUND])
        return result

    def profile_path(
        self,
        x: Counts,
        *,
        penalties: ArrayLike | None = None,
        l1_ratio: float = 1.0,
        folds: int = 10,
    ) -> profiles.ProfilePath:
        """One document's cross-validated lasso path, or elastic-net path if `l1_ratio` < 1."""
        response = self._document(x).toarray()[0]
        return profiles.cross_validate(self._profiler.design, response, penalties, l1_ratio, folds)

    def refit_profile(self, x: Counts, *, level: float = 0.95) -> profiles.Refit:
        """Refit the components in one document's profile without the penalty, with intervals.

        The same words chose the components, so the intervals are somewhat too hopeful.
        """
        response = self._document(x)
        chosen = np.flatnonzero(self._profiler.profiles(response))
        return profiles.refit(self._profiler.design, response.toarray()[0], chosen, level)

    def group_terms(self) -> Self:
        """Make `transform` approximate, and far quicker for a large vocabulary, in place.

        It lasts until the components change. The paper preset is left as it is.
        """
        check_is_fitted(self)
        if isinstance(self._profiler, NoiseProfiler):
            self._profiler.design = profiles.GroupedDesign.of(self._profiler.design)
        return self

    def reorder(self, order: ArrayLike, signs: ArrayLike) -> Self:
        """Make component i the old component `order[i]` times `signs[i]`, in place."""
        check_is_fitted(self)
        places, factors, d = np.asarray(order), np.asarray(signs), len(self.components_)
        if places.dtype.kind not in "iu" or not np.array_equal(np.sort(places), np.arange(d)):
            raise InputError(f"order must hold each whole number from 0 to {d - 1} once.")
        if not np.array_equal(np.abs(factors), np.ones(d)):
            raise InputError(f"signs must be {d} numbers, each 1 or -1.")
        self.mixing_ = self.mixing_[places] * factors[:, None]
        components = self.components_[places] * factors[:, None]
        self._adopt(components, self._term_totals)
        return self

    def reindex_terms(self, previous_index: ArrayLike) -> Self:
        """A copy on a changed vocabulary, whose next `fit` starts from this solution.

        `previous_index[j]` is the old column of new term j, or -1 for a term that is new.
        """
        check_is_fitted(self)
        index = term_index(previous_index, self.n_features_in_)
        copy = clone(self).set_params(warm_start=True)
        totals = np.where(index >= 0, self._term_totals[index], 0)
        # With no term in common there is nothing to start from.
        if totals.any():
            copy.mixing_, copy.convergence_ = self.mixing_, self.convergence_
            copy._adopt(np.where(index >= 0, self.components_[:, index], 0), totals)
        return copy

    def save(self, path: str | Path) -> None:
        check_is_fitted(self)
        params = plain_params(self.get_params())
        header = {"params": params, "convergence": self.convergence_ and asdict(self.convergence_)}
        arrays = {
            "components": self.components_,
            "mixing": self.mixing_,
            "term_totals": self._term_totals,
        }
        # Stored, so that profiles do not change if NumPy's random streams do.
        if isinstance(self._profiler, NoiseProfiler):
            arrays["noise_levels"] = self._profiler.levels
        if isinstance(self._profiler.design, profiles.GroupedDesign):
            arrays["term_groups"] = self._profiler.design.groups
        write_archive(path, "ICATopics", header, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        header, arrays = read_archive(path, "ICATopics")
        model = cls(**header["params"])
        model.mixing_ = arrays["mixing"]
        model.convergence_ = header["convergence"] and Convergence(**header["convergence"])
        model._adopt(arrays["components"], arrays["term_totals"])
        if isinstance(model._profiler, NoiseProfiler):
            model._profiler.levels = arrays["noise_levels"]
        if (groups := arrays.get("term_groups")) is not None:
            model._profiler.design = profiles.GroupedDesign(model._profiler.design, groups)
        return model

    def _adopt(self, components: np.ndarray, totals: np.ndarray) -> None:
        self.components_ = np.ascontiguousarray(components)
        self._n_features_out, self.n_features_in_ = components.shape
        self._term_totals = totals
        self._profiler: CrossValidatedProfiler | NoiseProfiler
        if self.preset == "paper":
            self._profiler = CrossValidatedProfiler(self.components_)
        else:
            self._profiler = NoiseProfiler(self.components_, totals)

    def _document(self, x: Counts) -> sparse.csr_array:
        given = x if sparse.issparse(x) else np.asarray(x)
        counts = self._counts_of_known_terms(given.reshape(1, -1) if given.ndim == 1 else given)
        if counts.shape[0] != 1:
            raise InputError(f"This takes one document, and got {counts.shape[0]} rows.")
        return self._profiler.responses(counts)


def _nearest_rotation(
    white: np.ndarray, previous: np.ndarray, random: np.random.RandomState
) -> np.ndarray:
    """The rotation that brings `white` closest to the previous components."""
    d = white.shape[1]
    # Faint noise settles the directions that the previous components leave open.
    overlap = 1e-6 * random.standard_normal((d, d))
    overlap[:, : len(previous)] += white.T @ previous[:d].T
    return linalg.polar(overlap)[0]


def _aligned(rotation: np.ndarray, white: np.ndarray, previous: np.ndarray) -> np.ndarray:
    """Give each component the place and sign of the previous one that it matches; new ones last."""
    agreement = previous @ white @ rotation
    old, matched = optimize.linear_sum_assignment(np.abs(agreement), maximize=True)
    kept = rotation[:, matched] * np.where(agreement[old, matched] < 0, -1, 1)
    return np.hstack([kept, np.delete(rotation, matched, axis=1)])
