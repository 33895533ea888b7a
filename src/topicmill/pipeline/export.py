"""`topicmill export`: the user's own rows and columns, each with its topic."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import polars as pl
import pyarrow as pa

from topicmill.errors import InputError
from topicmill.model.corpus import Corpus
from topicmill.settings.params import load_params
from topicmill.sources.listing import takes_in
from topicmill.sources.origins import is_remote
from topicmill.store import exports
from topicmill.store.migration import migrate, upgraded
from topicmill.store.parts import find_corpus
from topicmill.store.paths import CORPUS_MANIFEST, Folder, Workspace
from topicmill.store.release import Release, current_release
from topicmill.store.schemas import ASSIGNMENTS, TOPICS
from topicmill.store.standing import results_are_whole
from topicmill.store.tables import Table

_ADDED = {
    "topic_id": pa.int64(),
    "topic_name": pa.string(),
    "heading": pa.string(),
    "confidence": pa.float32(),
    "sure": pa.bool_(),
}
# What stands for the columns of a file that is one document.
_OF_A_FILE = ("doc_id", "text", "label", "date", "group")
_OUR_FOLDERS = (
    "releases",
    "data/interim",
    "data/processed",
    "data/store",
    "models",
    "baseline",
    "operations",
)
# A number that a spreadsheet shows as it was written: not 007, 1.50 or one with 16 digits.
_PLAIN_NUMBER = r"^(?:0|-?[1-9][0-9]{0,8}|-?(?:0|[1-9][0-9]{0,5})\.[0-9]{0,3}[1-9])$"


@dataclass(frozen=True)
class _Column:
    """`key` is its name in the source, with a number for each that has the same name."""

    key: str
    name: str
    is_number: bool = False
    # Of a text that is too long for a spreadsheet's cell: which part this is.
    part: int | None = None


def export(workspace: Workspace, output: Path, with_ids: bool = False) -> str:
    """Write the current release's rows, or else the last run's, and say what was done."""
    write = exports.exporter(output)
    _require_harmless(workspace, output)
    migrate(workspace)
    release = current_release(workspace)
    folder = _released(release) if release else _last_run(workspace)
    corpus, topics = _corpus(workspace, folder), _topics(folder)
    added = ({"doc_id": pa.string()} if with_ids else {}) | _ADDED
    columns = _columns(corpus, added, output.suffix == ".xlsx")
    own = [(c.name, pa.float64() if c.is_number else pa.string()) for c in columns]
    table = Table("export", pa.schema([*own, *added.items()]))
    write(table, _rows(corpus, columns, topics.select(*added)), output)
    whose = f"release {release.name}" if release else "the last run"
    lines = [f"Wrote {topics.height:,} rows to {output}, with the topics of {whose}."]
    if unreadable := topics.filter(status="unreadable").height:
        lines.append(f"Rows that could not be read, and so lack their columns: {unreadable:,}.")
    if output.suffix == ".xlsx" and topics.height > exports.MOST_SHEET_ROWS:
        lines.append(f"A sheet holds {exports.MOST_SHEET_ROWS:,} rows. The rest are in the next.")
    if longer := [column.name for column in columns if column.part]:
        lines.append(f"Texts that are too long for a cell go on in: {', '.join(longer)}.")
    return "\n".join(lines)


def _require_harmless(workspace: Workspace, output: Path) -> None:
    source, path = load_params(workspace.params).ingest.source, output.resolve()
    if source and not is_remote(source) and takes_in(source, workspace.root, path):
        raise InputError(f"The output {output} would be part of the source. Write it elsewhere.")
    if any(path.is_relative_to(workspace.root / folder) for folder in _OUR_FOLDERS):
        raise InputError(f"The output {output} would lie among the results. Write it elsewhere.")


def _released(release: Release) -> Folder:
    if damage := release.damage((ASSIGNMENTS.name, TOPICS.name, CORPUS_MANIFEST.name)):
        raise InputError(f"{release.describe(damage)} Run `topicmill refresh` to recover.")
    return upgraded(release, ASSIGNMENTS, TOPICS, CORPUS_MANIFEST)


def _last_run(workspace: Workspace) -> Workspace:
    if not results_are_whole(workspace):
        raise InputError(
            f"{workspace.root} has no release and no finished run. Run `topicmill refresh`."
        )
    return workspace


def _corpus(workspace: Workspace, folder: Folder) -> Corpus:
    if corpus := find_corpus(workspace, folder):
        return corpus
    raise InputError(
        "The rows of these results are not in data/store. Publish the source's rows with "
        "`topicmill refresh`, and export those."
    )


def _topics(folder: Folder) -> pl.DataFrame:
    headings = TOPICS.read(folder, ["topic_id", "heading"])
    return ASSIGNMENTS.read(folder).join(headings, "topic_id", "left", maintain_order="left")


def _cells(corpus: Corpus) -> Iterator[tuple[int, pl.DataFrame]]:
    """For each shard, its height, and each cell's `row`, `name`, `key` and `value`."""
    for documents in corpus.documents():
        rows = documents.with_row_index("row")
        has_cells = pl.col("cells").list.len().fill_null(0) > 0
        cells = rows.filter(has_cells).select("row", "text", "cells").explode("cells")
        cells = cells.unnest("cells").select("row", "name", value=pl.coalesce("value", "text"))
        files = rows.filter(~has_cells, pl.col("source_row").is_null(), pl.col("problem").is_null())
        files = files.select("row", pl.col(*_OF_A_FILE).cast(pl.String))
        files = files.unpivot(index="row", variable_name="name").drop_nulls("value")
        repeat = pl.int_range(pl.len()).over("row", "name")
        key = pl.format("{}:{}", repeat, "name")
        yield rows.height, pl.concat([cells, files]).with_columns(key=key)


def _columns(corpus: Corpus, added: Iterable[str], for_sheet: bool) -> list[_Column]:
    """All that any row has, in the order in which they first appear."""
    value = pl.col("value")
    facts = pl.concat(
        cells.group_by("key", "name", maintain_order=True).agg(
            longest=value.str.len_chars().max(),
            is_number=(value.str.contains(_PLAIN_NUMBER) | (value == "")).all(),
        )
        for _, cells in _cells(corpus)
    )
    facts = facts.group_by("key", "name", maintain_order=True).agg(
        pl.col("longest").max(), pl.col("is_number").all()
    )
    taken, columns = set(added), []

    def unused(name: str) -> str:
        others = (f"{name} ({n})" for n in count(2))
        chosen = name if name not in taken else next(o for o in others if o not in taken)
        taken.add(chosen)
        return chosen

    for key, name, longest, is_number in facts.rows():
        if not for_sheet or longest <= exports.MOST_CELL_CHARACTERS:
            columns.append(_Column(key, unused(name), for_sheet and is_number and longest > 0))
            continue
        for part in range(-(-longest // exports.MOST_CELL_CHARACTERS)):
            title = f"{name} (part {part + 1})" if part else name
            columns.append(_Column(key, unused(title), part=part))
    return columns


def _rows(corpus: Corpus, columns: list[_Column], topics: pl.DataFrame) -> Iterator[pl.DataFrame]:
    first, size = 0, exports.MOST_CELL_CHARACTERS
    for height, cells in _cells(corpus):
        by_key, own = cells.partition_by("key", as_dict=True), []
        for column in columns:
            found = by_key.get((column.key,), cells.clear())
            values = pl.Series(dtype=pl.String).clear(height).scatter(found["row"], found["value"])
            if column.is_number:
                values = values.cast(pl.Float64, strict=False)
            elif column.part is not None:
                values = values.str.slice(column.part * size, size)
            own.append(values.alias(column.name))
        yield pl.DataFrame([*own, *topics.slice(first, height)])
        first += height
