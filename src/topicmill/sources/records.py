"""JSON and JSON Lines, as tables of their records."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from topicmill.settings.sections import IngestSettings
from topicmill.sources import limits
from topicmill.sources.cells import as_cell
from topicmill.sources.columns import count_words, named_columns, plain_name
from topicmill.sources.files import SourceFile, Unreadable, unfenced
from topicmill.sources.grids import SAMPLE_ROWS, Table
from topicmill.sources.row import Record

_OPENING_FENCE = re.compile(r"\A\s*```\w*\s*")
# Numbers stay as they are written, so that a long id keeps its digits.
_JSON = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)


def open_json(file: SourceFile, settings: IngestSettings) -> Table:
    """JSON or JSON Lines, since exports give either one either extension."""
    with file.open_text() as stream:
        start = _OPENING_FENCE.sub("", stream.read(limits.MEGABYTE)).lstrip()
    as_named = file.kind == "jsonl" and not re.match(r"\[\s*[\n{]", start)
    if as_named or re.match(r"\{[^\n]*\}\s*\n\{", start):
        return _json_lines(file, settings)
    limits.check_file_size(file.size(), limits.MOST_JSON_BYTES, file.name, "Save it as JSON Lines.")
    with file.open_text() as stream:
        text = stream.read()
    if fence := _OPENING_FENCE.match(text):
        text = text[fence.end() :].rstrip().removesuffix("```")
    try:
        content = _JSON.decode("[]" if not start else text)
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not valid JSON: {error}") from error
    rows = _json_rows(content, settings, file)
    if isinstance(content, dict) and not (rows and rows[0] is content):
        for key, value in content.items():
            if isinstance(value, str) and count_words(value) >= 5:
                file.leave(f"its list of records is read, and {key!r} is left out")
    return _objects(enumerate(rows, start=1), settings)


def _json_rows(content: Any, settings: IngestSettings, file: SourceFile) -> list[Any]:
    """The records of a JSON file, in the shapes that APIs and pandas write."""
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    if {"columns", "data"} <= content.keys():
        return [dict(zip(content["columns"], row, strict=True)) for row in content["data"]]
    values = list(content.values())
    lists = {key: value for key, value in content.items() if isinstance(value, list)}
    found = _record_lists(content)
    # Lists of one name in several objects belong to records that are stored under their ids.
    endings = Counter(key.rpartition(".")[2] for key in found)
    found = {k: v for k, v in found.items() if k in lists or endings[k.rpartition(".")[2]] == 1}
    # An object that says more than its lists do is a document with tags, not their wrapper.
    if found and 2 * sum(map(_words_in, found.values())) >= _words_in(content):
        return _main_list(found, settings, file)
    if values and len(lists) == len(values) and len(set(map(len, values))) == 1:
        return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
    if len(lists) == 1 and all(_words_in(v) <= 3 for v in values if not isinstance(v, list)):
        # Texts beside a note on where they are from. Tags beside a short text are not this.
        [(key, texts)] = lists.items()
        if _words_in(texts) > len(texts[:SAMPLE_ROWS]) * 2:
            return [{key: text} for text in texts]
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdecimal() for value in values for key in value):
            return [{name: content[name].get(key) for name in content} for key in values[0]]
        if len(values) == 1:
            return _json_rows(values[0], settings, file)
        return [{"key": key, **value} for key, value in content.items()]
    return [content]


def _main_list(
    lists: dict[str, list[Any]], settings: IngestSettings, file: SourceFile
) -> list[Any]:
    """The list with the wanted keys or else the most prose, and all lists that have its keys."""
    wanted = {name.partition(".")[0] for name in named_columns(settings)}
    keys = {
        name: {plain_name(key) for row in rows[:SAMPLE_ROWS] if type(row) is dict for key in row}
        for name, rows in lists.items()
    }
    prose = {name: _words_in(rows, least=2) for name, rows in lists.items()}
    main = max(lists, key=lambda name: (wanted <= keys[name], prose[name], len(lists[name])))
    records = []
    for name, rows in lists.items():
        if name == main or (prose[name] and keys[name] == keys[main]):
            records += rows
        elif prose[name]:
            file.leave(f"its list {main!r} is read, and not the {len(rows):,} of {name!r}")
    return records


def _record_lists(content: dict[str, Any], prefix: str = "") -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for key, value in content.items():
        if isinstance(value, dict):
            found |= _record_lists(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            found[prefix + key] = value
    return found


def _words_in(value: Any, least: int = 0) -> int:
    """In the strings that have at least so many."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value[:SAMPLE_ROWS]
        return sum(_words_in(item, least) for item in items)
    words = count_words(value) if isinstance(value, str) else 0
    return words if words >= least else 0


def _json_lines(file: SourceFile, settings: IngestSettings) -> Table:
    def parse(line: str) -> Any:
        try:
            return _JSON.decode(line.lstrip("\ufeff").rstrip(", \n"))
        except (json.JSONDecodeError, RecursionError):
            return Unreadable("not valid JSON, so the row may be cut short")

    numbered = enumerate(unfenced(file.lines()), start=1)
    return _objects(((n, parse(line)) for n, line in numbered if not line.isspace()), settings)


def _objects(values: Iterator[tuple[int, Any]], settings: IngestSettings) -> Table:
    """Records as a table. Nested keys are joined with dots, and a missing key is a blank cell."""
    spellings: dict[str, str] = {}
    plain: dict[str, str] = {}

    def flatten(value: Any, prefix: str = "") -> dict[str, str]:
        if isinstance(value, list) and not prefix:
            value = {str(position): item for position, item in enumerate(value, start=1)}
        if not isinstance(value, dict):
            name = prefix[:-1] or "text"
            if name not in plain:
                plain[name] = plain_name(name)
                spellings.setdefault(plain[name], name)
            return {plain[name]: value if type(value) is str else as_cell(value)}
        if not prefix and value.get("text") == "" and value.get("type") == "message":
            # In chat exports, what a bot says is beside its empty text.
            value = value | {"text": value.get("blocks") or value.get("attachments") or ""}
        return {k: v for key in value for k, v in flatten(value[key], f"{prefix}{key}.").items()}

    flat = ((n, value if isinstance(value, Unreadable) else flatten(value)) for n, value in values)
    head = list(islice(flat, SAMPLE_ROWS))
    # A key that the settings name may be absent from the first records.
    wanted = named_columns(settings)
    wanted -= {name for name in wanted for key in spellings if key.startswith(f"{name}.")}
    while len(head) < 50 * SAMPLE_ROWS and wanted - spellings.keys() and (row := next(flat, None)):
        head.append(row)
    if head and not spellings:
        raise Unreadable("it holds no JSON records")
    keys, known = list(spellings), set(spellings)

    def rows(positions: Sequence[int], among: Any = None) -> Iterator[Record]:
        for number, cells in among or chain(head, flat):
            if isinstance(cells, Unreadable):
                yield Record(number, [""] * len(positions), str(cells))
            else:
                late = None
                if len(spellings) > len(keys):
                    late = {spellings[key]: cells[key] for key in cells if key not in known}
                yield Record(number, [cells.get(keys[at], "") for at in positions], None, late)

    sample = [record.cells for record in rows(range(len(keys)), head[:SAMPLE_ROWS])]
    return Table([spellings[key] for key in keys], sample, rows)
