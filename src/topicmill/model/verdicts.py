"""A model's verdicts on a corpus. They are kept by model and part, so no text is weighed twice."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl
from sklearn.utils import gen_batches

from topicmill.core.fingerprint import value_digest
from topicmill.core.workers import Workers
from topicmill.model.corpus import Corpus
from topicmill.model.mentions import by_topic, flattened, mentions_of, summarise
from topicmill.model.model import Model
from topicmill.model.parts import Piece, gathered
from topicmill.model.privacy import Masks, masks_of
from topicmill.model.pupils import Pupils, Studied, patched
from topicmill.model.reading import Reading
from topicmill.model.registry import ModelName
from topicmill.model.reviews.lessons import Lessons
from topicmill.model.sample import as_matrix, matrix_lists
from topicmill.model.weighing import RESULTS, VERDICT, weigh, weights_in, with_status
from topicmill.text.passages import offsets
from topicmill.text.words import ranges

Value = TypeVar("Value")

_STUDIED_AT_ONCE = 6000

logger = logging.getLogger(__name__)


class _Taught(NamedTuple):
    """The texts that the reviews change, what they become, and the scores of all texts."""

    hashes: np.ndarray
    results: pl.DataFrame
    scores: np.ndarray


def _shared(make: Callable[["Verdicts"], Value]) -> cached_property[Value]:
    """A property that the next verdicts on this corpus get too, if their model judges alike."""
    return cached_property(lambda own: own.corpus.kept(make, own.judging, partial(make, own)))


@dataclass(frozen=True)
class Verdicts:
    model: Model
    corpus: Corpus

    @cached_property
    def reading(self) -> Reading:
        return self.model.reading(self.corpus)

    @cached_property
    def recipe(self) -> str:
        sentiment = self.model.embedding.sentiment.digest[:6]
        return f"{self.model.digest}{sentiment}-{self.reading.vector_recipe}"

    @cached_property
    def judging(self) -> str:
        """A digest of all that a text's merged and taught topics depend on."""
        model = self.model
        taught = model.lessons and (model.lessons.table.rows(), model.meaning.centre.tolist())
        merged = sorted(model.arrangement.merged.items())
        return value_digest(repr([self.recipe, merged, taught or None]))[:16]

    @property
    def recipes(self) -> dict[str, str]:
        """Of the tables that it needs, by kind."""
        tokens, vectors = self.reading.token_recipe, self.reading.vector_recipe
        return {"tokens": tokens, "terms": tokens, "vectors": vectors, "results": self.recipe}

    def weigh(self) -> None:
        """Those parts that have not been."""
        count = sum(self.reading.each(lambda piece: self._weigh(piece.part), "Assigning"))
        logger.info("%s texts were given their topics.", f"{count:,}")

    def read(self, piece: Piece, columns: list[str]) -> pl.DataFrame:
        stored = self._stored(piece, columns)
        if not self.model.lessons:
            return stored
        hashes, changed, _ = self._taught
        _, rows, places = np.intersect1d(piece.hashes, hashes, True, return_indices=True)
        return patched(stored, rows, changed.select(columns)[places])

    @property
    def untaught(self) -> "Verdicts":
        """Without the user's reviews."""
        blank = Lessons(ids=self.model.registry.topic_ids["ecrtm"])
        return replace(self, model=replace(self.model, lessons=blank))

    def study(self, hashes: pl.Series) -> Iterator[tuple[Piece, Studied]]:
        """These texts, a few at a time."""
        for whole in self.corpus.texts.pieces(hashes):
            for rows in gen_batches(len(whole.rows), _STUDIED_AT_ONCE):
                piece = Piece(whole.part, whole.rows[rows], whole.hashes[rows])
                texts = self.corpus.shelf.read("texts", piece.part, ["hash", "text"], piece.rows)
                passages = self.reading.read(piece.part, piece.rows).passages
                results = self._stored(piece, RESULTS.names())
                texts = texts.rename({"hash": "text_hash"})
                yield piece, Studied.of(self.model, texts, passages, results)

    def scores(self, hashes: pl.Series) -> np.ndarray:
        """Texts × topics: how likely the user is to give each, going by the reviews."""
        return self._taught.scores[self.corpus.hashes.search_sorted(hashes)].astype(np.float64)

    def of(self, hashes: pl.Series, *columns: str) -> pl.DataFrame:
        """These columns of `RESULTS` for each text."""
        none = RESULTS.to_frame().select(columns)
        return self.corpus.texts.take(hashes, partial(self.read, columns=[*columns]), none)

    def weights(self, hashes: pl.Series, model: ModelName) -> np.ndarray:
        """Texts × topics."""
        return weights_in(self.of(hashes, model), self.model.registry, model)

    @_shared
    def rows(self) -> pl.DataFrame:
        """The corpus's rows with `status`, main topic, `topic_ids` and counts of words."""
        rows, registry = self.corpus.marked_rows, self.model.registry

        def read(piece: Piece) -> pl.DataFrame:
            return summarise(self.read(piece, VERDICT), registry)

        none = summarise(RESULTS.to_frame().select(VERDICT), registry)
        return with_status(rows, self.corpus.texts.take(rows["text_hash"], read, none))

    def masks(self, enabled: bool) -> Masks:
        return masks_of(self.corpus, self.model.preprocessor.rules.languages, enabled)

    @_shared
    def passages(self) -> pl.DataFrame:
        """Of each text once, in the order of their first rows, and with unmerged topics."""
        return self._listed("passages", _as_passages)

    @_shared
    def mentions(self) -> pl.DataFrame:
        """Of each text once, in the order of their first rows, and with merged topics."""
        return self._listed("mentions", partial(mentions_of, registry=self.model.registry))

    @_shared
    def mentioned(self) -> pl.DataFrame:
        """Each `doc_row` and `topic_id` that it mentions, and if as `positive` or `negative`."""
        return self.for_each_row(by_topic(self.mentions))

    def for_each_row(self, found: pl.DataFrame) -> pl.DataFrame:
        """What was found in texts, by their rising first rows, for their copies too."""
        if not self.corpus.has_copies:
            return found
        firsts = np.append(self.corpus.distinct["doc_row"], -1)[self.corpus.text_numbers]
        counts = np.bincount(found["doc_row"], minlength=len(firsts) + 1)
        places = ranges(offsets(counts)[firsts], counts[firsts])
        return found[places].with_columns(doc_row=np.arange(len(firsts)).repeat(counts[firsts]))

    def _listed(self, column: str, flatten: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        def read(piece: Piece) -> pl.DataFrame:
            texts = self.corpus.distinct[self.corpus.numbers_of(piece)]
            return flatten(texts["text_hash", "doc_row"].hstack(self.read(piece, [column])))

        # Moving lists of structs about takes many times the time and memory of flat columns.
        none = self.corpus.distinct["text_hash", "doc_row"].clear()
        tables = list(Workers().map(read, self.corpus.pieces)) or [
            flatten(none.hstack(RESULTS.to_frame().select(column)))
        ]
        rows = pl.concat(table.select("doc_row") for table in tables).to_series().to_numpy()
        return gathered(tables, pl.Series(np.argsort(rows, kind="stable")))

    def _stored(self, piece: Piece, columns: list[str]) -> pl.DataFrame:
        self._weigh(piece.part)
        return self.corpus.shelf.read("results", f"{piece.part}-{self.recipe}", columns, piece.rows)

    @_shared
    def _taught(self) -> "_Taught":
        hashes, changed = [np.zeros(0, np.uint64)], [RESULTS.to_frame()]
        scores = np.zeros((self.corpus.distinct.height, len(self.model.lessons.ids)), np.float16)
        for piece in self.corpus.pieces:
            own = self._teach(piece.part)[piece.rows]
            is_changed = own["words"].is_not_null()
            hashes.append(piece.hashes[is_changed.to_numpy()])
            changed.append(own.filter(is_changed).select(RESULTS.names()))
            scores[self.corpus.numbers_of(piece)] = as_matrix(own["scores"]).view(np.float16)
        return _Taught(np.concatenate(hashes), pl.concat(changed, rechunk=True), scores)

    def _teach(self, part: str) -> pl.DataFrame:
        """Each text's `scores`, and its `RESULTS` if the reviews change them."""
        shelf, name, tables = self.corpus.shelf, f"{part}-{self.judging}", []
        if shelf.has("taught", name):
            return shelf.read("taught", name)
        for piece, studied in self.study(shelf.read("texts", part, ["hash"])["hash"]):
            pupils = Pupils(self.model, studied)
            table = patched(RESULTS.to_frame().clear(len(piece.rows)), *pupils.changes())
            scores = pupils.judged[0].astype(np.float16).view(np.uint16)
            tables.append(table.with_columns(scores=matrix_lists(scores)))
        # In memory, each review would leave one more.
        if shelf.saves("taught"):
            shelf.write("taught", name, pl.concat(tables))
        return pl.concat(tables)

    @cached_property
    def _lent(self) -> Callable[..., pl.DataFrame]:
        return self.corpus.pool.lend(partial(weigh, self.model))

    def _weigh(self, part: str) -> int:
        shelf, name = self.corpus.shelf, f"{part}-{self.recipe}"
        if shelf.has("results", name):
            return 0
        shelf.write("results", name, results := self._lent(*self.reading.read(part)))
        return results.height


def _as_passages(texts: pl.DataFrame) -> pl.DataFrame:
    return flattened(texts, "passages").filter(~pl.col("is_clause")).drop("is_clause")
