"""The names that topics have until a user gives them others. One changes when its topic does."""

from collections.abc import Collection, MutableMapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from topicmill.model.corpus import Corpus
from topicmill.model.mentions import IS_SURE
from topicmill.model.names import automatic_name
from topicmill.model.quoting import own_wording
from topicmill.model.sample import schema
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.verdicts import Verdicts
from topicmill.naming.language_model import EXAMPLES, Description, describe_topics
from topicmill.naming.phrases import SEPARATOR, TopicSample, name_topics
from topicmill.naming.spaces import Encode
from topicmill.settings.params import Params
from topicmill.text.identity import keys_of_passages
from topicmill.text.masking import MASK, mask_all
from topicmill.text.names import without_words

NAMES = schema(
    {"phrases": pl.String, "support": pl.List(pl.Float32), "name": pl.String, "summary": pl.String}
)

_PER_TOPIC, _IN_ALL = 250, 50_000
_RENAMINGS = 3
# Where the report may show no text, this many of a topic's documents must have a phrase.
_LEAST_DOCUMENTS = 10
# Phrases come from sure passages, unless a topic has fewer than this.
_LEAST_TEXTS = 30
# A topic has become another when its name's support is down to this share of what it was when the
# name was given, or that of one weighty phrase to the second.
_ALL_LEFT, _ONE_LEFT, _WEIGHTY = 0.6, 0.25, 0.15


def automatic_names(
    verdicts: Verdicts,
    topics: pl.DataFrame,
    earlier: pl.DataFrame,
    params: Params,
    answers: MutableMapping[str, str],
) -> pl.DataFrame:
    """`NAMES` for each of the topics. `name` is a language model's, or else the `phrases`."""
    model, settings = verdicts.model, params.report
    masks = verdicts.masks(settings.mask_personal_data)
    mask = masks.phrase
    before = {
        row["topic_id"]: row
        for row in earlier.to_dicts()
        if mask(row["phrases"] or "") == row["phrases"]
    }
    terms = {i: [t for t in top if mask(t) == t] for i, top in topics["topic_id", "terms"].rows()}
    # ICA's components, and the topics of a corpus that came as counts, go by their first terms.
    phrases = {i: _by_terms(top, before.get(i)) for i, top in terms.items()}
    ids, support = model.registry.unmerged_ids["ecrtm"].tolist(), dict[int, list[float]]()
    samples = bare = [TopicSample([], terms[i]) for i in ids]
    if model.preprocessor.ordered:
        stop_words, pin = {*model.preprocessor.rules.stop_words}, model.embedding.sentences
        samples = []
        for topic_id, (texts, vectors) in zip(ids, _sample(verdicts, ids, params), strict=True):
            kept = _lasting(before.get(topic_id), texts, stop_words)
            samples.append(TopicSample(texts, terms[topic_id], vectors, kept))
        least = 0 if settings.include_text else _LEAST_DOCUMENTS
        encode = _encoder(pin) if pin.name else None
        named = name_topics(samples, stop_words, encode, least)
        # Seeking people in the few names is far quicker than in all the texts.
        for _ in range(_RENAMINGS):
            if not (people := masks.private(named)):
                break
            samples = [
                replace(each, texts=[without_words(text, people) for text in each.texts])
                for each in samples
            ]
            named = name_topics(samples, stop_words, encode, least)
        # Where every text names someone, as wedding notices do, only dots would be left.
        left = ([p for p in mask(name).split(SEPARATOR) if MASK not in p] for name in named)
        named = [SEPARATOR.join(own) or phrases[i] for i, own in zip(ids, left, strict=True)]
        for topic_id, sample, name in zip(ids, samples, named, strict=True):
            first = name == sample.previous and before[topic_id]["support"]
            phrases[topic_id], support[topic_id] = (
                name,
                first or _support(name, sample.texts, stop_words),
            )
    described = {i: Description(name) for i, name in phrases.items()}
    if url := params.language_model.url:
        server = params.language_model
        shown, names = samples if settings.include_text else bare, [phrases[i] for i in ids]
        shown = [replace(each, texts=mask_all(each.texts[:EXAMPLES], masks.text)) for each in shown]
        said = describe_topics(
            shown, names, url=url, model=server.model or "", answers=answers, timeout=server.timeout
        )
        described |= dict(zip(ids, said, strict=True))
    rows = [
        (phrases[i], support.get(i), mask(own.name), masks.text(own.summary or "") or None)
        for i, own in described.items()
    ]
    return pl.DataFrame(rows, NAMES, orient="row")


def _by_terms(terms: list[str], before: dict[str, Any] | None) -> str:
    is_lasting = (
        before and before["phrases"] and set(before["phrases"].split(SEPARATOR)) <= set(terms)
    )
    return before["phrases"] if before and is_lasting else automatic_name(terms)


def _lasting(
    before: dict[str, Any] | None, texts: Sequence[str], stop_words: Collection[str]
) -> str | None:
    """The earlier name, if the topic's texts still bear it out as they did."""
    if not before:
        return None
    now = np.array(_support(before["phrases"], texts, stop_words))
    then = np.array(before["support"] or now)
    has_lost_one = ((then >= _WEIGHTY) & (now < _ONE_LEFT * then)).any()
    return None if has_lost_one or now.sum() <= _ALL_LEFT * then.sum() else before["phrases"]


def _support(name: str, texts: Sequence[str], stop_words: Collection[str]) -> list[float]:
    """For each phrase, the mean over its words of the share of the texts that have the word."""
    folded, shares = [text.casefold() for text in texts], []
    for phrase in name.casefold().split(SEPARATOR):
        words = [word for word in phrase.split() if word not in stop_words] or [phrase]
        found = sum(word in text for word in words for text in folded)
        shares.append(found / max(len(words) * len(folded), 1))
    return shares


def _sample(
    verdicts: Verdicts, ids: list[int], params: Params
) -> list[tuple[list[str], np.ndarray | None]]:
    """Of each topic: its sure texts, and the vectors of those and its unsure ones."""
    passages = verdicts.passages.sort("key")
    if params.report.include_text:
        passages = _as_counted(passages, verdicts.corpus)
    else:
        passages = passages.unique(["topic_id", "text_hash"], keep="first", maintain_order=True)
    passages = passages.filter(
        pl.int_range(pl.len()).over("topic_id") < min(_PER_TOPIC, _IN_ALL // len(ids))
    )
    passages, mask = (
        passages.sort(~IS_SURE, maintain_order=True),
        verdicts.masks(params.report.mask_personal_data).label,
    )
    texts, vectors = own_wording(verdicts.corpus, verdicts.model.preprocessor, passages, mask), None
    if verdicts.model.embedding.sentences.name:
        sample = verdicts.reading.sample(passages)
        vectors = sample[sample.find(passages)["row"].to_numpy()].vectors
    found, is_sure = [], passages.select(IS_SURE).to_series().to_numpy()
    for topic_id in ids:
        rows = np.flatnonzero(passages["topic_id"].to_numpy() == topic_id)
        read = rows[: max(is_sure[rows].sum(), _LEAST_TEXTS)]
        found.append(([texts[row] for row in read], None if vectors is None else vectors[rows]))
    return found


def _as_counted(passages: pl.DataFrame, corpus: Corpus) -> pl.DataFrame:
    """With a passage again for each copy of its text, so that a name fits the rows counted."""
    if not corpus.has_copies:
        return passages
    rows = corpus.rows.select("text_hash", copy=pl.int_range(pl.len()).over("text_hash"))
    copies = passages.join(rows, "text_hash")
    lots = keys_of_passages(copies["key"], copies["copy"])
    return copies[np.argsort(lots)].drop("copy")


def _encoder(pin: SentencePin) -> Encode:
    """Naming asks for many phrases more than once."""
    known: dict[str, np.ndarray] = {}

    def encode(phrases: Sequence[str]) -> np.ndarray:
        new = [phrase for phrase in phrases if phrase not in known]
        known.update(zip(new, pin.encode(new), strict=True))
        return np.array([known[phrase] for phrase in phrases])

    return encode
