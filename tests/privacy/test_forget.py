"""`topicmill forget`, judged by searching every file of the workspace."""

import re
import shutil
import zipfile

import polars as pl
import pyarrow.parquet as pq
import pytest

import topicmill
from tests.support import SMALL_RUN, call, planted_rows, write_csv
from topicmill.erasure import staging
from topicmill.erasure.forget import forget
from topicmill.errors import InputError
from topicmill.flows.start import refresh, run
from topicmill.pipeline.create import create_workspace
from topicmill.pipeline.export import export
from topicmill.releases.recovery import roll_back
from topicmill.report.packing import unpacked
from topicmill.store.paths import Workspace
from topicmill.store.release import current_release, kept_releases
from topicmill.store.schemas import ASSIGNMENTS, TOPICS

pytestmark = pytest.mark.integration

WORD, CELL, ID = "quetzalwick", "Oberzwiesel", "ticket-4711"
SECRET = {"id": ID, "text": f"{WORD} " * 40 + planted_rows(1, seed=9)[0]["text"], "theme": "bank"}


def contents(path):
    """A file's bytes, and all that they unpack to."""
    yield (raw := path.read_bytes())
    if raw.startswith(b"PAR1"):
        yield str(pq.ParquetFile(path).read().to_pydict()).encode()
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield from map(archive.read, archive.namelist())
    elif b"<html" in raw[:200]:
        yield unpacked(raw.decode()).encode()


def traces(workspace, words=(WORD, CELL, ID)):
    wanted = re.compile("|".join(words).encode(), re.IGNORECASE)
    files = (path for path in workspace.root.rglob("*") if path.is_file())
    found = (path for path in files if any(map(wanted.search, contents(path))))
    return {path.relative_to(workspace.root).as_posix() for path in found}


def with_towns(rows):
    return [row | {"town": CELL if row["id"] == ID else "Leeds"} for row in rows]


@pytest.fixture(scope="module")
def original(tmp_path_factory, prefect_server):
    """Three releases, of which the last two have the document."""
    folder = tmp_path_factory.mktemp("erasure")
    write_csv(folder / "inbox" / "0.csv", with_towns(planted_rows(300)))
    settings = [*SMALL_RUN, "preprocess.min_documents=1", "preprocess.held_out=0"]
    workspace = create_workspace(folder / "workspace", str(folder / "inbox"), settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", prefect_server)
        refresh(workspace)
        write_csv(folder / "inbox" / "1.csv", with_towns([SECRET, *planted_rows(60, seed=1)]))
        refresh(workspace)
        write_csv(folder / "inbox" / "2.csv", with_towns(planted_rows(60, seed=2)))
        refresh(workspace)
    return workspace


@pytest.fixture
def workspace(original, with_prefect, tmp_path):
    return Workspace(shutil.copytree(original.root, tmp_path / "copy", symlinks=True))


def test_no_file_keeps_a_word_of_the_document_and_the_rest_still_works(workspace, tmp_path):
    places = traces(workspace, [WORD])
    assert {"releases/000002/models/preprocessor.json", "releases/000003/index.html"} <= places
    assert any(place.startswith(".dvc/cache") for place in places)
    ids = TOPICS.read(current_release(workspace))["topic_id"]
    first = kept_releases(workspace)[0].manifest

    told = call("topicmill", "forget", workspace.root, "--id", ID)
    assert "Erased 1 document" in told and "The source." in told
    assert traces(workspace) == set()
    assert kept_releases(workspace)[0].manifest == first
    text = planted_rows(1, seed=3)[0]["text"]
    for release in kept_releases(workspace):
        assert not release.damage()
        assert topicmill.load(release.root).score([text])["topic_id"][0] is not None
    assert "library" in (current_release(workspace).root / "index.html").read_text()
    for number, rows in ((2, 360), (1, 300), (3, 420)):
        roll_back(workspace, number)
        export(workspace, tmp_path / "rows.parquet")
        exported = pl.read_parquet(tmp_path / "rows.parquet")
        assert exported.height == rows
        assert exported.group_by("theme").agg(pl.col("topic_id").n_unique())["topic_id"].max() == 1

    assert refresh(workspace).outcome == "published"
    assert traces(workspace) == set()
    assert ASSIGNMENTS.read(current_release(workspace)).height == 420
    assert TOPICS.read(current_release(workspace))["topic_id"].equals(ids)


def test_an_unknown_id_erases_nothing(workspace):
    with pytest.raises(InputError, match="No document here has the id nobody"):
        forget(workspace, [ID, "nobody"])
    assert not workspace.erasure.exists() and not (workspace.root / "forgotten.json").exists()


@pytest.mark.parametrize("step", ["declare_ready", "move"])
def test_an_erasure_that_was_cut_short_can_be_finished(workspace, monkeypatch, step):
    moved, move = [], shutil.move

    def stop(*arguments):
        if step == "move" and len(moved) < 30:
            return moved.append(move(*arguments))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(staging.shutil if step == "move" else staging.Staging, step, stop)
        forget(workspace, [ID])
    with pytest.raises(InputError, match="topicmill forget"):
        refresh(workspace)
    forget(workspace, [])
    assert traces(workspace) == set()
    assert not any(release.damage() for release in kept_releases(workspace))


def test_rows_without_ids_stay_out_by_their_text_and_a_plain_run_keeps_its_topics(
    with_prefect, tmp_path
):
    rows = [{"text": row["text"]} for row in [SECRET, *planted_rows(300), SECRET]]
    source = write_csv(tmp_path / "rows.csv", rows)
    settings = [s for s in SMALL_RUN if not s.startswith("ingest")] + ["preprocess.min_documents=1"]
    run(workspace := create_workspace(tmp_path / "plain", str(source), settings))
    before = ASSIGNMENTS.read(workspace)
    assert "Erased 2 documents" in forget(workspace, [before["doc_id"][0]])
    assert traces(workspace, [WORD]) == set()
    refresh(workspace)
    assert ASSIGNMENTS.read(workspace)["topic_id"].equals(before["topic_id"][1:-1])
    assert traces(workspace, [WORD]) == set()
