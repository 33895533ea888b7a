"""What lists say of a word: whether a language has it, and whether people are called by it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from string import ascii_lowercase
from unicodedata import normalize

_LOCALES = (
    "en_US en_GB en_IE en_IN en_PK en_NG de_DE fr_FR es_ES it_IT pt_BR nl_NL pl_PL sv_SE tr_TR "
    "ru_RU ar_AA zh_CN ja_JP ko_KR"
)
_MORE_LOCALES = (
    "en en_KE en_NZ ga_IE tw_GH yo_NG ig_NG ha_NG zu_ZA sw id_ID pt_PT es_MX ro_RO hu_HU cs_CZ "
    "hr_HR fi_FI no_NO da_DK"
)
CASELESS_LOCALES = "ar_AA ar_DZ ar_SA ar_PS fa_IR he_IL hi_IN mr_IN ne_NP bn_BD gu_IN ta_IN"
_SHORTEST_PART = 4


@cache
def people_names(kind: str, locales: str = _LOCALES) -> frozenset[str]:
    """`first_names`, `last_names`, or `_names` for both. They are folded."""
    lists = (import_module(f"faker.providers.person.{code}").Provider for code in locales.split())
    # Some countries have a list for each gender, under names of their own.
    own = (getattr(each, key) for each in lists for key in dir(each) if kind in key)
    return frozenset(name.casefold() for names in own for name in names)


def is_given_name(word: str) -> bool:
    return word.casefold() in people_names("first_names")


def is_listed_name(word: str) -> bool:
    return is_given_name(word) or word.casefold() in people_names("last_names")


def is_unusual_name(word: str) -> bool:
    """By longer lists, and without accents. They have everyday words too."""
    return word.casefold() in _unusual_names()


@cache
def _unusual_names() -> set[str]:
    names = people_names("first_names") | people_names("first_names", _MORE_LOCALES)
    return {*names, *(normalize("NFD", name).encode("ascii", "ignore").decode() for name in names)}


class Dictionary:
    """The words of some languages, without their proper names. Ask in lower case."""

    def __init__(self, languages: Sequence[str]) -> None:
        self._languages = dict.fromkeys([*languages, "en"])

    def has(self, word: str, english: bool = True) -> bool:
        if self._german and self._is_german_noun(word):
            return True
        own = (lemmas for code, lemmas in self._lemmas.items() if english or code != "en")
        return any(lemmas.get(word, "").islower() for lemmas in own)

    def has_one_like(self, word: str) -> bool:
        """Whether one slip of the hand would explain it, a lost space too."""
        for cut in range(len(word) + 1):
            head, tail = word[:cut], word[cut:]
            slips = [head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]]
            slips += [head + sign + rest for sign in ascii_lowercase for rest in (tail, tail[1:])]
            is_two = min(len(head), len(tail)) >= _SHORTEST_PART and self.has(head)
            if (is_two and self.has(tail)) or any(map(self.has, slips)):
                return True
        return False

    def _is_german_noun(self, word: str) -> bool:
        """These have capitals as names do, and compounds are known only by their last part."""
        cuts = (0, *range(_SHORTEST_PART, len(word) - _SHORTEST_PART))
        parts = (word[cut:] for cut in cuts)
        return any(p.capitalize() in self._german and not is_listed_name(p) for p in parts)

    @cached_property
    def _german(self) -> Mapping[str, str]:
        return self._lemmas.get("de", {})

    @cached_property
    def _lemmas(self) -> dict[str, Mapping[str, str]]:
        from simplemma.strategies.dictionaries import DEFAULT_DICTIONARY_FACTORY

        found = {}
        for language in self._languages:
            with suppress(ValueError):
                code = {"no": "nb", "hr": "hbs"}.get(language, language)
                found[language] = DEFAULT_DICTIONARY_FACTORY.get_dictionary(code)
        return found
