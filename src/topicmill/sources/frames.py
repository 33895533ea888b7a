"""Python's lists and data frames as a source, so that they are read exactly as a file would be."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import narwhals as nw
import pyarrow as pa
import pyarrow.parquet as pq

from topicmill.errors import InputError
from topicmill.settings.sections import IngestSettings
from topicmill.sources.cells import as_cell, as_text

_LONGEST_NAME = 255


@contextmanager
def as_source(data: Any, settings: IngestSettings) -> Iterator[IngestSettings]:
    """The settings that read `data` for as long as the block lasts. A list has no columns."""
    if (
        isinstance(data, str)
        and "://" not in data
        and max(map(len, data.split("/"))) > _LONGEST_NAME
    ):
        raise InputError("A single string is taken for a path. Give a list of texts.")
    if isinstance(data, str | PathLike):
        yield IngestSettings(**settings.model_dump() | {"source": fspath(data)})
        return
    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"Give each column a name of its own. {error}") from error
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        table = pa.table([*map(_column, frame.iter_columns())], [*map(str, frame.columns)])
    elif isinstance(data, Iterable) and not isinstance(data, bytes | dict):
        texts = [as_text(text, position) for position, text in enumerate(data)]
        table, settings = (
            pa.table({"text": pa.array(texts, pa.string())}),
            IngestSettings(text_column="text"),
        )
    else:
        raise InputError("Give a list of texts, a pandas or Polars frame, or a path.")
    if not table.num_rows:
        raise InputError("The data has no rows.")
    with TemporaryDirectory(prefix="topicmill-") as folder:
        # Plainly, since a source that unpacks to many times its size is refused.
        pq.write_table(
            table, path := Path(folder, "data.parquet"), use_dictionary=False, compression="none"
        )
        yield settings.model_copy(update={"source": str(path), "format": None})


def _column(values: "nw.Series[Any]") -> pa.Array:
    try:
        return values.to_arrow()
    except (pa.ArrowException, UnicodeError):  # pandas lets a column mix types.
        cells = (
            "" if is_null else as_cell(value)
            for value, is_null in zip(values, values.is_null(), strict=True)
        )
        return pa.array([cell.encode(errors="replace").decode() for cell in cells], pa.string())
