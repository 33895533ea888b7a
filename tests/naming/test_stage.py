"""Names through the pipeline."""

import shutil
import sys

import numpy as np
import polars as pl
import pytest

import topicmill
from benchmarks.refresh_support import new_workspace
from tests.naming.support import KEY, SUBJECTS, ask, change, naming, tickets, topics_of, trained
from tests.report.support import QUICK_RUN, fitted
from tests.support import bare_workspace, call, run_in_process, write_csv
from tests.tracking import inline
from topicmill.errors import InputError
from topicmill.model import automatic_names
from topicmill.model.corpus import Corpus
from topicmill.model.names import automatic_name
from topicmill.model.shelf import Shelf
from topicmill.model.verdicts import Verdicts
from topicmill.naming.phrases import TopicSample, name_topics
from topicmill.settings.params import Params, override
from topicmill.settings.sections import IngestSettings
from topicmill.sources import reader
from topicmill.store.paths import REPORT, TOPIC_NAMES
from topicmill.store.schemas import DESCRIPTIONS, TOPICS

pytestmark = pytest.mark.integration


@pytest.fixture
def model():
    """A new one each time, since a model shares a language model's answers with its successors."""
    return fitted(tickets(240))


def test_ecrtm_has_phrases_in_their_own_spelling_and_ica_has_terms(model):
    topics = model.topics
    names = topics.filter(model="ecrtm")["name"]
    assert [sum(subject in name for name in names) for subject in SUBJECTS] == [1] * 4
    for name, terms in topics.filter(model="ica")["name", "terms"].rows():
        assert name == automatic_name(terms)
    assert topics["summary"].is_null().all()


def renamed(verdicts, earlier):
    topics = verdicts.model.descriptions.topics
    return automatic_names.automatic_names(verdicts, topics, earlier, Params(), {})["name"]


def test_a_corpus_of_counts_has_term_names(model):
    verdicts = model.edition.verdicts
    object.__setattr__(model.preprocessor, "ordered", False)
    terms = verdicts.model.descriptions.topics["terms"].to_list()
    assert renamed(verdicts, pl.DataFrame()).to_list() == list(map(automatic_name, terms))


def test_a_name_whose_phrases_look_like_a_signature_is_whole_and_lasts(model, monkeypatch):
    name, verdicts = "Golden Globes, Best, Oscars", model.edition.verdicts
    earlier = verdicts.model.descriptions.topics.with_columns(phrases=pl.lit(name))
    monkeypatch.setattr(automatic_names, "_lasting", lambda row, *_: row and row["phrases"])
    assert renamed(verdicts, earlier)[0] == name


def test_the_sample_does_not_depend_on_shards_or_on_the_order_of_rows(model, tmp_path, monkeypatch):
    monkeypatch.setattr(automatic_names, "_PER_TOPIC", 15)

    def sampled(rows):
        source = IngestSettings(source=str(write_csv(tmp_path / "rows.csv", rows)))
        corpus = Corpus.read(reader.SourceReader(source, tmp_path), Shelf())
        verdicts = Verdicts(model.edition.verdicts.model, corpus)
        return automatic_names._sample(verdicts, [0], Params())[0][0]

    expected = sampled(tickets(120))
    monkeypatch.setattr(reader, "BATCH_ROWS", 25)
    assert sampled(tickets(120)[::-1]) == expected and len(expected) == 15


def test_without_text_a_name_has_no_phrase_of_a_few_documents():
    rng, words = np.random.default_rng(0), ["inquest", "coroner", "autopsy", "verdict", "witness"]
    # Two long documents make a topic of their own, in which one phrase fills many passages.
    private = [
        {"id": n, "theme": "", "text": " ".join(f"Jane Doe: {w}." for w in rng.choice(words, 900))}
        for n in "ab"
    ]
    model = fitted(rows := pl.DataFrame(tickets(240) + private), "train_ecrtm.topics=5")
    assert "Jane Doe" in str(topics_of(model)["name"].to_list())
    model = model.update(rows, settings={"report.include_text": False})
    names = str(topics_of(model)["name"].to_list())
    assert "Jane Doe" not in names and "Apple Pay" in names


def test_an_earlier_name_is_not_kept_if_too_few_texts_have_it():
    topics = [
        TopicSample([f"Jane Doe, {n}" for n in range(4)], ["jane", "doe"]),
        TopicSample([f"The exchange rate, {n}" for n in range(20)], ["rate", "exchange"]),
    ]
    before = name_topics(topics)
    again = [TopicSample(t.texts, t.terms, None, n) for t, n in zip(topics, before, strict=True)]
    assert "Jane Doe" in before[0] and "Jane Doe" not in name_topics(again, least_texts=10)[0]


def test_a_language_model_names_and_summarises_once(tmp_path, server):
    server.reply = lambda n: naming(f"Name {n}", "Fees & <b>charges</b> of 5 > 4.")
    workspace = trained(tmp_path, f"language_model.url={server.url}", "language_model.model=m")
    TOPIC_NAMES.path(workspace).write_text("1: Mine\n")
    # In a process of its own, to see what a rename loads.
    code = (
        "import sys; from topicmill.pipeline.execute import *\n"
        "run_stage(Workspace.open('.'), 'evaluate')\n"
        "assert not {'torch', 'tokenizers'} & sys.modules.keys()"
    )
    call(sys.executable, "-c", code, cwd=workspace.root)
    topics = TOPICS.read(workspace)
    assert topics["name"].to_list()[:4] == ["Name 0", "Mine", "Name 2", "Name 3"]
    assert "About the" in str(server.requests)
    run_in_process(workspace.root, ["assign", "evaluate"])
    assert TOPICS.read(workspace).equals(topics) and len(server.requests) == 4
    page = REPORT.path(workspace).read_text()
    assert "Fees &amp; charges of 5 4." in page and server.url not in page
    files = [path for path in workspace.root.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in path.read_bytes() for path in files)
    assert topicmill.load(workspace.root).score(["lost parcel"])["topic_name"][0] in topics["name"]


def test_without_text_no_passage_is_sent_and_no_earlier_answer_is_used(model, server):
    model = ask(ask(model, server.url), server.url, **{"report.include_text": False})
    assert topics_of(model)["name"][0] == "Name 4"
    assert "About the" not in str(server.requests[4:])


def test_a_failure_falls_back_to_phrases_and_a_later_run_asks_again(model, server, caplog):
    phrases = topics_of(model)["name"].to_list()
    server.reply = lambda n: (401, "") if n == 1 else naming(f"Name {n}")
    model = ask(model, server.url)
    assert topics_of(model)["name"].to_list() == ["Name 0", *phrases[1:]]
    assert "3 of 4 topics are named by phrases" in caplog.text
    later = topics_of(ask(model, server.url))
    assert later["name"].to_list() == [f"Name {n}" for n in (0, 2, 3, 4)]


@pytest.mark.parametrize(
    "url", ["http://me:s3cr3t@127.0.0.1/v1", "http://127.0.0.1/v1?key=s3cr3t", "s3cr3t"]
)
def test_a_url_with_a_secret_is_refused_and_not_repeated(url):
    with pytest.raises(InputError, match=r"language_model\.url is refused") as error:
        override(Params(), [f"language_model.url={url}", "language_model.model=m"])
    assert "s3cr3t" not in str(error.value)


def test_names_and_answers_last_through_refreshes_and_reproduction(tmp_path, server):
    weekly = new_workspace(tmp_path / "weekly", QUICK_RUN)
    write_csv(weekly.root / "inbox" / "0.csv", tickets(240))
    inline.refresh(weekly, dvc=True)
    first = DESCRIPTIONS.read(weekly)
    change(weekly, f"language_model.url={server.url}", "language_model.model=m")
    assert inline.refresh(weekly, dvc=True).stages[-3:] == ["assign", "evaluate", "report"]

    again = bare_workspace(tmp_path / "again", "inbox")
    shutil.copytree(weekly.root / "inbox", again / "inbox")
    shutil.copyfile(weekly.current_release / "params.yaml", again / "params.yaml")
    shutil.copytree(weekly.current_release / "baseline", again / "baseline")
    call("chmod", "-R", "u+w", again / "baseline")
    assert TOPICS.read(run_in_process(again)).equals(TOPICS.read(weekly.current_release))

    rows = pl.DataFrame(tickets(240) + tickets(200, seed=1))
    later = topicmill.load(weekly.root).update(rows).edition.verdicts.model.descriptions.topics
    assert later["phrases"].equals(first["phrases"])
    assert later["name"].to_list()[:4] == [f"Name {n}" for n in range(4)]
    assert len(server.requests) == 4
