"""Apply the analyst's reviews, names, merges, hidings and headings, count, and compare."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from threadpoolctl import threadpool_limits

from topicmill.analysis.counts import mention_rows, weight_tables
from topicmill.analysis.edition import apply_edits, conclude
from topicmill.core.atomic import write_json
from topicmill.core.fingerprint import file_digest, value_digest
from topicmill.model.curation.file import read_curation
from topicmill.model.names import read_names
from topicmill.model.verdicts import Verdicts
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.store import models, stored
from topicmill.store.baseline import load_past
from topicmill.store.memo import renew
from topicmill.store.parts import CORPUS, RESULTS, TAUGHT, TOKENS, VECTORS, open_corpus
from topicmill.store.paths import (
    BASELINE,
    CHANGES,
    CORPUS_MANIFEST,
    CURATED,
    CURATION,
    METRICS,
    REVIEWS,
    TOPIC_NAMES,
    File,
    Workspace,
    code_of,
)
from topicmill.store.reviews import read_reviews
from topicmill.store.schemas import (
    ACCURACY,
    ARRIVALS,
    ASSIGNMENTS,
    DOCUMENT_TOPICS,
    LESSONS,
    MENTIONS,
    TOPICS,
)

_TRAINING_PLOT = File(
    "reports/plots/training.json",
    role="plots",
    options={"x": "epoch", "y": "loss", "title": "ECRTM's training loss"},
)
_TOPICS_PLOT = File(
    "reports/plots/topics.json",
    role="plots",
    options={"template": "scatter", "x": "share", "y": "npmi"}
    | {"title": "Coherence and share of ECRTM's topics"},
)


def run(workspace: Workspace, params: Params) -> None:
    model, past = models.load_assigned(workspace), load_past(workspace)
    curation, names = (
        read_curation(CURATION.path(workspace)),
        read_names(TOPIC_NAMES.path(workspace)),
    )
    curation.reviews = read_reviews(REVIEWS.path(workspace))
    with open_corpus(workspace, writes=[TAUGHT]) as corpus:
        verdicts = apply_edits(Verdicts(model, corpus), params, curation, names, past)
        # Both threads set BLAS's limit, and the last to end could leave the other's in force.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as thread:
            # By far the largest file, and one that hardly needs Python's lock.
            weights = thread.submit(_renew_weights, workspace, verdicts)
            edition = conclude(verdicts, params, past)
            ASSIGNMENTS.write(workspace, edition.assignments)
            MENTIONS.write(workspace, mention_rows(verdicts))
            ARRIVALS.write(workspace, edition.arrivals)
            weights.result()
    corpus.shelf.keep_only(TAUGHT.name, [verdicts.judging])
    TOPICS.write(workspace, edition.topics)
    ACCURACY.write(workspace, edition.accuracy)
    LESSONS.write(workspace, verdicts.model.lessons.table)
    models.save_arrangement(workspace, verdicts.model.arrangement)
    stored.store(CHANGES.path(workspace), edition.changes)
    write_json(METRICS.path(workspace), model.descriptions.metrics)
    stored.store(_TRAINING_PLOT.path(workspace), {"training": model.topics.estimator.history_})
    points = edition.topics.filter(model="ecrtm").select("topic_id", "share", "npmi").to_dicts()
    stored.store(_TOPICS_PLOT.path(workspace), {"topics": points})


def _renew_weights(workspace: Workspace, verdicts: Verdicts) -> None:
    """Names, headings and hidings leave them as they are."""
    inputs = [file_digest(workspace.root / f.place) for f in (CORPUS_MANIFEST, code_of("evaluate"))]
    renew(
        DOCUMENT_TOPICS.path(workspace),
        value_digest([*inputs, verdicts.judging]),
        workspace.cache / "weights",
        lambda: DOCUMENT_TOPICS.write_all(workspace, weight_tables(verdicts)),
    )


STAGE = Stage(
    run,
    settings=(
        "ingest",
        "drift",
        "report.include_text",
        "report.mask_personal_data",
        "report.period",
    ),
    reads=(
        *CORPUS,
        *TOKENS,
        VECTORS,
        RESULTS,
        *models.MODEL,
        BASELINE,
        TOPIC_NAMES,
        CURATION,
        REVIEWS,
    ),
    writes=(
        TAUGHT,
        TOPICS,
        ASSIGNMENTS,
        MENTIONS,
        replace(DOCUMENT_TOPICS, options={"persist": True}),
        ARRIVALS,
        ACCURACY,
        LESSONS,
        CURATED,
        CHANGES,
        METRICS,
        _TRAINING_PLOT,
        _TOPICS_PLOT,
    ),
    hands_on=True,
)
