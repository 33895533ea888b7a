"""Reading only what changed gives the rows of reading everything afresh."""

import io
import json
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support import bare_workspace, run_in_process, stages_to, stored_documents
from topicmill.errors import InputError
from topicmill.model.corpus import Corpus
from topicmill.model.shelf import Shelf
from topicmill.settings.params import load_params
from topicmill.sources import reader
from topicmill.sources.reader import SourceReader
from topicmill.store.paths import CORPUS_MANIFEST, Workspace

HEADER = "id,text,more,day,team"
LINES = [
    "1,the parcel is late,nothing else,2024-03-01,North",
    "2,the card was lost,please call me,25/03/2024,north",
    "3,the fee is high,,03/04/2024,South",
    "4,the parcel is late,nothing else,2024-03-01,North",
    "5,,only this answer,04/04/2024,NORTH",
    ",a row with no id,and no date,,South",
    "6,cut short",
]
# Each makes some sources wrong as a whole.
TROUBLE = [
    "1,another text for the id,yes,2024-03-02,South",
    "7,the month comes first,yes,03/25/2024,South",
    "8,this has no date,yes,soon,South",
]
TEXT, ID, DATE = "ingest.text_column=text", "ingest.id_column=id", "ingest.date_column=day"
SETTINGS = {
    "guessed": [],
    "no ids": [TEXT, "ingest.group_column=team"],
    "ids": [TEXT, ID, "ingest.label_column=team"],
    "dates": [TEXT, DATE],
    "questions": ["ingest.questions=[text, more]"],
    "questions with ids": ["ingest.questions=[text, more]", ID],
    "conversations": [TEXT, "ingest.conversation_column=id"],
}


def table(*lines, header=HEADER):
    return "\n".join([header, *lines, ""]).encode()


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.csv"), member)
    return content.getvalue()


TABLES = st.lists(st.sampled_from(LINES * 3 + TROUBLE), max_size=4).map(lambda own: table(*own))
NAMES = st.sampled_from("abcd")
OTHERS = [
    ("b.parquet", b"no table"),
    ("c.zip", b"no archive"),
    ("a.png", b"a picture"),
    ("b.txt", b"the parcel is late"),
    ("a.csv", table("9,a table with other names,x", header="id,comment,day")),
]
CHANGES = st.one_of(
    st.tuples(st.just("write"), NAMES.map("{}.csv".format), TABLES),
    st.tuples(st.just("write"), NAMES.map("{}.zip".format), st.builds(zipped, x=TABLES, y=TABLES)),
    st.sampled_from(OTHERS).map(lambda file: ("write", *file)),
    st.tuples(st.sampled_from(["rename", "copy", "remove"]), NAMES, st.integers(0, 9)),
)


class Source:
    """A folder, and a workspace that follows it."""

    def __init__(self, folder, assignments):
        (inbox := folder / "inbox").mkdir()
        self.inbox = inbox
        self.workspace = Workspace(bare_workspace(folder / "w", inbox, assignments))

    def change(self, how, name, what):
        if how == "write":
            (self.inbox / name).write_bytes(what)
        elif files := sorted(self.inbox.iterdir()):
            file = files[what % len(files)]
            content = file.read_bytes()
            if how != "copy":
                file.unlink()
            if how != "remove":
                file.with_stem(name).write_bytes(content)

    def ingested(self):
        documents = stored_documents(run_in_process(self.workspace.root, stages_to("ingest")))
        unread = json.loads(CORPUS_MANIFEST.path(self.workspace).read_bytes())["unread"]
        return documents.to_dicts(), unread

    def afresh(self):
        own = SourceReader(load_params(self.workspace.params).ingest, self.inbox)
        return pl.concat(Corpus.read(own, Shelf()).documents()).to_dicts(), sorted(
            own.findings.unread
        )

    def assert_alike(self):
        try:
            expected = self.afresh()
        except InputError:
            with pytest.raises(InputError):
                self.ingested()
        else:
            assert self.ingested() == expected


@pytest.mark.parametrize("kind", SETTINGS)
# Shrinking would take minutes.
@settings(max_examples=3, phases=[Phase.generate])
@given(first=TABLES, changes=st.lists(CHANGES, min_size=5, max_size=5))
def test_any_changes_give_the_rows_of_a_fresh_reading(kind, first, changes):
    with TemporaryDirectory() as folder:
        source = Source(Path(folder), SETTINGS[kind])
        source.change("write", "b.csv", table(*LINES[:2]))
        for change in [("write", "c.csv", first), *changes]:
            source.change(*change)
            source.assert_alike()


UNDATED = [f"{n},text number {n},x,soon,x" for n in range(20, 23)]
DATED = [f"{n},text number {n},x,2024-01-{n},x" for n in range(10, 14)]


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        # A copy comes before the row that had the plain id, or goes.
        ("no ids", {"b": LINES[:2], "c": LINES[:1]}, {"a": LINES[:1] * 2}),
        ("no ids", {"a": LINES[:1], "b": LINES[:2]}, {"a": None}),
        ("ids", {"a": LINES[5:6], "b": LINES[5:6]}, {"a": None}),
        ("ids", {"a": LINES[:1]}, {"b": TROUBLE[:1]}),
        # What showed the order of day and month goes, or is contradicted.
        ("dates", {"a": LINES[1:2], "b": LINES[2:3]}, {"a": None}),
        ("dates", {"a": LINES[1:2], "b": LINES[2:3]}, {"a": TROUBLE[1:2]}),
        ("dates", {"a": LINES[1:2]}, {"b": LINES[2:3]}),
        ("dates", {"a": LINES[1:2]}, {"b": TROUBLE[1:2]}),
        # Whether most dates can be read is a matter of the whole source.
        ("dates", {"a": DATED}, {"b": UNDATED}),
        ("dates", {"a": DATED, "b": UNDATED}, {"a": None}),
        ("no ids", {"a": LINES[:1], "b": LINES[6:]}, {"a": None}),
        ("no ids", {"a": LINES[:1], "b": []}, {"a": None}),
        ("conversations", {"a": LINES[:2]}, {"b": TROUBLE[:1]}),
        ("questions", {"b": LINES[:1]}, {"a": LINES[:1]}),
    ],
)
def test_what_one_file_owes_to_another_is_kept_up(tmp_path, kind, before, after):
    source = Source(tmp_path, SETTINGS[kind])
    for files in before, after:
        for name, lines in files.items():
            path = source.inbox / f"{name}.csv"
            path.unlink() if lines is None else path.write_bytes(table(*lines))
        source.assert_alike()


@pytest.mark.parametrize("kind", ["no ids", "ids", "dates", "questions with ids"])
def test_unchanged_files_are_not_read(tmp_path, kind):
    source = Source(tmp_path, SETTINGS[kind])
    source.change("write", "a.csv", table(*LINES[:2]))
    source.change("write", "c.zip", zipped(x=table(LINES[3]), y=table(LINES[4])))
    source.change("write", "e.parquet", b"no table")
    source.ingested()
    for change, expected in [
        (("write", "b.csv", table(LINES[2])), {"b.csv"}),
        (("write", "b.csv", table(LINES[2], LINES[0])), {"b.csv"}),
        (("rename", "d", 1), {"d.csv"}),
        (("remove", "", 2), set()),
    ]:
        source.change(*change)
        with patch.object(reader, "read_rows", wraps=reader.read_rows) as read_rows:
            found = source.ingested()
        assert {call.args[0].name for call in read_rows.call_args_list} == expected
        assert found == source.afresh()


def test_other_settings_read_every_file_again(tmp_path):
    source = Source(tmp_path, [TEXT])
    source.change("write", "a.csv", table(*LINES[:2]))
    source.ingested()
    bare_workspace(source.workspace.root, source.inbox, ["ingest.text_column=more"])
    assert [row["text"] for row in source.ingested()[0]] == ["nothing else", "please call me"]
