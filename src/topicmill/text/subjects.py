"""What has no subject: a non-answer, or bare praise or blame. By its words, and by its meaning."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl

from topicmill.core.vectors import unit
from topicmill.text import stock

# Anything longer says something.
LONGEST = 70
# A text must be nearer to an example than examples usually are to each other, by this cosine.
_NEARER = 0.03
# Sentence models put opposites close together, so blame must be this much nearer than praise.
_LEAD_OF_BLAME = 0.1
# A model is not asked unless so many examples are nearest to one of their own kind.
_LEAST_AGREEMENT = 0.5
_ONLY_SIGNS = r"^(?:[\p{P}\s]+|-\d{1,4}(?:\.0)?|9{1,3}[789](?:\.0)?|[xX]+|#?(?i:n/?a|nan|null))$"


class Kind(IntEnum):
    """Of a passage. One that has several clauses is of their lowest kind."""

    # The user says that it is an answer, whatever it looks like.
    ANSWER = -1
    SUBJECT = 0
    PRAISE = 1
    BLAME = 2
    NO_ANSWER = 3
    # Nothing of the writer's own is left to read.
    BLANK = 4


GENERAL = {"praise": Kind.PRAISE, "blame": Kind.BLAME}


def plain(texts: pl.Series) -> pl.Series:
    """What two spellings of one answer share."""
    words = texts.str.to_lowercase().str.replace_all(r"['’]", "")
    words = words.str.replace_all(r"[^\p{L}\p{M}\p{N}]+", " ").str.strip_chars()
    return words.zip_with(words != "", texts.str.strip_chars())


def kinds_by_words(texts: pl.Series) -> np.ndarray:
    frame = pl.DataFrame({"text": texts.str.strip_chars(), "words": plain(texts).str.split(" ")})
    return frame.select(_kind_by_words()).to_series().to_numpy()


@cache
def _kind_by_words() -> pl.Expr:
    lists = {name: plain(pl.Series(own.split())) for name, own in _data()["words"].items()}
    word = pl.element()

    def has(*names: str, only: bool = False) -> pl.Expr:
        listed = pl.concat(lists[name] for name in names).to_list()
        found = pl.col("words").list.eval(word.is_in(listed))
        return found.list.all() if only else found.list.any()

    answers = pl.col("text").str.replace_all(r"\s*[/,;.!?\"…]+[\s/,;.!?\"…]*", "/")
    is_none = answers.str.strip_chars("/").str.contains(rf"^{stock.NO_ANSWER}$")
    is_none |= pl.col("text").str.contains(rf"^{stock.NO_ANSWER}$|{_ONLY_SIGNS}")
    # In "Not really, all good", the negation belongs to something else.
    is_bare = has(*lists, only=True) & ~(has("negation") & pl.col("text").str.contains(","))
    kinds = (
        pl.when(is_none).then(Kind.NO_ANSWER.value)
        .when(~is_bare | (has("praise") == has("blame"))).then(Kind.SUBJECT.value)
        .when(has("praise") != has("negation")).then(Kind.PRAISE.value)
        .otherwise(Kind.BLAME.value)
    )  # fmt: skip
    return kinds.cast(pl.Int8)


@dataclass(frozen=True)
class Examples:
    """Those of each kind, as one sentence model reads them."""

    middle: np.ndarray
    points: np.ndarray
    kinds: np.ndarray

    @classmethod
    def of(cls, encode: Callable[[Sequence[str]], np.ndarray]) -> "Examples":
        given = _data()["examples"]
        vectors = encode([text for texts in given.values() for text in texts]).astype(np.float64)
        kinds = np.repeat([Kind[name.upper()] for name in given], [*map(len, given.values())])
        # Some models put all texts in a narrow cone, so only the offsets from its middle count.
        return cls(middle := vectors.mean(axis=0), unit(vectors - middle), kinds.astype(np.int8))

    @cached_property
    def least_likeness(self) -> float:
        """Each model has a scale of its own."""
        likeness = self.points @ self.points.T
        # Two that a model cannot tell apart at all do not vouch for each other.
        likeness[likeness > 1 - 1e-6] = -1
        if np.mean(self.kinds[likeness.argmax(axis=1)] == self.kinds) < _LEAST_AGREEMENT:
            return np.inf
        return float(np.median(likeness.max(axis=1))) + _NEARER

    def kinds_of(self, vectors: np.ndarray) -> np.ndarray:
        likeness = unit(vectors - self.middle) @ self.points.T
        kinds, best = self.kinds[likeness.argmax(axis=1)], likeness.max(axis=1)
        lead = best - likeness[:, self.kinds == Kind.PRAISE].max(axis=1)
        return kinds * (
            (best >= self.least_likeness) & ((kinds != Kind.BLAME) | (lead >= _LEAD_OF_BLAME))
        )


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads((files("topicmill.text") / "data/no_subject.toml").read_text("utf-8"))
