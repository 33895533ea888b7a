"""Masking what is personal in a text. The text keeps its length.

Nearly any ten digits are a valid phone number somewhere, so numbering plans cannot tell one from
an order's number. The word before a number decides, and else the way that it is written.
"""

import re
from collections.abc import Callable, Sequence
from ipaddress import ip_address

from topicmill.text.details import MAIL_PROVIDERS, Sketch, Span

MASK = "•"

Masker = Callable[[str], str]

_SPACE = r"(?:[ \u00a0\u2009\u202f\u3000]|&nbsp;)"
_DASH = r"[-\u2010-\u2013\u2212－]"
_LETTER = "A-Za-zÀ-ÖØ-öø-ɏͰ-ӿ"
_ALONE_BEFORE, _ALONE_AFTER = r"(?<![A-Za-z\d])", r"(?![A-Za-z\d])"

_AT = r"(?:[@＠]{1,2}|%40| ?[(\[]at[)\]] ?)"
_PROVIDER = f"(?:{MAIL_PROVIDERS.replace(' ', '|')})"
_LABEL, _DOT = rf"[\d{_LETTER}-]{{1,63}}+", r"(?:\.| ?[(\[]dot[)\]] ?)"
_ENDING = r"(?:com|net|org|edu|gov|info|io|co|uk|de|fr|nl|ch|ca|au|eu)(?![a-z\d])"
_LOOSE_DOT = rf"(?:{_DOT}|,|\.\.| \. ?| dot |\. (?=com\b))"
# A mistyped or spelt-out address is known by its provider or its ending.
_MAIL = re.compile(
    rf"[\d{_LETTER}][\d{_LETTER}_.+'-]{{0,63}}+(?: dot {_LABEL})?"
    rf"(?P<at>\s?{_AT}\s?| at (?={_PROVIDER}\W+{_ENDING}|{_LABEL} dot ))"
    rf"(?:(?:{_LABEL}{_LOOSE_DOT}){{1,8}}{_ENDING}(?!\.\w)"
    rf"|{_PROVIDER}(?![.-]?[a-z\d])(?:,? {_ENDING})?"
    rf"|(?:(?<=[^\s][@＠])|(?<=%40)|(?<=[)\]])|(?<=[)\]] ))"
    rf"(?:{_LABEL}{_DOT}){{1,8}}[{_LETTER}]{{2,24}})",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{1,64}:)(\S{1,100})(?=@)")
_MAY_HAVE_IP_ADDRESS = re.compile(r"\.\d+\.\d")
_IP_ADDRESS = re.compile(
    r"(?<![\w.])(?:\d{1,3}(?:\.\d{1,3}){3}|(?:[\da-f]{0,4}:){2,7}[\da-f]{1,4})(?!\w|\.\d)",
    re.IGNORECASE | re.ASCII,
)

_MAY_HAVE_NUMBER = re.compile(r"\d(?:(?:\D{0,3}|&nbsp;)\d){5}")
_IBAN = re.compile(
    rf"{_ALONE_BEFORE}[A-Za-z]{{2}}[0-9]{{2}}(?:(?:{_SPACE}|-)?[A-Za-z0-9]{{4}}){{2,7}}"
    rf"(?:(?:{_SPACE}|-)?[A-Za-z0-9]{{1,4}})?{_ALONE_AFTER}"
)
_GAP = rf"(?:{_SPACE}?{_DASH}{_SPACE}?|{_SPACE}{{1,2}}|[.\n])"
_CARD = re.compile(
    rf"(?<!\d)(?=(\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}|(?:\d{{4}}{_GAP}){{3}}\d{{4}}|\d{{13,19}})(?!\d))"
)
_ISSUER = re.compile(r"[3-6]|2[2-7]")
_DAY, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:19|20)\d\d"
_MOMENT = (
    rf"(?:{_YEAR}([-./]){_DAY}\{{}}{_DAY}|{_DAY}([-./]){_DAY}\{{}}(?:{_YEAR}|\d\d(?![-./]\d))"
    r"|\d\d?:\d\d(?::\d\d)?)(?!\d)"
)
_GROUP = r"(?:\d++|[(（]\+?\d{1,5}[)）])"
# Dates and times match on their own, so that no number beside them takes them in.
_NUMBER = re.compile(
    rf"(?<!\d)(?:{_MOMENT.format(1, 2)}|(?P<number>[+＋]?{_GROUP}"
    rf"(?:(?:{_DASH}|[./]|(?<=[)）])|(?=[(（])|{_SPACE}(?:(?:{_DASH}|/){_SPACE})?"
    rf"(?!{_MOMENT.format(4, 5)})){_GROUP}){{0,11}}))"
)

# These forms are phones wherever they stand: beside another number, after a word, over two lines.
_BREAK = rf"(?:\s|{_DASH}|&nbsp;){{0,3}}"
_PLAIN_PHONE = re.compile(
    rf"(?<![\d#$€£¥])(?<!\d[-.,/:])(?<![\dA-F]{{2}}[A-Fa-f])"
    rf"(?:(?!\d\d-\d\d-{_YEAR})(?:0[1-9]|\+[1-9])(?:\)?{_BREAK}\d){{8,11}}"
    rf"|\(?[2-9]\d\d(?:\){_BREAK}|(?!\d){_BREAK})\d{{3}}(?!\d){_BREAK}\d{{4}}"
    r"|(?!20[0-3]\d[01])[2-9]\d{10,12})(?!\d|[-.,/:]\d)"
)
_CODE_PREFIX = re.compile(r"(?:\b[A-Z]{1,4}|\d[A-Za-z]+)[-_/]?\Z")
_EXTENSION = re.compile(rf"({MASK} ?)((?:x|ext\.? ?)\d{{1,5}})(?!\d)")

# These see a number with ASCII digits, and with one plain sign between its groups.
_CERTAIN_PHONE = re.compile(r"\(?\+[1-9].*|(?:\d[ -]?)?\((?!(?:19|20)\d\d)\d{2,5}\).*")
_LIKELY_PHONE = re.compile(
    r"(?:0[1-9]|00[1-9](?=.{8}))\d*(?:[-/ ()]+\d+)*|0\d+(?:\.\d+){2,}(?: .*)?"
    r"|1?[2-9]\d\d[2-9]\d{6}|1[3-9]\d{9}|\d{5} \d{5}"
    r"|(?:.* )?(?:1[-. ])?\d{3}[-./ ]\d{3}[-. ]\d{4}(?:[ /].*)?"
    rf"|(?!{_YEAR}\D|\d\d?(?: \d{{3}})+$|.* 000$)(?=.*\d{{3}})\d{{1,4}}(?:[- ]\d{{2,5}}){{2,4}}"
)
_YEARS = re.compile(rf"{_YEAR}(?:\D+{_YEAR})+")
_FEWEST_DIGITS, _FEWEST_IN_A_PHONE = 6, 9

_NUMBER_WORDS = r"(?:numbers?|nummer|num[eé]ro|número|num|nos?\.?|nr\.?|n[°º]|id|is|was|ist|est?)"
_PRIVATE_WORD = re.compile(
    r"(?:\b(?:(?:tele|cell)?phone|ph|tel|t[eé]l[eé](?:f|ph)on[eo]?|mobile?|m[oó]vil|cell|handy|ruf"
    r"|mob|landline|desk|fax|whatsapp|call(?:back|ed|ing)?|answer(?:ing)?|ring|te?xt|sms|messages?"
    r"|registered|dial|reach(?:ed)?|contact|my number|card|visa|amex"
    r"|mastercard|(?:kredit)?karten?|carte|tarjeta|account|acct?|a/c|konto|compte|cuenta|iban"
    r"|sort code|routing|ssn|social security|passport|nhs)|电话|手机|電話|卡号|账号)"
    rf"(?:[\s:：#=.-]{{0,3}}(?:{_NUMBER_WORDS}|me|us|him|her|back|at|on|to|号码?|是)){{0,4}}"
    r"[\s:：#=.(-]{0,4}\Z",
    re.IGNORECASE,
)
_PUBLIC_WORD = re.compile(
    r"(?:\b(?:orders?|invoice|ticket|case|ref\.?|reference|tracking|booking|confirmation|receipt"
    r"|transaction|shipment|parcel|package|purchase|item|serial|sku|rma|po|isbn|version|build|error"
    r"|ord|inv|ean|barcode|firmware"
    r"|bestell(?:ung)?|auftrags?|rechnungs?|sendungs?|commande|facture|pedido|factura)|订单号?)"
    rf"(?:[ :-]{{0,2}}(?:{_NUMBER_WORDS}|code)){{0,3}}[ :：#=(]{{0,4}}"
    r"(?:\d[\d-]*+(?:,| and| or) #?){0,2}\Z",
    re.IGNORECASE,
)
_IN_A_CODE = re.compile(r"(?:[A-Za-z][-_/]?|[#$€£¥]|\d,)\Z")
_LOOK_BACK = 60
_CONTEXT = 200


def mask(text: str) -> str:
    """Put a dot for each character that is personal. Offsets into the text stay true.

    >>> mask("Order 4155550132 of 2024-03-12: call 415-555-0132 or jo@example.com")
    'Order 4155550132 of 2024-03-12: call •••-•••-•••• or ••@•••••••••••'
    """
    sketch = Sketch(text)
    # The sketch has no digits of other scripts.
    has_number = sketch.digits >= _FEWEST_DIGITS or not text.isascii()
    # Found first, since the other steps would take a house number or a password apart.
    details = list(sketch.details()) if sketch.cues or sketch.digits else []
    if "@" in text:
        text = _URL_PASSWORD.sub(_mask_second, text)
    has_at = "@" in text or "＠" in text or "%40" in text or "at)" in text or "at]" in text
    if has_at or (sketch.cues and sketch.may_have_mail):
        text = _MAIL.sub(_mask_mail, text)
    if sketch.digits and (text.count(":") > 1 or _MAY_HAVE_IP_ADDRESS.search(text)):
        text = _IP_ADDRESS.sub(_mask_ip_address, text)
    if has_number and _MAY_HAVE_NUMBER.search(text):
        text = _mask_cards(_IBAN.sub(_mask_iban, text))
        # Each may hide just a part of a number, which would blind the other.
        both = _NUMBER.sub(_mask_number, text), _PLAIN_PHONE.sub(_mask_phone, text)
        text = both[0] if both[1] == text else "".join(map(_either_mask, *both))
        text = _EXTENSION.sub(_mask_second, text)
    return without_spans(text, details)


def without_spans(text: str, spans: Sequence[Span]) -> str:
    if not spans:
        return text
    signs = list(text)
    for start, end in spans:
        signs[start:end] = re.sub(r"\S", MASK, text[start:end])
    return "".join(signs)


def masker(enabled: bool) -> Masker:
    """For `report.mask_personal_data`: `mask`, or a function that changes nothing."""
    return mask if enabled else str


def mask_phrases(text: str) -> str:
    """For a name, a list of terms, or a message that quotes them. Each phrase is judged alone.

    >>> mask_phrases("Golden Globes, Best, Oscars"), mask("Golden Globes, Best, Oscars")
    ('Golden Globes, Best, Oscars', 'Golden Globes, Best, ••••••')
    """
    return ", ".join(map(mask, text.split(", ")))


def phrase_masker(enabled: bool) -> Masker:
    return mask_phrases if enabled else str


def mask_span(text: str, start: int, end: int, mask: Masker = mask) -> str:
    """`text[start:end]`, masked also where a cut goes through a number or after its label."""
    return mask_spans([(text, start, end)], mask)[0]


def mask_spans(spans: Sequence[tuple[str, int, int]], mask: Masker = mask) -> list[str]:
    """`mask_span` of each text, start and end."""
    spans = [in_context(*span) for span in spans]
    masked = mask_all([text for text, _, _ in spans], mask)
    return [text[start:end] for text, (_, start, end) in zip(masked, spans, strict=True)]


def in_context(text: str, start: int, end: int) -> tuple[str, int, int]:
    """The same span, in only as much of the text as masking looks at."""
    first = max(start - _CONTEXT, 0)
    return text[first : end + _CONTEXT], start - first, end - first


def mask_all(texts: Sequence[str], mask: Masker) -> list[str]:
    """A masker with a model is far quicker on many texts at once."""
    return mask.all(texts) if hasattr(mask, "all") else [*map(mask, texts)]


def _either_mask(one: str, other: str) -> str:
    return one if one == other else MASK


def _mask_second(match: re.Match[str]) -> str:
    return match[1] + MASK * len(match[2])


def _mask_ip_address(match: re.Match[str]) -> str:
    try:
        ip_address(match[0])
    except ValueError:
        return match[0]
    # `a::b` is a program's code, and "version 1.2.3.4" has the same form too.
    is_other = not _digits(match[0]) or _follows(_PUBLIC_WORD, match.string, match.start())
    return match[0] if is_other else re.sub(r"\w", MASK, match[0])


def _mask_phone(match: re.Match[str]) -> str:
    text, start = match.string, match.start()
    is_code = _follows(_PUBLIC_WORD, text, start) or _follows(_CODE_PREFIX, text, start)
    return match[0] if is_code else _without_digits(match[0])


def _mask_mail(match: re.Match[str]) -> str:
    before, after = match.start("at") - match.start(), match.end() - match.end("at")
    return MASK * before + match["at"] + MASK * after


def _mask_iban(match: re.Match[str]) -> str:
    found = match[0].replace("&nbsp;", "\0" * 6)
    # A short word after it looks like one more group.
    ends = [group.end() for group in re.finditer(r"[A-Za-z0-9]+", found)]
    for end in reversed(ends):
        code = re.sub(r"\W", "", found[:end])
        is_valid = int("".join(str(int(sign, 36)) for sign in code[4:] + code[:4])) % 97 == 1
        is_named = code[-1].isdigit() and _follows(_PRIVATE_WORD, match.string, match.start())
        if len(code) >= 15 and (is_valid or is_named):
            masked = re.sub(r"\w", MASK, found[:end]) + found[end:]
            return masked.replace("\0" * 6, "&nbsp;")
    return match[0]


def _mask_cards(text: str) -> str:
    """Matches overlap, since a card's first group may follow a year or another number."""
    pieces, done = [], 0
    for match in _CARD.finditer(text):
        (start, end), digits = match.span(1), _digits(match[1])
        if start < done or not (_ISSUER.match(digits) and _passes_luhn(digits)):
            continue
        is_decimal = re.fullmatch(r"\d\.", text[max(start - 2, 0) : start])
        if match[1].isdecimal() and (is_decimal or _follows(_PUBLIC_WORD, text, start)):
            continue
        pieces += [text[done:start], _without_digits(match[1])]
        done = end
    return "".join([*pieces, text[done:]])


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(doubled) + sum(map(int, digits[::-2]))) % 10 == 0


def _mask_number(match: re.Match[str]) -> str:
    number = match["number"]
    is_private = number and len(number) >= _FEWEST_DIGITS and _is_private(match)
    return _without_digits(number) if is_private else match[0]


def _is_private(match: re.Match[str]) -> bool:
    text, start, number = match.string, match.start(), _plain(match[0])
    digits = len(_digits(number))
    if digits < _FEWEST_DIGITS or _YEARS.fullmatch(number) or re.fullmatch(r"\d+\.\d\d", number):
        return False
    if digits >= _FEWEST_IN_A_PHONE and _CERTAIN_PHONE.fullmatch(number):
        return True
    if _follows(_PUBLIC_WORD, text, start):
        return False
    if _follows(_PRIVATE_WORD, text, start):
        return True
    if digits < _FEWEST_IN_A_PHONE or _IN_A_CODE.search(text, max(start - 2, 0), start):
        return False
    return not (number.isdecimal() and digits > 14) and bool(_LIKELY_PHONE.fullmatch(number))


def _follows(word: re.Pattern[str], text: str, start: int) -> bool:
    return bool(word.search(text, max(start - _LOOK_BACK, 0), start))


def _plain(number: str) -> str:
    number = re.sub(_DASH, "-", re.sub(_SPACE, " ", number))
    number = re.sub(r" ([-/]) ", r"\1", number).translate(str.maketrans("＋（）", "+()"))
    return number if number.isascii() else re.sub(r"\d", lambda d: str(int(d[0])), number)


def _digits(number: str) -> str:
    return "".join(str(int(sign)) for sign in number if sign.isdecimal())


def _without_digits(number: str) -> str:
    return re.sub(r"\d", MASK, number)
