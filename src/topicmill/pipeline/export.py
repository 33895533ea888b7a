"""`topicmill export`: the user's own rows and columns, each with its topics."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa

from topicmill.errors import InputError
from topicmill.model.corpus import Corpus
from topicmill.pipeline.exported_topics import MAIN, exported_topics, titles
from topicmill.pipeline.respondents import as_asked, by_respondent
from topicmill.settings.params import load_params
from topicmill.settings.sections import IngestSettings
from topicmill.sources.columns import name_words, plain_name
from topicmill.sources.listing import takes_in
from topicmill.sources.origins import is_remote
from topicmill.store import exports
from topicmill.store.migration import migrate, upgraded
from topicmill.store.parts import find_corpus
from topicmill.store.paths import CORPUS_MANIFEST, PARAMS, Folder, Workspace
from topicmill.store.release import Release, current_release
from topicmill.store.schemas import ARRIVALS, ASSIGNMENTS, TOPICS
from topicmill.store.sheet_values import MAY_BE_TYPED, sheet_value
from topicmill.store.standing import results_are_whole
from topicmill.store.tables import Table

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
# The last words of the names of columns whose digits are no quantity.
_CODES = {"id", "key", "code", "zip", "postcode", "phone", "tel", "mobile", "ref", "sku", "isbn"}
_LONG_CODE = 10

_Shards = Iterator[tuple[int, pl.DataFrame]]


@dataclass(frozen=True)
class _Column:
    """`key` is its name in the source, with a number for each that has the same name."""

    key: str
    field: pa.Field


def export(workspace: Workspace, output: Path, with_ids: bool = False, wide: bool = False) -> str:
    """Write the current release's rows, or else the last run's, and say what was done."""
    write = exports.exporter(output)
    require_harmless(workspace, output)
    migrate(workspace)
    release = current_release(workspace)
    folder = _released(release) if release else _last_run(workspace)
    corpus, topics = _corpus(workspace, folder), exported_topics(folder, with_ids, wide)
    settings, firsts = load_params(PARAMS.path(folder)).ingest, None
    first_named = [name for name in topics.columns if name in MAIN]
    if settings.questions:
        topics, firsts = by_respondent(corpus, topics)
        first_named = [name for name in topics.columns if name.rpartition(" ")[2] in MAIN]
    cells = partial(_cells, corpus, firsts)
    columns = _columns(cells(), first_named, settings, output.suffix == ".xlsx")
    taken = [column.field.name for column in columns]
    for name in topics.columns:
        taken.append(next(title for title in titles(name) if title not in taken))
    topics.columns = taken[len(columns) :]
    fields = [_narrowed(field) for field in topics.clear().to_arrow().schema]
    table = Table("export", pa.schema([*(column.field for column in columns), *fields]))
    write(table, _rows(cells(), columns, topics), output)
    whose = f"release {release.name}" if release else "the last run"
    lines = [f"Wrote {topics.height:,} rows to {output}, with the topics of {whose}."]
    if unreadable := corpus.rows["problem"].count():
        lines.append(f"Rows that could not be read, and so lack their columns: {unreadable:,}.")
    if output.suffix == ".xlsx" and topics.height > exports.MOST_SHEET_ROWS:
        lines.append(f"A sheet holds {exports.MOST_SHEET_ROWS:,} rows. The rest are in the next.")
    return "\n".join(lines)


def require_harmless(workspace: Workspace, output: Path) -> None:
    source, path = load_params(workspace.params).ingest.source, output.resolve()
    if source and not is_remote(source) and takes_in(source, workspace.root, path):
        raise InputError(f"The output {output} would be part of the source. Write it elsewhere.")
    if any(path.is_relative_to(workspace.root / folder) for folder in _OUR_FOLDERS):
        raise InputError(f"The output {output} would lie among the results. Write it elsewhere.")


def _released(release: Release) -> Folder:
    if damage := release.damage(
        (ASSIGNMENTS.name, ARRIVALS.name, TOPICS.name, CORPUS_MANIFEST.name)
    ):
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


def _narrowed(field: pa.Field) -> pa.Field:
    return field.with_type(pa.string()) if pa.types.is_large_string(field.type) else field


def _cells(corpus: Corpus, firsts: pl.Series | None) -> _Shards:
    """For each shard, its height, and each cell's `row`, `name`, `key` and `value`.

    In a survey, `firsts` tells which rows stand for their respondents.
    """
    for documents in corpus.documents():
        if firsts is not None:
            documents = as_asked(documents.filter(firsts.gather(documents["doc_row"])))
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


def _columns(
    shards: _Shards, added: Iterable[str], settings: IngestSettings, for_sheet: bool
) -> list[_Column]:
    """All that any row has, in the order in which they first appear."""
    names: dict[str, str] = {}
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for _, cells in shards:
        for (key, name), own in cells.group_by("key", "name", maintain_order=True):
            names[key] = name
            if for_sheet and not kinds[key]["code"]:
                kinds[key].update(_kinds(own["value"]))
    written = [plain_name(name) for name in names.values()]
    texts = [*settings.texts, settings.id_column, settings.conversation_column]
    are_text = {*(plain_name(str(column)) for column in texts if column is not None)}
    taken, columns = set(added), []
    for position, (key, name) in enumerate(names.items()):
        taken.add(title := next(each for each in titles(name) if each not in taken))
        is_text = not are_text.isdisjoint([written[position], str(position + 1)])
        is_typed = not (is_text or _CODES.intersection(name_words(name)[-1:])) and _is_typed(
            kinds[key]
        )
        columns.append(
            _Column(key, pa.field(title, pa.string(), metadata=exports.TYPED if is_typed else None))
        )
    return columns


def _kinds(values: pl.Series) -> Counter[str]:
    """How many are words, have a type, or only look so. Long whole numbers go by their length."""
    values = values.filter(values != "")
    likely = values.filter(values.str.contains(MAY_BE_TYPED))
    found = Counter({"words": len(values) - len(likely)})
    for value, times in likely.value_counts().rows():
        is_long = value.isdecimal() and len(value) >= _LONG_CODE
        found["code" if not sheet_value(value) else str(len(value)) if is_long else "typed"] += (
            times
        )
    return found


def _is_typed(kinds: Counter[str]) -> bool:
    """One 007 makes codes of a column's numbers, and so does one great length in all of them."""
    lengths = [kind for kind in kinds if kind.isdecimal()]
    are_codes = kinds["code"] or (len(lengths) == 1 and not kinds["typed"])
    return not are_codes and 2 * kinds["words"] <= kinds.total()


def _rows(shards: _Shards, columns: list[_Column], topics: pl.DataFrame) -> Iterator[pl.DataFrame]:
    first = 0
    for height, cells in shards:
        by_key, own = cells.partition_by("key", as_dict=True), []
        for column in columns:
            found = by_key.get((column.key,), cells.clear())
            values = pl.Series(dtype=pl.String).clear(height).scatter(found["row"], found["value"])
            own.append(values.alias(column.field.name))
        yield pl.DataFrame([*own, *topics.slice(first, height)])
        first += height
