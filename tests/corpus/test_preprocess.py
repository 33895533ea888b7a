import logging
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import planted_rows, theme_words, write_csv
from topicmill.errors import InputError
from topicmill.model import parts
from topicmill.model.corpus import compact
from topicmill.model.shelf import Shelf
from topicmill.model.terms import fit_preprocessor
from topicmill.sources import reader
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.words import WordRules


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(reader, "BATCH_ROWS", 40)
    monkeypatch.setattr(parts, "PART_ROWS", 40)


def outputs(found):
    return found.preprocessor, found.rows.rows(), found.passages.rows()


def counted(found):
    return fit_preprocessor(found.corpus, found.params)[1]["term", "count", "documents"].rows()


def tokenised(caplog):
    return [line for line in caplog.messages if "were tokenised" in line][-1]


def test_every_row_gets_its_status(put, preprocess):
    rows = ["card fee,a", " ,a", "card fee,b", "the of,a", "cut", "card,a", "the of,a"]
    found = preprocess(put("a.csv", "\n".join(["text,label", *rows])), "preprocess.held_out=0")
    status = found.rows["status", "text_row", "words"]
    assert status.rows() == [
        ("scored", 0, 2),
        ("empty", None, 0),
        ("duplicate", 0, 2),
        ("no_known_terms", 3, 0),
        ("unreadable", None, 0),
        ("scored", 5, 1),
        ("no_known_terms", 3, 0),
    ]
    assert found.passages.rows() == [(0, 0, 8, [0, 1]), (5, 0, 4, [0])]
    assert counted(found) == [("card", 2, 2), ("fee", 1, 1)]


@pytest.mark.parametrize("text", [" ", "the of 12"])
def test_a_corpus_without_words_is_refused(put, preprocess, text):
    with pytest.raises(InputError, match="corpus is empty"):
        preprocess(put("a.csv", f"text,label\n{text},a\n"))


@pytest.mark.parametrize(
    ("setting", "terms"),
    [
        ("train_ecrtm.topics=7", 120),
        ("train_ecrtm.topics=8", 150),
        ("train_ecrtm.topics=100", 150),
        ("preprocess.min_documents=3", 120),
    ],
)
def test_rarer_terms_come_in_when_the_topics_need_them(
    tmp_path, preprocess, monkeypatch, setting, terms
):
    monkeypatch.setattr(reader, "BATCH_ROWS", 1000)
    rows = planted_rows(2000)
    for row, word in zip(rows, theme_words("kiln") * 2 + theme_words("moth"), strict=False):
        row["text"] += f" {word}"
    found = preprocess(write_csv(tmp_path / "a.csv", rows), "preprocess.held_out=0", setting)
    assert len(found.terms) == terms


def test_the_vocabulary_is_a_plain_count_of_the_training_split(tmp_path, preprocess):
    rows = planted_rows(100)
    source = write_csv(tmp_path / "a.csv", rows * 2)
    found = preprocess(source, "preprocess.min_documents=6", "preprocess.max_document_share=0.25")
    held_out = found.rows["held_out"]
    assert held_out[:100].equals(held_out[100:])
    texts = [row["text"].split() for row, out in zip(rows, held_out, strict=False) if not out]
    count = Counter(word for text in texts for word in text)
    spread = Counter(word for text in texts for word in set(text))
    expected = [(w, count[w], spread[w]) for w in sorted(count) if 6 <= spread[w] <= len(texts) / 4]
    assert 0 < len(expected) < len(count)
    assert counted(found) == expected


def test_a_kept_word_enters_a_full_vocabulary(tmp_path, preprocess):
    rows = [*planted_rows(50), {"id": "x", "text": "AI", "theme": ""}]
    settings = "preprocess.max_terms=5", "preprocess.keep_words=[ai]", "preprocess.held_out=0"
    terms = preprocess(write_csv(tmp_path / "a.csv", rows), *settings).terms
    assert len(terms) == 5
    assert "ai" in terms


def test_the_split_follows_the_seed_and_survives_growth(tmp_path, preprocess, monkeypatch):
    monkeypatch.setattr(reader, "BATCH_ROWS", 1000)

    def held_out(rows, seed):
        found = preprocess(
            write_csv(tmp_path / "a.csv", rows), "ingest.id_column=id", f"seed={seed}"
        )
        return set(found.rows.filter("held_out")["doc_id"])

    rows = planted_rows(600, length=10)
    first = held_out(rows[:500], seed=0)
    assert 30 < len(first) < 70
    assert held_out(rows[::-1], seed=0) & {row["id"] for row in rows[:500]} == first
    assert len(held_out(rows[:500], seed=1) & first) < 20


@pytest.mark.parametrize("stop", [". ", "。", ".\n\n", '!" '])
def test_long_texts_are_cut_after_sentences(stop):
    lengths = np.random.default_rng(0).integers(3, 25, size=60)
    text = "".join(" ".join(["wörd"] * length) + stop for length in lengths).strip()
    table = Preprocessor(WordRules(), ["wörd"]).passages(["wörd", text]).table[1:]
    assert table.height == round(lengths.sum() / 100)
    assert table["tokens"].list.len().is_between(70, 130).all()
    for start, end in table.select("start", "end").rows():
        assert text[start:end].rstrip().endswith(stop.strip())


@given(
    st.lists(st.lists(st.sampled_from(["één ", "two ", "a ", ". ", "\n", "two。"]), max_size=99))
)
def test_passages_cover_the_text_and_hold_the_words_in_their_span(pieces):
    texts = ["".join(text) for text in pieces]
    preprocessor = Preprocessor(WordRules(), ["two", "één"], passage_words=10)
    table, words, _ = preprocessor.passages(texts)
    for row, start, end, tokens in table.drop("number").rows():
        spanned = re.findall("two|één", texts[row][start:end])
        assert [preprocessor.vocabulary[token] for token in tokens] == spanned
    for row, text in enumerate(texts):
        spans = table.filter(doc_row=row).select("start", "end").rows()
        covered = "".join(text[start:end] for start, end in spans)
        # A short text loses the sentences at its ends that have no kept word.
        assert covered == text if len(spans) > 1 else covered in text
        assert len(re.findall("two|één", covered)) == words[row]


def with_phrases(count):
    rows = planted_rows(count, length=40)
    for number, row in enumerate(rows):
        row["text"] += (
            ". Credit card, " if number % 3 == 0 else ". Card. Credit" * (number % 7 == 0)
        )
    return rows


def test_phrases_are_found(tmp_path, preprocess):
    found = preprocess(write_csv(tmp_path / "a.csv", with_phrases(90)), "preprocess.phrases=true")
    preprocessor = found.preprocessor
    spans = preprocessor.term_spans("A credit-card. Credit, card")
    found = [(start, end, preprocessor.vocabulary[term]) for start, end, term in spans]
    assert found == [(2, 13, "credit card"), (15, 21, "credit"), (23, 27, "card")]


def test_the_saved_preprocessor_repeats_the_pipeline(tmp_path, preprocess):
    settings = "preprocess.phrases=true", "preprocess.passage_words=15", "preprocess.max_terms=60"
    found = preprocess(write_csv(tmp_path / "a.csv", with_phrases(90)), *settings)
    texts = found.rows["text"].to_list()
    found.preprocessor.save(tmp_path / "saved.json")
    again = Preprocessor.load(tmp_path / "saved.json").passages(texts)
    assert again.table.drop("number").rows() == found.passages.rows()
    status = found.rows
    assert status["unknown_words"].sum() > 0
    assert again.words.tolist() == status["words"].to_list()
    assert again.unknown_words.tolist() == status["unknown_words"].to_list()


def test_a_newer_or_damaged_preprocessor_is_refused(put):
    with pytest.raises(InputError, match="Upgrade"):
        Preprocessor.load(put("a.json", '{"format_version": 99}'))
    with pytest.raises(InputError, match="damaged"):
        Preprocessor.load(put("a.json", "[1"))


def test_only_added_and_changed_texts_are_tokenised_again(tmp_path, preprocess, caplog):
    caplog.set_level(logging.INFO)
    rows = with_phrases(100)
    settings = "preprocess.passage_words=15", "preprocess.phrases=true"
    preprocess(write_csv(tmp_path / "a.csv", rows), *settings)
    rows[5]["text"] += " changed"
    source = write_csv(tmp_path / "a.csv", [*planted_rows(7, seed=1), *rows[:2:-1]])
    warm = preprocess(source, *settings)
    assert tokenised(caplog).startswith("8 new texts")
    assert outputs(warm) == outputs(preprocess(source, *settings, shelf=Shelf()))
    compact(warm.corpus.shelf, [warm.corpus.rows])
    preprocess(source, *settings, "preprocess.stop_words=[card]")
    assert tokenised(caplog).startswith("104 new texts")


def test_threads_change_nothing(tmp_path, preprocess, monkeypatch):
    source = write_csv(tmp_path / "a.csv", planted_rows(200))
    results = []
    for threads in 1, 3:
        monkeypatch.setattr("pyarrow.cpu_count", lambda threads=threads: threads)
        results.append(outputs(preprocess(source, shelf=Shelf())))
    assert results[0] == results[1]
