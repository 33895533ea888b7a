"""What `init` fits to the data."""

import pytest

from benchmarks.mixed_languages import complaints
from tests.support import planted_rows, write_csv
from topicmill.cli import main
from topicmill.embeddings.sentences import DEFAULT_MODEL, MULTILINGUAL_MODEL
from topicmill.errors import InputError, PassingError
from topicmill.model.choices import Chooser
from topicmill.settings.params import Params, load_params, override, with_source

ENGLISH, GERMAN = (
    complaints(1400).filter(language=code)["text"].to_list() for code in ("en", "de")
)


@pytest.fixture(autouse=True)
def fetched(monkeypatch, tmp_path):
    """The models that were asked of the hub, which answers with the commit `c0`."""
    names = []

    def fetch(name):
        names.append(name)
        return name, tmp_path / "c0"

    monkeypatch.setattr("topicmill.embeddings.sentences._fetch", fetch)
    return names


@pytest.fixture
def table(tmp_path):
    return lambda texts: write_csv(tmp_path / "rows.csv", [{"text": text} for text in texts])


def choose(source, *settings):
    params = override(Params(), settings)
    chooser = Chooser(with_source(params, str(source)), settings)
    chooser.fit_source(source.parent)
    chooser.pin_sentence_model(source.parent)
    return chooser


def long(texts):
    return [" ".join(texts[start : start + 30]) for start in range(0, 600, 10)]


@pytest.mark.parametrize(
    ("texts", "language", "model"),
    [
        (ENGLISH, "en", DEFAULT_MODEL),
        (GERMAN, "de", MULTILINGUAL_MODEL),
        (GERMAN + ENGLISH[:200], ["de", "en"], MULTILINGUAL_MODEL),
        (long(GERMAN), "de", None),
        (long(ENGLISH) + long(GERMAN)[:20], ["en", "de"], MULTILINGUAL_MODEL),
        ([row["text"] for row in planted_rows(100)], "en", None),
    ],
)
def test_the_language_and_the_sentence_model(table, texts, language, model):
    params = choose(table(texts)).params
    assert params.preprocess.language == language
    assert params.embed.sentences == (model and f"{model}@c0")


def test_topics_grow_with_the_passages_but_not_past_the_vocabulary(table):
    def sizes(rows, length=25):
        params = choose(table(row["text"] for row in planted_rows(rows, length=length))).params
        return params.train_ecrtm.topics, params.train_ica.components

    assert sizes(3) == (2, 2)
    assert sizes(100) == sizes(10, length=1000) == (4, 4)
    assert sizes(2000) == (120 // 15, 8)


def test_what_is_set_wins_even_if_it_is_the_default(table, fetched):
    settings = (
        *("preprocess.language=en", "preprocess.drop_boilerplate=false", "embed.sentences="),
        *("train_ecrtm.topics=50", "train_ica.components=12", "sentiment.enabled=false"),
    )
    chooser = choose(source := table(GERMAN), *settings)
    assert (chooser.params, chooser.choices, fetched) == (
        with_source(Params(), str(source)),
        {},
        [],
    )


@pytest.mark.parametrize("error", [InputError, PassingError])
def test_without_the_hub_only_our_own_choice_gives_way_to_counts(table, monkeypatch, error):
    def refuse(name):
        raise error("No answer.")

    monkeypatch.setattr("topicmill.embeddings.sentences._fetch", refuse)
    chooser = choose(table(ENGLISH))
    assert chooser.params.embed.sentences is None
    assert "counts are used" in str(chooser.choices["embed.sentences"])
    assert "No answer." in chooser.warnings[0]
    assert choose(table(ENGLISH), "embed.sentences=our/own").params.embed.sentences == "our/own"


@pytest.mark.parametrize("content", [None, "a,b\n1,2\n3,4\n", "text\n", "text\nthe\nand\n"])
def test_a_source_that_is_not_ready_keeps_the_defaults(tmp_path, content, fetched):
    (inbox := tmp_path / "inbox").mkdir()
    if content:
        (inbox / "a.csv").write_text(content)
    chooser = choose(inbox)
    assert chooser.warnings
    assert (chooser.params.train_ecrtm, fetched) == (Params().train_ecrtm, [])


@pytest.mark.integration
def test_the_sample_needs_no_download(tmp_path, fetched):
    chooser = Chooser(Params(), [])
    chooser.fit_source(tmp_path)
    chooser.pin_sentence_model(tmp_path)
    assert (chooser.params.embed.sentences, fetched) == (None, [])
    assert chooser.params.train_ecrtm.topics > 30


@pytest.mark.integration
def test_counts_get_no_sentence_model(shared):
    assert choose(shared / "data/paper/agnews").params.embed.sentences is None


@pytest.mark.integration
def test_init_writes_and_says_what_preview_foretold(tmp_path, table, fetched, capsys, monkeypatch):
    monkeypatch.setattr("topicmill.pipeline.console.show_logs", lambda: None)
    source = str(table(GERMAN[:300]))
    assert main(["preview", source]) == 0
    foretold = capsys.readouterr().out
    assert not fetched
    assert main(["init", str(tmp_path / "w"), "--source", source]) == 0
    said = [line for line in capsys.readouterr().out.splitlines() if " = " in line]
    assert len(said) == 6
    assert all(line.replace("@c0", "") in foretold for line in said)
    params = load_params(tmp_path / "w/params.yaml")
    assert params.preprocess.language == "de"
    assert f"train_ecrtm.topics = {params.train_ecrtm.topics}:" in foretold
    assert params.preprocess.drop_boilerplate
    assert params.embed.sentences == f"{MULTILINGUAL_MODEL}@c0"
