"""Reading whatever a PostgreSQL database may hold, through psycopg."""

from typing import Any

import psycopg
from psycopg.adapt import Loader

_TIMES = ("date", "time", "timetz", "timestamp", "timestamptz", "interval")
# 0 stands for every type without a loader of its own, such as an enum.
_TEXTS = ("text", "varchar", "bpchar", "name", "json", "jsonb", 0)


def execute(connection: Any, query: str, options: dict[str, Any]) -> tuple[list[str], Any]:
    """The columns' names and SQLAlchemy's result."""
    driver = connection.connection.driver_connection
    for kind in _TIMES:
        driver.adapters.register_loader(kind, _AnyTime)
    encodings = map(driver.info.parameter_status, ("server_encoding", "client_encoding"))
    if is_raw := list(encodings) == ["SQL_ASCII", "UTF8"]:
        # Such a database holds any bytes, and one cell that is no UTF-8 would cost the whole
        # table. As Latin-1, all bytes pass unchanged.
        connection.exec_driver_sql("SET client_encoding TO LATIN1")
        query = query.encode().decode("latin-1")
        for text in _TEXTS:
            driver.adapters.register_loader(text, _AnyText)
    result = connection.exec_driver_sql(query, execution_options=options)
    names = list(result.keys()) if result.returns_rows else []
    return [_decoded(name.encode("latin-1")) for name in names] if is_raw else names, result


def as_stored(inspector: Any, path: list[str]) -> list[str]:
    """A table's name, after its schema's if given, with the capitals that the database has."""
    schemas = [_spelling(name, inspector.get_schema_names()) for name in path[:-1]]
    kinds = ("table", "view", "materialized_view", "foreign_table")
    names = [name for kind in kinds for name in getattr(inspector, f"get_{kind}_names")(*schemas)]
    return [*schemas, _spelling(path[-1], names)]


def _spelling(name: str, names: list[str]) -> str:
    alike = [each for each in names if each.lower() == name.lower()]
    if len(alike) == 1:
        return alike[0]
    return name.lower() if name not in alike and name.lower() in alike else name


def _decoded(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeError:
        return text.decode("cp1252", "replace")


class _AnyText(Loader):
    def load(self, data: Any) -> str:
        return _decoded(bytes(data))


class _AnyTime(Loader):
    """What Python's types cannot hold, such as `infinity` or a year BC, stays text."""

    def __init__(self, oid: int, context: Any = None) -> None:
        super().__init__(oid, context)
        usual: Any = psycopg.adapters.get_loader(oid, self.format)
        self._usual = usual(oid, context)

    def load(self, data: Any) -> Any:
        try:
            return self._usual.load(data)
        except (psycopg.DataError, NotImplementedError):
            return _decoded(bytes(data))
