"""Topics as independent components, over the vocabulary or among sentence vectors."""

from dataclasses import KW_ONLY, asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize, sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils import check_array, check_random_state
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
from topicmill.core.vectors import unit
from topicmill.errors import InputError
from topicmill.ica import axes, profiles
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
# Fewer distinct sentence vectors than these, in all or for each component, show no tails.
_LEAST_VECTORS, _VECTORS_PER_COMPONENT = 50, 5
# The rotation among sentence vectors is found on at most so many, in blocks of so many.
_MOST_ROTATED, _BLOCK = 20_000, 256


@dataclass(eq=False, repr=False)
class ICATopics(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CountsEstimator):
    """Signed topics that are statistically independent over the terms, and sparse profiles.

    Terms are the observations and documents the variables. The weighted counts are centred both
    ways and whitened, then rotated until the columns depend least on each other.

    Given sentence vectors, it finds the components among those instead, with the documents as
    observations, and a term's value says where the documents that use it lie. The paper preset,
    a `weighting`, or too few documents keep it to the counts.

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
    components_ : components × terms. Rows have mean 0 and sample variance 1, and are
        uncorrelated if they come from counts.
    axes_ : a `topicmill.ica.axes.Axes`; None if the components come from counts.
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

    @property
    def takes_sentences(self) -> bool:
        return self.preset != "paper" and self.weighting is None

    def fit(self, X: Counts, y: None = None, sentence_embeddings: ArrayLike | None = None) -> Self:
        """Fit to X, documents × terms, and any sentence vectors, documents × dimensions."""
        require_count("n_components", self.n_components, 1)
        usual_weighting, settings = _PRESETS[require_choice("preset", self.preset, tuple(_PRESETS))]
        weighting = require_choice("weighting", self.weighting or usual_weighting, WEIGHTINGS)
        solver = require_choice("solver", self.solver or "dcov", _SOLVERS)
        previous = getattr(self, "components_", None) if self.warm_start else None
        counts = as_counts(X) if previous is None else self._counts_of_known_terms(X)
        random = check_random_state(self.random_state)
        totals = np.bincount(counts.indices, counts.data, minlength=counts.shape[1])
        if sentence_embeddings is not None and self.takes_sentences:
            vectors = _vectors(sentence_embeddings, counts)
            rows = axes.distinct_rows(vectors)
            least = max(_LEAST_VECTORS, _VECTORS_PER_COMPONENT * self.n_components)
            if len(rows) >= least and vectors.shape[1] > self.n_components:
                counts, vectors = counts[rows], vectors[rows]
                earlier = None if previous is None else self.scores(counts, vectors)
                scores = self._fit_axes(counts, vectors, earlier, solver, random)
                self._adopt(axes.term_values(scores, counts), totals)
                return self

        white, singular = whiten(weigh(counts, weighting, self.n_components), self.n_components)
        start = None if previous is None else _nearest_rotation(white, previous, random)
        rotation = self._rotate(white, start, solver, random, settings)
        rotation = standard_order(rotation, white, singular)
        if previous is not None:
            rotation = _aligned(rotation, white, previous)

        self.mixing_: np.ndarray = rotation.T
        self.axes_: axes.Axes | None = None
        self._adopt((white @ rotation).T, totals)
        return self

    def fit_transform(
        self, X: Counts, y: None = None, sentence_embeddings: ArrayLike | None = None
    ) -> np.ndarray:
        return self.fit(X, y, sentence_embeddings).transform(X, sentence_embeddings)

    def scores(self, X: Counts, sentence_embeddings: ArrayLike | None = None) -> np.ndarray:
        """Where every document lies on every component, in standard deviations."""
        counts = self._counts_of_known_terms(X)
        if self.axes_ and sentence_embeddings is not None:
            return self.axes_.scores(_vectors(sentence_embeddings, counts, self.axes_))
        return profiles.leanings(self.components_, counts)

    def transform(self, X: Counts, sentence_embeddings: ArrayLike | None = None) -> np.ndarray:
        """Signed profiles, documents × components, in which most weights are zero.

        A row of zeros is flat: no topic fits that document. Rows do not affect each other.
        Without the sentence vectors that a model was fitted to, it goes by the words alone.
        """
        counts = self._counts_of_known_terms(X)
        if self.axes_ and sentence_embeddings is not None:
            return self.axes_.profiles(_vectors(sentence_embeddings, counts, self.axes_))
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
        self.axes_ = self.axes_ and self.axes_.reordered(places, factors)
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
            copy.axes_ = self.axes_ and replace(
                self.axes_, sides=self.axes_.sides[:, index] * (index >= 0)
            )
            copy._adopt(np.where(index >= 0, self.components_[:, index], 0), totals)
        return copy

    def save(self, path: str | Path) -> None:
        """Write the model to one file, without pickle."""
        check_is_fitted(self)
        params = plain_params(self.get_params())
        header = {"params": params, "convergence": self.convergence_ and asdict(self.convergence_)}
        arrays = {
            "components": self.components_,
            "mixing": self.mixing_,
            "term_totals": self._term_totals,
        }
        if self.axes_:
            arrays |= {f"axes.{name}": array for name, array in vars(self.axes_).items()}
        # Stored, so that profiles do not change if NumPy's random streams do.
        if isinstance(self._profiler, NoiseProfiler):
            arrays["noise_levels"] = self._profiler.levels
        if isinstance(self._profiler.design, profiles.GroupedDesign):
            arrays["term_groups"] = self._profiler.design.groups
        write_archive(path, "ICATopics", header, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model that `save` wrote."""
        header, arrays = read_archive(path, "ICATopics")
        model = cls(**header["params"])
        model.mixing_ = arrays["mixing"]
        model.convergence_ = header["convergence"] and Convergence(**header["convergence"])
        own = {name[5:]: array for name, array in arrays.items() if name.startswith("axes.")}
        model.axes_ = axes.Axes(**own) if own else None
        model._adopt(arrays["components"], arrays["term_totals"])
        if isinstance(model._profiler, NoiseProfiler):
            model._profiler.levels = arrays["noise_levels"]
        if (groups := arrays.get("term_groups")) is not None:
            model._profiler.design = profiles.GroupedDesign(model._profiler.design, groups)
        return model

    def _fit_axes(
        self,
        counts: sparse.csr_array,
        vectors: np.ndarray,
        previous: np.ndarray | None,
        solver: str,
        random: np.random.RandomState,
    ) -> np.ndarray:
        """Gives the vectors' scores. `previous` has those of a warm start."""
        centred = unit(vectors, float)
        centred -= (mean := centred.mean(axis=0))
        subspace = axes.tailed_subspace(centred, self.n_components, previous, random)
        white = centred @ subspace
        some = white[random.permutation(len(white))[:_MOST_ROTATED]]
        settings = {"block_size": _BLOCK, "tol": 1e-5}
        rotation = self._rotate(some, np.eye(self.n_components), solver, random, settings)
        rotation = _aligned(rotation, white, white.T)
        if previous is None:
            explained = np.linalg.norm(centred.T @ white @ rotation, axis=0)
            rotation = rotation[:, np.argsort(-explained, kind="stable")]
        scores, self.mixing_ = white @ rotation, rotation.T
        self.axes_ = axes.Axes.of(mean, (subspace @ rotation).T, scores, counts)
        return np.asarray(scores)

    def _rotate(
        self,
        white: np.ndarray,
        start: np.ndarray | None,
        solver: str,
        random: np.random.RandomState,
        settings: dict[str, Any],
    ) -> np.ndarray:
        self.convergence_: Convergence | None = None
        if solver == "fastica":
            return fastica_rotation(white, random, start)
        search = DcovICA(**settings, random_state=random)
        rotation, self.convergence_ = find_rotation(white, search, start)
        return rotation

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


def _vectors(
    given: ArrayLike, counts: sparse.csr_array, fitted: axes.Axes | None = None
) -> np.ndarray:
    vectors = check_array(given, input_name="sentence_embeddings")
    shape = counts.shape[0], len(fitted.mean) if fitted else vectors.shape[1]
    if vectors.shape != shape:
        raise InputError(f"sentence_embeddings must have the shape {shape}, not {vectors.shape}.")
    return np.asarray(vectors)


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
