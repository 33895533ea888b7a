"""A passage is encoded once, for as long as the sentence model would read the same words."""

from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from topicmill.embeddings.sentences import SentenceModel, open_model
from topicmill.model import parts
from topicmill.model.corpus import Corpus, compact
from topicmill.model.reading import Reading
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.shelf import Shelf
from topicmill.model.spans import kinds_by_meaning, wording
from topicmill.model.terms import fit_preprocessor
from topicmill.settings.params import Params, override
from topicmill.sources import reader
from topicmill.sources.frames import as_source
from topicmill.sources.reader import SourceReader

TEXTS = [" ".join(words) for words in product(["card", "lost", "fee", "query"], repeat=4)]
MAILS = [f"{text} (Translated by Google)" for text in TEXTS[200:210]]


@pytest.fixture
def encoded(monkeypatch):
    seen, encode = [], SentenceModel.encode
    monkeypatch.setattr(SentenceModel, "encode", lambda *a: seen.extend(a[1]) or encode(*a))
    return seen


@pytest.fixture
def shelf():
    return Shelf()


@pytest.fixture
def embed(shelf, tiny_model, encoded):
    """Bring the shelf's vectors up to these texts, check them, and give what had to be encoded."""

    def embed(texts, *settings, prefix=""):
        params = override(Params(), ["preprocess.max_document_share=1", *settings])
        with as_source(texts, params.ingest) as source:
            corpus = Corpus.read(SourceReader(source, Path()), shelf)
        compact(shelf, [corpus.rows])
        model, preprocessor = open_model(str(tiny_model)), fit_preprocessor(corpus, params)[0]
        pin = SentencePin(str(tiny_model), revision=model.revision, prefix=prefix)
        kinds_by_meaning(pin, pl.Series(["a"]), pin.encode(["a"]))  # It encodes its examples once.
        encoded.clear()
        (reading := Reading(corpus, preprocessor, pin)).encode()
        new, sample = sorted(encoded), reading.sample(reading.places())
        spans = sample.table.with_columns(doc_row=pl.int_range(pl.len()))
        worded = wording(preprocessor, corpus.text_of(spans["text_hash"]), spans)
        np.testing.assert_array_equal(sample.vectors, pin.open().encode(worded.to_list()))
        return new

    return embed


def test_only_new_texts_are_encoded_though_parts_are_compacted(embed, shelf):
    long = ". ".join(TEXTS[:70])
    assert len(embed([*TEXTS[:200], long])) == 203
    assert embed([long, *TEXTS[::-1] * 2]) == sorted(TEXTS[200:])
    before = shelf.names("texts")
    assert embed([long, *TEXTS[::3]]) == []
    assert not {*before} & {*shelf.names("texts")}
    assert sum(shelf.read("vectors", name).height for name in shelf.names("vectors")) == 87


def test_new_rules_encode_only_the_texts_whose_wording_they_change(embed):
    texts = [*TEXTS[:50], *MAILS]
    assert len(embed(texts)) == 60
    assert embed(texts, "preprocess.stop_words=[card]") == []
    assert embed(texts, "preprocess.drop_boilerplate=true") == sorted(TEXTS[200:210])
    assert embed(texts[1:], "preprocess.drop_boilerplate=true", "preprocess.stop_words=[fee]") == []


def test_another_prefix_or_changed_files_share_nothing(embed, tiny_model):
    assert len(embed(TEXTS[:9])) == len(embed(TEXTS[:9], prefix="query: ")) == 9
    (tiny_model / "sentence_bert_config.json").write_text('{"max_seq_length": 3}')
    assert len(embed(TEXTS[:9])) == 9


def test_an_interrupted_run_keeps_its_work(embed, encoded, monkeypatch):
    monkeypatch.setattr(reader, "BATCH_ROWS", 50)
    monkeypatch.setattr(parts, "PART_ROWS", 50)
    encode = SentenceModel.encode

    def interrupted(self, texts):
        if len(encoded) >= 100:
            raise KeyboardInterrupt
        return encode(self, texts)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SentenceModel, "encode", interrupted)
        embed(TEXTS[:200])
    assert len(embed(TEXTS[:200])) == 100
