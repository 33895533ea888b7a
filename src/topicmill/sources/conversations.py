"""Conversations: keeping one side of them, and joining messages that have a row each.

Messages are joined by their times, or else in the file's order. The document has the conversation's
id, its earliest date, and the cells of its first message that counts. It may go on in another file,
where a repeated message counts once. A file's messages are held in memory.

The speaker is in `ingest.speaker_column`, or in the column that has the wanted speakers, in a
list's `role` or `author`, in a caption's voice tag, or in a turn's heading. "Ann Lee (Customer)"
goes by either name. If no one has a wanted name, the run stops and lists the names.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from topicmill.sources import limits
from topicmill.sources.cells import nested_turns, own_words, tidy, ungarble
from topicmill.sources.columns import column_of, name_words, plain_name
from topicmill.sources.dates import in_order_of_time
from topicmill.sources.grids import Table
from topicmill.sources.row import Row
from topicmill.text.turns import Turn, split_turns

_MOST_NAMES_HEARD = 1000
_SPEAKER_NAMES = {"speaker", "sender", "role", "author", "from", "actor", "participant"}


def is_among(speaker: str, wanted: Sequence[str]) -> bool:
    """Someone called "Ann Lee (Customer)" goes by either name."""
    names = {plain_name(name) for name in (speaker, *re.split("[()]", speaker))}
    return any(plain_name(name) in names for name in wanted)


def speaker_column(table: Table, wanted: Sequence[str], texts: Sequence[int]) -> int | None:
    """The column that has the wanted speakers, or else is named as if it had."""
    columns = [at for at in range(len(table.names)) if at not in texts]
    # A table of whole transcripts may have "customer" as a column's value too.
    cells = column_of(table.sample, texts[0])[:20]
    if 2 * sum(bool(nested_turns(cell) or split_turns(cell)) for cell in cells) > len(cells):
        return None
    named = [at for at in columns if _SPEAKER_NAMES & set(name_words(table.names[at]))]
    for at in [*named, *columns]:
        if any(is_among(cell[:200], wanted) for cell in set(column_of(table.sample, at))):
            return at
    return next(iter(named), None)


class Side:
    """The speakers whose words count. With none named, that is everyone."""

    def __init__(self, wanted: Sequence[str] | None, heard: set[str]) -> None:
        self._wanted, self._heard = wanted, heard

    def has(self, speaker: str) -> bool:
        if not self._wanted:
            return True
        counts = is_among(speaker, self._wanted)
        if speaker and (counts or len(self._heard) < _MOST_NAMES_HEARD):
            self._heard.add(speaker)
        return counts

    def words(self, turns: Iterable[Turn]) -> str:
        return tidy("\n\n".join(turn.text for turn in turns if self.has(turn.speaker)))

    def of_text(self, text: str, cell: str = "") -> str:
        """A text that has no turns stays whole."""
        turns = self._wanted and (nested_turns(cell) or split_turns(text))
        return self.words(turns) if turns else text

    def of_rows(self, rows: Iterable[Row], speaker: int | None, texts: list[int]) -> Iterator[Row]:
        """Others' rows stay, without a text. `speaker` and `texts` are places among the cells."""
        for row in rows:
            if row.problem:
                yield row
            elif speaker is not None:
                yield row if self.has(tidy(row.cell(speaker))) else row.with_text("")
            else:
                cells = [row.cell(at) for at in texts]
                parts = [self.of_text(tidy(own_words(cell)), cell) for cell in cells]
                yield row.with_text(tidy(ungarble("\n\n".join(filter(None, parts)))))


def join_messages(messages: Iterable[Row], id_place: int) -> Iterator[Row]:
    """A row for each conversation's id. A message with no id stays alone."""
    conversations: dict[str | int, list[Row]] = {}
    for position, row in enumerate(messages):
        key = position if row.problem else tidy(row.cell(id_place)) or position
        conversations.setdefault(key, []).append(row)
    for name, rows in conversations.items():
        yield _joined(name, rows) if isinstance(name, str) else rows[0]


def join_across_files(rows: Iterable[Row], parts: dict[str, int]) -> Iterator[Row]:
    """`parts` counts the files of each conversation that is in several. Others pass through."""
    waiting: dict[str, list[Row]] = {}
    for row in rows:
        if row.problem or row.doc_id not in parts:
            yield row
            continue
        waiting.setdefault(row.doc_id, []).append(row)
        if len(waiting[row.doc_id]) == parts[row.doc_id]:
            yield _joined(row.doc_id, _without_overlaps(waiting.pop(row.doc_id)))
    yield from (_joined(name, _without_overlaps(own)) for name, own in waiting.items())


def _without_overlaps(parts: list[Row]) -> list[Row]:
    """Exports that overlap both have some of the messages."""
    seen: set[str] = set()
    trimmed = []
    for at in in_order_of_time([part.date for part in parts]):
        messages = parts[at].text.split("\n\n")
        text = "\n\n".join(message for message in messages if message not in seen)
        trimmed.append(parts[at].with_text(text))
        seen.update(messages)
    return trimmed


def _joined(name: str, rows: list[Row]) -> Row:
    """It has the place and the cells of the first message that counts.

    Its date is the earliest, and its rating the latest.
    """
    rows = [rows[at] for at in in_order_of_time([row.date for row in rows])]
    first = next((row for row in rows if row.text), rows[0])
    text = "\n\n".join(row.text for row in rows if row.text)
    limits.check_document_length(len(text), f"{first.where}, with its conversation,")
    known: dict[str, Any] = {
        role: next(filter(None, (getattr(row, role) for row in order)), "")
        for role, order in (
            *(("date", rows), ("label", [first, *rows]), ("group", [first, *rows])),
            ("rating", rows[::-1]),
        )
    }
    return first._replace(text=text, doc_id=name, **known)
