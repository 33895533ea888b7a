"""A vocabulary that came with the documents."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GivenVocabulary:
    """The terms of a count matrix, and whether its documents' word order is known."""

    terms: list[str]
    ordered: bool
