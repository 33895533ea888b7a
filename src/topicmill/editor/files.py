"""The user's own files, read at one moment and saved only over what was read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from topicmill.core.atomic import replacing_durably
from topicmill.editor.revising import revised
from topicmill.errors import TopicmillError
from topicmill.model.curation.file import Curation, as_curation, read_curation
from topicmill.model.names import read_names
from topicmill.store.paths import CURATION, REVIEWS, TOPIC_NAMES, File, Folder
from topicmill.store.reviews import read_reviews, reviews_text

Contents = dict[File, bytes]


class Conflict(TopicmillError):
    """What was to be changed is no longer as the user saw it."""


def contents(folder: Folder) -> Contents:
    """A file that is absent is empty."""
    paths = {file: file.path(folder) for file in (CURATION, TOPIC_NAMES, REVIEWS)}
    return {file: path.read_bytes() if path.exists() else b"" for file, path in paths.items()}


@dataclass(frozen=True)
class OwnFiles:
    raw: Contents
    curation: Curation
    names: dict[int, str]
    reviews: pl.DataFrame

    @classmethod
    def read(cls, folder: Folder, last: "OwnFiles | None" = None) -> "OwnFiles":
        """What has not changed since the `last` reading is not parsed again."""
        readers = {CURATION: read_curation, TOPIC_NAMES: read_names, REVIEWS: read_reviews}
        known = (
            dict(zip(readers, (last.curation, last.names, last.reviews), strict=True))
            if last
            else {}
        )
        while True:
            raw = contents(folder)
            parsed: list[Any] = [
                known[file] if last and last.raw[file] == raw[file] else read(file.path(folder))
                for file, read in readers.items()
            ]
            if contents(folder) == raw:
                return cls(raw, *parsed)

    def with_edits(self, edits: Mapping[str, Any], names: dict[int, str]) -> "OwnFiles":
        raw, curation = dict(self.raw), as_curation(edits)
        for file, before, after in (
            (CURATION, self.curation.edits, curation.edits),
            (TOPIC_NAMES, self.names, names),
        ):
            if before != after:
                raw[file] = revised(raw[file], before, after)
        return replace(self, raw=raw, curation=curation, names=names)

    def with_reviews(self, reviews: pl.DataFrame) -> "OwnFiles":
        raw = self.raw | {REVIEWS: reviews_text(reviews).encode()}
        return replace(self, raw=raw, reviews=reviews)

    def has_edits_of(self, other: "OwnFiles") -> bool:
        """Whatever their comments."""
        return (self.curation.edits, self.names) == (other.curation.edits, other.names)


def save(folder: Folder, before: Contents, after: Contents) -> None:
    """When this returns, the files that differ are on the disk."""
    changed = [file for file in after if after[file] != before[file]]
    for place, file in enumerate(changed):
        with replacing_durably(file.path(folder)) as partial:
            partial.write_bytes(after[file])
            # A text editor takes no lock, so this is checked as late as can be.
            now = contents(folder)
            if other := next((f for f in changed[place:] if now[f] != before[f]), None):
                raise Conflict(f"{other.name} has been changed elsewhere. Look, and try again.")
