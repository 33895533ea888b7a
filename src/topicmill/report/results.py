"""What a report is made from, worked out once for all its parts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from topicmill.analysis.drivers import Evidence, fit_drivers
from topicmill.analysis.periods import Period, choose_period
from topicmill.analysis.ratings import Ratings
from topicmill.analysis.suggestions import suggest
from topicmill.ecrtm import ECRTM
from topicmill.ica import ICATopics
from topicmill.model.corpus import Corpus, survey_weights
from topicmill.model.model import Model
from topicmill.model.privacy import Masks
from topicmill.model.verdicts import Verdicts
from topicmill.report.shares import Shares
from topicmill.settings.params import Params

# A row of topics.parquet, or what a template is given about one thing.
Record = dict[str, Any]


@dataclass(frozen=True)
class Results:
    """Names and terms are masked here. Texts are masked where they are read.

    `table` has the rows of topics.parquet. `stability` is None if no models were compared.
    """

    verdicts: Verdicts
    table: pl.DataFrame
    changes: Record
    distributions: pl.DataFrame
    params: Params
    stability: dict[int, tuple[float, int]] | None = None

    @property
    def model(self) -> Model:
        return self.verdicts.model

    @property
    def corpus(self) -> Corpus:
        return self.verdicts.corpus

    @property
    def ecrtm(self) -> ECRTM:
        return self.model.topics.estimator

    @property
    def ica(self) -> ICATopics:
        return self.model.ica.estimator

    @cached_property
    def suggestions(self) -> Record:
        return suggest(self.verdicts, self.params.report)

    @cached_property
    def masks(self) -> Masks:
        return self.verdicts.masks(self.params.report.mask_personal_data)

    @cached_property
    def mask(self) -> Callable[[str], str]:
        return self.masks.text

    @cached_property
    def mask_name(self) -> Callable[[str], str]:
        """Also for a sentence of ours that quotes names or terms."""
        return self.masks.phrase

    @cached_property
    def vocabulary(self) -> np.ndarray:
        return np.array(self.masks.terms(self.model.preprocessor.vocabulary), dtype=object)

    @cached_property
    def term_ids(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.model.preprocessor.vocabulary)}

    @cached_property
    def shares(self) -> Shares:
        return Shares.of(self.table, self.verdicts.rows, self.passages)

    @cached_property
    def topics(self) -> list[Record]:
        """ECRTM's topics, hidden ones too, in the order of topics.parquet."""
        return [self._masked(topic) for topic in self.shares.topics.to_dicts()]

    @cached_property
    def ranked(self) -> list[Record]:
        """The topics that are not hidden: the largest first, but the general ones last."""
        shown = (topic for topic in self.topics if not topic["hidden"])
        return sorted(shown, key=lambda topic: (topic["general"], -topic["share"]))

    @cached_property
    def components(self) -> list[Record]:
        """ICA's topics, in the order of its `components_`."""
        return [self._masked(row) for row in self.table.filter(model="ica").to_dicts()]

    @cached_property
    def headings(self) -> list[Record]:
        """The user's, each with its `topics` in their ranks' order."""
        members: dict[str, list[Record]] = {}
        for topic in self.ranked:
            if topic["heading"]:
                members.setdefault(topic["heading"], []).append(topic)
        return [
            {"key": f"h{number}", "name": name, "topics": topics}
            for number, (name, topics) in enumerate(members.items())
        ]

    @cached_property
    def period(self) -> Period | None:
        return choose_period(self.verdicts.rows, self.params.report.period)

    @cached_property
    def is_judged(self) -> bool:
        return self.verdicts.rows["sentiment"].count() > 0

    @cached_property
    def documents(self) -> pl.DataFrame:
        """Each input row with its verdict, and the first row with its text as `text_row`."""
        corpus, rows = self.corpus, self.verdicts.rows
        held_out = corpus.held_out(self.params.preprocess.held_out, self.params.seed)
        texts = corpus.distinct.select(text_row="doc_row", held_out=held_out)
        own = texts.select(pl.all().gather(pl.Series(corpus.text_numbers).replace(-1, None)))
        return rows.hstack(own).with_columns(pl.col("text_row").fill_null(pl.col("doc_row")))

    @cached_property
    def passages(self) -> pl.DataFrame:
        merged = self.model.registry.merging(pl.col("topic_id"))
        return self.verdicts.passages.select(
            "key", "text_hash", "doc_row", "start", "end", "length", merged, "confidence"
        )

    @cached_property
    def ratings(self) -> Ratings | None:
        return Ratings.of(self.documents, self.params.ingest)

    @cached_property
    def evidence(self) -> Evidence | None:
        return Evidence.of(self.verdicts, self.ratings) if self.ratings else None

    @cached_property
    def drivers(self) -> pl.DataFrame:
        """The rows of drivers.parquet."""
        return fit_drivers(self.evidence)

    @cached_property
    def survey(self) -> np.ndarray | None:
        """Each row's survey weight, on a scale that suits the page's few decimals."""
        weights = survey_weights(self.documents)
        return weights / weights.mean() if weights is not None and weights.any() else weights

    @cached_property
    def is_shown(self) -> pl.Expr:
        """For documents, passages or mentions: none of it has a hidden topic as its best guess.

        Nor has the rest of a short document, or a long one as a whole.
        """
        if not (hidden := self.model.arrangement.hidden):
            return pl.col("doc_row").is_not_null()
        is_hidden = pl.col("topic_id").is_in([*hidden]).fill_null(False)
        rows = self.documents.filter(is_hidden) if self.shares.long_documents else self._hidden_rows
        return ~is_hidden & ~pl.col("doc_row").is_in(rows["doc_row"].implode())

    @cached_property
    def shown_passages(self) -> pl.DataFrame:
        """Those that the page may quote."""
        return self.passages.filter(self.is_shown) if self.hidden_ids else self.passages

    @cached_property
    def hidden_ids(self) -> set[str]:
        """Of the rows that are in a hidden topic, or have a passage or a mention that is."""
        return set(self._hidden_rows["doc_id"]) if self.model.arrangement.hidden else set()

    @cached_property
    def _hidden_rows(self) -> pl.DataFrame:
        is_hidden = pl.col("topic_id").is_in([*self.model.arrangement.hidden])
        parts = (self.documents, self.passages, self.verdicts.mentions)
        texts = pl.concat(part.filter(is_hidden)["text_hash"] for part in parts).implode()
        return self.documents.filter(pl.col("text_hash").is_in(texts))

    def places(self, topic_ids: np.ndarray) -> np.ndarray:
        """Where these ids stand among the topics followed by the components."""
        ids = np.array([topic["topic_id"] for topic in self.topics + self.components])
        place_of_id = np.zeros(ids.max() + 1, dtype=np.int32)
        place_of_id[ids] = np.arange(len(ids))
        return place_of_id[topic_ids]

    def _masked(self, topic: Record) -> Record:
        high, low = (
            [self.term_ids[term] for term in topic[pole] if term in self.term_ids]
            for pole in ("terms", "negative_terms")
        )
        words = {key: topic[key] and self.mask_name(topic[key]) for key in ("name", "heading")}
        words["summary"] = topic["summary"] and self.mask(topic["summary"])
        terms = {"terms": [*self.vocabulary[high]], "negative_terms": [*self.vocabulary[low]]}
        ids = {"key": str(topic["topic_id"]), "term_ids": high, "negative_ids": low}
        return topic | words | terms | ids
