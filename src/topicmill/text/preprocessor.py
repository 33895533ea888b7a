"""The fitted preprocessing, which turns any text into the token ids that the models know.

- Markup, URLs, mail addresses and the headings of a conversation's turns are dropped. A word that
  is hyphenated across a line end is rejoined.
- A word is a run of letters, marks and digits, normalised and in lower case. `bank's` becomes
  `bank`, and `l'école` becomes `école`.
- Stop words, words with digits and short words go. The least length is 3 in Latin, Cyrillic, Greek,
  Armenian and Georgian, 1 for kanji and Korean, and 2 otherwise and in Vietnamese.
- A language counts from 3% of the texts. In a mix, each row gets the rules of the language whose
  stop list has most of its words.
- With `preprocess.phrases`, two words are joined if they stand together at least 5 times, with a
  normalised PMI of 0.4 or more.
- A term must be in 2 training texts, in 3 from 2,000 texts on, and in 5 from 20,000. That is
  lowered for a tiny corpus, or if it leaves under 16 terms for each topic. A term that the last
  vocabulary had needs half as many.
- A long text is cut into passages of about `preprocess.passage_words` words, at the ends of
  paragraphs or sentences where it can be.
- A hash of the text and the seed decides whether it is held out, so it stays on its side as the
  corpus grows. It still gets its topics.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from topicmill.core.formats import FORMAT_VERSION, require_known_version
from topicmill.errors import InputError
from topicmill.text.boilerplate import Boilerplate, LeftOut
from topicmill.text.passages import Tokenised, cut, offsets, positions
from topicmill.text.phrases import join_phrases
from topicmill.text.subjects import LONGEST, Kind, kinds_by_words, plain
from topicmill.text.words import WordRules


class Passages(NamedTuple):
    """`table` has each passage's `number`, `start`, `end`, `tokens`, and its text as `doc_row`.

    `words` and `unknown_words` have one value per text.
    """

    table: pl.DataFrame
    words: np.ndarray
    unknown_words: np.ndarray


@dataclass(frozen=True)
class Preprocessor:
    rules: WordRules
    vocabulary: list[str]
    # None: documents are not cut.
    passage_words: int | None = 100
    phrases: list[str] = field(default_factory=list)
    # False if the documents came as counts, so that the order of their tokens means nothing.
    ordered: bool = True
    # None: nothing is left out.
    boilerplate: Boilerplate | None = None
    # Whether the models take each clause of a short text as a passage, or the text as one.
    by_clause: bool = False
    # False for a model that was published before mentions, and so must score as it did then.
    mentions: bool = True
    # The `plain` texts that the user says are answers, or are not.
    overruled: dict[str, bool] = field(default_factory=dict)

    def own_text(self, texts: Iterable[str | None]) -> list[str]:
        """Documents or passages without their boilerplate, for whatever reads sentences."""
        if self.boilerplate is None:
            return [text or "" for text in texts]
        return self.boilerplate.remove(_as_series(texts))

    def passages(self, texts: Iterable[str | None]) -> Passages:
        """Those passages that the pipeline makes of these texts that have a known term."""
        found = self.encode(self.as_passages(self.tokenise(texts)))
        return found._replace(table=found.table.filter(pl.col("tokens").list.len() > 0))

    def as_passages(self, tokens: Tokenised) -> Tokenised:
        """With the passages that the models take."""
        return tokens if self.by_clause else tokens.joining_clauses()

    def words(self, texts: Iterable[str | None]) -> list[list[str]]:
        """Each text's tokens after the filters, whether or not the vocabulary has them."""
        joined, _ = join_phrases(self.tokenise(texts), self.phrases)
        tokens = joined.terms[joined.ids].to_list()
        return [tokens[start:end] for start, end in pairwise(joined.word_offsets)]

    def term_spans(self, text: str) -> list[tuple[int, int, int]]:
        """The start, end and term id of each known term in the text, boilerplate or not."""
        words = self.rules.find(_as_series([text]))
        joined, absorbed = join_phrases(cut(words, self.passage_words), self.phrases)
        starts = words.characters(words.starts[~absorbed])
        ends = words.characters(words.ends[~np.roll(absorbed, -1)])
        ids = positions(joined.terms, self._terms)[joined.ids]
        spans = zip(starts.tolist(), ends.tolist(), ids.tolist(), strict=True)
        return [span for span in spans if span[2] >= 0]

    def encode(self, texts: Tokenised) -> Passages:
        texts, _ = join_phrases(texts, self.phrases)
        ids = positions(texts.terms, self._terms).take(texts.ids)
        known, unknown = ids >= 0, np.flatnonzero(ids < 0)
        bounds = offsets(texts.lengths)
        tokens = pa.LargeListArray.from_arrays(
            bounds - np.searchsorted(unknown, bounds), ids[known]
        )
        table = pl.DataFrame(
            {
                "number": np.arange(len(texts.ends)),
                "doc_row": texts.text_of_passage,
                "start": texts.starts,
                "end": texts.ends,
                "tokens": pl.Series(tokens),
            }
        )
        return Passages(
            table,
            np.diff(texts.word_offsets),
            np.diff(np.searchsorted(unknown, texts.word_offsets)),
        )

    def tokenise(self, texts: Iterable[str | None]) -> Tokenised:
        whole = _as_series(texts).fill_null("")
        words = self.rules.find(self.blanked(whole))
        tokens = cut(words, self.passage_words, self.rules.languages if self.mentions else ())
        if self.rules.given_terms or not self.mentions:
            return tokens
        kinds, text = tokens.kinds.copy(), tokens.text_of_passage
        rows = np.flatnonzero(tokens.ends - tokens.starts <= LONGEST)
        starts, ends = (pl.Series(own[rows]) for own in (tokens.starts, tokens.ends))
        kinds[rows] = kinds_by_words(whole.gather(text[rows]).str.slice(starts, ends - starts))
        for is_answer, kind in ((True, Kind.ANSWER), (False, Kind.NO_ANSWER)):
            kinds[self._are_overruled(whole, is_answer)[text]] = kind
        return replace(tokens, kinds=kinds)

    def blanked(self, texts: pl.Series) -> pl.Series:
        """With a space for each character of boilerplate."""
        if not self.boilerplate:
            return texts
        is_answer = pl.Series(self._are_overruled(texts, True))
        return texts.zip_with(is_answer, self.boilerplate.blank(texts))

    def _are_overruled(self, texts: pl.Series, is_answer: bool) -> np.ndarray:
        if not (listed := [text for text, own in self.overruled.items() if own == is_answer]):
            return np.zeros(len(texts), dtype=bool)
        return plain(texts).is_in(listed).to_numpy()

    @cached_property
    def _terms(self) -> pl.Series:
        return pl.Series(self.vocabulary, dtype=pl.String)

    def save(self, path: str | Path) -> None:
        content = {
            "format_version": FORMAT_VERSION,
            **_settings(self),
            "rules": _settings(self.rules),
            "boilerplate": self.boilerplate and _settings(self.boilerplate),
        }
        Path(path).write_text(json.dumps(content, ensure_ascii=False) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> "Preprocessor":
        try:
            content = json.loads(Path(path).read_text(encoding="utf-8"))
            require_known_version(content.pop("format_version"), path)
            if found := content.get("boilerplate"):
                left_out = [LeftOut(*item) for item in found["left_out"]]
                content["boilerplate"] = Boilerplate(left_out, found["examined"])
            return cls(WordRules(**content.pop("rules")), **{"mentions": False} | content)
        except InputError:
            raise
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is missing or damaged. Run `topicmill run`.") from error


def _settings(instance: Preprocessor | WordRules | Boilerplate) -> dict[str, object]:
    return {item.name: getattr(instance, item.name) for item in fields(instance)}


def _as_series(texts: Iterable[str | None]) -> pl.Series:
    if isinstance(texts, pl.Series | pa.Array | pa.ChunkedArray):
        return pl.Series(texts).cast(pl.String)
    # Half a surrogate pair has no UTF-8 form.
    whole = [text and text.encode(errors="replace").decode() for text in texts]
    return pl.Series(whole, dtype=pl.String)
