"""A trained model as one object. The pipeline, `topicmill score` and `load` all use it."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from topicmill.core.tokens import TokenRuns
from topicmill.ecrtm import ECRTM
from topicmill.errors import InputError
from topicmill.guidance.guides import Guides, load_guides, save_guides
from topicmill.ica import ICATopics
from topicmill.model import explanation
from topicmill.model.catalogue import MODELS, Catalogue, ModelName
from topicmill.model.explanation import Explanation
from topicmill.model.inputs import as_batches, mark_repeats
from topicmill.model.merging import merge_main_topics, merge_weights
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.weights import TopicWeights, best_guesses, with_names
from topicmill.model.wording import wording
from topicmill.text.identity import stored_hashes
from topicmill.text.preprocessing import document_status
from topicmill.text.preprocessor import Preprocessor
from topicmill.workspace.atomic import replacing
from topicmill.workspace.paths import ECRTM_MODEL, GUIDES, ICA_MODEL, PREPROCESSOR, Workspace
from topicmill.workspace.reading import as_runs
from topicmill.workspace.release import MANIFEST, Release, current_release
from topicmill.workspace.schemas import (
    ASSIGNMENTS,
    CORRECTED,
    DOCUMENT_TOPICS,
    TOPICS,
    WORD_VECTORS,
)

Texts = Iterable[str | None]
Ids = Iterable[object] | None


class TopicModel:
    """The preprocessor, the vectors, both estimators and the catalogue of their topics.

    Make one with `load`. A stage wraps its workspace instead, and parts are read on first use.
    """

    def __init__(self, folder: Workspace | Release) -> None:
        self._folder = folder

    @classmethod
    def load(cls, folder: str | Path = ".") -> "TopicModel":
        """Read a release, a saved model, or a workspace's current release or else its last run."""
        root = Path(folder).expanduser().resolve()
        place: Workspace | Release = Release(root)
        if not (TOPICS.path(place).exists() or MANIFEST.path(place).exists()):
            workspace = Workspace.open(root)
            place = current_release(workspace) or workspace
        is_release = isinstance(place, Release) and MANIFEST.path(place).exists()
        if is_release and (damage := Release(place.root).damage(("models/", TOPICS.name))):
            raise InputError(
                f"{Release(place.root).describe(damage)} Run `topicmill refresh` in its workspace."
            )
        if not TOPICS.path(place).exists():
            raise InputError(f"{root} has no model yet. Train one with `topicmill run`.")
        model = cls(place)
        # All is read now, so that what a later refresh writes or deletes changes nothing.
        for part in ("release", "word_vectors", "sentence_pin", "corrected"):
            getattr(model, part)
        model._require_one_run()
        return model

    def save(self, folder: str | Path) -> None:
        """Write all that `load` needs, laid out as in a release."""
        target = Release(Path(folder).expanduser())
        if target.root.exists() and any(target.root.iterdir()):
            raise InputError(f"{target.root} is not empty. Save the model in a new folder.")
        parts = {PREPROCESSOR: self.preprocessor, ECRTM_MODEL: self.ecrtm, ICA_MODEL: self.ica}
        for file, part in parts.items():
            with replacing(file.path(target)) as path:
                part.save(path)  # type: ignore[attr-defined]
        WORD_VECTORS.write(target, self.word_vectors)
        CORRECTED.write(target, self.corrected)
        save_guides(self.guides, GUIDES.path(target))
        self.sentence_pin.save(target)
        self.catalogue.save(target)

    @cached_property
    def preprocessor(self) -> Preprocessor:
        return Preprocessor.load(PREPROCESSOR.path(self._folder))

    @cached_property
    def word_vectors(self) -> pl.DataFrame:
        return WORD_VECTORS.read(self._folder)

    @cached_property
    def sentence_pin(self) -> SentencePin:
        return SentencePin.load(self._folder)

    @cached_property
    def ecrtm(self) -> ECRTM:
        return ECRTM.load(ECRTM_MODEL.path(self._folder))

    @cached_property
    def ica(self) -> ICATopics:
        return ICATopics.load(ICA_MODEL.path(self._folder))

    @cached_property
    def guides(self) -> Guides | None:
        """None unless the user tracks, splits or corrects."""
        return load_guides(path) if (path := GUIDES.path(self._folder)).exists() else None

    @cached_property
    def corrected(self) -> pl.DataFrame:
        return CORRECTED.read_or_empty(self._folder)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self._folder)

    @cached_property
    def release(self) -> str | None:
        """The release's name, or None for a last run or a saved model."""
        place = Release(self._folder.root)
        return place.manifest["release"] if MANIFEST.path(place).exists() else None

    @property
    def topics(self) -> pl.DataFrame:
        """The rows of topics.parquet."""
        return self.catalogue.topics

    @property
    def topic_ids(self) -> dict[ModelName, np.ndarray]:
        """Those of the rows of `components`."""
        return self.catalogue.topic_ids

    @property
    def components(self) -> dict[ModelName, np.ndarray]:
        """Topics × terms."""
        return {m: self.catalogue.pool(m, v.T).T for m, v in self.unmerged_components.items()}

    @property
    def unmerged_components(self) -> dict[ModelName, np.ndarray]:
        topics = self.guides.components if self.guides else self.ecrtm.components_
        return {"ecrtm": topics, "ica": self.ica.components_}

    def score(self, texts: Texts, ids: Ids = None) -> pl.DataFrame:
        """Each text's main topic, in the columns of assignments.parquet.

        Without `ids`, a text's `doc_id` is its position from 0. None and NaN are empty texts.
        """
        parts = map(self.assign, mark_repeats(as_batches(texts, ids)))
        return pl.concat(pl.DataFrame(ASSIGNMENTS.conform(part)) for part in parts)

    def weights(self, texts: Texts, ids: Ids = None) -> pl.DataFrame:
        """The mixtures and the signed profiles, in the columns of document_topics.parquet."""
        parts, first_row = [DOCUMENT_TOPICS.empty()], 0
        for documents in mark_repeats(as_batches(texts, ids)):
            status, passages, vectors = self._prepare(documents)
            weights = self.weigh(passages, vectors)[0].pinned(self._pins_of(documents))
            rows = weights.document_topics(status, self.catalogue, first_row)
            rows = merge_weights(rows, self.catalogue.merged)
            parts.append(pl.DataFrame(DOCUMENT_TOPICS.conform(rows)))
            first_row += documents.height
        return pl.concat(parts)

    def explain(self, text: str) -> Explanation:
        """One text's topics and ICA profile, each with the words behind it."""
        documents, catalogue = next(mark_repeats(as_batches([text], None))), self.catalogue
        status, passages, vectors = self._prepare(documents)
        state, unknown_words = status["status", "unknown_words"].row(0)
        if not len(passages):
            return Explanation(state, [], [], unknown_words)
        weights = self.weigh(passages, vectors)[0].pinned(self._pins_of(documents)).by_model
        mixture, profile = catalogue.pool("ecrtm", weights["ecrtm"])[0], weights["ica"][0]
        known, ids = (catalogue.names, self.preprocessor.vocabulary), self.topic_ids
        guided = self.unmerged_components["ecrtm"][len(self.ecrtm.components_) :]
        support = np.vstack(
            [
                explanation.topic_support(self.ecrtm, passages, vectors),
                explanation.profile_support(guided, np.ones(len(guided)), passages),
            ]
        )
        support, places = catalogue.pool("ecrtm", support.T).T, explanation.main_topics(mixture)
        topics = explanation.reasons(places, mixture, support, ids["ecrtm"], *known)
        support = explanation.profile_support(self.components["ica"], profile, passages)
        places = explanation.strongest_components(profile)
        leanings = explanation.reasons(places, profile, support, ids["ica"], *known)
        return Explanation(state, topics, leanings, unknown_words)

    def assign(self, documents: pl.DataFrame) -> pl.DataFrame:
        """`score` for one batch that `mark_repeats` gave."""
        (status, passages, vectors), catalogue = self._prepare(documents), self.catalogue
        weights = self.weigh(passages, vectors, profiles=False)[0].pinned(self._pins_of(documents))
        main = weights.main_topics(status, catalogue)
        if merged := catalogue.merged:
            totals = merge_weights(weights.document_topics(status, catalogue, 0), merged)
            main = merge_main_topics(main, totals, merged)
        return with_names(main, catalogue.names)

    def weigh(
        self, passages: TokenRuns, sentence_vectors: np.ndarray | None, profiles: bool = True
    ) -> tuple[TopicWeights, pl.DataFrame]:
        """The documents' weights, ICA's only with `profiles`, and the passages' main topics.

        The topics are unmerged, and the corrected rows themselves are not yet pinned.
        """
        if not len(passages):
            none = np.zeros((0, len(self.catalogue.unmerged_ids["ecrtm"])), dtype=np.float32)
            return TopicWeights(passages.doc_rows, {"ecrtm": none}), pl.DataFrame()
        counts = passages.counts()
        mixtures, confidence = self.ecrtm.transform_with_confidence(counts, sentence_vectors)
        if self.guides:
            mixtures, confidence = self.guides.steer(mixtures, confidence, counts, sentence_vectors)
        weights = TopicWeights.of_passages(passages, mixtures, confidence)
        if profiles:
            is_cut = len(weights.doc_rows) < len(passages)
            leanings = self.ica.transform(passages.whole_documents().counts() if is_cut else counts)
            weights.by_model["ica"] = leanings.astype(np.float32)
        return weights, best_guesses(mixtures, confidence, self.catalogue)

    def pins(self, hashes: pl.Series) -> dict[int, int]:
        """The places of the corrected texts among these, each with its unmerged topic's column."""
        columns = {i: n for n, i in enumerate(self.catalogue.unmerged_ids["ecrtm"].tolist())}
        topics = dict(self.corrected["text_hash", "topic_id"].rows())
        rows = hashes.is_in(self.corrected["text_hash"].implode()).arg_true()
        return {row: columns[topics[hashes[row]]] for row in rows}

    def _pins_of(self, batch: pl.DataFrame) -> dict[int, int]:
        return self.pins(stored_hashes(batch["text"])) if self.corrected.height else {}

    def _prepare(self, batch: pl.DataFrame) -> tuple[pl.DataFrame, TokenRuns, np.ndarray | None]:
        """The documents' statuses, their passages, and the passages' sentence vectors."""
        texts = batch.select(pl.when(~pl.col("unreadable")).then("text")).to_series()
        table, words, unknown_words = self.preprocessor.passages(texts)
        status = batch.with_columns(words=words, unknown_words=unknown_words).select(
            "doc_id", "unknown_words", document_status(), text_row=pl.int_range(pl.len())
        )
        vectors = None
        if self.sentence_pin.name and table.height:
            root = self._folder.root
            model = self.sentence_pin.open(
                root.parents[1] if root.parent.name == "releases" else root
            )
            vectors = model.encode(wording(self.preprocessor, dict(enumerate(texts)), table))
        return status, as_runs(table, len(self.preprocessor.vocabulary)), vectors

    def _require_one_run(self) -> None:
        """A run that stopped midway can leave a new vocabulary beside an old model."""
        terms, listed = self.preprocessor.vocabulary, dict(self.topics["topic_id", "terms"].rows())
        catalogue, found = self.catalogue, self.unmerged_components
        for name, trained in zip(MODELS, (self.ecrtm, self.ica), strict=True):
            ids = catalogue.unmerged_ids[name].tolist()
            if (
                trained.components_.shape != (len(catalogue.lineages[name].ids), len(terms))
                or found[name].shape != (len(ids), len(terms))
                or any(
                    values.any() and terms[values.argmax()] not in listed.get(topic_id, ())
                    for topic_id, values in zip(ids, found[name], strict=True)
                    if topic_id not in catalogue.merged
                )
            ):
                raise InputError(
                    f"The last run in {self._folder.root} did not finish, so its models do not "
                    "belong together. Finish it with `topicmill run`."
                )


load = TopicModel.load
