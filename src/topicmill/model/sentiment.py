"""Each mention's sentiment. The judge is made once, so that no old row's sentiment changes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np
import polars as pl

from topicmill.core.fingerprint import value_digest
from topicmill.embeddings.classifiers import open_classifier
from topicmill.errors import InputError, PassingError
from topicmill.model.parts import Piece
from topicmill.model.reading import Reading
from topicmill.model.sample import as_matrix
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.spans import wording
from topicmill.sentiment.judge import SENTIMENTS, Judge, Link, example_words
from topicmill.settings.sections import SentimentSettings
from topicmill.text.mix import are_foreign
from topicmill.text.preprocessor import Preprocessor

_TEACHERS_LANGUAGE = "en"
# The teacher costs four times as much as a sentence vector, so it reads a part of the passages.
_MOST_LESSONS, _LEAST_LESSONS, _MOST_CHARACTERS = 3000, 100, 150_000
_MOST_PASSAGES = 10_000
_SENTENCE = r"[^.!?\n]*\w[^.!?\n]*[.!?]*"
_TURN = (
    r"(?i)\b(?:but|however|(?:al)?though|whereas|yet|except|despite|unfortunately|sadly"
    r"|aber|(?:je)?doch|allerdings|obwohl|sondern|leider)\b"
)
_SUREST = 1e-4

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sentiment:
    """With no `judge`, none is judged. `recipe` is a digest of the settings it was made under."""

    judge: Judge | None = None
    languages: list[str] = field(default_factory=list)
    recipe: str = ""

    @cached_property
    def digest(self) -> str:
        arrays = vars(self.judge).values() if self.judge else ()
        return value_digest([self.languages, *(sha256(a.tobytes()).hexdigest() for a in arrays)])

    def of(self, preprocessor: Preprocessor, texts: pl.DataFrame, spans: pl.DataFrame) -> pl.Series:
        """For spans with `start`, `end`, any `vector`, and a place in `texts` as `doc_row`.

        `texts` needs its `text` only if the caller needs their sentiment.
        """
        found = pl.repeat(None, spans.height, dtype=pl.String, eager=True)
        if not self.judge or "text" not in texts:
            return found
        text = texts["text"].fill_null("")
        places = np.flatnonzero(_are_in(self.languages, preprocessor, text)[spans["doc_row"]])
        if not len(places):
            return found
        spans = spans[places]
        said = wording(preprocessor, text, spans).to_list()
        classes = self.judge.classes(said, _vectors(spans), _links(text, spans).to_numpy())
        return found.scatter(places, pl.Series(SENTIMENTS).gather(classes))


def judged_languages(languages: Sequence[str], pin: SentencePin) -> list[str]:
    """Those in which it has been measured. German rests on the sentence vectors."""
    is_multilingual = "multilingual" in (pin.name or "").lower() and not pin.static
    shown = ("en", "de") if is_multilingual else ("en",)
    return [language for language in shown if language in languages]


def learn_sentiment(
    reading: Reading, settings: SentimentSettings, earlier: Sentiment | None, home: Path
) -> Sentiment:
    """`earlier` stays if it was made under the same settings."""
    pin, rules = reading.sentences, reading.preprocessor.rules
    languages = judged_languages(rules.languages, pin)
    if not settings.enabled or not languages or rules.given_terms:
        return Sentiment()
    recipe = value_digest([settings.teacher, pin.recipe, languages])
    if earlier and earlier.recipe == recipe:
        return earlier
    judge = Judge.of_examples(languages, pin.encode if pin.name else None)
    sample = _sample(reading, languages)
    taught = _taught(judge, _lessons(sample), pin, settings, home)
    # The examples' words alone are too few to go by.
    if not (taught or pin.name):
        return Sentiment()
    clauses = sample["text"].to_list(), _vectors(sample), sample["link"].to_numpy()
    return Sentiment((taught or judge).adapted(*clauses), languages, recipe)


def _taught(
    judge: Judge, lessons: pl.DataFrame, pin: SentencePin, settings: SentimentSettings, home: Path
) -> Judge | None:
    if not settings.teacher or lessons.is_empty():
        return None
    folder = home / Path(settings.teacher).expanduser()
    try:
        name = str(folder) if folder.is_dir() else settings.teacher
        teacher = open_classifier(name, "sentiment teacher")
    except (InputError, PassingError) as error:
        if "teacher" in settings.model_dump(exclude_defaults=True):
            raise
        logger.warning("%s %s", error, _without_teacher(pin))
        return None
    labels = [label.lower() for label in teacher.labels]
    if not {"positive", "negative"} <= {*labels}:
        raise InputError(
            f"sentiment.teacher needs the labels positive and negative, and has {teacher.labels}."
        )
    texts = lessons["text"].to_list()
    logs = np.log(teacher.of_texts(texts).clip(_SUREST))
    odds = logs[:, labels.index("positive")] - logs[:, labels.index("negative")]
    logger.info("Sentiment was learned from %s passages.", f"{len(texts):,}")
    return judge.taught(texts, _vectors(lessons), odds)


def _without_teacher(pin: SentencePin) -> str:
    if not pin.name:
        return "No sentiment is judged until it can be had, or embed.sentences is set."
    return "Sentiment is a little less accurate without it. `refresh --full` tries again."


def _sample(reading: Reading, languages: Sequence[str]) -> pl.DataFrame:
    """Some texts' passages, in order: each `text`, `link`, any `vector`, and if it `is_taught`."""
    corpus, preprocessor = reading.corpus, reading.preprocessor

    def read(piece: Piece) -> pl.DataFrame:
        own, passages = reading.passages(piece.part, piece.rows)
        texts = corpus.text_of(own["text_hash"])
        passages = passages.filter(_are_in(languages, preprocessor, texts)[passages["doc_row"]])
        return passages.select(
            *("key", "^vector$"),
            text=wording(preprocessor, texts, passages),
            link=_links(texts, passages),
            is_taught=_are_in([_TEACHERS_LANGUAGE], preprocessor, texts)[passages["doc_row"]],
        )

    hashes = corpus.hashes.head(_MOST_LESSONS)
    return pl.concat(reading.each(read, "Reading passages", hashes)).head(_MOST_PASSAGES)


def _lessons(sample: pl.DataFrame) -> pl.DataFrame:
    """What the teacher reads."""
    lessons = sample.filter("is_taught").sort("key")
    if "vector" not in lessons:
        # With no vector to go with it, a passage teaches more sentence by sentence.
        sentences = lessons["text"].head(_MOST_LESSONS).str.extract_all(_SENTENCE)
        lessons = sentences.explode().drop_nulls().to_frame("text")
    elif lessons.height < _LEAST_LESSONS:
        return lessons.clear()
    fits = pl.col("text").str.len_chars().cum_sum() <= _MOST_CHARACTERS
    return lessons.unique("text", maintain_order=True).head(_MOST_LESSONS).filter(fits)


def _links(texts: pl.Series, spans: pl.DataFrame) -> pl.Series:
    """Each span's `Link`, by what stands from the last sign before it to its own first word."""
    start, since = pl.col("start"), (pl.col("end").shift(fill_value=1) - 1).clip(0)
    text = pl.lit(texts).gather("doc_row")
    gap = text.str.slice(since, (start - since).clip(0))
    turns = (gap + " " + text.str.slice(start, 20).str.extract(r"^\W*(\w*)")).str.contains(_TURN)
    return spans.select(
        pl.when(pl.col("doc_row").is_first_distinct()).then(Link.NEW_TEXT)
        .when(turns).then(Link.TURN)
        .when(gap.str.contains(r"[.!?\n]")).then(Link.NEW_SENTENCE)
        .otherwise(Link.SAME_SENTENCE)
        .cast(pl.Int8)
    ).to_series()  # fmt: skip


def _are_in(languages: Sequence[str], preprocessor: Preprocessor, texts: pl.Series) -> np.ndarray:
    rules = preprocessor.rules
    if rules.mixed:
        found = np.isin([*rules.mixed], languages)[rules.languages_of(texts)]
    else:
        found = np.full(len(texts), rules.language in languages)
    known = [word for language in languages for word in example_words(language)]
    return np.asarray(found & ~are_foreign(preprocessor.blanked(texts), languages, known))


def _vectors(spans: pl.DataFrame) -> np.ndarray | None:
    return as_matrix(spans["vector"]) if "vector" in spans else None
