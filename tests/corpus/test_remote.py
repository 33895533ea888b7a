"""Databases and URLs, as far as they need no server of their own."""

import random
import sqlite3
import time
import traceback
from contextlib import closing
from http.server import BaseHTTPRequestHandler

import aiohttp
import polars as pl
import pytest
from sqlalchemy.exc import OperationalError

from tests.mock_server import serving
from tests.support import stored_documents
from topicmill.cli import main
from topicmill.errors import InputError, PassingError
from topicmill.pipeline.create import _anchor_paths
from topicmill.settings.params import Params, load_params, override, with_source
from topicmill.settings.sections import IngestSettings
from topicmill.sources import snapshots
from topicmill.sources.buckets import Bucket
from topicmill.sources.databases import Database
from topicmill.store.paths import SOURCE_LISTING, Workspace
from topicmill.tasks import ingest, survey


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@pytest.fixture
def tickets(tmp_path):
    execute(
        path := tmp_path / "my tickets.db",
        "CREATE TABLE t (id INTEGER, body TEXT, score REAL);"
        "INSERT INTO t VALUES (10, '100% late: again', 2.0), (9, 'wet box', NULL);",
    )
    return path


def test_a_query_goes_as_written_and_its_rows_are_sorted(tickets, read):
    query = "SELECT score, body, id FROM t WHERE body LIKE '%e%' AND body <> ':x' ORDER BY id DESC;"
    documents = read(f"sqlite:///{tickets.name}", query=query, id_column="id")
    assert documents.select("doc_id", "text", "source_file", "source_row").rows() == [
        ("9", "wet box", "my tickets.db", 1),
        ("10", "100% late: again", "my tickets.db", 2),
    ]
    assert documents["cells"][1][0] == {"name": "score", "value": "2"}


@pytest.mark.parametrize("seed", range(3))
def test_a_snapshot_is_the_rows_in_order_however_they_come(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(snapshots, "_PART_BYTES", 300)
    rng, names = random.Random(seed), ["id", "text"]
    rows = [(f"T-{rng.randrange(120)}", "word " * rng.randrange(9)) for _ in range(90)]
    taken = []
    for folder in "ab":
        rng.shuffle(rows)
        chunks = [rows[first : first + 20] for first in range(0, 90, 20)]
        taken.append(snapshots.take_snapshot(names, chunks, None, tmp_path / folder, "db"))
    first, second = (pl.read_parquet(path).rows() for path in taken)
    assert first == second and taken[0].name == taken[1].name
    assert sorted(first) == sorted(rows)
    assert [int(name[2:]) for name, _ in first] == sorted(int(name[2:]) for name, _ in rows)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("DELETE FROM t RETURNING *", "readonly"),
        ("SELECT 1; DROP TABLE t", "one statement"),
        ("SELECT bdy FROM t", "no such column: bdy"),
        ("SELECT * FROM t WHERE 0", "gives no rows"),
        ("SELECT body, body FROM t", "several columns named 'body'"),
        (None, "has these tables: t, u"),
    ],
)
def test_a_bad_query_names_its_cause_and_changes_nothing(tickets, read, query, cause):
    execute(tickets, "CREATE TABLE u (a)")
    before = tickets.read_bytes()
    with pytest.raises(InputError, match=cause):
        read(f"sqlite:///{tickets}", query=query)
    assert tickets.read_bytes() == before


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("sqlite:///gone.db", "does not exist"),
        ("my tickets.db", "sqlite:///my tickets.db"),
        ("mysql+pymysql://127.0.0.1/db", "needs a driver"),
        ("nosuch://thing", "Protocol not known"),
    ],
)
def test_a_bad_source_names_its_cause(tickets, read, source, cause):
    with pytest.raises(InputError, match=cause):
        read(source)
    assert not tickets.with_name("gone.db").exists()


def test_the_listing_changes_with_the_rows_alone(tickets, tmp_path):
    workspace = Workspace(tmp_path / "w")
    params = override(Params(), [f"ingest.source=sqlite:///{tickets}"])

    def listing(script):
        execute(tickets, script)
        survey.run(workspace, params)
        return SOURCE_LISTING.path(workspace).read_text()

    first = listing("")
    assert (
        listing("DELETE FROM t WHERE id = 10; INSERT INTO t VALUES (10, '100% late: again', 2)")
        == first
    )
    assert listing("UPDATE t SET score = 3") != first
    [snapshot] = (workspace.cache / "source").iterdir()
    snapshot.unlink()
    ingest.run(workspace, params)
    assert stored_documents(workspace).height == 2
    snapshot.unlink()
    execute(tickets, "DELETE FROM t WHERE id = 9")
    with pytest.raises(PassingError, match="changed during the run"):
        ingest.run(workspace, params)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1/db",
        "postgresql://me@corp:hunter2/x@127.0.0.1/db",
        "postgresql://an:8/hunter2+zXw@127.0.0.1/db",
        "postgresql://an:8/a?user=hunter2@127.0.0.1/db",
        "oracle://an/hunter2@127.0.0.1",
        "postgresql://127.0.0.1/db?sslmode=require&password=hunter2",
        "mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Dhunter2",
        "zip://*.csv::s3://KEY:hunter2@exports/a.zip",
        "https://127.0.0.1/a.csv?X-Amz-Signature=hunter2",
    ],
)
def test_a_password_in_a_url_is_refused_and_never_repeated(url, tmp_path, put, capsys):
    for key in "ingest:\n  source", "evaluate:\n  reference":
        with pytest.raises(InputError, match="TOPICMILL_DB_PASSWORD") as refusal:
            load_params(put("params.yaml", f"{key}: '{url}'\n"))
        assert "hunter2" not in "".join(traceback.format_exception(refusal.value))
    assert main(["preview", url]) == main(["init", str(tmp_path / "w"), "--source", url]) == 2
    assert "hunter2" not in str(capsys.readouterr())
    assert not (tmp_path / "w").exists()


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("sqlite:///w/t.db", "sqlite:///t.db"),
        ("zip://*.csv::w/a.zip", "zip://*.csv::a.zip"),
        ("s3://exports/a:b@c/", "s3://exports/a:b@c/"),
        ("postgresql://me@host:5432/db?user=me@corp", "postgresql://me@host:5432/db?user=me@corp"),
    ],
)
def test_init_stores_a_url_as_the_workspace_sees_it(tmp_path, monkeypatch, typed, stored):
    monkeypatch.chdir(tmp_path)
    params = _anchor_paths(with_source(Params(), typed), Workspace(tmp_path / "w"))
    assert params.ingest.source == stored


def test_a_folder_at_a_url_reads_as_the_folder_does(put, read, tmp_path):
    for name in "news/a.txt", "news/deep/b.txt", "news-c.txt", ".hidden/d.txt", "logo.png":
        put(f"in/{name}", f"words of {name}")
    for source in "in", "in/", "in/news*", "in/**/b.txt", "in/news/a.txt":
        assert read(f"file://{tmp_path}/{source}").equals(read(source))


@pytest.mark.parametrize("marked", [True, False])
def test_a_reply_that_is_cut_short_is_retried_and_never_read(read, no_waiting, marked):
    content, cuts = b"text\nfirst words\nsecond words\n", []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if self.path == "/a.csv" else 404)
            self.send_header("Content-Length", str(len(content)))
            if marked:
                self.send_header("ETag", "1")
            self.end_headers()

        def do_GET(self):
            # Before the headers, on which the client may go on to the test's next step.
            cut = cuts.pop() if cuts else None
            self.do_HEAD()
            self.wfile.write(content[:cut])

        def log_message(self, *_):
            pass

    with serving(Handler) as url:
        cuts += [17]
        assert read(f"{url}/a.csv").height == 2 and not cuts
        with pytest.raises(InputError, match="does not exist"):
            read(f"{url}/b.csv")
        cuts += [17] * 3
        with pytest.raises(PassingError, match="just now"):
            read(f"{url}/a.csv")


@pytest.fixture
def site():
    """`of_head` overrides the headers of an answer to HEAD."""

    class Site(BaseHTTPRequestHandler):
        content, marks, of_head, pause, fetched = b"text\nfirst words\n", {}, {}, 0, []

        def do_HEAD(self):
            self.send_response(200)
            own = self.of_head if self.command == "HEAD" else {}
            for header in ({"Content-Length": len(self.content)} | self.marks | own).items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.fetched.append(self.path)
            self.do_HEAD()
            time.sleep(self.pause)
            self.wfile.write(self.content)

    with serving(Site) as Site.url:
        yield Site


def fetched(url, folder):
    bucket = Bucket(f"{url}/a.csv", folder)
    return bucket.fetch(bucket.listing())["."].read_bytes()


def test_a_web_source_goes_through_the_proxy(site, tmp_path, monkeypatch, no_waiting):
    for name, value in {"http_proxy": site.url, "no_proxy": ""}.items():
        monkeypatch.setenv(name, value)
    with serving(BaseHTTPRequestHandler) as behind:
        assert fetched(behind, tmp_path) == site.content
    assert site.fetched[0] == f"{behind}/a.csv"


def test_a_download_has_no_limit_in_all(site, tmp_path, monkeypatch, no_waiting):
    monkeypatch.setattr(aiohttp.client, "DEFAULT_TIMEOUT", aiohttp.ClientTimeout(total=0.05))
    site.pause = 0.1
    assert fetched(site.url, tmp_path) == site.content


def test_last_modified_spares_a_download_and_hides_no_change(site, tmp_path):
    site.marks = {"Last-Modified": "Tue, 12 Mar 2024 10:00:00 GMT"}
    assert fetched(site.url, tmp_path) == fetched(site.url, tmp_path) and len(site.fetched) == 1
    site.marks, site.content = {"Last-Modified": "Tue, 12 Mar 2024 10:00:01 GMT"}, b"x" * 17
    assert fetched(site.url, tmp_path) == site.content


def test_an_empty_answer_to_head_says_nothing_of_the_file(site, tmp_path, no_waiting):
    site.of_head = {"Content-Length": 0, "ETag": "of nothing"}
    for site.content in b"text\nold\n", b"text\nnew\n":
        assert fetched(site.url, tmp_path) == site.content


@pytest.mark.parametrize(
    ("code", "kind"),
    [(1052, InputError), (1142, InputError), (1792, InputError), (2013, PassingError)],
)
def test_of_mysqls_operational_errors_only_some_may_pass(tmp_path, code, kind):
    database = Database("mysql+pymysql://127.0.0.1/db", IngestSettings(), tmp_path, tmp_path)
    assert type(database._explain(OperationalError("SELECT", None, Exception(code, "x")))) is kind
