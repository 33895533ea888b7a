"""The settings that `init` fits to the data, each with its reason.

It reads the start of the source. A `--set` always wins, and nothing changes the choices later.

- The columns, the language or mix, and `preprocess.drop_boilerplate: true`.
- `train_ecrtm.topics`: 0.4 √passages, so 7 for 300 and 40 for 10,000. At most 100, and one for
  every 15 terms. `train_ica.components`: 12, or as many as the topics if they are fewer.
- `embed.sentences`: all-MiniLM-L6-v2 (90 MB) for English texts of under 50 kept words.
  paraphrase-multilingual-MiniLM-L12-v2 (470 MB) for other short texts, and for a mix.
- `sentiment.enabled`: if there are ratings, or if 2% of the words pass judgement.
"""

import json
import logging
from collections.abc import Callable, Iterable
from math import sqrt
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from topicmill.embeddings.sentences import DEFAULT_MODEL, MULTILINGUAL_MODEL, open_model
from topicmill.errors import InputError, PassingError
from topicmill.model.first_look import Fitted, Sample
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.sentiment import judged_languages
from topicmill.model.terms import SHORT_WORDS
from topicmill.sentiment.opinions import OPINIONATED, judging_share, praise_goes_with_less
from topicmill.settings.languages import NO_LANGUAGE
from topicmill.settings.params import Params
from topicmill.sources.candidates import WhichText
from topicmill.sources.obvious import MOST_VALUES, conversation_hint, pick_roles, pick_text
from topicmill.sources.ratings import WhichScale, find_scale
from topicmill.sources.reader import SourceReader
from topicmill.text import languages
from topicmill.text.mix import describe_mix, language_mix
from topicmill.text.repeats import find_boilerplate

_TOPICS_PER_ROOT = 0.4
_MOST_TOPICS = 100
_SENTENCES = "embed.sentences"
# What an error says if it is about one of the columns that we pick.
_SIGNS = {"ingest.id_column": "ingest.id_column", "ingest.date_column": "ingest.date_"}
_RATED_TEXTS = 5000

logger = logging.getLogger(__name__)


class Choice(NamedTuple):
    key: str
    value: Any
    reason: str

    def __str__(self) -> str:
        shown = self.value if isinstance(self.value, str) else json.dumps(self.value)
        return f"{self.key} = {'(none)' if self.value is None else shown}: {self.reason}"


def choose(
    params: Params,
    given: Iterable[str],
    base_folder: Path,
    say: Callable[[str], None] = logger.info,
) -> Params:
    """`say` gets a line for each setting that was fitted to the data."""
    chooser = Chooser(params, given)
    chooser.fit_source(base_folder)
    chooser.pin_sentence_model(base_folder)
    for warning in chooser.warnings:
        logger.warning("%s", warning)
    for choice in chooser.choices.values():
        say(str(choice))
    return chooser.params


class Chooser:
    """Changes `params`, but for the keys of the `--set` options, and keeps what it chose."""

    def __init__(self, params: Params, assignments: Iterable[str]) -> None:
        self.params = params
        self.choices: dict[str, Choice] = {}
        self.warnings: list[str] = []
        self.mix: dict[str, float] = {}
        self._given = {assignment.partition("=")[0] for assignment in assignments}
        self._choose("preprocess.drop_boilerplate", True, "signatures and the like are no topics")

    def fit_source(self, base_folder: Path) -> None:
        """A source that cannot be read yet is the first run's to refuse."""
        try:
            self.fit(self.read(base_folder)[1])
        except (WhichText, WhichScale):
            raise
        except (InputError, PassingError, OSError) as error:
            self.warnings.append(f"The settings are not fitted to the data. {error}")

    def read(self, base_folder: Path, count_all: bool = False) -> tuple[SourceReader, Sample]:
        """Pick the source's columns, and read it with them."""
        reader = SourceReader(self.params.ingest, base_folder, quiet=True)
        self.pick_columns(reader)
        while True:
            try:
                sample = Sample.read(reader, count_all)
                if not self._drop_constant_columns(sample):
                    return reader, sample
            except InputError as error:
                # The first rows cannot show that every id is unique, or every date clear.
                ours = [key for key, sign in _SIGNS.items() if sign in str(error)]
                if not ours or ours[0] not in self.choices:
                    raise
                name = self.choices[ours[0]].value
                self._withdraw(ours[0])
                self.warnings.append(f"{ours[0]} is not set to {name!r}. {error}")
            reader = SourceReader(self.params.ingest, base_folder, quiet=True)

    def _drop_constant_columns(self, sample: Sample) -> bool:
        """Whether one that we picked turns out to have a single value."""
        constant = [
            key
            for role in MOST_VALUES
            if (key := f"ingest.{role}_column") in self.choices
            and pl.concat(shard[role] for shard in sample.shards).drop_nulls().n_unique() < 2
        ]
        for key in constant:
            self._withdraw(key)
        return bool(constant)

    def pick_columns(self, reader: SourceReader) -> None:
        """Raises WhichText if several columns could be the text."""
        if not (tables := reader.heads()):
            return
        before = self.params.ingest
        if text := pick_text(tables, before, before.source or "The table"):
            self._choose(f"ingest.{text[0]}", *text[1:])
        for name, column, reason in pick_roles(tables, self.params.ingest, not reader.is_one_file):
            self._choose(f"ingest.{name}", column, reason)
        self.warnings += filter(None, [conversation_hint(tables[0], before)])
        if self.params.ingest != before:
            reader.use(self.params.ingest)

    def fit(self, sample: Sample) -> Fitted:
        """Choose without downloading. Returns the sample's preprocessing under the choices."""
        self._choose_scale(sample)
        if sample.vocabulary:
            self._choose("preprocess.drop_boilerplate", False, "the documents are counts")
        else:
            self._choose_language(sample)
        fitted = sample.preprocess(self.params)
        if fitted.vocabulary.is_empty():
            self.warnings.append("No word is left after the filters, so a run would stop.")
            return fitted
        self._choose_sizes(round(fitted.passages * sample.scale), fitted.vocabulary.height)
        words = fitted.rows["words"].to_numpy()
        self._choose(_SENTENCES, *self._sentence_model(sample, int(np.median(words[words > 0]))))
        self._choose("sentiment.enabled", *self._sentiment(sample))
        return fitted

    def pin_sentence_model(self, base_folder: Path) -> None:
        """Fetch the model, and name its commit. Only a model that we chose gives way to counts."""
        if not (name := self.params.embed.sentences):
            return
        chosen = self.choices.get(_SENTENCES)
        try:
            pinned = open_model(name, base=base_folder).pinned
        except (InputError, PassingError) as error:
            if chosen:
                self._choose(_SENTENCES, None, "no model could be fetched, so counts are used")
                if self.params.sentiment.enabled:
                    self._choose("sentiment.enabled", False, "it needs a model too")
                self.warnings.append(f"{error} To use it later, set {_SENTENCES} to {name}.")
            else:
                self.warnings.append(f"{_SENTENCES} stays as given, and is not pinned. {error}")
            return
        if pinned != name:
            self._set(_SENTENCES, pinned, chosen.reason if chosen else "as given, and pinned")

    def _choose_scale(self, sample: Sample) -> None:
        """A column that we proposed gives way to the question. The user's own raises it."""
        column, key = self.params.ingest.rating_column, "ingest.rating_column"
        cells = pl.concat(shard["rating"] for shard in sample.shards)
        if column is None or self.params.ingest.rating_scale or not cells.count():
            return
        try:
            scale = find_scale(str(column), cells)
        except WhichScale as question:
            if key not in self.choices:
                raise
            self._withdraw(key)
            self.warnings.append(f"{key} is not set to {column!r}. {question}")
            return
        if scale.words is None:
            apart = cells.count() - scale.read(cells).count()
            ends = [int(end) if end % 1 == 0 else end for end in (scale.worst, scale.best)]
            texts = pl.concat(shard["text"] for shard in sample.shards)
            rated = pl.DataFrame({"text": texts, "rating": scale.read(cells)}).drop_nulls()
            # A column called "rating" may hold school marks, or the order of a form's answers.
            if praise_goes_with_less(*rated.unique(maintain_order=True).head(_RATED_TEXTS)):
                ends.reverse()
            reason = f"{ends[1]} is best" + f", and {apart:,} other values are no ratings" * (
                apart > 0
            )
            self._set("ingest.rating_scale", ends, reason)

    def _choose_language(self, sample: Sample) -> None:
        texts, drop = sample.spread, self.params.preprocess.drop_boilerplate
        self.mix = language_mix(texts, find_boilerplate(texts.unique()) if drop else None)
        usable = []
        for code in self.mix:
            try:
                languages.segmenter(code)
                if self.params.preprocess.lemmas:
                    languages.lemmatizer(code)
                usable.append(code)
            except InputError as error:
                self.warnings.append(f"{error} Then add {code} to preprocess.language.")
        reason = f"the texts are {describe_mix(self.mix)}" if self.mix else "none was recognised"
        chosen = usable if len(usable) > 1 else usable[0] if usable else "en"
        self._choose("preprocess.language", chosen, reason)

    def _choose_sizes(self, passages: int, terms: int) -> None:
        topics = min(round(_TOPICS_PER_ROOT * sqrt(passages)), _MOST_TOPICS)
        reason = f"for about {passages:,} passages"
        if topics > (borne := terms // self.params.evaluate.top_terms):
            topics, reason = borne, f"{terms:,} terms cannot tell more apart"
        if sizes := self.params.train_ecrtm.cluster_sizes:
            topics, reason = len(sizes), "one for each of train_ecrtm.cluster_sizes"
        self._choose("train_ecrtm.topics", max(topics, 2), reason)
        usual = Params().train_ica.components
        reason = "the usual number" if topics >= usual else "the corpus is too small for more"
        self._choose("train_ica.components", max(min(topics, usual), 2), reason)

    def _sentence_model(self, sample: Sample, words: int) -> tuple[str | None, str]:
        if sample.vocabulary:
            return None, "the documents are counts"
        if not self.params.ingest.source:
            return None, "the sample needs no download"
        if not self.mix:
            return None, "a sentence model needs a language that it knows"
        if len(self.mix) > 1:
            return MULTILINGUAL_MODEL, "it groups by subject across languages"
        if words >= SHORT_WORDS:
            return None, f"counts are enough for texts of about {words:,} kept words"
        english = {*self.mix, *self.params.preprocess.languages} <= {"en", NO_LANGUAGE}
        model = DEFAULT_MODEL if english else MULTILINGUAL_MODEL
        return model, f"counts say little about texts of about {words} kept words"

    def _sentiment(self, sample: Sample) -> tuple[bool, str]:
        if sample.vocabulary:
            return False, "the documents are counts"
        pin = SentencePin(self.params.embed.sentences, static=self.params.embed.static)
        known = judged_languages(self.params.preprocess.languages, pin)
        if not known:
            return False, "it is not known to work for texts like these in their language"
        share = judging_share(sample.spread.unique(maintain_order=True), known)
        found = f"{share:.1%} of their words are like “good” or “slow”"
        if share >= OPINIONATED:
            return True, f"the texts are opinions: {found}"
        if self.params.ingest.rating_column is not None:
            return True, "texts that come with ratings are opinions"
        return False, f"the texts are not opinions: only {found}"

    def _choose(self, key: str, value: Any, reason: str) -> None:
        if key not in self._given:
            self._set(key, value, reason)

    def _withdraw(self, key: str) -> None:
        self._set(key, None, "")
        del self.choices[key]

    def _set(self, key: str, value: Any, reason: str) -> None:
        values, (section, name) = self.params.model_dump(), key.split(".")
        values[section][name] = value
        self.params = Params.model_validate(values)
        self.choices[key] = Choice(key, value, reason)
