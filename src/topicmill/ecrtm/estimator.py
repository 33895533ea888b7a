"""ECRTM as a scikit-learn estimator."""

import copy
import math
from dataclasses import KW_ONLY, asdict, dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from topicmill.core.archive import plain, plain_params, read_archive, write_archive
from topicmill.core.confidence import SURE_CONFIDENCE
from topicmill.core.counts import CountsEstimator, as_counts, term_index
from topicmill.ecrtm import checks
from topicmill.ecrtm.backend import Corpus
from topicmill.ecrtm.confidence import Exemplars
from topicmill.ecrtm.devices import Device
from topicmill.ecrtm.fitted import Network, encoder_features, inverse_document_frequency
from topicmill.ecrtm.initial import initial_weights
from topicmill.ecrtm.recipe import Recipe, preset_recipe
from topicmill.ecrtm.relearning import Plan, Previous, SelfCheck, make_plan
from topicmill.ecrtm.training import train
from topicmill.ecrtm.warm import reindex, warm_recipe, warm_weights
from topicmill.embeddings.glove import train_glove
from topicmill.errors import InputError


@dataclass(eq=False, repr=False)
class ECRTM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CountsEstimator):
    """A neural topic model whose topics are the centres of separate clusters of word vectors.

    Parameters
    ----------
    n_components : the number of topics, K.
    preset : "default" sets everything from the corpus's size and document length. "paper" has
        the published settings.
    regularizer : "ecr", or one of the paper's ablations: "dkm", "dkm_entropy" or "none".
    cluster_sizes : each topic's share of the vocabulary, in any unit (the paper's s). None
        makes them equal.
    device : "cpu", "cuda", "cuda:N", or "auto" for a GPU if there is one that works.
    warm_start : if true, `fit` continues from the fitted model and keeps its topics' order.
    epochs, batch_size, learning_rate, ecr_weight (λ), temperature (τ), epsilon (ε), kl_weight,
    dropout, sinkhorn_max_iter : None takes the preset's value.
    random_state : None, an integer, or a NumPy generator.

    Attributes
    ----------
    components_ : topics × terms. A topic's top terms are its largest values.
    word_embeddings_ : terms × dimensions, after training.
    topic_embeddings_ : topics × dimensions.
    term_counts_ : how often each term stood in the training documents.
    history_ : for each epoch, a dict of "epoch", "loss", the parts of the loss, and
        "sinkhorn_error".
    reseeded_topics_ : the topics that the last warm fit gave to a new subject or part of a split.
    self_check_ : if the last fit compared its start with a fresh one, the `gap` and whether it
        `acted`; else None.

    Examples
    --------
    >>> import numpy as np
    >>> counts = np.random.default_rng(0).poisson(np.kron(np.eye(3), np.ones((20, 10))))
    >>> ECRTM(n_components=3, random_state=0).fit_transform(counts).shape
    (60, 3)
    """

    n_components: int = 50
    _: KW_ONLY
    preset: str = "default"
    regularizer: str = "ecr"
    cluster_sizes: Any = None
    device: str = "auto"
    warm_start: bool = False
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    ecr_weight: float | None = None
    temperature: float | None = None
    epsilon: float | None = None
    kl_weight: float | None = None
    dropout: float | None = None
    sinkhorn_max_iter: int | None = None
    random_state: Any = None

    def fit(
        self,
        X: Any,
        y: None = None,
        word_embeddings: Any = None,
        sentence_embeddings: Any = None,
        is_new: Any = None,
        hold: Any = None,
    ) -> Self:
        """Learn topics from a documents × terms matrix of counts.

        An empty document is ignored, unless it has a sentence vector.
        `word_embeddings` is terms × dimensions; None trains GloVe on X. A warm start keeps its
        own unless it relearns. `sentence_embeddings`, documents × dimensions, join the encoder's
        input, and `transform` then needs them too. `is_new` marks the rows that a warm-started
        model has not seen. It looks for new subjects among them, and checks itself as they add
        up. If it then relearns, a `hold` of 1 keeps a row in its topic as if it were sure, -1
        lets it move freely, and 0 leaves that to its confidence.

        Each topic needs a non-empty document and two terms. There may be 1,000 topics, and 4,096
        documents in a batch. If Sinkhorn has not converged in the last epoch, a
        `ConvergenceWarning` says so.
        """
        checks.check_settings(self.get_params())
        device = Device(str(self.device))
        counts = as_counts(X)
        checks.check_capacity(counts, self.n_components)
        sizes = checks.cluster_shares(self.cluster_sizes, self.n_components)
        rng = np.random.default_rng(self.random_state)
        is_warm = self.warm_start and hasattr(self, "_network")
        idf = inverse_document_frequency(counts) if self.preset == "default" else None
        if is_warm:
            checks.check_continuation(self._network, self.n_components, self.preset)
            counts, sentences = self._check_documents(counts, sentence_embeddings)
        else:
            sentences = checks.sentence_vectors(sentence_embeddings, counts)
        corpus = Corpus(counts, encoder_features(counts, idf).data, sentences)

        @cache
        def words() -> np.ndarray:
            if word_embeddings is None:
                return checks.word_vectors(train_glove(counts, random_state=rng), counts)
            return checks.word_vectors(word_embeddings, counts)

        def is_sure(rows: np.ndarray) -> np.ndarray:
            return self.confidence(counts[rows], corpus.sentences_of(rows)) >= SURE_CONFIDENCE

        plan = Plan()
        if is_warm and self.preset == "default":
            previous = Previous(self._network, is_sure, self._unchecked)
            marks = checks.row_mask(is_new, counts), checks.row_holds(hold, counts)
            plan = make_plan(previous, corpus, words, *marks, len(sizes), rng)
        continues = is_warm and plan.clusters is None
        recipe = self._recipe(corpus, continues)
        if continues:
            start, guide = warm_weights(self._network, corpus), plan.guide
        else:
            start, guide = initial_weights(corpus, words(), len(sizes), recipe, rng, plan.clusters)

        corpus = corpus._replace(guide=guide)
        # A lone topic has all of every document and term, and its prior has no variance.
        weights, self.history_ = (
            device.run(
                lambda backend: train(backend, corpus, start, sizes, recipe, rng),
                rng,
                counts.shape[1],
            )
            if len(sizes) > 1
            else (start, [])
        )
        self.reseeded_topics_, self.self_check_ = list(plan.born), plan.check
        self._unchecked: float = plan.unchecked
        self._adopt(Network.calibrate(recipe, weights, corpus, idf, rng))
        self._exemplars: Exemplars | None = Exemplars.choose(self._network, corpus, rng)
        return self

    def transform(self, X: Any, sentence_embeddings: Any = None) -> np.ndarray:
        """Return documents × topics mixtures, whose rows sum to 1."""
        counts, sentences = self._check_documents(X, sentence_embeddings)
        return self._network.mixtures(counts, sentences)

    def confidence(self, X: Any, sentence_embeddings: Any = None) -> np.ndarray:
        """For each document, from 0 to 1, how well its main topic fits it.

        A document is sure at `SURE_CONFIDENCE` or above. A model that was saved without
        exemplars gives the main topic's weight.
        """
        return self.transform_with_confidence(X, sentence_embeddings)[1]

    def transform_with_confidence(
        self, X: Any, sentence_embeddings: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`transform` and `confidence`, for the cost of the second."""
        counts, sentences = self._check_documents(X, sentence_embeddings)
        mixtures = self._network.mixtures(counts, sentences)
        if self._exemplars is None:
            return mixtures, mixtures.max(axis=1)
        return mixtures, self._exemplars.confidence(mixtures, counts, sentences)

    def fit_transform(self, X: Any, y: None = None, **fit_params: Any) -> np.ndarray:
        """`fit`, then `transform` of the same documents and sentence vectors."""
        return self.fit(X, y, **fit_params).transform(X, fit_params.get("sentence_embeddings"))

    def score(self, X: Any, y: None = None, sentence_embeddings: Any = None) -> float:
        """The mean log-likelihood of a token, given its document's mixture. Higher is better."""
        counts, sentences = self._check_documents(X, sentence_embeddings)
        if not counts.nnz:
            raise InputError("These documents hold no known term, so they have no likelihood.")
        theta = self._network.mixtures(counts, sentences)
        total = self._network.log_likelihoods(counts, theta).sum()
        return float(total / counts.data.sum(dtype=np.float64))

    def transport_plan(self) -> np.ndarray:
        """The paper's π, topics × terms: how each term is shared among the clusters of words.

        A term's column sums to 1 / terms, and a topic's row to its share of `cluster_sizes`.
        """
        check_is_fitted(self)
        sizes = checks.cluster_shares(self.cluster_sizes, len(self.topic_embeddings_))
        return self._network.transport_plan(sizes)

    def reindex_terms(self, previous_index: Any) -> Self:
        """Return a copy for a changed vocabulary, whose next `fit` continues from this model.

        `previous_index[j]` is the old column of new term j, or -1 for a term that is new.
        """
        check_is_fitted(self)
        index = term_index(previous_index, self.n_features_in_)
        if (index < 0).all():
            raise InputError("The new vocabulary has no term of the old one. Fit a new model.")
        model = copy.deepcopy(self).set_params(warm_start=True)
        model._adopt(reindex(model._network, index))
        model._exemplars = model._exemplars and model._exemplars.reindex(index)
        return model

    def save(self, path: str | Path) -> None:
        """Write the model to one file, without pickle."""
        check_is_fitted(self)
        header = {
            "params": plain_params(self.get_params() | {"device": str(self.device)}),
            "recipe": plain(asdict(self._network.recipe)),
            "history": self.history_,
            "reseeded": self.reseeded_topics_,
            "self_check": self.self_check_,
            "unchecked": self._unchecked,
        }
        arrays = {f"weights.{name}": a for name, a in self._network.weights.items()}
        arrays |= {f"statistics.{name}": a for name, a in self._network.statistics.items()}
        if self._exemplars:
            arrays |= {f"exemplars.{name}": a for name, a in self._exemplars.arrays().items()}
        write_archive(path, "ECRTM", header, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model that `save` wrote."""
        header, arrays = read_archive(path, "ECRTM")
        groups: dict[str, dict[str, np.ndarray]] = {"weights": {}, "statistics": {}}
        for key, array in arrays.items():
            group, name = key.split(".")
            groups.setdefault(group, {})[name] = array
        model = cls(**header["params"])
        model._exemplars = Exemplars(**groups.pop("exemplars")) if "exemplars" in groups else None
        model.history_, model.reseeded_topics_ = header["history"], header["reseeded"]
        model._unchecked, check = header.get("unchecked", 0.0), header.get("self_check")
        model.self_check_ = SelfCheck(*check) if check else None
        model._adopt(Network(Recipe(**header["recipe"]), **groups))
        return model

    @cached_property
    def components_(self) -> np.ndarray:
        # Slow for a large vocabulary, and most who load a model only weigh texts with it.
        return self._network.term_weights()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _recipe(self, corpus: Corpus, is_warm: bool) -> Recipe:
        n_documents = len(corpus.readable)
        given = plain({name: getattr(self, name) for name in ("n_components", *checks.OVERRIDES)})
        n_topics, batch_size, epochs = map(given.pop, ("n_components", "batch_size", "epochs"))
        recipe = preset_recipe(self.preset, n_documents, corpus.mean_length(), n_topics, batch_size)
        if is_warm:
            recipe = warm_recipe(recipe)
        if epochs is not None:
            given["steps"] = epochs * math.ceil(n_documents / recipe.batch_size)
        given = {name: value for name, value in given.items() if value is not None}
        return replace(recipe, regularizer=self.regularizer, **given)

    def _adopt(self, network: Network) -> None:
        self._network = network
        self.word_embeddings_ = network.weights["words"]
        self.topic_embeddings_ = network.weights["topics"]
        self.__dict__.pop("components_", None)
        self.term_counts_ = network.statistics["frequency"]
        self._n_features_out = len(self.topic_embeddings_)
        self.n_features_in_ = len(self.word_embeddings_)

    def _check_documents(
        self, X: Any, sentence_embeddings: Any
    ) -> tuple[sparse.csr_array, np.ndarray | None]:
        counts = self._counts_of_known_terms(X)
        sentences = checks.sentence_vectors(sentence_embeddings, counts)
        checks.check_sentences(self._network, sentences)
        return counts, sentences
