"""The published model with the user's files as they are now: the counts first, the rest on demand.

It makes the calls of a refresh that finds no new rows, and trains nothing.
"""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from topicmill.analysis.counts import tabulate
from topicmill.analysis.edition import apply_edits, conclude
from topicmill.core.reuse import keep_results
from topicmill.editor.files import OwnFiles
from topicmill.errors import InputError, TopicmillError
from topicmill.evaluation.diversity import top_terms
from topicmill.model.assigning import guide
from topicmill.model.corpus import Corpus
from topicmill.model.curation.outcomes import outcomes
from topicmill.model.describing import describe
from topicmill.model.memory import still_remembered
from topicmill.model.model import Model, Past
from topicmill.model.names import automatic_name
from topicmill.model.preparing import overrulings
from topicmill.model.registry import Arrangement, Registry
from topicmill.model.reviews.lessons import Lessons
from topicmill.model.tails import distribution_table
from topicmill.model.verdicts import Verdicts
from topicmill.releases.publishing import highest_ids
from topicmill.report.build import build_report
from topicmill.report.editing import open_suggestions
from topicmill.report.file_alerts import with_file_alerts
from topicmill.report.results import Results
from topicmill.report.tallies import tally_weights
from topicmill.settings.params import Params, merged
from topicmill.store import stored
from topicmill.store.baseline import load_past
from topicmill.store.migration import upgraded
from topicmill.store.opening import open_model
from topicmill.store.paths import CHANGES, REPORT, Workspace
from topicmill.store.release import Release, file_alerts

_KEPT_BYTES, _MOST_KEPT_ROWS = 2_000_000_000, 30_000


@dataclass(frozen=True)
class Published:
    """The current release, or else the last run. A release has the `files` it was made with."""

    workspace: Workspace
    release: Release | None
    files: OwnFiles | None
    past: Past
    params: Params
    corpus: Corpus
    loaded: float = field(default_factory=time.time)

    @classmethod
    def load(cls, workspace: Workspace) -> "Published":
        workspace.require_no_erasure()
        past, params, find_corpus, _, name = open_model(workspace.root)
        if (corpus := find_corpus()) is None:
            raise InputError(
                f"{workspace.root} does not have the rows that its model was made from. "
                "Run `topicmill refresh` first."
            )
        # Whatever the store lacks is then worked out once, for all drafts.
        (verdicts := Verdicts(past.model, corpus)).weigh()
        release = Release(workspace.releases / name) if name else None
        spent: dict[Any, int] = highest_ids(workspace)
        files = OwnFiles.read(release) if release else None
        published = cls(workspace, release, files, replace(past, spent=spent), params, corpus)
        keep_results(_KEPT_BYTES * published.is_small)
        if published.is_small:
            _hold_in_memory(verdicts)
        return published

    @property
    def is_small(self) -> bool:
        """Past this size, the memory is worth more than the wait."""
        return self.corpus.rows.height <= _MOST_KEPT_ROWS

    @cached_property
    def remembered(self) -> pl.DataFrame:
        witnesses, before = self.past.model.topics.witnesses, self.past.texts["text_hash"]
        return still_remembered(witnesses, before, self.corpus.hashes, self.params.refresh.remember)

    @cached_property
    def earlier(self) -> Past | None:
        """What its own news are measured from."""
        is_old = self.release and upgraded(self.release, CHANGES) is not self.release
        return None if is_old else load_past(self.workspace, self.release)

    @cached_property
    def distributions(self) -> pl.DataFrame:
        return distribution_table(self.past.model.ica, self.params.seed)


def _hold_in_memory(verdicts: Verdicts) -> None:
    shelf = verdicts.corpus.shelf
    for part, *_ in verdicts.corpus.pieces:
        names = {kind: f"{part}-{recipe}" for kind, recipe in verdicts.recipes.items()}
        for kind, name in (names | {"texts": part}).items():
            if shelf.has(kind, name):
                shelf.write(kind, name, shelf.read(kind, name).rechunk())


class Guided:
    """Every text's topics, after the edits that can move a row to another."""

    def __init__(
        self, published: Published, wanted: dict[str, Any], past: Past, last: "Guided | None"
    ) -> None:
        self.published, self.wanted, self._past, old = published, wanted, past, past.model
        # Overruling a non-answer has every text read anew, which the next edit is spared.
        overruled, shelf = overrulings(wanted), published.corpus.shelf.copy()
        if overruled != (preprocessor := old.preprocessor).overruled:
            preprocessor = replace(preprocessor, overruled=overruled)
            if last and overruled == (theirs := last.verdicts.model.preprocessor).overruled:
                preprocessor, shelf = theirs, last.verdicts.corpus.shelf.copy()
                shelf.keep_only("results", [])
        corpus = replace(published.corpus, shelf=shelf)
        plan = replace(old.plan, ecrtm="keep", ica="keep", reason="Edits were applied.")
        model = replace(
            old, plan=plan, preprocessor=preprocessor, arrangement=Arrangement(), lessons=Lessons()
        )
        found = guide(model, corpus, published.remembered, published.params, wanted, past)
        self.is_published = (
            found.model.guidance is old.guidance and model.preprocessor is old.preprocessor
        )
        self.verdicts: Verdicts = Verdicts(
            replace(model, plan=old.plan) if self.is_published else _roughly_described(found.model),
            corpus,
        )

    @cached_property
    def described(self) -> Verdicts:
        """A language model is not asked at every edit, and its names stay while the phrases do."""
        if self.is_published:
            return self.verdicts
        published, verdicts = self.published, self.verdicts
        params = merged(published.params, {"language_model.url": None, "evaluate.reference": None})
        found = describe(verdicts, published.remembered, params, self._past, {}, "")
        said = self._past.model.descriptions.topics.select("topic_id", "phrases", "name", "summary")
        found = replace(found, topics=found.topics.update(said, on=["topic_id", "phrases"]))
        return replace(verdicts, model=replace(verdicts.model, descriptions=found))


def _roughly_described(model: Model) -> Model:
    """Naming takes longer than counting, so a new topic goes by its first terms meanwhile."""
    old, ids = model.descriptions.topics, model.registry.unmerged_ids["ecrtm"]
    new = np.flatnonzero(~np.isin(ids, old["topic_id"]))
    vocabulary = np.array(model.preprocessor.vocabulary, dtype=object)
    terms = vocabulary[top_terms(model.components("ecrtm"), len(old["terms"][0]))[new]].tolist()
    blank = {"model": "ecrtm", "negative_terms": [], "passages": 0, "npmi": 0.0, "c_v": 0.0}
    added = [
        blank | {"topic_id": int(topic_id), "terms": own, "name": automatic_name(own)}
        for topic_id, own in zip(ids[new], terms, strict=True)
    ]
    rows = {row["topic_id"]: row for row in (*old.to_dicts(), *added)}
    order = np.concatenate([*model.registry.unmerged_ids.values()]).tolist()
    topics = pl.DataFrame([rows[topic_id] for topic_id in order], old.schema)
    return replace(model, descriptions=replace(model.descriptions, topics=topics))


class Draft:
    """Making one gives the `verdicts` and the table of `topics`, or says what is wrong."""

    def __init__(
        self, published: Published, files: OwnFiles, promised: pl.DataFrame, last: "Draft | None"
    ) -> None:
        self.published, self.files = published, files
        self._curation = curation = replace(files.curation, reviews=files.reviews)
        self._past = replace(published.past, edit_keys=curation.keys, promised=promised)
        guided = last._guided if last and last.published is published else None
        # As text, since the order of the tracked topics counts.
        if not guided or repr(guided.wanted) != repr(curation.guidance):
            guided = Guided(published, curation.guidance, self._past, guided)
        self._guided: Guided = guided
        self._source = vars(self._guided).get("described", self._guided.verdicts)
        self.verdicts = self._applied(self._source)
        self.topics = tabulate(self.verdicts)[1]
        self._own_notices = [*self.registry.arrangement.notices]
        self._slow = threading.Lock()

    @property
    def registry(self) -> Registry:
        return self.verdicts.model.registry

    @property
    def is_published(self) -> bool:
        theirs = self.published.files
        return bool(
            theirs and self.files.has_edits_of(theirs) and self.files.reviews.equals(theirs.reviews)
        )

    def notices(self) -> list[str]:
        found = [*self._own_notices, *outcomes(self.verdicts, self.topics, self._past)]
        return [notice["message"] for notice in found]

    def suggestions(self) -> dict[str, Any]:
        with self._slow:
            return open_suggestions(self._results)

    def report(self) -> str:
        with self._slow:
            return self._report

    def warm_up(self) -> None:
        """Track a topic in vain, so that the first real one finds most of the work done."""
        wanted = self._curation.guidance | {"track": {"topic": []}, "split": []}
        with suppress(TopicmillError, OSError):
            Guided(self.published, wanted, self._past, self._guided)

    def _applied(self, verdicts: Verdicts) -> Verdicts:
        params, names = self.published.params, self.files.names
        return apply_edits(verdicts, params, self._curation, names, self._past)

    @cached_property
    def _results(self) -> Results:
        published, guided = self.published, self._guided
        # As in a refresh, where only edits that move rows make the last release the past.
        since = published.earlier if guided.is_published else self._past
        is_described = self._source is guided.described
        verdicts = self.verdicts if is_described else self._applied(guided.described)
        edition = conclude(verdicts, published.params, since)
        self.topics, self.verdicts = edition.topics, edition.verdicts
        tails = published.distributions
        return Results(edition.verdicts, edition.topics, edition.changes, tails, published.params)

    @cached_property
    def _report(self) -> str:
        release = self.published.release
        if release and self.is_published and upgraded(release, CHANGES) is release:
            return REPORT.path(release).read_text(encoding="utf-8")
        page = build_report(results := self._results, tally_weights(results))
        alerts = (
            file_alerts(stored.load(CHANGES.path(upgraded(release, CHANGES)))) if release else []
        )
        return with_file_alerts(page, alerts, results.masks.reference) if alerts else page
