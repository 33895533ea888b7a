"""The columns that could be the text, weighed against each other.

An empty `ingest.text_column` keeps its simpler rule, so that a workspace never changes its column.
`init` and `preview` use this one, and write down what it chooses.
"""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from topicmill.errors import InputError
from topicmill.settings.sections import Column
from topicmill.sources.cells import own_words
from topicmill.sources.columns import (
    column_of,
    is_prose,
    name_words,
    names_text,
    setting_for,
    wordiness,
)
from topicmill.sources.grids import Table

_REPLY = re.compile(
    r"\b(?:repl(?:y|ies)|resolution|(?:developer|owner|agent|company|business|management|manager"
    r"|staff|host|seller|merchant|support|internal|work) (?:public )?"
    r"(?:respons|answer|comment|note)\w*|(?:response|answer) (?:from|by|to)"
    r"|(?:antwort|réponse|respuesta|risposta|resposta) (?:des|vom|du|del|do))\b"
)
_TITLE = re.compile(r"\b(?:title|subject|summary|headline|titel|betreff|titre|título)\b")
_SIDE_BOX = re.compile(r"\b(?:other|specify|else|additional|further)\b|\d text$")
_ASKED = re.compile(
    r"^q ?\d|\b(?:what|why|how|please|(?:dis)?like[sd]?|pros|cons|improve\w*|suggestions?|open)\b"
)
_SPARSE = 1 / 3
_MOST_SHOWN = 20


class WhichText(InputError):
    """Several columns could be the text, and only the user can say which is meant."""


@dataclass(frozen=True)
class Candidate:
    position: int
    name: str
    # The question that a survey tool keeps under the name.
    wording: str
    cells: list[str]
    # What a setting calls it.
    setting: Column

    @property
    def fill(self) -> float:
        return sum(map(bool, self.cells)) / len(self.cells)

    @property
    def about(self) -> str:
        return " ".join(name_words(f"{self.wording} {self.name}"))

    @property
    def is_question(self) -> bool:
        return "?" in self.name + self.wording or bool(_ASKED.search(self.about))

    def __str__(self) -> str:
        wording = f" ({self.wording[:80]!r})" if self.wording not in ("", self.name) else ""
        example = " ".join(next(filter(None, self.cells), "")[:200].split())[:70]
        return f"{self.name[:200]!r}{wording}: {self.fill:.0%} filled, such as {example!r}"


def candidates(table: Table, usual: int | None, taken: set[int]) -> list[Candidate]:
    """The columns of prose, and the `usual` one. Those with the most words come first."""
    rows = [row for row in table.sample if len(row) >= len(table.names) - 1] or table.sample
    found = []
    for at, name in enumerate(table.names):
        cells = [own_words(cell).strip() for cell in column_of(rows, at)]
        if cells and (at == usual or (at not in taken and is_prose(cells))):
            wording = "".join(table.wordings[at : at + 1]).strip()
            found.append(Candidate(at, name.strip(), wording, cells, setting_for(table.names, at)))
    return sorted(found, key=lambda column: -column.fill * wordiness(column.cells))


def likeliest(columns: list[Candidate], usual: int | None) -> list[Candidate]:
    """One column if it is clearly the text, and otherwise all that could be."""
    pool = [c for c in columns if c.is_question or not _REPLY.search(c.about)] or columns
    bodies = [c for c in pool if c.is_question or not _TITLE.search(c.about)]
    least = _SPARSE * max((c.fill for c in bodies), default=0)
    pool = [
        c
        for c in pool
        if c.fill >= least or (c.position == usual and not _SIDE_BOX.search(c.about))
    ]
    if first := next((c for c in pool if c.position == usual), None):
        return [c for c in pool if c is first or (c in bodies and _rivals(c, first))]
    named = [c for c in pool if c in bodies and (c.is_question or names_text(c.name))]
    return named if usual is not None and named else pool


def _rivals(other: Candidate, first: Candidate) -> bool:
    is_about_first = first.about in ("description", "body") and other.about.startswith("comment")
    is_nested = other.name.count(".") > first.name.count(".")
    if first.about == "text" or is_about_first or is_nested:
        return other.is_question
    # Length alone does not decide: a reply is often longer than what it answers.
    is_peer = not names_text(first.name) and 4 * wordiness(other.cells) > wordiness(first.cells)
    if not (is_peer or other.is_question or names_text(other.name)):
        return False
    return not _is_copy(other.cells, first.cells)


def _is_copy(cells: Sequence[str], others: Sequence[str]) -> bool:
    """As an HTML, a shortened or a cleaned form of the same text is."""
    shared = words = 0
    for pair in zip(cells, others, strict=False):
        own, other = (set(re.findall(r"\w+", cell[:2000].lower())) for cell in pair)
        shared, words = shared + len(own & other), words + min(len(own), len(other))
    return shared > 0.7 * words


def ask(source: str, likely: list[Candidate], columns: list[Candidate]) -> WhichText:
    listed = [*likely, *(column for column in columns if column not in likely)]
    lines = [f"  {column}" for column in listed[:_MOST_SHOWN]]
    if len(listed) > _MOST_SHOWN:
        lines.append(f"  and {len(listed) - _MOST_SHOWN} more")
    names = [column.setting for column in sorted(likely[:5], key=lambda column: column.position)]
    return WhichText(
        "\n".join(
            [
                f"{source}: several columns could be the text. Which is meant?",
                *lines,
                "Name one, or a list to join:",
                f"  --set {_typed(f'ingest.text_column={likely[0].setting}')}",
                "Or make each answer a document of its own:",
                f"  --set {_typed(f'ingest.questions={json.dumps(names, ensure_ascii=False)}')}",
            ]
        )
    )


def _typed(option: str) -> str:
    return shlex.quote("".join(c if c.isprintable() else " " for c in option))
