"""The tables that the stages pass on. Comments that begin with `#:` go into the manual.

Parquet files have `topicmill.format_version` in their metadata, and JSON files and models a
`format_version`. Models are NumPy archives, never pickles. A `topic_id` is unique across both
models: ECRTM has 0 to 999, 2000 to 2999 and so on, and ICA the thousands between. The files of
`data/store/`, `data/interim/` and `models/` may change with any version.
"""

import pyarrow as pa

from topicmill.store.paths import Holds
from topicmill.store.tables import declare

_FLOATS, _NUMBERS = pa.list_(pa.float32()), pa.list_(pa.int32())
_WITH_TERMS = Holds(ours=("model", "reader"), terms=("term", "terms", "negative_terms"))
_PASSAGE = pa.struct(
    [(name, pa.int32()) for name in ("start", "end", "length", "topic_id", "found_id")]
    + [(name, pa.float32()) for name in ("weight", "confidence", "found_confidence")]
    + [("key", pa.uint64()), ("is_clause", pa.bool_())]
)
_MENTION = pa.struct(
    [(name, pa.int32()) for name in ("start", "end", "topic_id")]
    + [("confidence", pa.float32()), ("sentiment", pa.string())]
)
_RESULTS = {
    **dict.fromkeys(("words", "unknown_words", "topic_id"), pa.int32()),
    "confidence": pa.float32(),
    "no_answer": pa.bool_(),
    **dict.fromkeys(("ecrtm", "ica"), _FLOATS),
    "passages": pa.list_(_PASSAGE),
    "mentions": pa.list_(_MENTION),
}
# The kinds of table in data/store/.
STORED = {
    table.name.removesuffix(".parquet"): table
    for table in (
        declare(
            "rows",
            doc_id=pa.string(),
            label=pa.string(),
            date=pa.date32(),
            group=pa.string(),
            source_file=pa.string(),
            source_row=pa.int64(),
            problem=pa.string(),
            split=pa.string(),
            survey_weight=pa.float64(),
            rating=pa.string(),
            text_hash=pa.uint64(),
            cells_hash=pa.uint64(),
            nullable=(
                "label",
                "date",
                "group",
                "source_file",
                "source_row",
                "problem",
                "split",
                "survey_weight",
                "rating",
            ),
        ),
        declare(
            "texts",
            hash=pa.uint64(),
            text=pa.string(),
            characters=pa.int32(),
            bytes=pa.int32(),
            opening_words=pa.int32(),
        ),
        # A row's own columns, in order. A null value is the same as its text.
        declare(
            "cells",
            hash=pa.uint64(),
            cells=pa.list_(pa.struct([("name", pa.string()), ("value", pa.string())])),
        ),
        # A word is twice its place in the part's `terms`, plus 1 if it is joined to the one before.
        declare(
            "tokens",
            **dict.fromkeys(("words", "lengths", "starts", "ends", "kinds"), _NUMBERS),
            is_long=pa.bool_(),
        ),
        declare("terms", term=pa.string()),
        # Those of all a text's passages, end to end, and a hash of what the sentence model read.
        declare("vectors", wording=pa.uint64(), vectors=_FLOATS, kinds=pa.list_(pa.int8())),
        declare("results", **_RESULTS, nullable=("topic_id", "confidence")),
        # The results that the reviews change, and the bits of each topic's score in float16.
        declare("taught", **_RESULTS, scores=pa.list_(pa.uint16()), nullable=(*_RESULTS,)),
        declare("maps", x=pa.float32(), y=pa.float32()),
    )
}

# The passages that a training knows. Empty if the models stay.
CHOSEN = declare(
    "data/interim/chosen",
    key=pa.uint64(),
    text_hash=pa.uint64(),
    batch=pa.int64(),
    learns=pa.bool_(),
)
WORD_VECTORS = declare(
    "models/word_vectors",
    term=pa.string(),
    vector=pa.list_(pa.float32()),
    pretrained=pa.bool_(),
    holds=_WITH_TERMS,
)

# Row i of a model's `components_` is the topic in row i here.
IDS = {model: declare(f"models/{model}_ids", topic_id=pa.int64()) for model in ("ecrtm", "ica")}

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
    holds=_WITH_TERMS,
    nullable=("vector", "reader", "topic_id"),
)

# Those of the past's witnesses that have left the source.
REMEMBERED = WITNESSES.named("data/interim/remembered")
# The sure passages that each living id was born with. For ICA, `pole` is their sign.
FOUNDERS = {
    model: declare(f"models/{model}_founders", topic_id=pa.int64(), key=pa.uint64(), pole=pa.int8())
    for model in IDS
}
# The training passages that ECRTM left to the tracked topics.
SET_ASIDE = declare("models/set_aside", key=pa.uint64())

# Each review, on today's topics, with what is kept of its text: a vector and hashed `runs`.
_IDS = pa.list_(pa.int64())
_LESSON = {
    "topics": pa.list_(pa.string()),
    "last_topic": pa.int64(),
    "batch": pa.int64(),
    "text_hash": pa.uint64(),
    **dict.fromkeys(("topic_ids", "asked", "later", "guessed"), _IDS),
    "vector": _FLOATS,
    "reader": pa.string(),
    "runs": _NUMBERS,
}
LESSONS = declare(
    "models/lessons",
    doc_id=pa.string(),
    purpose=pa.string(),
    codebook=pa.bool_(),
    **_LESSON,
    holds=Holds(ours=("purpose", "reader", "topics")),
    nullable=(*_LESSON,),
)

# A sample of the passages in each part of the topics that the user split.
PART_MEMBERS = declare("models/part_members", split=pa.int64(), part=pa.int64(), key=pa.uint64())
# Ids that `topicmill open` showed. The baseline has a copy.
PROMISED = declare(
    ".topicmill/state/promised",
    nullable=("topic_id", "name", "parts", "split", "part"),
    topic_id=pa.int64(),
    name=pa.string(),
    parts=pa.int64(),
    split=pa.int64(),
    part=pa.int64(),
    key=pa.uint64(),
)

# Old passages and texts that keep a verdict which the last training barely changed.
HELD = declare("models/held", key=pa.uint64(), topic_id=pa.int64(), confidence=pa.float32())
# Words that tell of one topic wherever they stand.
CUES = declare(
    "models/cues", term=pa.string(), topic_id=pa.int64(), confidence=pa.float32(), holds=_WITH_TERMS
)
# Of unmerged topics. `name` is a language model's, or else the `phrases`. `support` is how well
# the topic's texts bore out each phrase when it was chosen.
DESCRIPTIONS = declare(
    "models/descriptions",
    model=pa.string(),
    topic_id=pa.int64(),
    terms=pa.list_(pa.string()),
    negative_terms=pa.list_(pa.string()),
    npmi=pa.float64(),
    c_v=pa.float64(),
    passages=pa.int64(),
    phrases=pa.string(),
    support=_FLOATS,
    name=pa.string(),
    summary=pa.string(),
    holds=_WITH_TERMS,
    nullable=("phrases", "support", "summary"),
)

#: A row for each input row, in order. `score` gives the same columns.
#: - doc_id: The row's id.
#: - status: `scored`, or `duplicate` of an earlier text. These get no topic: `no_answer`, `empty`,
#:   `no_known_terms` and `unreadable`.
#: - topic_ids: Every topic that it mentions, the main one first. Count by this. Empty for Other.
#: - topic_id, topic_name, weight: The best guess at its main topic, however poor, and that topic's
#:   part of the text.
#: - confidence, sure: How well that fits, from 0 to 1, and whether that is at least 0.34. It is no
#:   probability. In a long document it is of the passages that have this topic.
#: - unknown_words: Its words that are not in the vocabulary, stop words aside.
#: - sentiment: `positive`, `negative`, `neutral` or `mixed`. Null if it is not judged.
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
    topic_ids=pa.list_(pa.int64()),
    sentiment=pa.string(),
    holds=Holds(ours=("status", "sentiment")),
    nullable=("topic_id", "weight", "topic_name", "confidence", "sentiment"),
)

#: A row for each stretch of a text that is about one thing.
#: - doc_id: Its row's id.
#: - start, end: Characters of the text as `export` has it, or of the joined text if several cells
#:   or messages make one.
#: - topic_id, confidence, sure: Its topic, how well that fits, and whether it counts.
#: - sentiment: `positive`, `negative` or `neutral`.
MENTIONS = declare(
    "data/processed/mentions",
    doc_id=pa.string(),
    start=pa.int64(),
    end=pa.int64(),
    topic_id=pa.int64(),
    confidence=pa.float32(),
    sure=pa.bool_(),
    sentiment=pa.string(),
    holds=Holds(ours=("sentiment",)),
    nullable=("sentiment",),
)

#: A row for each topic and ICA component. One that is merged into another has none.
#: - model: `ecrtm` for a topic, or `ica`.
#: - topic_id, name: Its id, and your name or the automatic one.
#: - mentioned, positive, negative: The rows that mention it, which is the report's count, and those
#:   that praise it or complain of it.
#: - terms, negative_terms: Best first. Only ICA has the second, for its low pole.
#: - share: Its part of its model's weight over all rows, by any survey weights. The parts sum to 1,
#:   so this is not the share of rows that mention it.
#: - documents, sure_documents: The rows that have it as their main topic, and the sure ones.
#: - npmi, c_v: Its coherence.
#: - summary: One line from a language model.
#: - heading, hidden, tracked: What `curation.yaml` says of it.
#: - general: Whether it is praise or blame with no subject.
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
    mentioned=pa.int64(),
    positive=pa.int64(),
    negative=pa.int64(),
    general=pa.bool_(),
    holds=_WITH_TERMS,
    nullable=("sure_documents", "summary", "heading", "mentioned", "positive", "negative"),
)

_CHECKED = dict.fromkeys(("precision", "recall", "share", "low", "high"), pa.float64())
#: A row for each topic, after a check.
#: - topic_id: The topic.
#: - checked: The rows that were checked for it. With 0 the rest is null.
#: - precision, recall: The share of the counted rows that belong to it, and the reverse.
#: - share, low, high: Its share, corrected for the model's errors, with a 95% interval.
ACCURACY = declare(
    "data/processed/accuracy",
    topic_id=pa.int64(),
    checked=pa.int64(),
    **_CHECKED,
    nullable=(*_CHECKED,),
)

#: What praise and complaints do to the rating, the costliest first. Empty without ratings.
#: - topic_id, sentiment: What is said. A null id is Other, and a null sentiment is not judged.
#: - rows: The rated rows that say it. Under 10 different texts are left out.
#: - effect, low, high: On such a row's rating, with a 95% interval.
#: - total: On the mean of all ratings.
DRIVERS = declare(
    "data/processed/drivers",
    topic_id=pa.int64(),
    sentiment=pa.string(),
    rows=pa.int64(),
    effect=pa.float64(),
    low=pa.float64(),
    high=pa.float64(),
    total=pa.float64(),
    holds=Holds(ours=("sentiment",)),
    nullable=("topic_id", "sentiment"),
)

#: A row for each weight that is not zero.
#: - doc_id, doc_row: The row's id, and its place in `assignments.parquet`, from 0.
#: - model, topic_id: The topic or component.
#: - weight: A row's ECRTM weights sum to 1. Its ICA weights are signed, and a flat row has none.
DOCUMENT_TOPICS = declare(
    "data/processed/document_topics",
    doc_id=pa.string(),
    model=pa.string(),
    topic_id=pa.int64(),
    weight=pa.float32(),
    doc_row=pa.int64(),
    holds=Holds(ours=("model",)),
)

#: The report's counts, for each period, group and topic. Zeros are included, but past two million
#: rows a group has none for a period without its documents.
#: - topic_id, topic_name, heading, hidden: The topic. A null id is Other.
#: - period, period_unit: The first day, and `day`, `week`, `month` and so on. Null without dates.
#: - partial: Whether the dates cover only a part of this period.
#: - group: The rows' group.
#: - mentioned: The rows that mention the topic. A sum over topics may count a row twice.
#: - positive, negative, neutral: Those that do so in each way. A row may be in both of the first
#:   two.
#: - total: The period's and group's rows that answered: the base of the share.
#: - mentioned_weight, total_weight: `mentioned` and `total` by any survey weights.
#: - documents: The rows that have it as their main topic. Over the topics it adds up to `total`.
#: - weight: The same by survey weight or, for long documents, the sum of their topic weights.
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
    mentioned=pa.int64(),
    mentioned_weight=pa.float64(),
    positive=pa.int64(),
    negative=pa.int64(),
    neutral=pa.int64(),
    total=pa.int64(),
    total_weight=pa.float64(),
    partial=pa.bool_(),
    holds=Holds(ours=("period_unit",)),
    nullable=(
        *("topic_id", "heading", "period", "period_unit", "group"),
        *("positive", "negative", "neutral"),
    ),
)

# In changes.json.
ALERT_KINDS = (
    *("new", "rising", "falling", "split", "merged", "retired"),
    *("burst", "volume", "started", "stopped"),
)

# `batch` counts the refreshes that added texts, and `row_batch` those that added rows. Only the
# latest documents have `terms`.
ARRIVALS = declare(
    "data/processed/arrivals",
    doc_id=pa.string(),
    text_hash=pa.uint64(),
    batch=pa.int64(),
    topic_id=pa.int64(),
    terms=pa.list_(pa.string()),
    sure=pa.bool_(),
    topic_ids=pa.list_(pa.int64()),
    negative_ids=pa.list_(pa.int64()),
    positive_ids=pa.list_(pa.int64()),
    group=pa.string(),
    row_batch=pa.int64(),
    holds=_WITH_TERMS,
    nullable=("topic_id", "terms", "negative_ids", "positive_ids", "group"),
)

#: A row for each ICA component and family of distributions, best first.
#: - topic_id: The component.
#: - family, parameters: The fit, with its parameters as JSON.
#: - loglik, aic, bic, best: Its log-likelihood, the two criteria, and whether its BIC is the least.
#: - tail_index: The power by which its tails fall. Null if they fall faster than any.
#: - has_mean, has_variance: Whether that is over 1, and over 2.
#: - energy_statistic, energy_p_value: The energy test, on the best row only.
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
    holds=Holds(ours=("family", "parameters")),
    nullable=("tail_index", "energy_statistic", "energy_p_value"),
)

# Only a release has it: what each file of the source gave.
FILES = declare(
    "files",
    file=pa.string(),
    digest=pa.string(),
    is_table=pa.bool_(),
    rows=pa.int64(),
    unreadable=pa.int64(),
    without_text=pa.int64(),
    words=pa.float64(),
    known_words=pa.float64(),
    ending=pa.string(),
    accepted=pa.bool_(),
    holds=Holds(ours=("digest", "ending"), ids=("file",)),
    nullable=("digest", "words", "known_words", "ending"),
)

#: In `operations/`: the last 10,000 refreshes and rollbacks.
#: - started, seconds: When it began, and how long it took.
#: - outcome, reason: `published`, `unchanged`, `refused`, `failed`, `cancelled`, `interrupted`,
#:   `running` or `rolled_back`, and why.
#: - release, documents, unreadable, alerts: Its release, and the numbers of rows and alerts.
#: - npmi, held_out_fit, diversity: The model's measures.
#: - stages, stage_seconds: The stages that ran, and their times.
#: - recovery: What was done about any damage.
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
    holds=Holds(ours=("outcome", "release", "stages")),
    nullable=(
        *("seconds", "reason", "release", "documents", "unreadable"),
        *("npmi", "held_out_fit", "diversity", "alerts", "recovery"),
    ),
)
