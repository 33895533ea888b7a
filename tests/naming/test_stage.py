"""Names through the pipeline."""

import shutil
import sys

import numpy as np
import polars as pl
import pytest

import topicmill
from benchmarks.refresh_support import new_workspace
from tests.naming.support import KEY, SUBJECTS, ask, change, ecrtm_topics, naming, tickets, trained
from tests.support import SMALL_RUN, call, run_in_process, write_csv
from topicmill.changes.arrivals import text_hashes
from topicmill.errors import InputError
from topicmill.flows.start import refresh
from topicmill.model import samples
from topicmill.model.names import automatic_name
from topicmill.model.wording import read_wording
from topicmill.naming.phrases import TopicSample, name_topics
from topicmill.settings.params import Params, override
from topicmill.sources import reader
from topicmill.store.paths import PREPROCESSOR, REPORT, Workspace
from topicmill.store.schemas import AUTOMATIC_NAMES, TOPICS, UNMERGED_PASSAGE_TOPICS
from topicmill.text.preprocessor import Preprocessor

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("names"))


@pytest.fixture
def workspace(first_run, tmp_path):
    return Workspace(shutil.copytree(first_run.root, tmp_path / "copy"))


def test_ecrtm_has_phrases_in_their_own_spelling_and_ica_has_terms(first_run):
    topics = TOPICS.read(first_run)
    names = topics.filter(model="ecrtm")["name"]
    assert [sum(subject in name for name in names) for subject in SUBJECTS] == [1] * 4
    for name, terms in topics.filter(model="ica")["name", "terms"].rows():
        assert name == automatic_name(terms)
    assert topics["summary"].is_null().all()


def test_a_corpus_of_counts_has_term_names(workspace):
    path = PREPROCESSOR.path(workspace)
    path.write_text(path.read_text().replace('"ordered": true', '"ordered": false'))
    topics = ecrtm_topics(run_in_process(workspace.root, ["evaluate"]))
    assert topics["name"].to_list() == list(map(automatic_name, topics["terms"].to_list()))


def test_the_sample_does_not_depend_on_shards_or_on_the_order_of_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "_PER_TOPIC", 15)

    def sampled(folder, rows):
        workspace = trained(folder, rows=rows)
        # Training does depend on the order, so each passage is given the same topic and fit.
        with UNMERGED_PASSAGE_TOPICS.open(workspace) as file:
            shards = [pl.DataFrame(file.read_row_group(n)) for n in range(file.num_row_groups)]
        with UNMERGED_PASSAGE_TOPICS.writing(workspace) as append:
            for shard in shards:
                append(shard.with_columns(topic_id=0, confidence=1.0))
        passages = samples.sample_passages(workspace, text_hashes(workspace), 1, False)
        return read_wording(workspace, Preprocessor.load(PREPROCESSOR.path(workspace)), passages)

    expected = sampled(tmp_path / "a", tickets(120))
    monkeypatch.setattr(reader, "BATCH_ROWS", 25)
    assert sampled(tmp_path / "b", tickets(120)[::-1]) == expected and len(expected) == 15


def test_without_text_a_name_has_no_phrase_of_a_few_documents(tmp_path):
    rng, words = np.random.default_rng(0), ["inquest", "coroner", "autopsy", "verdict", "witness"]
    # Two long documents make a topic of their own, in which one phrase fills many passages.
    private = [
        {"id": n, "theme": "", "text": " ".join(f"Jane Doe: {w}." for w in rng.choice(words, 900))}
        for n in range(2)
    ]
    workspace = trained(tmp_path, "train_ecrtm.topics=5", rows=tickets(240) + private)
    assert "Jane Doe" in str(ecrtm_topics(workspace)["name"].to_list())
    change(workspace, "report.include_text=false")
    names = str(ecrtm_topics(run_in_process(workspace.root, ["evaluate"]))["name"].to_list())
    assert "Jane Doe" not in names and "Apple Pay" in names


def test_an_earlier_name_is_not_kept_if_too_few_texts_have_it():
    topics = [
        TopicSample([f"Jane Doe, {n}" for n in range(4)], ["jane", "doe"]),
        TopicSample([f"The exchange rate, {n}" for n in range(20)], ["rate", "exchange"]),
    ]
    before = name_topics(topics)
    again = [TopicSample(t.texts, t.terms, None, n) for t, n in zip(topics, before, strict=True)]
    assert "Jane Doe" in before[0] and "Jane Doe" not in name_topics(again, least_texts=10)[0]


def test_a_language_model_names_and_summarises_once(workspace, server):
    server.reply = lambda n: naming(f"Name {n}", "Fees & <b>charges</b> of 5 > 4.")
    workspace.topic_names.write_text("1: Mine\n")
    topics = ask(workspace, server.url)
    assert topics["name"].to_list() == ["Name 0", "Mine", "Name 2", "Name 3"]
    assert "About the" in str(server.requests)
    assert ask(workspace, server.url).equals(topics) and len(server.requests) == 4
    page = REPORT.path(run_in_process(workspace.root, ["report"])).read_text()
    assert "Fees &amp; charges of 5 4." in page and server.url not in page
    files = [path for path in workspace.root.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in path.read_bytes() for path in files)
    assert topicmill.load(workspace.root).score(["lost parcel"])["topic_name"][0] in topics["name"]


def test_without_text_no_passage_is_sent_and_no_earlier_answer_is_used(workspace, server):
    ask(workspace, server.url)
    change(workspace, "report.include_text=false")
    assert ask(workspace, server.url)["name"][0] == "Name 4"
    assert "About the" not in str(server.requests[4:])


def test_a_failure_falls_back_to_phrases_and_a_later_run_asks_again(workspace, server, caplog):
    phrases = ecrtm_topics(workspace)["name"].to_list()
    server.reply = lambda n: (401, "") if n == 1 else naming(f"Name {n}")
    assert ask(workspace, server.url)["name"].to_list() == ["Name 0", *phrases[1:]]
    assert "3 of 4 topics are named by phrases" in caplog.text
    assert ask(workspace, server.url)["name"].to_list() == [f"Name {n}" for n in (0, 2, 3, 4)]


@pytest.mark.parametrize(
    "url", ["http://me:s3cr3t@127.0.0.1/v1", "http://127.0.0.1/v1?key=s3cr3t", "s3cr3t"]
)
def test_a_url_with_a_secret_is_refused_and_not_repeated(url):
    with pytest.raises(InputError, match=r"language_model\.url is refused") as error:
        override(Params(), [f"language_model.url={url}", "language_model.model=m"])
    assert "s3cr3t" not in str(error.value)


def test_a_rename_loads_no_torch(workspace):
    code = (
        "import sys; from topicmill.pipeline.execute import *\n"
        "run_stage(Workspace.open('.'), 'evaluate')\n"
        "assert not {'torch', 'tokenizers'} & sys.modules.keys()"
    )
    call(sys.executable, "-c", code, cwd=workspace.root)


def test_names_and_answers_last_through_refreshes_and_reproduction(tmp_path, server, with_prefect):
    asking = (f"language_model.url={server.url}", "language_model.model=m")
    weekly = new_workspace(tmp_path, SMALL_RUN)
    write_csv(weekly.root / "inbox" / "0.csv", tickets(240))
    refresh(weekly)
    first = AUTOMATIC_NAMES.read(weekly.current_release)
    change(weekly, *asking)
    assert refresh(weekly).stages == ["name_topics", "evaluate", "report"]

    again = new_workspace(tmp_path / "again", SMALL_RUN)
    shutil.copytree(weekly.root / "inbox", again.root / "inbox", dirs_exist_ok=True)
    shutil.copyfile(weekly.current_release / "params.yaml", again.params)
    shutil.copytree(weekly.current_release / "baseline", again.root / "baseline")
    call("chmod", "-R", "u+w", again.root / "baseline")
    run_in_process(again.root)
    assert TOPICS.read(again).equals(TOPICS.read(weekly.current_release))

    write_csv(weekly.root / "inbox" / "1.csv", tickets(200, seed=1))
    refresh(weekly)
    later = AUTOMATIC_NAMES.read(weekly.current_release)
    assert later["phrases"].equals(first["phrases"])
    assert later["name"].to_list() == [f"Name {n}" for n in range(4)] and len(server.requests) == 4
