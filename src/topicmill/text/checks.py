"""Warnings about a corpus that will give poor topics as it is set up."""

import numpy as np

from topicmill.settings.languages import NO_LANGUAGE
from topicmill.text.mix import describe_mix

_SHORT_WORDS = 5


def language_warning(mix: dict[str, float], languages: list[str]) -> str | None:
    """`mix` is what the text looks like, and `languages` are those of the settings."""
    if languages == [NO_LANGUAGE] or set(mix) <= set(languages):
        return None
    likely = f"[{', '.join(mix)}]" if len(mix) > 1 else next(iter(mix))
    return (
        f"The text does not match the stop words of {', '.join(languages)}: it looks like "
        f"{describe_mix(mix)}. If so, set preprocess.language to {likely}."
    )


def length_warning(words: np.ndarray) -> str | None:
    """`words` has the number of kept words of each document that has text."""
    if not len(words) or (median := np.median(words)) >= _SHORT_WORDS:
        return None
    return (
        f"The texts are very short: half have at most {median:.0f} words after the filters. Join "
        "more columns in ingest.text_column, or set embed.sentences, for better topics."
    )
