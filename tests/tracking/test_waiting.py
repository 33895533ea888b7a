"""Texts that wait for a later training, with the limits lowered so that a small corpus is large."""

import shutil

import polars as pl
import pytest

from benchmarks.rehearsal import QUICK_ICA, Rehearsal
from tests.support import THEMES, planted_rows
from topicmill import ECRTM
from topicmill.changes import sampling, waiting
from topicmill.pipeline.execute import run_stage
from topicmill.pipeline.record import _waiting_lines
from topicmill.sources import reader
from topicmill.store import schemas, stored
from topicmill.store.paths import ECRTM_MODEL, ICA_MODEL
from topicmill.store.reading import read_terms
from topicmill.store.release import MANIFEST, Release
from topicmill.text.identity import text_hashes
from topicmill.topic_model import TopicModel

pytestmark = pytest.mark.integration

SETTINGS = ("embed.sentences=", "preprocess.language=en", "train_ecrtm.topics=4", *QUICK_ICA)
MODELS = (schemas.WORD_VECTORS, ECRTM_MODEL, ICA_MODEL)


def rows(count, seed, themes=THEMES[:4]):
    return pl.DataFrame(planted_rows(count, themes, seed)).select("text")


OLD, FEW = rows(1500, 0), rows(30, 1)


@pytest.fixture(scope="module", autouse=True)
def low_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "MOST_PASSAGES", 400)
        patch.setattr(waiting, "_NEWS_SHARE", 0.15)
        patch.setattr(reader, "BATCH_ROWS", 400)
        yield


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    rehearsal = Rehearsal(tmp_path_factory.mktemp("trained"), SETTINGS)
    rehearsal.refresh(OLD)
    return rehearsal.workspace.root


@pytest.fixture
def rehearsal(trained, tmp_path):
    rehearsal = Rehearsal(tmp_path, SETTINGS)
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    settings = rehearsal.workspace.params
    settings.write_text(settings.read_text().replace(str(trained), str(tmp_path)))
    return rehearsal


def models(rehearsal):
    return [file.path(rehearsal.workspace).read_bytes() for file in MODELS]


def waiting_texts(rehearsal):
    return set(schemas.WAITING.read(rehearsal.workspace)["text_hash"])


def test_few_usual_texts_wait_until_they_add_up_and_then_all_count_as_new(rehearsal, monkeypatch):
    before, old = models(rehearsal), schemas.ASSIGNMENTS.read(rehearsal.workspace)
    for new in (FEW, pl.concat([FEW, rows(30, 2)])):
        assigned = rehearsal.refresh(pl.concat([OLD, new]))
        assert models(rehearsal) == before
        assert waiting_texts(rehearsal) == set(text_hashes(new["text"]))
        assert assigned["topic_id"].head(len(OLD)).equals(old["topic_id"])
        assert assigned["topic_id"].null_count() == 0
        assert rehearsal.changes["documents"]["added"] == 30
        assert rehearsal.changes["lineage"]["ecrtm"] == {"kept": 4, "events": []}
    assert "60 texts since" in _waiting_lines(Release(rehearsal.workspace.root / "last"))[0]
    assert schemas.VOCABULARY.read(rehearsal.workspace)["count"].sum() > 25 * 0.7 * 1560

    marked, fit = [], ECRTM.fit
    monkeypatch.setattr(
        ECRTM, "fit", lambda *given, **named: marked.append(named["is_new"]) or fit(*given, **named)
    )
    rehearsal.refresh(pl.concat([OLD, new, rows(30, 3)]))
    assert not waiting_texts(rehearsal) and not set(models(rehearsal)) & set(before)
    assert marked[0].sum() > 60


def test_a_theme_that_trickles_in_ends_the_waiting_and_gets_its_terms(rehearsal):
    theme = rows(30, 1, THEMES[4:5])
    rehearsal.refresh(pl.concat([OLD, theme[:10]]))
    assert len(waiting_texts(rehearsal)) == 10
    rehearsal.refresh(pl.concat([OLD, theme]))
    assert not waiting_texts(rehearsal)
    assert "starba" in schemas.VOCABULARY.read(rehearsal.workspace)["term"]


def test_phrases_that_overlap_are_joined_as_before(tmp_path):
    endings = ["zebra quokka wombat", "zebra quokka", "quokka wombat", "zebra quokka", "", "", ""]
    texts = [f"{text}. {endings[n % 7]}" for n, text in enumerate(pl.concat([OLD, FEW])["text"])]
    rehearsal = Rehearsal(tmp_path, [*SETTINGS, "preprocess.phrases=true"])
    rehearsal.refresh(pl.DataFrame({"text": texts[:1500]}))
    before = schemas.PASSAGES.read(rehearsal.workspace)
    assert {"zebra quokka", "quokka wombat"} <= set(read_terms(rehearsal.workspace))
    rehearsal.refresh(pl.DataFrame({"text": texts}))
    assert waiting_texts(rehearsal)
    assert schemas.PASSAGES.read(rehearsal.workspace).head(1500).equals(before)


@pytest.mark.parametrize("cause", ["removal", "setting", "full", "erasure"])
def test_the_waiting_ends_with(rehearsal, cause):
    rehearsal.refresh(texts := pl.concat([OLD, FEW]))
    before = models(rehearsal)
    if cause == "erasure":
        stored.store(MANIFEST.path(rehearsal.workspace.root / "last"), {"erased": "2030-01-01"})
    settings = ["preprocess.stop_words=[bankba]"] * (cause == "setting")
    rehearsal.refresh(texts[cause == "removal" :], *settings, full=cause == "full")
    assert not waiting_texts(rehearsal) and not set(models(rehearsal)) & set(before)


def test_only_changed_or_damaged_shards_are_weighed_and_the_tables_are_the_same(
    rehearsal, monkeypatch
):
    weighed, weigh = [], TopicModel.weigh
    monkeypatch.setattr(
        TopicModel, "weigh", lambda *given: weighed.append(len(given[1])) or weigh(*given)
    )
    workspace = rehearsal.workspace
    folder = workspace.cache / "weights"
    tables = (
        schemas.MAIN_TOPICS,
        schemas.UNMERGED_DOCUMENT_TOPICS,
        schemas.UNMERGED_PASSAGE_TOPICS,
    )

    def assign():
        weighed.clear()
        run_stage(workspace, "assign")
        return [table.path(workspace).read_bytes() for table in tables]

    rehearsal.refresh(pl.concat([OLD, FEW]))
    files = sorted(folder.iterdir())
    assert weighed == [330] and len(files) == 4
    remembered = assign()
    assert weighed == []
    content = bytearray(files[0].read_bytes())
    content[len(content) // 2] ^= 1
    files[0].write_bytes(content)
    assert assign() == remembered and len(weighed) == 1
    shutil.rmtree(folder)
    assert assign() == remembered and len(weighed) == 4
