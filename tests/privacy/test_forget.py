"""`topicmill forget`, judged by searching every file of the workspace."""

import json
import logging
import re
import shutil
import sqlite3
import zipfile
from types import SimpleNamespace

import httpx
import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

import topicmill
from tests.support import (
    SMALL_RUN,
    bare_workspace,
    has_any,
    planted_rows,
    run_in_process,
    write_csv,
)
from tests.tracking import inline
from topicmill.core.archive import read_archive, write_archive
from topicmill.erasure import forget as course
from topicmill.erasure import staging
from topicmill.erasure.edits import without_edits
from topicmill.erasure.files import Scrubber
from topicmill.erasure.forget import forget
from topicmill.erasure.models import scrub_model
from topicmill.erasure.pages import is_plain
from topicmill.erasure.results import scrub
from topicmill.erasure.words import Eraser
from topicmill.errors import InputError
from topicmill.flows.server import Server
from topicmill.flows.start import refresh
from topicmill.model.preparing import overrulings
from topicmill.pipeline.create import create_workspace
from topicmill.pipeline.execute import run_stage
from topicmill.pipeline.export import export
from topicmill.pipeline.graph import STAGES
from topicmill.pipeline.runner import Step
from topicmill.releases.recovery import roll_back
from topicmill.report.packing import unpacked
from topicmill.sentiment.judge import Judge, _features
from topicmill.store.forgotten import hash_of
from topicmill.store.parts import find_corpus
from topicmill.store.paths import CHANGES, CURATED, PREPROCESSOR, REPORT, Workspace
from topicmill.store.release import current_release, kept_releases
from topicmill.store.schemas import ARRIVALS, ASSIGNMENTS, DOCUMENT_TOPICS, TOPIC_COUNTS, TOPICS
from topicmill.tasks import survey
from topicmill.text.quotes import unquoted

WORD, CELL, ID = "quetzalwick", "Oberzwiesel", "ticket-4711"
SECRET = {"id": ID, "text": f"{WORD} " * 40 + planted_rows(1, seed=9)[0]["text"], "theme": "bank"}
QUICK = [
    *SMALL_RUN,
    "preprocess.min_documents=1",
    "preprocess.held_out=0",
    "train_ica.solver=fastica",
]
EXAMPLE, OTHER_EXAMPLE = SECRET["text"][-90:].partition(" ")[2], planted_rows(2)[1]["text"]
EDITS = f"""# Agreed with the team.
track:
  Mine:   # the new one
    - {EXAMPLE}
    - {OTHER_EXAMPLE}
corrections: {{{ID}: 1, "0-7": 2}}
"""
SENTENCE = "Very happy, thank you"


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


def traces(workspace, words=(WORD, CELL, ID, EXAMPLE)):
    files = (path for path in workspace.root.rglob("*") if path.is_file())
    found = (path for path in files if any(has_any(each, words) for each in contents(path)))
    return {path.relative_to(workspace.root).as_posix() for path in found}


def with_towns(rows):
    return [row | {"town": CELL if row["id"] == ID else "Leeds"} for row in rows]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Three releases, of which the last two have the document, and the last has edits of it."""
    folder = tmp_path_factory.mktemp("erasure")
    write_csv(folder / "inbox" / "0.csv", with_towns(planted_rows(200)))
    workspace = create_workspace(folder / "workspace", str(folder / "inbox"), QUICK)
    inline.refresh(workspace, dvc=True)
    write_csv(folder / "inbox" / "1.csv", with_towns([SECRET, *planted_rows(240, seed=1)]))
    inline.refresh(workspace, dvc=True)
    write_csv(folder / "inbox" / "2.csv", with_towns(planted_rows(40, seed=2)))
    (workspace.root / "curation.yaml").write_text(EDITS)
    (workspace.root / "reviews.csv").write_text(f"doc_id,topics\n{ID},1\n0-8,none\n")
    inline.refresh(workspace, dvc=True)
    return workspace


@pytest.fixture
def workspace(original, with_prefect, tmp_path):
    return Workspace(shutil.copytree(original.root, tmp_path / "copy", symlinks=True))


@pytest.fixture
def without_reports(monkeypatch):
    monkeypatch.setattr(course, "full_report", lambda *_: None)


@pytest.mark.integration
def test_no_file_keeps_a_word_of_the_document_and_the_rest_still_works(workspace, tmp_path):
    # What a user's own stage, a download and an export may have left.
    processed = workspace.root / "data" / "processed"
    notes = pl.DataFrame({"note": [{"said": [SECRET["text"], "stays"]}, None], "town": [CELL, "x"]})
    notes.write_parquet(processed / "notes.parquet")
    (processed / "counts.json").write_text(json.dumps({WORD: 40}))
    for path in (processed / "rows.csv", workspace.cache / "source" / "rows.csv"):
        write_csv(path, [SECRET])
    write_csv(workspace.root / "reports" / "mine.csv", planted_rows(1))
    places = traces(workspace, [WORD])
    assert {"releases/000002/models/preprocessor.json", "releases/000003/index.html"} <= places
    for folder in (".dvc/cache", "baseline", "data/store/texts", "data/store/terms"):
        assert any(place.startswith(folder) for place in places)
    ids = TOPICS.read(current_release(workspace))["topic_id"]
    first = kept_releases(workspace)[0].manifest

    told = forget(workspace, [ID])
    for part in ("Erased 1 document", "Took 2 edits", "The source.", "reports/mine.csv"):
        assert part in told
    assert traces(workspace) == set()
    assert pl.read_parquet(processed / "notes.parquet").rows() == [
        ({"said": ["•••", "stays"]}, "•••"),
        (None, "x"),
    ]
    edits = EDITS.replace(f"    - {EXAMPLE}\n", "").replace(f"{ID}: 1, ", "")
    assert (workspace.root / "curation.yaml").read_text() == edits
    assert not [*workspace.root.glob("data/store/results/*"), *workspace.root.glob("*/*/taught/*")]
    assert kept_releases(workspace)[0].manifest == first
    assert REPORT.path(workspace).exists()
    text = planted_rows(1, seed=3)[0]["text"]
    for release in kept_releases(workspace):
        assert not release.damage() and not is_plain(REPORT.path(release))
        assert topicmill.load(release.root).score([text])["topic_id"][0] is not None
        weights = DOCUMENT_TOPICS.read(release)
        rows, topics = ASSIGNMENTS.read(release), TOPICS.read(release).filter(model="ecrtm")
        assert weights["doc_id"].equals(rows["doc_id"][weights["doc_row"]])
        counts = TOPIC_COUNTS.read(release).drop_nulls("topic_id")
        assert topics["documents"].sum() == counts["total"][0] == rows["topic_id"].count()
        mentions = rows["topic_ids"].list.len().sum()
        assert topics["mentioned"].sum() == counts["mentioned"].sum() == mentions
    for number, rows in ((2, 440), (1, 200), (3, 480)):
        roll_back(workspace, number)
        export(workspace, tmp_path / "rows.parquet", with_ids=True)
        exported = pl.read_parquet(tmp_path / "rows.parquet")
        assert exported.height == rows and exported["id"].equals(exported["doc_id"])

    assert refresh(workspace).outcome == "published"
    release = current_release(workspace)
    assert release.changes["plan"]["action"] == "train"
    assert traces(workspace) == set()
    assert ASSIGNMENTS.read(release).height == 480
    assert TOPICS.read(release)["topic_id"].equals(ids)


@pytest.mark.integration
def test_the_declarations_cover_every_word_and_spare_our_own(workspace):
    """As if one document alone had every word in the release."""
    release, aside = current_release(workspace), staging.Staging(workspace)
    files = [path for path in release.root.rglob("*.*") if path.suffix in (".json", ".parquet")]
    said = b" ".join(list(contents(path))[-1] for path in files).decode().lower()
    rows = ARRIVALS.read(release)
    eraser = Eraser(set(re.findall(r"[^\W_]+", said)))
    aside.begin([])
    scrub(release, Scrubber(set(), set(), eraser, rows, np.zeros(len(rows), bool)), [], aside)
    course.renew_digests(release, aside)
    aside.declare_ready()
    aside.commit()
    aside.end()
    left = traces(release, ["(?:bank|farm|ship|song)[bdgkmnpr][aeiou]"])
    assert left == {"index.html"}
    assert not release.damage() and release.manifest["previous"] == "000002"
    assert topicmill.load(workspace.root).score(["any"]).height == 1


@pytest.mark.integration
def test_an_erasure_that_is_cut_short_again_and_again_can_be_finished(
    workspace, monkeypatch, without_reports
):
    moved, move = [], shutil.move

    def stop(*arguments):
        if step == "move" and len(moved) < 20:
            return moved.append(move(*arguments))
        raise KeyboardInterrupt

    for step, owner in (("declare_ready", staging.Staging), ("move", shutil), ("compact", course)):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(owner, step, stop)
            forget(workspace, [] if workspace.erasure.exists() else [ID])
        with pytest.raises(InputError, match="topicmill forget"):
            run_stage(workspace, "survey")
    forget(workspace, [])
    assert traces(workspace) == set()
    assert is_plain(REPORT.path(current_release(workspace)))
    assert not any(release.damage() for release in kept_releases(workspace))
    assert current_release(workspace).manifest["measures"]["rows"] == 480


@pytest.mark.integration
def test_a_plain_run_keeps_its_topics(workspace, without_reports):
    shutil.rmtree(workspace.releases)
    theme = pl.col("terms").list.first().str.head(4)
    before = TOPICS.read(workspace).filter(model="ecrtm").select("topic_id", theme)
    forget(workspace, [ID])
    assert topicmill.load(workspace.root).topics.height
    run_stage(workspace, "survey", from_last_run=True)
    run_in_process(workspace.root, STAGES[1 : STAGES.index("evaluate") + 1])
    assert TOPICS.read(workspace).filter(model="ecrtm").select("topic_id", theme).equals(before)
    assert json.loads(CHANGES.path(workspace).read_bytes())["since"] == "the last run"
    assert traces(workspace) == set()


@pytest.fixture(autouse=True)
def code_read_once(monkeypatch, known={}):  # noqa: B006
    """Each new workspace would read all our code."""
    read = survey.code_fingerprints
    monkeypatch.setattr(
        survey, "code_fingerprints", lambda w: known.update(known or read(w)) or known
    )


class Inbox:
    """A workspace that only reads its source."""

    def __init__(self, folder, rows, *settings):
        self.folder = folder / "inbox"
        write_csv(self.folder / "a.csv", rows)
        settings = settings or ["ingest.text_column=text"]
        self.workspace = Workspace(bare_workspace(folder / "workspace", self.folder, settings))
        self.read()

    def read(self, **files):
        for name, rows in files.items():
            write_csv(self.folder / f"{name}.csv", rows)
        run_in_process(self.workspace.root, ["survey", "ingest"])
        return self.names

    @property
    def ids(self):
        return find_corpus(self.workspace, self.workspace).rows["doc_id"].to_list()

    @property
    def names(self):
        corpus = find_corpus(self.workspace, self.workspace)
        cells = corpus.cells_of(corpus.rows).to_list()
        return [cell["value"] for own in cells for cell in own if cell["name"] == "name"]


def customers(*names, text=SENTENCE, **more):
    return [{"name": name, "text": text, "state": "open"} | more for name in names]


@pytest.mark.parametrize("setting", ["ingest.id_column=name", "ingest.id_column="])
def test_others_who_wrote_the_same_sentence_stay(tmp_path, setting):
    others = [f"customer{n}" for n in range(24)]
    rows = customers(WORD, *others[:12], CELL, *others[12:])
    inbox = Inbox(tmp_path, rows, "ingest.text_column=text", setting)
    ids = inbox.ids
    assert "Erased 2 documents" in forget(inbox.workspace, [ids.pop(13), ids.pop(0)])
    assert (inbox.names, inbox.ids) == (others, ids)
    assert traces(inbox.workspace) == set()
    assert (inbox.read(), inbox.ids) == (others, ids)

    assert inbox.read(b=customers("later")) == [*others, "later"]
    resumed = inbox.ids
    (inbox.workspace.cache / "ingest.json").unlink()
    inbox.read()
    assert inbox.ids == resumed and resumed[:-1] == ids
    # In another place and with another cell, it is still known. Whoever took its place is not.
    assert inbox.read(a=customers(*others, CELL, state="closed")) == [*others, "later"]


def test_rows_that_cannot_be_told_apart_go_together_or_not_at_all(tmp_path):
    inbox = Inbox(tmp_path, [*customers("Ann", "Ann", "Bob"), *customers("Ann", text="Too slow")])
    first, second, *_ = ids = inbox.ids
    for wanted, cause in (([first], f"cannot be told.*{second}"), ([*ids, "no"], "has the id no,")):
        with pytest.raises(InputError, match=cause):
            forget(inbox.workspace, wanted)
    assert inbox.ids == ids and not inbox.workspace.erasure.exists()
    assert not (inbox.workspace.root / "forgotten.json").exists()
    forget(inbox.workspace, [first, second])
    assert inbox.names == inbox.read() == ["Bob", "Ann"]


def test_a_row_without_an_id_stays_out_when_its_columns_change(tmp_path):
    inbox = Inbox(tmp_path, [{"text": f"I am {WORD}"}, {"text": SENTENCE}])
    forget(inbox.workspace, inbox.ids[:1])
    assert inbox.read(a=[*customers("Ann", text=f"I am {WORD}"), *customers("Bob")]) == ["Bob"]


def test_a_long_text_stays_out_when_the_source_numbers_its_rows_anew(tmp_path):
    rows = [*customers("Ann", text=SECRET["text"], n=1), *customers("Bob", n=2)]
    inbox = Inbox(tmp_path, rows, "ingest.text_column=text", "ingest.id_column=n")
    forget(inbox.workspace, ["1"])
    assert inbox.read(a=[row | {"n": row["n"] + 10} for row in rows]) == ["Bob"]


def test_a_row_stays_out_when_its_id_is_saved_as_a_decimal(tmp_path):
    rows = [*customers("Ann", text="Too slow", n=1), *customers("Bob", n=2)]
    inbox = Inbox(tmp_path, rows, "ingest.text_column=text", "ingest.id_column=n")
    forget(inbox.workspace, ["1"])
    assert inbox.read(a=[row | {"n": float(row["n"])} for row in rows]) == ["Bob"]


def test_a_conversation_stays_out_by_its_own_id_as_it_grows(tmp_path):
    ours, theirs = "0123456789abcdef", "fedcba9876543210"
    rows = [*customers(WORD, chat=ours), *customers("Bob", chat=theirs)]
    inbox = Inbox(tmp_path, rows, "ingest.text_column=text", "ingest.conversation_column=chat")
    forget(inbox.workspace, [ours])
    assert inbox.read(b=customers(WORD, text="One more thing", chat=ours)) == ["Bob"]
    assert traces(inbox.workspace, [WORD, ours]) == set()


@pytest.mark.parametrize("setting", ["ingest.id_column=at", "ingest.id_column="])
def test_a_respondent_goes_with_all_answers(tmp_path, setting):
    rows = [
        {"at": "10:22", "name": "Ann", "good": SENTENCE, "bad": f"Dr {WORD} was late"},
        {"at": "10:23", "name": "Bob", "good": SENTENCE, "bad": ""},
    ]
    inbox = Inbox(tmp_path, rows, "ingest.questions=[good, bad]", setting)
    told = forget(inbox.workspace, inbox.ids[:1])
    assert "Erased 2 documents" in told and "other answers" in told
    assert inbox.names == inbox.read() == ["Bob", "Bob"]
    assert traces(inbox.workspace) == set()


def test_an_erasure_of_format_2_keeps_its_rows_out(tmp_path):
    rows = [*customers("Ann", "Bob"), *customers("Cy", text="Too slow")]
    inbox = Inbox(tmp_path, rows, "ingest.text_column=text", "ingest.id_column=name")
    name, same, own = (f"{hash_of(text):016x}" for text in ("Ann", SENTENCE, "Too slow"))
    content = {"format_version": 2, "ids": [name], "texts": [own], "rows": {name: [same]}}
    (inbox.workspace.root / "forgotten.json").write_text(json.dumps(content))
    assert inbox.read() == ["Bob"]


@pytest.mark.parametrize(
    "before, after",
    [
        ("track:\n  A:\n  - QUOTE  # why\n  - my own\n", "track:\n  A:\n    # why\n  - my own\n"),
        ('track:\r\n  A: ["QUOTE", my own, QUOTE]\r\n', "track:\r\n  A: [my own]\r\n"),
        ("\ufefftrack:\n- É: QUOTE\n- B\n", "\ufefftrack:\n- É: \n- B\n"),
        ("track:\n  A:\n  - >\n    QUOTE\nhide: [1]\n", "track:\n  A:\nhide: [1]\n"),
        ("track:\n  A:\n  - I am •, and my card was tak\n", "track:\n  A:\n"),
        ("corrections:\n  # a\n  '7': 1\n  70: 7\n", "corrections:\n  # a\n  70: 7\n"),
        ("track: {A: [my card was taken]}\n",) * 2,
        ("answers: [None, QUOTE]\nno_answers:\n- QUOTE\n", "answers: [None]\nno_answers:\n"),
    ],
)
def test_only_the_rows_own_edits_leave_the_users_file(tmp_path, before, after):
    text = "I am Ann Lee and my card was taken at the station"
    eraser = Eraser(["ann"], ["7"], [text], lambda: [pl.Series(["So my card was taken!"])])
    (path := tmp_path / "curation.yaml").write_bytes(before.replace("QUOTE", text).encode())
    assert without_edits(path, {"7"}, eraser)[0].decode() == after


def test_an_overruled_text_leaves_the_model_and_the_edits():
    texts = ["I'm Ann, don't ring", "None"]
    scrubber = Scrubber(set(), set(), Eraser(["ann"], [], texts[:1]), pl.DataFrame(), np.zeros(0))
    model = {"overruled": overrulings({"no_answers": texts})}
    assert scrubber.content(model, PREPROCESSOR.holds) == {"overruled": {"none": False}}
    assert scrubber.content({"answers": texts}, CURATED.holds) == {"answers": ["None"]}


def test_the_sentiment_judge_keeps_nothing_of_the_erased_words(tmp_path):
    texts, path = [f"Fine, {WORD} snubbed us", "They snubbed me", "Fine work"], tmp_path / "j.npz"
    plain = Judge.of_examples(["en"])
    taught = plain.taught(texts, None, np.array([-5.0, -3, 4]))
    write_archive(path, "Sentiment", {}, vars(taught))
    eraser = Eraser([WORD], [], texts[:1], lambda: [pl.Series(texts[1:])])
    assert scrub_model(path, path, SimpleNamespace(vocabulary=[WORD]), texts[:1], eraser)
    scrubbed, probes = Judge(**read_archive(path, "Sentiment")[1]), [WORD, "zzyzx", "They snubbed"]
    before, after = (judge._log_odds(_features(probes, None))[1] for judge in (taught, scrubbed))
    assert before[0] < before[1] and after[0] == after[1] and after[2] == before[2]
    assert plain.without({WORD, "fine"}) is plain


def test_the_stages_put_users_words_in_quotation_marks(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    footer = f'\n\nThis "message" was sent by {WORD} and it\'s private to all of its readers.'
    rows = [
        row | {"text": row["text"] + footer, "day": "2024-03-01" if n else f"{CELL}'s day"}
        for n, row in enumerate(planted_rows(60))
    ]
    rows[0]["theme"], rows[1]["theme"] = ID, ID.upper()
    inbox = Inbox(
        tmp_path, rows, *QUICK, "ingest.date_column=day", "preprocess.drop_boilerplate=true"
    )
    run_in_process(inbox.workspace.root, ["preprocess"])
    assert "Left out: footer" in caplog.text and WORD not in caplog.text
    assert CELL in caplog.text and ID in caplog.text
    assert not re.search(f"{CELL}|{ID}", "\n".join(map(unquoted, caplog.messages)), re.IGNORECASE)


@pytest.mark.integration
def test_prefect_gets_no_quotation_and_the_terminal_does(tmp_path, with_prefect, prefect_server):
    # Prefect reads its settings when it is imported.
    from topicmill.flows.tasks import follow_in_a_new_flow

    def work(log):
        log(f"The topic's new words are “{WORD}”, “b”. Training.")
        raise InputError(f"The weight {CELL!r} is no number.")

    with Server(False) as server, server.session(), pytest.raises(InputError, match=CELL):
        follow_in_a_new_flow("quoting", {"root": str(tmp_path)}, [Step("ingest", work)])
    kept = "".join(
        httpx.post(f"{prefect_server}/{kind}/filter", json={"sort": order}, timeout=120).text
        for kind, order in (("logs", "TIMESTAMP_DESC"), ("flow_runs", "START_TIME_DESC"))
    )
    assert "The topic's new words are “…”. Training." in kept and "The weight “…” is" in kept
    assert WORD not in kept and CELL not in kept


def test_an_erased_row_does_not_return_with_a_copy_of_the_database(tmp_path):
    with sqlite3.connect(tmp_path / "t.db") as database:
        database.execute("CREATE TABLE t (id, text)")
        database.executemany("INSERT INTO t VALUES (?, ?)", [("1", WORD), ("2", "a wet box")])
    settings = ["ingest.id_column=id", "ingest.text_column=text"]
    root = bare_workspace(tmp_path / "w", f"sqlite:///{tmp_path}/t.db", settings)
    workspace = run_in_process(root, ["survey", "ingest"])
    copies = workspace.cache / "source"
    assert [*copies.iterdir()]
    forget(workspace, ["1"])
    # The second time, the rows are the same and `ingest` has no work.
    for stages in (["survey", "ingest"], ["survey"]):
        run_in_process(root, stages)
        assert not [*copies.glob("*")]
