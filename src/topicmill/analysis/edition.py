"""One refresh, in memory. The stages make the same calls, with files between them."""

import logging
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from topicmill.analysis.accuracy import check
from topicmill.analysis.changes import find_changes
from topicmill.analysis.counts import tabulate
from topicmill.model.assigning import assign
from topicmill.model.corpus import Corpus
from topicmill.model.curation.arrangement import arrange
from topicmill.model.curation.file import Curation
from topicmill.model.curation.outcomes import outcomes
from topicmill.model.curation.teaching import learn
from topicmill.model.model import Model, Past
from topicmill.model.preparing import prepare
from topicmill.model.reviews.records import of_corrections
from topicmill.model.training import embed, train_components, train_topics
from topicmill.model.verdicts import Verdicts
from topicmill.settings.params import Params

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Edition:
    """The tables are those of the files with these names."""

    verdicts: Verdicts
    assignments: pl.DataFrame
    topics: pl.DataFrame
    changes: dict[str, Any]
    arrivals: pl.DataFrame
    accuracy: pl.DataFrame

    def as_past(self, since: str, full: bool = False) -> Past:
        def read(columns: list[str] | None) -> pl.DataFrame:
            return self.arrivals.select(columns or pl.all())

        return Past(
            self.verdicts.model, self.topics, read, since, full, volumes=self.changes["volumes"]
        )


def make_edition(
    corpus: Corpus,
    params: Params,
    curation: Curation,
    names: Mapping[int, str],
    past: Past | None,
    answers: MutableMapping[str, str],
    home: Path = Path(),
) -> Edition:
    """Every stage from `preprocess` to `evaluate`."""
    prepared = prepare(corpus, params, curation.guidance, past)
    embedding = embed(corpus, prepared, params, past, home)
    topics = train_topics(corpus, prepared, embedding, params, past)
    components = train_components(corpus, prepared, embedding.sentences, params, past)
    model = Model(prepared.plan, prepared.preprocessor, embedding, topics, components)
    verdicts = assign(model, corpus, prepared.remembered, params, curation.guidance, past, answers)
    return conclude(apply_edits(verdicts, params, curation, names, past), params, past)


def apply_edits(
    verdicts: Verdicts,
    params: Params,
    curation: Curation,
    names: Mapping[int, str],
    past: Past | None,
) -> Verdicts:
    """The user's light edits and reviews."""
    arranged = arrange(verdicts.model.registry, curation, names, past)
    verdicts = replace(verdicts, model=replace(verdicts.model, arrangement=arranged))
    earlier = pl.concat(each.model.lessons.table for each in (past, verdicts) if each)
    reviews = pl.concat([of_corrections(curation.corrections), curation.reviews])
    verdicts, notices = learn(verdicts, reviews, earlier, params.ingest.id_column is not None)
    arranged.notices += notices
    return verdicts


def conclude(verdicts: Verdicts, params: Params, past: Past | None) -> Edition:
    """Count, and find what changed."""
    arranged, described = verdicts.model.arrangement, verdicts.model.descriptions.topics
    assignments, topics = tabulate(verdicts)
    arranged.notices += outcomes(verdicts, topics, past)
    for notice in arranged.notices:
        logger.warning("%s", notice["message"])
    if unused := sorted(arranged.names.keys() - {*described["topic_id"]}):
        logger.warning("topic_names.yaml names ids that no topic has: %s.", str(unused)[1:-1])
    changes, arrivals = find_changes(verdicts, topics, params, past)
    accuracy, changes["accuracy"] = check(verdicts, arrivals)
    return Edition(verdicts, assignments, topics, changes, arrivals, accuracy)
