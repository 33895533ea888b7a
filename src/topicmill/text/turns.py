"""Who speaks when, in transcripts, chats and journals that are written as plain text."""

from typing import NamedTuple

import polars as pl
import regex

_TIME = r"\d\d?:\d\d(?::\d\d?)?(?:[.,]\d{1,3})?(?: ?(?i:[ap]\.?m\.?))?(?: (?:UTC|GMT|[A-Z]{1,3}T))?"
_DAY = r"(?:\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}|\p{L}{3,9} \d\d?, \d{4}|\d\d? \p{L}{3,9} \d{4})"
_MOMENT = rf"(?:{_DAY}(?:,? |T))?{_TIME}Z?"
_ELAPSED = r" ?(?:\d\d?[hm] ){0,2}\d\d?[ms] ?"
_ROLE = (
    r"(?i:agent|customer|client|caller|visitor|user|assistant|bot|operator|advis[eo]r|rep"
    r"|interviewer|interviewee|respondent|participant|moderator|speaker|kunde|cliente|agente)"
    r"(?:[ _]?\d{1,3})?"
)
_PART = r"[\p{Lu}\p{Lo}][\p{L}\p{M}'’.-]{0,30}"
_NAME = (
    rf"(?:{_ROLE}|{_PART}(?:,? (?:{_PART}|van|von|der|de|da|la|bin)){{0,4}}(?:[ _]?\d{{1,4}})?)"
    r"(?: \([\p{L} ]{1,30}\))?"
)
_END = r"[ \t]*$"
_HEADING = regex.compile(
    r"^[ \t]{0,8}(?:"
    # A journal's entry, and a chat's line. Their form alone gives them away.
    rf"(?P<sure>{_DAY},? {_TIME} - (?P<who>[^\n():]{{1,60}} \([^\n()]{{1,40}}\)){_END}"
    rf"|{_DAY},? {_TIME} - (?P<who>{_NAME}){_END}"
    rf"|(?:[\[(]{_MOMENT}[\])]|{_DAY},? {_TIME} -) (?P<who>[\w.@'’-]{{1,40}}|{_NAME}):(?!\S)"
    rf"|\({_ELAPSED}\) (?P<who>{_NAME}):(?!\S)"
    rf"|(?P<who>{_NAME}) ?[\[(]{_MOMENT}[\])](?::|{_END})"
    rf"|{_TIME}\s{{1,3}}From {{1,2}}(?P<who>[^\n:]{{1,60}}?)(?: {{1,2}}[Tt]o [^\n:]{{1,60}})?:"
    rf"|[\d:.,]{{5,12}} --> [\d:.,]{{5,12}}(?:\n(?P<who>{_NAME})(?=\n[^\n]))?{_END}"
    rf"|(?:[\[(]{_MOMENT}[\])] )?(?:\*\*\* )?{_NAME} (?:(?:started|stopped) transcription"
    rf"|(?:has )?(?:joined|left) the (?:chat|meeting|conversation))\.?(?: \*\*\*)?{_END})"
    # These could be an agenda or a form, unless the speakers take turns.
    rf"|(?:(?P<who>{_NAME})|\[(?P<who>{_NAME})\])[ \t]{{1,8}}(?P<time>{_MOMENT}){_END}"
    rf"|(?P<time>{_MOMENT}|\[{_MOMENT}\])[ \t]{{1,8}}(?:- )?(?P<who>{_NAME})(?::(?!\S)|{_END})"
    rf"|(?:>> ?|- |\*\*)?(?P<who>{_NAME}|[a-z][a-z\d._]{{1,30}})(?:\*\*)?(?::(?:\*\*)?(?!\S)|：)"
    rf"|(?P<who>{_ROLE})(?::| ?: | [-–] )"
    rf"|\[(?P<who>{_NAME})\]:?(?!\S))"
    # A transcript that has lost its line breaks.
    rf"|(?<=[.?!|;] {{1,2}}|<(?:br ?/?|p|div)> ?)(?P<who>{_ROLE}):(?!\S)",
    regex.MULTILINE,
)
_IS_ROLE = regex.compile(rf"(?:\w+ )?{_ROLE}").fullmatch
_MAY_HAVE_TURNS = (
    r" --> |[0-9][ms] ?\) |[0-9]:[0-9][0-9][^\n]*(?:\n|: )|[:\]：][^\n]*\n(?s:.*)[:\]：]"
    r"|(?i-u:agent|customer|caller|user|interviewer|speaker ?[0-9]+|kunde|cliente?)(?: ?:| [-–] )"
)
_MOST_LINES_PER_TURN = 6


class Turn(NamedTuple):
    speaker: str
    text: str


def split_turns(text: str) -> list[Turn]:
    """Empty if the text is no conversation. What comes before the first turn has no speaker."""
    if not (headings := _headings(text)):
        return []
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    turns = [Turn("", text[: headings[0].start()].strip())]
    for heading, end in zip(headings, ends, strict=True):
        turns.append(Turn(heading["who"] or turns[-1].speaker, text[heading.end() : end].strip()))
    return [turn for turn in turns if turn.text]


def blank_headings(texts: pl.Series) -> tuple[pl.Series, int]:
    """Spaces for the names, roles and times that lead turns. Also counts the texts with any."""
    rows = texts.str.contains(_MAY_HAVE_TURNS).arg_true()
    changed = {}
    for row, text in zip(rows.to_list(), texts[rows].to_list(), strict=True):
        pieces, end = [], 0
        for heading in _headings(text):
            pieces += [text[end : heading.start()], " " * len(heading[0])]
            end = heading.end()
        if pieces:
            changed[row] = "".join(pieces) + text[end:]
    if not changed:
        return texts, 0
    return texts.clone().scatter(list(changed), list(changed.values())), len(changed)


def _headings(text: str) -> list[regex.Match[str]]:
    found = list(_HEADING.finditer(text))
    sure = [heading for heading in found if heading["sure"]]
    timed = [heading for heading in found if heading["time"]]
    if len(timed) > 1 and _take_turns(timed, text):
        return [heading for heading in found if heading["sure"] or heading["time"]]
    # Under a journal's heading, "Checked:" is the writer's word.
    if any(heading["who"] for heading in sure):
        return sure
    return found if _take_turns([h for h in found if not h["sure"]], text) else sure


def _take_turns(headings: list[regex.Match[str]], text: str) -> bool:
    """A form has each label once. In a conversation, speakers come back or are known by role."""
    names = [heading["who"] for heading in headings]
    distinct = set(names)
    # A chat that no one answered has one role, which opens it.
    if names and all(map(_IS_ROLE, distinct)) and (len(distinct) > 1 or not headings[0].start()):
        return True
    lines = sum(map(bool, text.split("\n")))
    if not names or lines > _MOST_LINES_PER_TURN * len(names):
        return False
    if all(heading["time"] for heading in headings):
        return len(distinct) < len(names) or lines >= 2 * len(names)
    return len(distinct) > 1 and 3 * len(distinct) <= 2 * len(names)
