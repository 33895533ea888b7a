"""What differs between languages: stop words, clitics, lemmas and word boundaries."""

import logging
import re
import threading
import tomllib
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import polars as pl

from topicmill.errors import InputError
from topicmill.settings.languages import NO_LANGUAGE

_ELISION = r"^(?:[cdjlmnstv]|qu|jusqu|lorsqu|puisqu|un|quest|quell|[a-z]{1,2}ll)'"
_CLITICS = {"fr": _ELISION, "it": _ELISION, "ca": _ELISION, "tr": "'.*"}

# Without spaces there are no stop words to count, so characters vote. Only Japanese has kana.
SCRIPTS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "zh": lambda texts: texts.str.count_matches(r"\p{Han}") / 2,
    "ja": lambda texts: (
        texts.str.count_matches(r"[\p{Hiragana}\p{Katakana}]") * 4
        + texts.str.count_matches(r"\p{Han}") / 4
    ),
}

# Takes a run of text and gives the start and end of each word in it.
Segmenter = Callable[[str], list[tuple[int, int]]]


def stop_words(language: str) -> list[str]:
    if language == NO_LANGUAGE:
        return []
    changes = {key: set(words.split()) for key, words in _corrections().get(language, {}).items()}
    if "only" in changes:
        return sorted(changes["only"])
    import stopwordsiso

    # Entries such as "celui-ci" and "z.b" are made of words that are listed anyway.
    listed = {word for word in stopwordsiso.stopwords(language) if not re.search(r"[ .,_-]", word)}
    return sorted(listed - changes.get("content", set()) | changes.get("add", set()))


@cache
def _corrections() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("data/stop_words.toml").read_text("utf-8"))


def clitics(language: str) -> str:
    """A pattern for what an apostrophe attaches to a word, as in "bank's" and "l'école"."""
    return _CLITICS.get(language, r"'(?:s|ll|ve|re|d|m)$")


@cache
def lemmatizer(language: str) -> Callable[[str], str]:
    from simplemma import Lemmatizer

    lemmatize = Lemmatizer().lemmatize
    code = {"no": "nb", "hr": "hbs"}.get(language, language)
    try:
        lemmatize("a", code)
    except ValueError as error:
        raise InputError(
            f"There are no lemmas for the language {language}. Set preprocess.lemmas to false."
        ) from error
    return lambda word: lemmatize(word, code).lower()


@cache
def segmenter(language: str) -> Segmenter | None:
    """The word splitter of a language that is written without spaces."""
    try:
        return {"zh": _chinese, "ja": _japanese}.get(language, lambda: None)()
    except ImportError as error:
        raise InputError(
            f"The language {language} needs a word splitter. Install topicmill with its `cjk` "
            "extra: pip install 'topicmill[cjk]'."
        ) from error


def _chinese() -> Segmenter:
    import jieba

    jieba.setLogLevel(logging.WARNING)
    splitter = jieba.Tokenizer()
    # Left alone, jieba would load whatever lies at a fixed name in the shared temporary folder.
    splitter.FREQ, splitter.total = splitter.gen_pfdict(splitter.get_dict_file())
    splitter.initialized = True
    return lambda text: [(start, end) for _, start, end in splitter.tokenize(text)]


def _japanese() -> Segmenter:
    from janome.tokenizer import Tokenizer

    splitter: Any = Tokenizer()
    lock = threading.Lock()

    def split(text: str) -> list[tuple[int, int]]:
        spans, end = [], 0
        with lock:
            for token in splitter.tokenize(text):
                start, end = end, end + len(token.surface)
                # Particles, auxiliaries and dependent words.
                if not re.match("助詞|助動詞|[^,]*,非自立", token.part_of_speech):
                    spans.append((start, end))
        return spans

    return split
