"""WebVTT and SRT captions, as the turns of a transcript."""

import html
import re
from itertools import groupby

from topicmill.sources.files import SourceFile, Unreadable
from topicmill.sources.pages import read_text
from topicmill.text.turns import Turn, split_turns

_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]*)>")
# Styles, the times of single words, and sounds such as [Music].
_NOT_SPOKEN = re.compile(r"<[^<>]*>|\{\\[^{}]*\}|^\[[^\[\]]*\]$| \[[^\[\]]*\](?!:)")
_NAME = re.compile(r"([^:<]{1,60}):(?: |$)")
# The library passes over an SRT cue that lacks its number.
_CUE = re.compile(r"^(?:\d+ *\n)?([\d:,.]+ --> )", re.MULTILINE)
_NEARLY_ALL = 0.9


def read_captions(file: SourceFile) -> list[Turn]:
    import webvtt

    text = read_text(file).strip()
    kind = "vtt" if text.startswith("WEBVTT") else "srt"
    if kind == "srt":
        text = _CUE.sub(r"\n0\n\1", text).strip()
    try:
        cues = webvtt.from_buffer(text.split("\n"), kind)
    except webvtt.errors.MalformedFileError as error:
        raise Unreadable("it does not start as WebVTT or SRT captions do") from error
    # A meeting's program puts a name before every cue, however seldom its owner speaks.
    names = [_NAME.match(cue.lines[0]) for cue in cues.captions if len(cue.lines) == 1]
    has_names = sum(map(bool, names)) > max(1, _NEARLY_ALL * len(cues.captions))
    said: list[Turn] = []
    for cue in cues.captions:
        speaker = ""
        for line in cue.lines:
            if has_names and not speaker and (name := _NAME.match(line)):
                speaker, line = name[1], line[name.end() :]
            speaker = voice[1].strip() if (voice := _VOICE.search(line)) else speaker
            turn = Turn(speaker, html.unescape(_NOT_SPOKEN.sub("", line.strip())).strip())
            # Captions that scroll show each line twice.
            if turn.text and turn not in said[-1:]:
                said.append(turn)
    turns = [
        Turn(speaker, "\n".join(line.text for line in own))
        for speaker, own in groupby(said, key=lambda turn: turn.speaker)
    ]
    # Without voice tags, a name may lead the words.
    return (len(turns) == 1 and not turns[0].speaker and split_turns(turns[0].text)) or turns
