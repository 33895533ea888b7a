"""The tables that the stages pass on. docs/outputs.md says what each column means."""

from dataclasses import replace

import pyarrow as pa

from topicmill.workspace.tables import declare

DOCUMENTS = declare(
    "data/interim/documents",
    doc_id=pa.string(),
    text=pa.string(),
    label=pa.string(),
    date=pa.date32(),
    group=pa.string(),
    source_file=pa.string(),
    source_row=pa.int64(),
    problem=pa.string(),
    split=pa.string(),
    # The row's own columns, in order. A null value is the same as `text`.
    cells=pa.list_(pa.struct([("name", pa.string()), ("value", pa.string())])),
    weight=pa.float64(),
    text_hash=pa.uint64(),
    nullable=(
        *("label", "date", "group", "source_file", "source_row", "problem", "split", "cells"),
        *("weight", "text_hash"),
    ),
)

VOCABULARY = declare(
    "data/interim/vocabulary",
    term_id=pa.int32(),
    term=pa.string(),
    count=pa.int64(),
    documents=pa.int64(),
)

DOCUMENT_STATUS = declare(
    "data/interim/document_status",
    doc_id=pa.string(),
    status=pa.string(),
    held_out=pa.bool_(),
    text_row=pa.int64(),
    words=pa.int64(),
    unknown_words=pa.int64(),
)

# Where a passage stands.
_PLACE = {"doc_row": pa.int64(), "start": pa.int64(), "end": pa.int64()}

PASSAGES = declare("data/interim/passages", **_PLACE, tokens=pa.list_(pa.int32()))

# The passages that a large corpus's models learn from. Empty if they learn from all.
SAMPLE = declare("data/interim/sample", key=pa.uint64())

CORPUS = (VOCABULARY, DOCUMENT_STATUS, PASSAGES, SAMPLE)

# Row for row with PASSAGES, or empty when no sentence model is set.
SENTENCE_VECTORS = declare("data/interim/sentence_vectors", vector=pa.list_(pa.float32()))

PASSAGE_TOPICS = declare(
    "data/interim/passage_topics",
    **_PLACE,
    length=pa.int64(),
    topic_id=pa.int64(),
    weight=pa.float32(),
    confidence=pa.float32(),
)

WORD_VECTORS = declare(
    "models/word_vectors", term=pa.string(), vector=pa.list_(pa.float32()), pretrained=pa.bool_()
)

# Row i of a model's `components_` is the topic in row i here.
ECRTM_IDS = declare("models/ecrtm_ids", topic_id=pa.int64())
ICA_IDS = declare("models/ica_ids", topic_id=pa.int64())

# A passage is known across refreshes by its `key`. Its `vector` is in bytes, from the sentence
# model `reader`. `age` counts the refreshes with new documents since it left the source.
_PASSAGE_COPY = {
    "key": pa.uint64(),
    "text_hash": pa.uint64(),
    "terms": pa.list_(pa.string()),
    "vector": pa.list_(pa.int8()),
    "reader": pa.string(),
    "age": pa.int64(),
}

# A sample of passages with their topics, by which the next refresh follows the ids.
WITNESSES = declare(
    "models/witnesses",
    **_PASSAGE_COPY,
    topic_id=pa.int64(),
    sure=pa.bool_(),
    anchor=pa.bool_(),
    nullable=("vector", "reader", "topic_id"),
)

# The last release's witnesses that have left the source.
REMEMBERED = replace(
    declare("baseline/recall/remembered", **_PASSAGE_COPY, nullable=("vector", "reader")),
    options={"persist": True},
)

# The vocabulary from before the documents last changed. Phrases come first, by strength.
EARLIER_TERMS = replace(
    declare("baseline/recall/earlier_terms", term=pa.string()), options={"persist": True}
)

# The texts that arrived last, which the sample favours.
RECENT = replace(
    declare("baseline/recall/recent", text_hash=pa.uint64()), options={"persist": True}
)

# The texts that came since the last training, if they are few enough to wait for the next.
UNTRAINED = replace(
    declare("baseline/recall/untrained", text_hash=pa.uint64()), options={"persist": True}
)

# Those texts again, unless their words are news. While there are any, nothing is trained.
WAITING = declare("models/waiting", text_hash=pa.uint64())

# The sure passages that each living id was born with. For ICA, `pole` is their sign.
_FOUNDER = {"topic_id": pa.int64(), "key": pa.uint64(), "pole": pa.int8()}
ECRTM_FOUNDERS = declare("models/ecrtm_founders", **_FOUNDER)
ICA_FOUNDERS = declare("models/ica_founders", **_FOUNDER)

# The training passages that ECRTM left to the tracked topics.
SET_ASIDE = declare("models/set_aside", key=pa.uint64())

# A row for each passage of a corrected document, or one without a `key` if it has none.
CORRECTED = declare(
    "models/corrected",
    doc_id=pa.string(),
    topic_id=pa.int64(),
    **{name: kind for name, kind in _PASSAGE_COPY.items() if name != "age"},
    nullable=("key", "terms", "vector", "reader"),
)

# A sample of the passages in each part of the topics that the user split.
PART_MEMBERS = declare("models/part_members", split=pa.int64(), part=pa.int64(), key=pa.uint64())

# The remembered passages' topics, once tracking, splits and corrections have had their say.
REJUDGED = declare(
    "data/interim/rejudged", text_hash=pa.uint64(), topic_id=pa.int64(), sure=pa.bool_()
)

ASSIGNMENTS = declare(
    "data/processed/assignments",
    doc_id=pa.string(),
    status=pa.string(),
    topic_id=pa.int64(),
    weight=pa.float32(),
    topic_name=pa.string(),
    unknown_words=pa.int64(),
    confidence=pa.float32(),
    sure=pa.bool_(),
    # `sure` is null only where it is read from an older release.
    nullable=("topic_id", "weight", "topic_name", "confidence", "sure"),
)

TOPICS = declare(
    "data/processed/topics",
    model=pa.string(),
    topic_id=pa.int64(),
    name=pa.string(),
    terms=pa.list_(pa.string()),
    share=pa.float64(),
    negative_terms=pa.list_(pa.string()),
    documents=pa.int64(),
    npmi=pa.float64(),
    c_v=pa.float64(),
    sure_documents=pa.int64(),
    summary=pa.string(),
    heading=pa.string(),
    hidden=pa.bool_(),
    tracked=pa.bool_(),
    # The last two are null only where they are read from an older release.
    nullable=("sure_documents", "summary", "heading", "hidden", "tracked"),
)

# The two tables above, before the topics have names and are merged.
MAIN_TOPICS = ASSIGNMENTS.like("data/interim/main_topics", without=("topic_name",))
TOPIC_MEASURES = TOPICS.like(
    "data/interim/topic_measures", without=("name", "summary", "heading", "hidden", "tracked")
)

# ECRTM's topics. `name` is a language model's, or else the same as `phrases`.
AUTOMATIC_NAMES = declare(
    "data/processed/automatic_names",
    topic_id=pa.int64(),
    phrases=pa.string(),
    name=pa.string(),
    summary=pa.string(),
    nullable=("summary",),
)

DOCUMENT_TOPICS = declare(
    "data/processed/document_topics",
    doc_id=pa.string(),
    model=pa.string(),
    topic_id=pa.int64(),
    weight=pa.float32(),
    doc_row=pa.int64(),
)

UNMERGED_DOCUMENT_TOPICS = DOCUMENT_TOPICS.like("data/interim/unmerged_document_topics")
UNMERGED_PASSAGE_TOPICS = PASSAGE_TOPICS.like("data/interim/unmerged_passage_topics")

# A null `topic_id` is Other.
TOPIC_COUNTS = declare(
    "data/processed/topic_counts",
    topic_id=pa.int64(),
    topic_name=pa.string(),
    heading=pa.string(),
    hidden=pa.bool_(),
    period=pa.date32(),
    period_unit=pa.string(),
    group=pa.string(),
    documents=pa.int64(),
    weight=pa.float64(),
    nullable=("topic_id", "heading", "period", "period_unit", "group"),
)

# In changes.json.
ALERT_KINDS = ("new", "rising", "falling", "split", "merged", "retired", "burst", "volume")

# `batch` counts the refreshes that added documents. Only the latest documents have `terms`.
ARRIVALS = declare(
    "data/processed/arrivals",
    doc_id=pa.string(),
    text_hash=pa.uint64(),
    batch=pa.int64(),
    topic_id=pa.int64(),
    terms=pa.list_(pa.string()),
    sure=pa.bool_(),
    nullable=("topic_id", "terms", "sure"),
)

DISTRIBUTIONS = declare(
    "data/processed/distributions",
    topic_id=pa.int64(),
    family=pa.string(),
    parameters=pa.string(),
    loglik=pa.float64(),
    aic=pa.float64(),
    bic=pa.float64(),
    best=pa.bool_(),
    tail_index=pa.float64(),
    has_mean=pa.bool_(),
    has_variance=pa.bool_(),
    energy_statistic=pa.float64(),
    energy_p_value=pa.float64(),
    nullable=("tail_index", "energy_statistic", "energy_p_value"),
)


HISTORY = declare(
    "operations/history",
    started=pa.timestamp("us", "UTC"),
    seconds=pa.float64(),
    outcome=pa.string(),
    reason=pa.string(),
    release=pa.string(),
    documents=pa.int64(),
    unreadable=pa.int64(),
    npmi=pa.float64(),
    held_out_fit=pa.float64(),
    diversity=pa.float64(),
    alerts=pa.int64(),
    stages=pa.list_(pa.string()),
    stage_seconds=pa.list_(pa.float64()),
    recovery=pa.string(),
    nullable=(
        *("seconds", "reason", "release", "documents", "unreadable"),
        *("npmi", "held_out_fit", "diversity", "alerts", "recovery"),
    ),
)
