"""People's names in Chinese, Japanese, Korean and Thai, by what their word splitters know."""

from collections.abc import Callable, Iterator
from functools import cache

import regex

from topicmill.text.details import Span
from topicmill.text.languages import janome_tokens, jieba_splitter, kiwi_tokens, segmenter
from topicmill.text.lexicon import people_names

Tagger = Callable[[str], Iterator[Span]]

# jieba's dictionary takes some everyday words for names, but no private name is so frequent.
_MOST_USES = 60
_COMMON_SURNAMES = 100
_HAN = regex.compile(r"\p{Han}+")
_SHORTEST_THAI = 5


@cache
def name_tagger(language: str) -> Tagger | None:
    load = {"zh": _chinese, "ja": _japanese, "ko": _korean, "th": _thai}.get(language)
    return load() if load and segmenter(language) else None


def _chinese() -> Tagger:
    from faker.providers.person.zh_CN import Provider

    # The rarer surnames are far more often words. The list has the commonest first.
    listed = [*Provider.last_names]
    surnames = {*listed[:_COMMON_SURNAMES], *(name for name in listed if len(name) == 2)}
    splitter = jieba_splitter()
    with splitter.get_dict_file() as file:
        entries = (line.decode().split() for line in file if b" nr" in line)
        names = {word for word, uses, _ in entries if int(uses) <= _MOST_USES}

    def is_name(word: str) -> bool:
        return bool(_HAN.fullmatch(word)) and (word in names or not splitter.FREQ.get(word))

    def tag(text: str) -> Iterator[Span]:
        last = ""
        for word, start, end in splitter.tokenize(text):
            if last in surnames and len(word) == 2 and (is_name(word) or len(last) == 2):
                yield start - len(last), end
            elif 1 < len(word) <= 4 and {word[:1], word[:2]} & surnames and is_name(word):
                yield start, end
            last = word

    return tag


def _japanese() -> Tagger:
    def tag(text: str) -> Iterator[Span]:
        return ((a, b) for a, b, kind in janome_tokens(text) if "固有名詞,人名" in kind)

    return tag


def _korean() -> Tagger:
    surnames = people_names("last_names", "ko_KR")
    listed = regex.compile(r"\b\L<a>\L<b>", a=surnames, b=people_names("first_names", "ko_KR"))

    def tag(text: str) -> Iterator[Span]:
        proper = (token for token in kiwi_tokens(text) if token.tag == "NNP" and token.len == 3)
        yield from ((token.start, token.end) for token in proper if token.form[0] in surnames)
        yield from (found.span() for found in listed.finditer(text))

    return tag


def _thai() -> Tagger:
    from pythainlp import corpus

    names = {*corpus.thai_male_names(), *corpus.thai_female_names(), *corpus.thai_family_names()}
    names |= people_names("_names", "th_TH")
    alone = {name for name in names - corpus.thai_words() if len(name) >= _SHORTEST_THAI}
    # The title also ends the word for thanks.
    pattern = regex.compile(
        r"(?<=(?<!ขอบ)คุณ|นาย|นางสาว|นาง|ชื่อ ?|หมอ)\L<any>|\L<alone>",
        any=[name for name in names if len(name) >= _SHORTEST_THAI - 1],
        alone=alone,
    )

    def tag(text: str) -> Iterator[Span]:
        spans, split = [found.span() for found in pattern.finditer(text)], segmenter("th")
        # A name can be spelt by the end of one word and the start of the next.
        cuts = {cut for word in split(text) for cut in word} if spans and split else set()
        return (span for span in spans if span[0] in cuts or text.endswith("คุณ", 0, span[0]))

    return tag
