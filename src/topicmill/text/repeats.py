"""Finding the boilerplate of a corpus.

A common complaint repeats too. What gives boilerplate away is its place: a writer's sentence also
opens texts or stands alone, while a footer only follows, and a form's label only leads in.

With `preprocess.drop_boilerplate`, these are left out:

- Quoted replies, signatures, copyright lines, and translation notes with their originals.
- Placeholders such as "[deleted]", and a paragraph or joined column that only says "No Negative" or
  the like.
- Footers, notices and a form's labels that repeat in five distinct texts, and in one of every 200
  to 400. A sentence in the first person stays.
"""

import numpy as np
import polars as pl

from topicmill.text.boilerplate import (
    NOTE,
    Boilerplate,
    LeftOut,
    blank_forms,
    split_units,
    unit_key,
)

_LEAST_TEXTS = 5
_MOST_FINDINGS = 500
_END_CHARACTERS = 3000
# Room for a greeting before a text's first sentence, and for a name after its footer.
_GREETING_WORDS = 2
_NAME_WORDS = 6
_LONG_FOOTER_WORDS = 8
_NOTICE_WORDS = 12
_NEARLY_ALWAYS = 0.9
_FIRST_PERSON = (
    r"\b(?:i|my|me|ich|mein\w{0,2}|mich|mir|je|j|mon|mes|yo|mi|mis|mio|mia|meu|minha|ik|mijn)\b"
)
_FORM_LINE = r"^(?:#{1,6} |[-*] \[[ xX]\] |\*\*[^*]+\*\*:?$|\[[^\]]+\]$)"


def find_boilerplate(texts: pl.Series, copies: np.ndarray | None = None) -> Boilerplate:
    """From distinct texts. `copies` says how many rows have each."""
    own, forms = blank_forms(texts)
    own = own.str.strip_chars()
    ends = own.str.head(_END_CHARACTERS) + "\n" + own.str.tail(_END_CHARACTERS)
    units = split_units(ends.zip_with(own.str.len_chars() > 2 * _END_CHARACTERS, own))
    copies = np.ones(len(texts)) if copies is None else copies
    units = units.with_columns(copies=copies[units["row"].to_numpy()])
    repeats = _judge(_places(units, _least_texts(len(texts))), len(texts))
    found = [LeftOut(kind, "", count) for kind, count in forms.items()]
    found += [LeftOut(*row) for row in repeats["kind", "unit", "texts"].rows()]
    found.sort(key=lambda item: (-item.texts, item.kind, item.text))
    return Boilerplate(found[:_MOST_FINDINGS], len(texts))


def _least_texts(texts: int) -> int:
    """One text in 200 to 400. It rises in steps, so that a growing corpus keeps its findings."""
    return max(_LEAST_TEXTS, 1 << (texts // 400).bit_length())


def _places(units: pl.DataFrame, least: int) -> pl.DataFrame:
    """Each copy of a repeated unit, and how it stands in its text."""
    unit, key, words, repeats = map(pl.col, ("unit", "key", "words", "repeats"))
    units = units.with_columns(
        unit.str.strip_chars(),
        key=unit_key(unit),
        line=unit.str.ends_with("\n").shift(fill_value=False).cum_sum(),
    ).filter(key.str.contains(r"\p{L}"))
    # Without spaces, two characters are about a word.
    unspaced = key.str.count_matches(r"[\p{Han}\p{Hiragana}\p{Katakana}]") // 2
    units = units.with_columns(
        words=(key.str.count_matches(" ") + 1 + unspaced).cast(pl.Int64),
        texts=pl.col("row").n_unique().over("key"),
        label=key.str.ends_with(":"),
        form=unit.str.contains(_FORM_LINE),
    ).with_columns(repeats=pl.col("texts") >= least)
    units = units.filter(repeats.any().over("row"))
    prompt = pl.col("label") | pl.col("form")
    fresh = words * ~repeats
    lines = pl.col("line").n_unique().over("row")
    before = (words.cum_sum() - words).over("row")
    return units.with_columns(
        opens=(before <= _GREETING_WORDS) | prompt.shift(fill_value=False).over("row"),
        closes=fresh.cum_sum(reverse=True).over("row") <= _NAME_WORDS,
        apart=repeats.all().over("row", "line") & (lines > 1),
        with_others=fresh.sum().over("row") > 0,
        followed=pl.col("line") < pl.col("line").max().over("row"),
        in_form=(prompt & repeats).sum().over("row").gt(1) & (lines > 1),
    ).filter(repeats)


def _judge(places: pl.DataFrame, examined: int) -> pl.DataFrame:
    """The units that are boilerplate, each with its `kind` and its commonest spelling."""
    apart, words, copies = pl.col("apart"), pl.col("words"), pl.col("copies")

    def usually(condition: pl.Expr) -> pl.Expr:
        return (condition * copies).sum() >= _NEARLY_ALWAYS * copies.sum()

    impersonal = ~pl.col("key").str.contains(_FIRST_PERSON)
    leads_in = apart & pl.col("followed") & impersonal
    question = pl.col("unit").str.ends_with("?") & (pl.col("texts") > examined / 2)
    template = (
        pl.col("form") & (pl.col("in_form") | pl.col("unit").str.starts_with("["))
        | pl.col("label") & (pl.col("in_form") | leads_in)
        | question & leads_in
        | pl.col("unit").str.contains(f"^{NOTE}$") & pl.col("with_others") & impersonal
    )
    footer = ~pl.col("opens") & pl.col("closes") & (apart | (words >= _LONG_FOOTER_WORDS))
    long_line = words.sum().over("row", "line") >= _NOTICE_WORDS
    places = places.with_columns(notice=apart & long_line & pl.col("with_others"))
    judged = places.group_by("key").agg(
        pl.col("unit").mode().min(),
        pl.col("texts").first(),
        kind=pl.when(usually(template)).then(pl.lit("template"))
        .when(usually(footer & impersonal)).then(pl.lit("footer"))
        .when(usually(pl.col("notice") & impersonal)).then(pl.lit("notice")),
    )  # fmt: skip
    return judged.drop_nulls("kind")
