"""From what a model makes of texts by itself to what it makes of them once it has been taught."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize

from topicmill.core.confidence import SURE_CONFIDENCE
from topicmill.core.vectors import unit
from topicmill.ecrtm.clusters import membership
from topicmill.guidance.learner import Features
from topicmill.guidance.spelling import spelling
from topicmill.model.mentions import IS_SURE, flattened, mentions_of, nested
from topicmill.model.model import Model
from topicmill.model.reviews.lessons import TRAITS
from topicmill.model.sample import as_lists, as_matrix, matrix_lists
from topicmill.text.passages import offsets

# Of a mention that teaching gives, and of one that it takes away.
_LEAST_SURE, _MOST_UNSURE = SURE_CONFIDENCE + 0.01, SURE_CONFIDENCE - 0.01
_PLACE, _SPAN = pl.int_range(pl.len()), ["doc_row", "start", "end"]


class Studied(NamedTuple):
    """All of some texts that no review changes.

    `texts` has `text` and `text_hash`, `passages` has where each lies, and `meanings` what each
    means. `results` are the untaught ones.
    """

    texts: pl.DataFrame
    results: pl.DataFrame
    passages: pl.DataFrame
    meanings: np.ndarray
    meaning: np.ndarray
    spelling: sparse.csr_array

    @classmethod
    def of(
        cls, model: Model, texts: pl.DataFrame, passages: pl.DataFrame, results: pl.DataFrame
    ) -> "Studied":
        meanings = model.meaning.of(model.sample(passages))
        meaning = unit(membership(passages["doc_row"].to_numpy(), texts.height) @ meanings)
        spans = passages.select("start", "end", row="doc_row", passage=_PLACE)
        return cls(texts, results, spans, meanings, meaning, spelling(texts["text"]))


class Pupils:
    def __init__(self, model: Model, studied: Studied) -> None:
        self.model, self.studied = model, studied
        self.texts, self.results = studied.texts, studied.results

    @cached_property
    def features(self) -> Features:
        mentions = mentions_of(self.results.select("mentions", row=_PLACE), self.model.registry)
        rows, topic_ids = (own.to_numpy() for own in mentions.filter("sure")["row", "topic_id"])
        guessed = np.zeros((self.texts.height, len(self.model.lessons.ids)), dtype=bool)
        guessed[rows, self.model.lessons.columns(topic_ids)] = True
        return Features(self.studied.meaning, self.studied.spelling, guessed)

    def traits(self) -> pl.DataFrame:
        meaning, spelt, guessed = self.features
        ids = self.model.lessons.ids[np.nonzero(guessed)[1]]
        return self.texts.select(
            "text_hash",
            guessed=as_lists(ids, offsets(guessed.sum(axis=1))),
            vector=matrix_lists(meaning),
            reader=pl.lit(self.model.embedding.sentences.reader),
            runs=as_lists(spelt.indices, spelt.indptr),
        ).cast(TRAITS)

    @cached_property
    def judged(self) -> tuple[np.ndarray, np.ndarray]:
        """Texts × topics: the scores, and whether each topic is wanted."""
        lessons, guessed = self.model.lessons, self.features.guessed
        scores, wanted = guessed.astype(np.float64), guessed.copy()
        if lessons.learned.height:
            scores = lessons.learner.scores(self.features)
            scores[self.results["no_answer"].to_numpy()] = 0
            wanted = lessons.learner.decide(scores, guessed)
        rows = self._reviewed["row"].to_numpy()
        given, later = map(lessons.marks, self._reviewed["topic_ids", "later"])
        scores[rows] = given + later * scores[rows].clip(max=0.99)
        wanted[rows] = given | (later & wanted[rows])
        return scores.clip(0, 1), wanted

    def changes(self) -> tuple[np.ndarray, pl.DataFrame]:
        """The rows of `results` that teaching changes, and what they become."""
        differs = (self.judged[1] != self.features.guessed).any(axis=1)
        differs[self._reviewed["row"]] = True
        if not len(rows := np.flatnonzero(differs)):
            return rows, self.results.clear()
        return rows, self._changed(rows).select(self.results.columns).cast(self.results.schema)

    def _changed(self, rows: np.ndarray) -> pl.DataFrame:
        ids, results = self.model.lessons.ids, self.results[rows].with_columns(doc_row=_PLACE)
        scores, wanted = (each[rows] for each in self.judged)
        confidence = np.where(wanted, scores.clip(_LEAST_SURE), scores.clip(max=_MOST_UNSURE))
        added = self._best_passages(rows, wanted & ~self.features.guessed[rows], confidence)

        def rejudged(spans: pl.DataFrame) -> pl.DataFrame:
            topics = spans.select(self.model.registry.merging(pl.col("topic_id"))).to_series()
            cells = spans["doc_row"].to_numpy(), self.model.lessons.columns(topics.to_numpy())
            new = pl.Series(confidence[cells], dtype=pl.Float32)
            return spans.with_columns(confidence=pl.when(IS_SURE).then(new).otherwise("confidence"))

        mentions, passages = (
            rejudged(flattened(results.select("doc_row", column), column))
            for column in ("mentions", "passages")
        )
        mentions = _with_mentions(mentions, added)
        best = added.sort("confidence", "topic_id").unique(_SPAN, keep="last")
        # A passage has one topic, and a further one takes its place only if it is as sure.
        best = best.join(
            passages.select(*_SPAN, own="confidence").unique(_SPAN, keep="first"), _SPAN
        )
        passages = passages.update(best.filter(pl.col("confidence") >= pl.col("own")), on=_SPAN)

        # The user's first topic is the main one.
        firsts = self._reviewed.select("row", pl.col("topic_ids").list.first()).drop_nulls()
        main = (confidence * wanted).argmax(axis=1)
        main[np.searchsorted(rows, firsts["row"])] = self.model.lessons.columns(
            firsts["topic_ids"].to_numpy()
        )
        has_topic, unmerged = wanted.any(axis=1), self.model.registry.unmerged_ids["ecrtm"]
        weights = np.zeros((len(rows), len(unmerged)))
        weights[:, np.isin(unmerged, ids)] = normalize(confidence * wanted, norm="l1")
        weights[~has_topic] = as_matrix(results["ecrtm"])[~has_topic]
        left = pl.col("confidence").clip(upper_bound=_MOST_UNSURE)
        has = pl.when(pl.Series(has_topic))
        return results.with_columns(
            topic_id=has.then(pl.Series(ids[main])).otherwise("topic_id"),
            confidence=has.then(pl.Series(confidence[np.arange(len(rows)), main])).otherwise(left),
            no_answer=has.then(False).otherwise("no_answer"),
            ecrtm=matrix_lists(weights),
            mentions=nested(mentions, _fields(results["mentions"]), len(rows)),
            passages=nested(passages, _fields(results["passages"]), len(rows)),
        )

    def _best_passages(
        self, rows: np.ndarray, added: np.ndarray, confidence: np.ndarray
    ) -> pl.DataFrame:
        """A mention for each topic that is `added` to these rows. Without passages, it is all."""
        places, columns = np.nonzero(added)
        wanted = pl.DataFrame({"doc_row": places, "row": rows[places], "column": columns})
        wanted = wanted.with_columns(
            topic_id=self.model.lessons.ids[columns].astype(np.int32),
            confidence=confidence[added].astype(np.float32),
            length=self.texts["text"].gather(rows[places]).str.len_chars(),
        )
        spans = self.studied.passages
        pairs, lessons = wanted.join(spans, "row", maintain_order="left_right"), self.model.lessons
        fits = np.zeros(pairs.height)
        if lessons.learned.height and pairs.height:
            used, place = np.unique(pairs["passage"], return_inverse=True)
            own = spans[used]
            said = (
                self.texts["text"]
                .gather(own["row"])
                .str.slice(own["start"], own["end"] - own["start"])
            )
            unguessed = np.zeros((len(used), len(lessons.ids)))
            scores = lessons.learner.scores(
                Features(self.studied.meanings[used], spelling(said), unguessed)
            )
            fits = scores[place, pairs["column"].to_numpy()]
        pairs = pairs.with_columns(fit=fits.round(6)).sort(
            "fit", descending=True, maintain_order=True
        )
        pairs = pairs.unique(["row", "column"], keep="first").select(
            "row", "column", "start", "end"
        )
        return wanted.join(pairs, ["row", "column"], "left", maintain_order="left").select(
            *("doc_row", "topic_id", "confidence"),
            start=pl.col("start").fill_null(0).cast(pl.Int32),
            end=pl.coalesce("end", "length").cast(pl.Int32),
        )

    @cached_property
    def _reviewed(self) -> pl.DataFrame:
        verdicts = self.model.lessons.texts.select("text_hash", "topic_ids", "later")
        return self.texts.select("text_hash", row=_PLACE).join(verdicts, "text_hash")


def taught(
    model: Model, texts: pl.DataFrame, passages: pl.DataFrame, results: pl.DataFrame
) -> pl.DataFrame:
    if not model.lessons:
        return results
    return patched(results, *Pupils(model, Studied.of(model, texts, passages, results)).changes())


def patched(results: pl.DataFrame, rows: np.ndarray, changed: pl.DataFrame) -> pl.DataFrame:
    if not len(rows):
        return results
    places = np.arange(results.height)
    places[rows] = results.height + np.arange(len(rows))
    return pl.concat([results, changed])[places]


def _with_mentions(mentions: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """One that is added takes the sentiment of its words, and the place of an unsure one there."""
    there = mentions.select("doc_row", "sentiment", since="start", until="end")
    there = added.join(there, "doc_row", maintain_order="left_right")
    there = there.filter(pl.col("since") < pl.col("end"), pl.col("until") > pl.col("start"))
    there = there.unique(["doc_row", "topic_id"], keep="first")["doc_row", "topic_id", "sentiment"]
    added = added.join(there, ["doc_row", "topic_id"], "left", maintain_order="left")
    taken = added.select(*_SPAN, is_taken=True).unique()
    mentions = mentions.join(taken, _SPAN, "left", maintain_order="left")
    mentions = mentions.filter(IS_SURE | pl.col("is_taken").is_null()).drop("is_taken")
    return pl.concat([mentions, added], how="diagonal").sort("doc_row", "start", "topic_id")


def _fields(lists: pl.Series) -> pl.Schema:
    return lists.clear().explode().struct.schema
