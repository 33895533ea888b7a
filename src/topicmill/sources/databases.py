"""The rows of a query, streamed in a read-only transaction into a local snapshot.

They are sorted by the id column, or else by the first, whatever order they come in. In PostgreSQL,
a table's name may be in any case or in double quotes, a time such as `infinity` stays text, and a
`SQL_ASCII` database is read as UTF-8 or else as Windows-1252. In a URL with a port, write an `@` in
the path as `%40`.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

from topicmill.errors import InputError, PassingError, TopicmillError
from topicmill.settings.sections import IngestSettings
from topicmill.settings.urls import PASSWORD_VARIABLE
from topicmill.sources.remote import WHOLE, Listing, cause_of, keep_only, retried

_BUILT_IN = ("sqlite", "postgresql", "postgres", "mysql", "mariadb", "mssql", "oracle")
_SQLITE_FILE = re.compile(r"(sqlite(?:\+\w+)?:///)([^?]+)(.*)", re.IGNORECASE)
_TABLE_NAME = re.compile(r'(?:(\w+|"[^"]+")\.)?(\w+|"[^"]+")')
_FIRST_ROWS, _MOST_ROWS, _FETCH_CHARACTERS = 10, 10_000, 8_000_000
# Without these, a server that vanishes is waited for during hours.
_POSTGRESQL_PATIENCE = {
    "connect_timeout": "20",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
}
# MySQL's drivers call nearly every error operational. These are the ones that may pass: too many
# connections, a shutdown, the network, locks, a killed query, and a server that is away.
_MYSQL_PASSING = {1040, 1203, 1053, *range(1158, 1162), 1205, 1213, 1317, 1927}
_MYSQL_PASSING |= {2002, 2003, 2006, 2013, 2055, 4031}
_LOGIN = re.compile("password|authenticat|access denied|login failed|pg_hba", re.IGNORECASE)
_NO_SUCH = re.compile("does not exist|unknown (database|column)|permission denied", re.IGNORECASE)


def is_database(scheme: str) -> bool:
    if (dialect := scheme.partition("+")[0]) in _BUILT_IN:
        return True
    from importlib.metadata import entry_points

    return "+" in scheme or dialect in entry_points(group="sqlalchemy.dialects").names


def sqlite_parts(url: str) -> tuple[str, str, str] | None:
    """What stands before the path of an SQLite file, the path, and what stands after it."""
    match = _SQLITE_FILE.fullmatch(url)
    return (match[1], match[2], match[3]) if match else None


class Database:
    def __init__(self, url: str, settings: IngestSettings, base_folder: Path, folder: Path) -> None:
        self._url, self._settings, self._folder = url, settings, folder
        self.name = url.partition("?")[0].rstrip("/").rpartition("/")[2].rpartition("@")[2]
        self.name, self.file = self.name or "database", None
        if url.lower().startswith("sqlite"):
            if not (parts := sqlite_parts(url)):
                raise InputError(
                    f"{url} names no file. Write sqlite:///tickets.db, with a fourth slash for "
                    "an absolute path."
                )
            self.file = base_folder / Path(parts[1]).expanduser()
            if not self.file.is_file():
                raise InputError(f"The database {self.file} does not exist. Check ingest.source.")

    def listing(self) -> Listing:
        return {WHOLE: retried(self._take_snapshot)}

    def fetch(self, listing: Listing) -> dict[str, Path]:
        snapshot = self._folder / str(listing[WHOLE])
        if not snapshot.is_file() and self.listing() != listing:
            raise PassingError(f"The rows of {self._url} changed during the run. Run again.")
        return {WHOLE: snapshot}

    def _take_snapshot(self) -> str:
        from sqlalchemy.exc import DBAPIError

        from topicmill.sources.snapshots import take_snapshot

        engine = self._engine()
        try:
            # Nothing is committed, so even a database with no read-only mode is rolled back.
            with engine.connect() as connection:
                names, result = self._execute(connection)
                with closing(result):
                    lead = self._settings.id_column
                    snapshot = take_snapshot(names, _chunks(result), lead, self._folder, self.name)
        except DBAPIError as error:
            raise self._explain(error) from None
        finally:
            engine.dispose()
        keep_only(self._folder, [snapshot])
        return snapshot.name

    def _engine(self) -> Any:
        from sqlalchemy import NullPool, create_engine, make_url
        from sqlalchemy.exc import ArgumentError

        try:
            url = make_url(self._url)
            if self.file:
                path = f"file:{quote(str(self.file.absolute()))}"
                url = url.set(database=path).update_query_dict({"mode": "ro", "uri": "true"})
            elif password := os.environ.get(PASSWORD_VARIABLE):
                url = url.set(password=password)
            if url.drivername in ("postgresql", "postgres", "postgresql+psycopg"):
                if not find_spec("psycopg"):
                    raise InputError(
                        "To read PostgreSQL, install topicmill with its `postgresql` extra."
                    )
                # In a SQL_ASCII database, psycopg would otherwise give bytes for all text.
                encoding = {"client_encoding": os.environ.get("PGCLIENTENCODING", "utf8")}
                query = _POSTGRESQL_PATIENCE | encoding | dict(url.query)
                url = url.set(drivername="postgresql+psycopg", query=query)
            engine = create_engine(url, poolclass=NullPool)
        except InputError:
            raise
        except ImportError as error:
            raise InputError(
                f"{self._url} needs a driver: {cause_of(error)}. Install it."
            ) from None
        except (ArgumentError, ValueError) as error:
            raise InputError(
                f"{self._url} is no database that SQLAlchemy knows ({cause_of(error)}). Write "
                "the URL as postgresql://user@host:5432/db, and install the database's driver."
            ) from None
        if engine.dialect.is_async:
            raise InputError(f"{self._url} names an asynchronous driver. Name a plain one.")
        return engine

    def _execute(self, connection: Any) -> tuple[list[str], Any]:
        dialect = connection.dialect.name
        if dialect == "postgresql":
            connection.execution_options(postgresql_readonly=True)
        elif dialect == "sqlite":
            connection.exec_driver_sql("PRAGMA query_only = ON")
            # Otherwise one cell of invalid UTF-8 would cost the whole table.
            connection.connection.driver_connection.text_factory = _lenient
        elif dialect in ("mysql", "mariadb", "oracle"):
            connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        # The query goes as it is written: `%` and `:` in it are no placeholders.
        options = {"stream_results": True, "no_parameters": True}
        query = self._query(connection)
        if connection.dialect.driver == "psycopg":
            from topicmill.sources.postgresql import execute

            names, result = execute(connection, query, options)
        else:
            result = connection.exec_driver_sql(query, execution_options=options)
            names = list(result.keys()) if result.returns_rows else []
        if not names:
            raise InputError("ingest.query gives no rows. Write a SELECT.")
        return names, result

    def _query(self, connection: Any) -> str:
        from sqlalchemy import inspect

        query = (self._settings.query or "").strip().rstrip(";")
        if named := _TABLE_NAME.fullmatch(query):
            path = [part.strip('"') for part in named.groups() if part]
            if connection.dialect.driver == "psycopg":
                from topicmill.sources.postgresql import as_stored

                path = as_stored(inspect(connection), path)
        elif query:
            return query
        elif len(path := sorted(inspect(connection).get_table_names())) != 1:
            raise InputError(
                f"Set ingest.query to a SELECT, or to a table's name. {self._url} has these "
                f"tables: {', '.join(path[:50]) or 'none'}."
            )
        return "SELECT * FROM " + ".".join(map(connection.dialect.identifier_preparer.quote, path))

    def _explain(self, error: Any) -> TopicmillError:
        from sqlalchemy.exc import InterfaceError, OperationalError

        cause = cause_of(error.orig)
        if self.file:
            code: Any = getattr(error.orig, "sqlite_errorname", "")
            passing = code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR"))
        elif error.statement is None and _LOGIN.search(cause):
            return InputError(
                f"{self._url} refused the login: {cause}. Put the password in the environment "
                f"variable {PASSWORD_VARIABLE}, or in the driver's usual place, such as ~/.pgpass."
            )
        elif self._url.lower().startswith(("mysql", "mariadb")):
            code = next(iter(error.orig.args), None)
            passing = error.connection_invalidated or code in _MYSQL_PASSING
        else:
            passing = error.connection_invalidated or (
                isinstance(error, OperationalError | InterfaceError) and not _NO_SUCH.search(cause)
            )
        if passing:
            return PassingError(f"{self._url} could not be read just now: {cause}.")
        return InputError(
            f"{self._url} could not be read: {cause}. Check ingest.source, and ingest.query, "
            "which may only read."
        )


def _lenient(text: bytes) -> str:
    return text.decode("utf-8", "replace")


def _chunks(result: Any) -> Iterator[Sequence[Sequence[Any]]]:
    """Few rows at a time where they are long."""
    count = _FIRST_ROWS
    while rows := result.fetchmany(count):
        yield rows
        probed = rows[:: 1 + len(rows) // 100]
        characters = sum(len(str(cell)) for row in probed for cell in row)
        fitting = _FETCH_CHARACTERS * len(probed) // (characters + 1)
        count = max(1, min(_MOST_ROWS, 10 * count, fitting))
