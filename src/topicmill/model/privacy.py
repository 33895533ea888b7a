"""How one corpus is masked: whether a name is private depends on its texts and its columns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from topicmill.model.corpus import Corpus
from topicmill.sources.people import are_people, names_people
from topicmill.text.masking import Masker, mask, mask_phrases
from topicmill.text.name_model import NO_MODEL, NameModel, chosen_model
from topicmill.text.names import NameMasker, without_words
from topicmill.text.suspects import Evidence

_MOST_TEXTS, _MOST_CHARACTERS, _LONGEST_TEXT = 50_000, 8_000_000, 200_000
_MOST_ROWS, _VALUES_JUDGED = 100_000, 500
_WORD = r"[\p{L}\p{M}]+"
_UP_TO_FIVE_WORDS = rf"^{_WORD}(?:[ ,.'’_-]+{_WORD}){{0,4}}\.?$"
# "Ann Lee", "de Vries" and "ann.lee", and not "Trump is wrong".
_NO_PROSE = r"^\S+$|^(?:(?:\p{Ll}{2,3} )*\p{Lu}\S* ?)+$"


@dataclass(frozen=True)
class Masks:
    """By default, they change nothing.

    `text` is for prose, `phrase` for names and our own messages, and `reference` for ids and files.
    `label` leaves names, for a column that the user chose. `private` gives the names in phrases.
    """

    text: Masker = str
    phrase: Masker = str
    reference: Masker = str
    label: Masker = str
    private: Callable[[Iterable[str]], set[str]] = lambda _: set()

    def terms(self, terms: Sequence[str]) -> list[str]:
        words = self.private(terms)
        return [without_words(t if t.isalpha() else self.label(t), words) for t in terms]

    def without_people(self, lists: Sequence[Sequence[str]]) -> list[list[str]]:
        """The terms that are nobody's name."""
        words = self.private(term for terms in lists for term in terms)
        return [[term for term in own if without_words(term, words) == term] for own in lists]


def masks_of(
    corpus: Corpus, languages: Sequence[str], enabled: bool, with_model: bool = True
) -> Masks:
    """`enabled` is `report.mask_personal_data`. Without the model, more words count as names."""
    if not enabled:
        return Masks()
    # Counts have no prose to tell a name by.
    if corpus.given or chosen_model() == NO_MODEL:
        return Masks(mask, mask_phrases, mask, mask)

    def make() -> Masks:
        kept = corpus.shelf.cache and corpus.shelf.cache / "names.txt"
        model = NameModel(chosen_model() if with_model else None, kept)
        names = NameMasker(languages, lambda: _evidence(corpus), model)
        return Masks(names, names.phrases, names.reference, mask, names.private)

    return corpus.kept(("masks", with_model), (*languages, chosen_model()), make)


def _evidence(corpus: Corpus) -> Evidence:
    hashes = corpus.hashes.head(_MOST_TEXTS)
    sizes = corpus.facts_of(hashes, "characters")["characters"].fill_null(0).to_numpy()
    hashes = hashes.filter(np.cumsum(sizes.clip(max=_LONGEST_TEXT)) <= _MOST_CHARACTERS)
    texts = corpus.facts_of(hashes, "text", longest=_LONGEST_TEXT)["text"].fill_null("")
    in_columns, people = set[str](), set[str]()
    for header, values in _columns(corpus):
        names = values.filter(values.str.contains(_UP_TO_FIVE_WORDS))
        some = values.gather_every(len(values) // _VALUES_JUDGED + 1)
        if len(names) and (names_people(header) or are_people(some)):
            people |= _words(names)
        in_columns |= _words(names.filter(names.str.contains(_NO_PROSE)))
    return Evidence(texts, in_columns | people, people)


def _columns(corpus: Corpus) -> Iterable[tuple[str, pl.Series]]:
    """Each header with its distinct values. A column of texts has nulls, and is left out."""
    rows = corpus.written.select(pl.col("cells_hash").unique().sort().head(_MOST_ROWS))
    cells = corpus.cells_of(rows).explode().drop_nulls().struct.unnest().unique()
    for (header,), own in cells.sort("name", "value").group_by("name", maintain_order=True):
        if not own["value"].has_nulls():
            yield header, own["value"].str.strip_chars()
    for role in ("group", "label"):
        yield role, corpus.written[role].drop_nulls().unique().sort()


def _words(values: pl.Series) -> set[str]:
    return set(values.str.to_lowercase().str.extract_all(_WORD).explode().drop_nulls())
