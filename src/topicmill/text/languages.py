"""What differs between languages: stop words, clitics, lemmas and word boundaries."""

import logging
import os
import re
import threading
import tomllib
import warnings
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from itertools import accumulate, pairwise
from typing import Any

import polars as pl

from topicmill.errors import InputError
from topicmill.settings.languages import NO_LANGUAGE

_ELISION = r"^(?:[cdjlmnstv]|qu|jusqu|lorsqu|puisqu|un|quest|quell|[a-z]{1,2}ll)'"
_CLITICS = {"fr": _ELISION, "it": _ELISION, "ca": _ELISION, "tr": "'.*"}

# Without spaces there are no stop words to count, so characters vote. Only Japanese has kana.
SCRIPTS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "zh": lambda texts: texts.str.count_matches(r"\p{Han}") / 2,
    "th": lambda texts: texts.str.count_matches(r"\p{Thai}") / 4,
    "ko": lambda texts: texts.str.count_matches(r"\p{Hangul}") / 2,
    "ja": lambda texts: (
        texts.str.count_matches(r"[\p{Hiragana}\p{Katakana}]") * 4
        + texts.str.count_matches(r"\p{Han}") / 4
    ),
}
# The characters that each language's word splitter gets.
_CJK = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
SPLIT_SCRIPTS = {"zh": _CJK, "ja": _CJK, "th": r"\p{Thai}", "ko": r"\p{Hangul}"}

# Takes a run of text and gives the start and end of each word in it.
_SPLITTING = threading.Lock()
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
    """The word splitter of a language whose spaces do not mark its words."""
    if language not in _SPLITTERS:
        return None
    load, extra = _SPLITTERS[language]
    try:
        return load()
    except ImportError as error:
        raise InputError(
            f"The language {language} needs a word splitter. Install topicmill with its `{extra}` "
            f"extra: pip install 'topicmill[{extra}]'."
        ) from error


@cache
def jieba_splitter() -> Any:
    import jieba

    jieba.setLogLevel(logging.WARNING)
    splitter = jieba.Tokenizer()
    # Left alone, jieba would load whatever lies at a fixed name in the shared temporary folder.
    splitter.FREQ, splitter.total = splitter.gen_pfdict(splitter.get_dict_file())
    splitter.initialized = True
    return splitter


def _chinese() -> Segmenter:
    splitter = jieba_splitter()
    return lambda text: [(start, end) for _, start, end in splitter.tokenize(text)]


@cache
def _janome() -> Any:
    from janome.tokenizer import Tokenizer

    return Tokenizer()


def janome_tokens(text: str) -> list[tuple[int, int, str]]:
    """Each one's start, end and part of speech."""
    with _SPLITTING:
        tokens = [*_janome().tokenize(text)]
    # Janome strips the text.
    ends = accumulate((len(t.surface) for t in tokens), initial=len(text) - len(text.lstrip()))
    return [(*span, t.part_of_speech) for span, t in zip(pairwise(ends), tokens, strict=True)]


def _japanese() -> Segmenter:
    _janome()
    # Particles, auxiliaries and dependent words.
    grammar = re.compile("助詞|助動詞|[^,]*,非自立")
    return lambda text: [(a, b) for a, b, kind in janome_tokens(text) if not grammar.match(kind)]


def _thai() -> Segmenter:
    # Left alone, the library makes a folder in the user's home.
    os.environ.setdefault("PYTHAINLP_READ_ONLY", "1")
    from pythainlp.tokenize.newmm import segment

    def split(text: str) -> list[tuple[int, int]]:
        return list(pairwise(accumulate(map(len, segment(text)), initial=0)))

    return split


@cache
def _kiwi() -> Any:
    from kiwipiepy import Kiwi

    with warnings.catch_warnings(action="ignore"):
        return Kiwi(num_workers=0)  # Its own threads would not survive a fork.


def kiwi_tokens(text: str) -> Any:
    with _SPLITTING:
        return _kiwi().tokenize(text)


def _korean() -> Segmenter:
    _kiwi()

    def split(text: str) -> list[tuple[int, int]]:
        """Nouns with their prefixes, and the stems of verbs. Particles and endings go."""
        spans, prefix = [], None
        for token in kiwi_tokens(text):
            is_stem = token.tag.startswith(("VV", "VA")) and token.len > 1
            if is_stem or token.tag in ("NNG", "NNP", "XR"):
                spans.append((token.start if prefix is None else prefix, token.end))
            prefix = token.start if token.tag == "XPN" else None
        # Two parts of a contraction can share a syllable.
        return [span for before, span in pairwise([(0, 0), *spans]) if span[0] >= before[1]]

    return split


_SPLITTERS = {
    "zh": (_chinese, "cjk"),
    "ja": (_japanese, "cjk"),
    "th": (_thai, "thai"),
    "ko": (_korean, "korean"),
}
