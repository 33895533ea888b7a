"""Words that rise and fall with the calendar, and so are never news."""

from collections.abc import Iterable
from dataclasses import dataclass

from babel import Locale, UnknownLocaleError

# The Unicode CLDR, which Babel holds, has months and weekdays but none of these.
_ENGLISH = """sept tues thur thurs winter spring summer autumn fall today tonight tomorrow yesterday
    day week weekend month year holiday christmas xmas easter halloween thanksgiving valentine"""


@dataclass(frozen=True)
class Calendar:
    words: frozenset[str]

    @classmethod
    def of(cls, languages: Iterable[str]) -> "Calendar":
        """English is always among the languages, since machines write their dates in it."""
        words = {word + end for word in _ENGLISH.split() for end in ("", "s")}
        for language in {"en", *languages}:
            try:
                locale = Locale.parse(language)
            except (UnknownLocaleError, ValueError):
                continue
            for forms in (*locale.months.values(), *locale.days.values()):
                names = (*forms["wide"].values(), *forms["abbreviated"].values())
                words.update(word.lower().strip(".") for name in names for word in name.split())
        return cls(frozenset(words))

    def __contains__(self, term: str) -> bool:
        """Also a phrase that holds such a word."""
        return not self.words.isdisjoint(term.split())
