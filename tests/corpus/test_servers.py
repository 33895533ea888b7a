"""Sources on a real PostgreSQL server and a real S3 server."""

import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

import polars as pl
import pytest

from benchmarks import servers
from benchmarks.servers import ACCESS_KEY, PASSWORD, connect, load_table, s3_client
from tests.support import (
    QUICK_RUN,
    bare_workspace,
    call,
    planted_rows,
    run_in_process,
    stages_to,
    stored_documents,
)
from tests.tracking import inline
from topicmill.cli import main
from topicmill.errors import InputError, PassingError
from topicmill.flows.start import refresh
from topicmill.pipeline.create import create_workspace
from topicmill.sources.buckets import Bucket
from topicmill.store.release import current_release, kept_releases
from topicmill.store.schemas import ASSIGNMENTS

pytestmark = pytest.mark.integration


@contextmanager
def started(server, installed):
    if not installed:
        pytest.skip(f"{server.__name__} is not installed")
    with server() as running, pytest.MonkeyPatch.context() as patch:
        for name, value in running.environment.items():
            patch.setenv(name, value)
        yield running


@pytest.fixture(scope="module")
def database():
    with started(servers.postgresql, servers.postgresql_programs()) as server:
        yield server


@pytest.fixture(scope="module")
def bucket():
    with started(servers.seaweedfs, shutil.which("weed")) as server:
        yield server


def execute(database, statement):
    with connect(database) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_banking77_gives_the_same_documents_from_every_source(shared, database, bucket, tmp_path):
    parts = [pl.read_csv(shared / f"data/banking77/{part}.csv") for part in ("train", "test")]
    rows = pl.concat(parts).with_row_index("id")
    rows.write_csv(tmp_path / "queries.csv")
    with closing(sqlite3.connect(tmp_path / "queries.db")) as connection, connection:
        connection.execute("CREATE TABLE queries (id, text, category)")
        connection.executemany("INSERT INTO queries VALUES (?, ?, ?)", rows.reverse().rows())
    shuffled = rows.sample(fraction=1, shuffle=True, seed=0).rows()
    load_table(database, "queries", "id integer, text text, category text", shuffled)
    pieces = enumerate(rows.iter_slices(5000))
    s3_client(bucket).pipe({f"exports/bank/{n}.csv": p.write_csv().encode() for n, p in pieces})

    settings = ["ingest.query=queries", "ingest.label_column=category"]
    sources = tmp_path / "queries.csv", f"sqlite:///{tmp_path}/queries.db", database.url
    results = []
    for number, source in enumerate([*sources, "s3://exports/bank"]):
        root = bare_workspace(tmp_path / str(number), source, settings)
        documents = stored_documents(run_in_process(root, stages_to("ingest")))
        results.append(documents.drop("source_file", "source_row"))
    assert results[0].height == 13_083 and results[0]["label"].n_unique() == 77
    assert all(result.equals(results[0]) for result in results[1:])


def test_postgresqls_types_become_text_and_nothing_may_write(database, read):
    load_table(
        database,
        "notes",
        "id numeric, day timestamptz, body jsonb, tags text[], done boolean",
        [(7, "2024-03-13 12:00+00", '[{"author": "Ines", "body": "100% late"}]', ["a", "b"], True)],
    )
    query = "SELECT * FROM notes WHERE body::text LIKE '%late%'"
    [row] = read(database.url, query=query, text_column="body", date_column="day").to_dicts()
    assert (row["text"], str(row["date"]), row["source_file"]) == (
        "100% late",
        "2024-03-13",
        "postgres",
    )
    assert [cell["value"] for cell in row["cells"][3:]] == ["a\nb", "true"]
    execute(
        database,
        "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM notes RETURNING 1' LANGUAGE sql",
    )
    for query, cause in (
        ("SELECT wipe()", "read-only"),
        ("SELECT 1; COMMIT; SELECT wipe()", "multiple"),
    ):
        with pytest.raises(InputError, match=cause):
            read(database.url, query=query)
    assert execute(database, "SELECT count(*) FROM notes") == [(1,)]


def test_a_sql_ascii_database_is_read_whatever_its_bytes(database, read):
    execute(database, "CREATE DATABASE legacy ENCODING 'SQL_ASCII' TEMPLATE template0")
    url = database.url.removesuffix("postgres") + "legacy"
    with connect(replace(database, url=f"{url}?client_encoding=utf8")) as connection:
        connection.execute(
            "CREATE TABLE t AS SELECT 1 AS n, 'thé vert' AS \"résumé\" "
            "UNION SELECT 2, convert_from('caf\\351 noir', 'SQL_ASCII')"
        )
    for query in None, 'SELECT n, "résumé" FROM t':
        texts = read(url, query=query, text_column="résumé")["text"]
        assert texts.to_list() == ["thé vert", "café noir"]


def test_times_that_python_lacks_stay_text(database, read):
    times = {"timestamp": "infinity", "timestamptz": "-infinity", "date": "0044-03-15 BC"}
    cells = ", ".join(f"'{value}'::{kind} AS a_{kind}" for kind, value in times.items())
    [row] = read(database.url, query=f"SELECT 'some words' AS text, {cells}")["cells"]
    assert [cell["value"] for cell in row[1:]] == list(times.values())


def test_a_table_is_found_whatever_its_capitals(database, read):
    execute(database, 'CREATE SCHEMA "Desk"')
    for name in "Calls", '"Mails"', '"Desk"."Old Notes"', '"Twin"', "twin":
        execute(database, f"CREATE VIEW {name} AS SELECT '{name}'::text AS text")
    asked = {"Calls": "Calls", "mails": '"Mails"', 'desk."Old Notes"': '"Desk"."Old Notes"'}
    for query, name in (asked | {"Twin": '"Twin"', "twin": "twin"}).items():
        assert read(database.url, query=query, text_column="text")["text"].item() == name


def test_a_lost_connection_is_retried_from_the_start(database, read, no_waiting, caplog):
    query = "SELECT n, 'word ' || n AS text, pg_sleep(2 * (n = 500)::int) "
    query += "FROM generate_series(1, 600) n"
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read, database.url, query=query)
        [(backend,)] = wait_for(lambda: execute(database, ASLEEP))
        execute(database, f"SELECT pg_terminate_backend({backend})")
        assert reading.result()["text"].to_list() == [f"word {n}" for n in range(1, 601)]
    assert "Trying again" in caplog.text


ASLEEP = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"


def wait_for(probe):
    deadline = time.monotonic() + 120
    while not (found := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_wrong_credentials_and_names_are_the_cause(database, bucket, read, monkeypatch):
    for source in "s3://exports/nothing.csv", "s3://nothing/", f"{database.url}_gone":
        with pytest.raises(InputError, match="does not exist"):
            read(source)
    monkeypatch.setenv("PGPASSWORD", "wrong")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(InputError, match=r"refused the login.*TOPICMILL_DB_PASSWORD"):
        read(database.url)
    with pytest.raises(InputError, match=r"may not be read.*AWS_SECRET_ACCESS_KEY"):
        read("s3://exports/")
    monkeypatch.setenv("TOPICMILL_DB_PASSWORD", PASSWORD)
    assert read(database.url, query="SELECT 'some words'").height == 1


def test_a_long_listing_is_whole_and_only_changes_are_fetched(bucket, tmp_path, monkeypatch):
    client, fetched = s3_client(bucket), []
    client.pipe({f"exports/many/{n % 2}/{n}.txt": b"text %d" % n for n in range(1010)})
    client.pipe("exports/many/logo.png", b"a picture")
    download = Bucket._download
    monkeypatch.setattr(Bucket, "_download", lambda *a: fetched.append(a[1]) or download(*a))
    root = bare_workspace(tmp_path, "s3://exports/many/", ())
    assert (
        stored_documents(run_in_process(root, stages_to("ingest"))).height == len(fetched) == 1010
    )
    fetched.clear()
    client.pipe("exports/many/1/7.txt", b"text 8")
    client.rm("exports/many/0/0.txt")
    texts = dict(
        stored_documents(workspace := run_in_process(root, stages_to("ingest")))[
            "doc_id", "text"
        ].rows()
    )
    assert (len(texts), texts["1/7.txt"], fetched) == (1009, "text 8", ["1/7.txt"])
    assert len(list((workspace.cache / "source").iterdir())) == 1009


def assert_changes_reach_the_next_release(workspace, store):
    rows = planted_rows(400)
    store(rows)
    inline.refresh(workspace, dvc=True)
    assert inline.refresh(workspace, dvc=True).stages == []
    rows = [*rows[7:], *planted_rows(20, seed=1)]
    rows[0] = rows[0] | {"text": rows[0]["text"] + " bankba"}
    store(rows)
    inline.refresh(workspace)
    release = current_release(workspace)
    assert [release.changes["documents"][key] for key in ("added", "changed", "removed")] == [
        20,
        1,
        7,
    ]
    assert set(ASSIGNMENTS.read(release)["doc_id"]) == {row["id"] for row in rows}


def assert_a_stop_publishes_nothing(workspace, server, has_begun, monkeypatch):
    monkeypatch.setattr("topicmill.flows.tasks._SECONDS_BEFORE_RETRIES", [0.0])
    before = [release.name for release in kept_releases(workspace)]
    with ThreadPoolExecutor(1) as pool:
        stopping = pool.submit(lambda: wait_for(has_begun) and server.stop())
        with pytest.raises(PassingError, match="just now"):
            refresh(workspace)
        stopping.result()
    assert [release.name for release in kept_releases(workspace)] == before
    assert current_release(workspace).name == before[-1]


def assert_no_credentials_in(workspace, output):
    files = [path.read_bytes() for path in workspace.root.rglob("*") if path.is_file()]
    for secret in PASSWORD, ACCESS_KEY:
        assert not any(secret.encode() in content for content in [*files, output.encode()])


# These two stop their servers, so they come last.
def test_a_database_through_refresh_score_dvc_and_a_crash(
    database, with_prefect, tmp_path, monkeypatch, capfd
):
    def store(rows):
        load_table(
            database, "tickets", "id text, text text, theme text", (r.values() for r in rows)
        )

    store(planted_rows(400))
    workspace = create_workspace(tmp_path / "w", database.url, [*QUICK_RUN, "ingest.query=tickets"])
    assert_changes_reach_the_next_release(workspace, store)
    output = tmp_path / "assignments.parquet"
    assert (
        main(["score", database.url, "--workspace", str(workspace.root), "--output", str(output)])
        == 0
    )
    assert ASSIGNMENTS.read(tmp_path)["topic_id"].equals(ASSIGNMENTS.read(workspace)["topic_id"])
    execute(database, "DELETE FROM tickets WHERE id = '1-0'")
    call("dvc", "repro", "ingest", cwd=workspace.root)
    assert stored_documents(workspace).height == 412

    slow = "SELECT * FROM stored WHERE pg_sleep(60 * (id = '1-19')::int) IS NOT NULL"
    execute(database, f"ALTER TABLE tickets RENAME TO stored; CREATE VIEW tickets AS {slow}")
    assert_a_stop_publishes_nothing(
        workspace, database, lambda: execute(database, ASLEEP), monkeypatch
    )
    assert_no_credentials_in(workspace, str(capfd.readouterr()))


def test_a_bucket_through_refresh_and_a_crash(bucket, with_prefect, tmp_path, monkeypatch, capfd):
    def store(rows, name="all"):
        content = pl.DataFrame(rows).write_csv().encode()
        s3_client(bucket).pipe(f"exports/weekly/{name}.csv", content)

    store(planted_rows(400))
    workspace = create_workspace(tmp_path / "w", "s3://exports/weekly/*.csv", QUICK_RUN)
    assert inline.refresh(workspace, dvc=True).documents == 400
    assert inline.refresh(workspace, dvc=True).stages == []

    for number, row in enumerate(planted_rows(150, seed=2)):
        store([row], number)
    copies = workspace.cache / "source"
    assert_a_stop_publishes_nothing(
        workspace, bucket, lambda: len([*copies.iterdir()]) > 9, monkeypatch
    )
    assert len([*copies.iterdir()]) < 151
    assert_no_credentials_in(workspace, str(capfd.readouterr()))
