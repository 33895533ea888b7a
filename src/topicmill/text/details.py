"""Where a text has a street address, a typed password, or a name that its place gives away.

Each pattern is tried only near its cue words, so that plain text costs little.
"""

import re
from collections.abc import Iterator
from functools import cache

import regex

Span = tuple[int, int]

MAIL_PROVIDERS = "gmail googlemail hotmail outlook yahoo icloud aol gmx protonmail btinternet"

# Compiled on first use, since most commands mask nothing.
_compiled = cache(regex.compile)
_TO_WORDS = "".join(
    sign.lower() if sign.isalpha() else "0" if sign.isdecimal() else " "
    for sign in map(chr, range(256))
).encode("latin-1")


def _any(words: str) -> str:
    return f"(?i:{'|'.join(words.split())})"


def _cues(words: str) -> frozenset[bytes]:
    return frozenset(words.encode("latin-1").split())


_SMALL_WORDS = _any(
    "a an the and or but so if as at by for from in into of off on to up with is are was were be "
    "has have had do does did can could would should not no now still also just too very i im it "
    "its he she we you they me my our your his her their this that there here what when where why "
    "how who please thanks thank regards hi hello dear all again down per und ich ist et je today "
    r"yesterday last since after some any every someone anyone \w+n['’]t i['’]\w+"
)
_IS_PLAIN = rf"{_SMALL_WORDS}(?![\w-])"
_LETTERS = r"[\p{L}\p{M}]{0,40}+(?:['’-][\p{L}\p{M}]{1,40}+){0,4}+"
_WORD = rf"(?!{_IS_PLAIN})\p{{L}}{_LETTERS}"
_CAPITAL = rf"(?=\p{{Lu}}){_WORD}"
_PARTICLE = _any(
    "van von de del della dei der den di da do dos das du des la le el al bin am im e y nad"
)
# What people say of a name or a password, as in "my password is wrong".
_IS_REMARK = (
    _any(
        "wrong incorrect invalid correct right fine ok okay different same weak strong long short "
        "safe secure stolen lost gone forgotten unknown blank empty old new misspelt spelt shown "
        "written always never already only something one like about hard easy required reset case "
        r"\w{3,}(?<!amm?|hm)ed \w{3,}ing \w{5,}(?<!ber|ver)ly"
    )
    + r"\b"
)

_STREETS = "street st road rd avenue ave lane ln boulevard blvd crescent terrace highway hwy"
# These are also everyday words, so they count only with capitals.
_PLACES = (
    "drive dr way close court ct place pl square sq gardens grove hill park parkway row mews walk "
    "circle trail parade view rise green wharf quay plaza loop alley broadway"
)
# In lower case they need a word such as "at" before the number, but for these.
_RARER_PLACES = "gardens grove mews parkway parade quay wharf crescent avenue"
_BEFORE_NAME = (
    "rue avenue av avda avenida boulevard bd chemin allée impasse quai calle carrer paseo plaza "
    "camino rua travessa praça viale piazza corso vicolo strada ul ulica aleja jalan"
)
_AFTER_NAME = "straße strasse str weg platz allee gasse gate vei u utca út útja"
_ENDINGS = (
    "straße strasse str weg gasse platz allee damm ufer straat laan gracht plein gatan vägen gata "
    "gade vej veien vegen vegur stræti katu tie kuja"
)
_UNITS = "apt apartment suite flat unit"
_LEADS = "address adresse live lives living moved meet deliver delivered send sent return"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)(?:\w*(?:uary|ber)|ch|il|e|y|ust|t)?\b"
_HOUSE = r"\d{1,5}(?:[-/]\d{1,4})?[A-Za-z]?(?![\w%]|[-/:.,]\d)"
_NO_MEASURE = _any(r"(?:min(?:ute)?|hour|day|week|month|year|mile|km|star|time|lane|way|[ap]m)s?")
_HOUSE_FIRST = rf"(?<![$£€]|\d[-/:.,])(?:{_HOUSE},? ){{1,2}}(?!{_NO_MEASURE}\b)"
_STREET_WORD = rf"(?:\d+(?:st|nd|rd|th)|{_WORD}\.?)"
_NAMED = rf"(?:(?i:the) |(?:{_WORD}(?<![^s]s) ){{1,2}})"
_PROPER = rf"(?:(?:{_PARTICLE} ){{0,2}}(?:[dl]['’])?{_CAPITAL}(?:(?<=\b\p{{L}}{{1,3}})\.)?)"
_UK_POSTCODE = r"[A-Z]{1,2}\d[A-Z\d]? ?\d[ABD-HJLNP-UW-Z]{2}\b"
_POSTCODE = (
    rf"(?:(?i:{_UK_POSTCODE})|[A-Z]\d[A-Z] ?\d[A-Z]\d\b"
    rf"|\d{{4,6}}(?:-\d{{3,4}})?\b(?![-/:.]\d))"
)
_UNIT = rf"{_any(_UNITS)}\.? #?{_HOUSE}"
# Between the parts of an address. A full stop there belongs to an abbreviation or a number.
_BREAK = (
    r"(?:[^\w.!:;]{1,8}|\.[,\n]\W{0,6}|(?<=\b(?i:st|rd|ave))\. "
    rf"|(?<=\b\p{{L}}{{1,3}}|\d)\. (?=[\W\d]|{_UNIT})\W{{0,6}})"
)
_STREET = "|".join(
    [
        rf"{_HOUSE_FIRST}(?:{_STREET_WORD} ){{1,3}}{_any(_STREETS)}\b",
        rf"{_HOUSE_FIRST}(?:(?![a-z]){_STREET_WORD} ){{1,3}}(?=[A-Z]){_any(_PLACES)}\b",
        rf"(?:(?<=\b(?i:at|to|outside|address:?) ){_HOUSE_FIRST}{_NAMED}{_any(_PLACES)}"
        rf"|{_HOUSE_FIRST}{_NAMED}{_any(_RARER_PLACES)})\b(?! {_any('to by from away of')}\b)",
        rf"(?<=(?i:(?:live|lives|living) at|address is) ){_HOUSE_FIRST}{_WORD}",
        rf"{_HOUSE_FIRST}{_any(_BEFORE_NAME)}\.? (?:{_PARTICLE} ){{0,2}}{_WORD}",
        rf"(?:{_HOUSE_FIRST})?(?:{_any(_BEFORE_NAME)}\.?|Via|C/)(?: {_PROPER}){{1,5}},? {_HOUSE}",
        rf"(?:{_HOUSE_FIRST})?{_CAPITAL} (?:{_WORD} ){{0,2}}{_any(_AFTER_NAME)}\.? {_HOUSE}",
        rf"(?:{_HOUSE_FIRST})?\p{{L}}[\p{{L}}-]{{3,40}}{_any(_ENDINGS)}\.? ?{_HOUSE}",
        rf"(?:{_HOUSE_FIRST})?(?i:p\.? ?o\.? box|postfach|(?:psc|unit) \d+,? box) \d+",
        rf"(?:US[A-Z]{{1,2}} {_CAPITAL}\s)?[ADF]PO A[AEP] \d{{5}}",
        # A street in any language, known by the flat that follows it.
        rf"(?=\d|\p{{Lu}})(?:(?:{_HOUSE}|{_STREET_WORD})[ ,]{{1,2}}){{0,6}}(?<=\d[^\n]{{0,40}})"
        rf"(?:{_HOUSE}|{_CAPITAL})\.?{_BREAK}(?=[A-Z]|apt|suite){_UNIT}",
        rf"(?:{_PROPER} ){{1,4}}{_HOUSE}(?:, |\r?\n)\d{{4,5}}(?: ?[A-Z]{{2}})? {_CAPITAL}",
        rf"{_UNIT},? {_HOUSE_FIRST}{_WORD}",
        rf"(?!(?:19|20)\d\d)\d{{3,5}} (?:{_PROPER} ){{1,4}}{_HOUSE}(?=, \p{{Lu}}|\r?\n)",
        rf"(?:{_PROPER} ){{1,4}}{_HOUSE} {_any(_STREETS)}\b",
        rf"(?:the )?corner of (?=[^\n]{{0,60}}\d)(?:(?:{_HOUSE}|{_PROPER}) ){{1,6}}and"
        rf"(?: (?:{_HOUSE}|{_PROPER})){{1,6}}",
        rf"(?<={_any(_LEADS)}(?: \w+){{0,3}}(?::| is| at| on| to| with)\s{{1,3}})"
        # In a title every word has a capital, so there a capital tells nothing.
        rf"(?<=(?:[a-z] [a-z]+|(?i:ad+resse?)(?: \w+)?)\W+)"
        rf"(?:{_HOUSE_FIRST}(?:(?:{_WORD} ){{1,2}}{_any(_PLACES)}\b|(?!{_MONTH}){_PROPER})"
        rf"|(?!{_MONTH})(?:{_PROPER} ){{1,4}}{_HOUSE})",
        rf"(?<={_any('zip postcode postal plz')}(?: code)?(?::| is)? ){_POSTCODE}",
        rf"(?:{_PROPER},? ){{0,8}}{_UK_POSTCODE}",
    ]
)
# The flat, town, country and postcode run on until plain words, a label or a sentence begin.
_ADDRESS = (
    rf"\b(?:{_any(_UNITS)} )?(?:{_STREET})(?: (?i:[ns][ew])\b)?"
    rf"(?:{_BREAK}(?:{_UNIT}|(?:{_WORD}[\s,]{{1,3}}){{0,3}}{_POSTCODE}|{_HOUSE}"
    rf"|(?:{_PARTICLE} ){{0,2}}(?:{_CAPITAL}|[A-Z]{{2}})(?![:@\w])"
    rf"|(?<=, ){_WORD}(?=[,.\n]|$| {_IS_PLAIN}))){{0,12}}"
)
_ADDRESS_CUES = _cues(
    f"{_STREETS} {_PLACES} {_BEFORE_NAME} {_AFTER_NAME} {_UNITS} {_LEADS} "
    "corner via c box postfach apo fpo dpo zip postcode postal plz"
)
_MAY_BE_ADDRESS = (
    rf"(?<={_any(_ENDINGS)}\.? ?)|\d\d?[A-Z]? ?\d[A-Z]{{2}}\b|{_HOUSE}(?:, |\r?\n)\d{{4}}"
)

_TITLE = rf"(?:{_any('mr mrs ms miss mx dr prof herr frau mme sr sra')}\.? )"
_NO_PERSON = _any(
    "sir sirs madam team support customer customers service services everyone everybody guys folks "
    "friend friends world sorry good happy unable back urgent damen herren sent god"
)
_NAME_WORD = rf"(?!{_NO_PERSON}\b)(?:\p{{Lu}}\.|{_CAPITAL})"
_NAME = rf"{_NAME_WORD}(?: {{1,2}}(?:{_PARTICLE} ){{0,2}}{_NAME_WORD}){{0,3}}"
_LOWER_NAME = rf"(?:(?!{_IS_REMARK}|{_NO_PERSON}\b){_WORD})"
_NEW_LINE = r"(?:\n|</?(?:br|p|div) ?/?>)"
_GREETINGS = (
    "hi hello hey dear morning afternoon evening hallo liebe lieber geehrte geehrter bonjour hola"
)
# As in "Morning Agenda", and not "Good morning Ana" or "Morning Ana, ...".
_TIME_OF_DAY = rf"(?<!(?i:good) )(?i:morning|afternoon|evening) (?!(?:{_NAME}|{_LOWER_NAME}),)"
_FAREWELLS = (
    "regards sincerely faithfully wishes cheers thanks best yours rgds thx grüße grüßen gruß "
    "cordialement saludos"
)
# These are matched where a cue word begins.
_NAMES = (
    r"(?:(?i:(?:(?<=(?:\b(?:my|his|her|first|last|full|maiden)|['’]s) )name|surname)(?: is|['’]s)"
    r"|(?<=mein )name ist|(?<=ich )hei(?:ß|ss)e|(?<=je m['’])appelle|llamo|(?<=mi )nombre es) "
    rf"{_TITLE}?(?P<found>{_NAME}|{_LOWER_NAME}(?: {_LOWER_NAME}){{0,2}})"
    r"|(?:(?i:name ?:|(?<=your )name\?)|(?<=['’]s )name|calls me"
    rf"|(?:{_any(_GREETINGS)}|(?i:thanks|thank you)),?(?= {_TITLE})) {_TITLE}*(?P<found>{_NAME})"
    # A greeting opens a sentence, and the name in a signature ends a line.
    rf"|(?<=(?:^|[\n.!?:>]|(?i:good|sehr))\s*)(?!{_TIME_OF_DAY}){_any(_GREETINGS)},? "
    rf"(?P<found>{_NAME}(?: (?:and|&) {_NAME})?"
    rf"(?=\s*[-–,.!;\n]|:?$|:\s*\n| (?={_IS_PLAIN})(?:\p{{Ll}}|I\b))"
    rf"|{_LOWER_NAME}(?=,))"
    rf"|(?:{_any(_FAREWELLS)}|(?i:thank you))(?i: again| in advance)?"
    rf"(?:(?:[,.!]?(?:\s*{_NEW_LINE}){{1,4}}\s*|[,.!] |,|(?<!(?i:best|wishes|yours)) )"
    rf"{_TITLE}?(?P<found>{_NAME})"
    rf"|(?:, ?(?P<found>{_LOWER_NAME})"
    rf"|,?\r?\n(?P<found>{_LOWER_NAME}(?: {_LOWER_NAME})?)))"
    rf"(?=\.?[ \r]*(?:{_NEW_LINE}|$)|,| [-|(+\d]))"
)
_NAME_CUES = _cues(
    f"{_GREETINGS} {_FAREWELLS} thank name surname calls heiße heisse appelle llamo nombre"
)
_INTRODUCED = (
    rf"(?<=(?:I['’]m|I am|[Tt]his is|[Ii]t['’]s(?= {_NAME} here)) )(?:{_TITLE}(?P<found>{_NAME})"
    rf"|(?P<found>(?=.\p{{Ll}}){_NAME})"
    r"(?=[,.]| (?:and|from|here|at|with|again|speaking|calling|writing)\b))"
)
_INTRODUCTION_CUES = _cues("m am this here")
_INTRODUCTION = re.compile(r"(?:['’][ms]|I am|his is) (?=[A-ZÀ-ÞĀ-Я])")

_SECRETS = "password passwd pwd pw passcode passphrase passwort kennwort passe contraseña senha"
_CODES = "pin cvv cvc otp"
_TOKEN = r"[^\s\"“”]{3,100}?(?=[.,;)]?(?:[\s\"“”]|$))"
_PASSWORDS = (
    rf"(?<!\p{{L}})(?:{_any(_SECRETS)}\b(?:"
    # Quoted, or with a digit, a sign or a capital inside it, it may stand a few words later.
    rf"(?:[ ,]+\p{{L}}+){{0,5}}?[\s:=(\"-]{{1,5}}(?:(?<=(?:[:=]|\bis|\bwas|\bto) ?[\"“])"
    rf"(?P<found>[^\"”\n]{{3,60}})[\"”]"
    rf"|(?!\d\d?[a-z]{{2,4}}\b|https?:|[\d/:.-]{{1,10}}\W*(?:\s|$))"
    rf"(?=\S*(?:\d|\p{{L}}[!@#$%^&*_+]+\w|\p{{Ll}}{{2}}\p{{Lu}}))(?=\S{{5}})(?P<found>{_TOKEN}))"
    rf"|(?:\s?[:=]\s*| (?:is|was|ist|est?)(?: now)?:? )(?!{_IS_PLAIN}|{_IS_REMARK}|\w+n['’]t)"
    rf"(?P<found>{_TOKEN})(?<![.,;]))"
    rf"|{_any(f'{_SECRETS} {_CODES}')}(?: (?:code|number|is|was|to)){{0,3}}[\s:=]{{1,3}}"
    rf"(?P<found>\d{{3,10}})\b(?![-/:.]\d))"
)
_PASSWORD_CUES = _cues(f"{_SECRETS} {_CODES}")

# As a call's transcript has them.
_DIGITS = "zero oh one two three four five six seven eight nine"
_SPELT_NUMBER = rf"\b(?:(?:{_any('double triple')} )?{_any(_DIGITS)}\b[ ,-]{{0,2}}){{7,}}(?<!\W)"
_DIGIT_CUES, _FEWEST_DIGIT_CUES = _cues(_DIGITS), 3
_BIRTH = (
    r"(?i:dob|birth|birthday|born)\b(?: (?i:is|was|on|the))*[ :-]{1,3}"
    r"(?P<found>\d{1,4}[-./]\d\d?[-./]\d{1,4}"
    r"|(?:\d\d?\w{0,2}(?: of)? \p{L}{3,9}|\p{L}{3,9} \d\d?\w{0,2}),? \d{4})"
)
_INSURANCE = r"(?i)\w+\b[ \p{L}.:]{1,14}?\b(?P<found>[a-z]{2}(?: ?\d\d){3} ?[a-d])\b"
_AT_CUE = (
    dict.fromkeys(_NAME_CUES, _NAMES)
    | dict.fromkeys(_PASSWORD_CUES, _PASSWORDS)
    | dict.fromkeys(_cues("dob birth birthday born"), _BIRTH)
    | dict.fromkeys(_cues("ni nino insurance"), _INSURANCE)
)
# From the district or road to the house and flat, in Chinese, Japanese and Korean.
_EASTERN_ADDRESS = (
    r"\p{Han}{2,20}(?:[路街道巷弄]\d+[号號](?:\d+(?:[号栋幢楼樓室层]|单元){0,2}){0,4}"
    r"|(?<=[市区町村]\p{Han}{1,8})\d+(?:丁目|[-−ー－])\d+(?:(?:番地?|[-−ー－])\d*号?){0,2})"
    r"|(?:\p{Hangul}+[시도구군] ){1,3}\p{Hangul}+\d*번?[로길동] ?\d+(?:-\d+)?"
    r"(?:,? \d+[동호층]){0,3}"
)

_EASTERN = re.compile(r"[\u4e00-\ud7a3] ?\d")

_MAIL_CUES = _cues(f"dot {MAIL_PROVIDERS}")
_CUES = _INTRODUCTION_CUES.union(_AT_CUE, _MAIL_CUES, _DIGIT_CUES)
# How far a street's words may lie from its number.
_REACH = 50


class Sketch:
    """A text as one byte for each character, in lower case, with 0 for a digit and no signs.

    Splitting that is far quicker than searching the text for many words.
    """

    __slots__ = ("cues", "digits", "letters", "text")

    def __init__(self, text: str) -> None:
        self.text, self.letters = text, text.encode("latin-1", "replace").translate(_TO_WORDS)
        self.cues, self.digits = _CUES.intersection(self.letters.split()), self.letters.count(48)

    @property
    def may_have_mail(self) -> bool:
        return not _MAIL_CUES.isdisjoint(self.cues)

    def details(self) -> Iterator[Span]:
        for cue in self.cues.intersection(_AT_CUE):
            pattern = _compiled(_AT_CUE[cue])
            for place in re.finditer(b" %s(?= )" % cue, b" %s " % self.letters):
                if match := pattern.match(self.text, place.start()):
                    yield match.span("found")
        if self.cues & _INTRODUCTION_CUES:
            for opening in _INTRODUCTION.finditer(self.text):
                if match := _compiled(_INTRODUCED).match(self.text, opening.end()):
                    yield match.span("found")
        if len(self.cues & _DIGIT_CUES) >= _FEWEST_DIGIT_CUES:
            yield from (found.span() for found in _compiled(_SPELT_NUMBER).finditer(self.text))
        if self.digits:
            yield from self._addresses()
        if self.digits and _EASTERN.search(self.text):
            yield from (found.span() for found in _compiled(_EASTERN_ADDRESS).finditer(self.text))

    def _addresses(self) -> Iterator[Span]:
        done = 0
        for number in re.finditer(b"0+", self.letters):
            start, end = number.span()
            near = self.letters[max(start - _REACH, 0) : end + _REACH]
            if end <= done or (
                _ADDRESS_CUES.isdisjoint(near.replace(b"0", b" ").split())
                and not _compiled(_MAY_BE_ADDRESS).match(self.text, start)
            ):
                continue
            # An address begins with its first number, or a few words before it.
            first = max(start - _REACH, done)
            for word in re.compile(b"(?<![^ ])[^ ]").finditer(self.letters, first, start + 1):
                if match := _compiled(_ADDRESS).match(self.text, word.start()):
                    yield match.span()
                    done = match.end()
                    break
            done = max(done, end)
