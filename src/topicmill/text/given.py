"""A vocabulary that came with the documents."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

_METADATA_KEY = b"topicmill.vocabulary"


@dataclass(frozen=True)
class GivenVocabulary:
    """The terms of a count matrix, and whether its documents' word order is known."""

    terms: list[str]
    ordered: bool

    def as_metadata(self) -> dict[bytes, str]:
        """For the Parquet file of the documents, which carries it to the next stage."""
        return {_METADATA_KEY: json.dumps([self.terms, self.ordered])}

    @classmethod
    def from_metadata(cls, metadata: Mapping[bytes, bytes]) -> "GivenVocabulary | None":
        return cls(*json.loads(metadata[_METADATA_KEY])) if _METADATA_KEY in metadata else None
