"""WebVTT and SRT captions, as the turns of a transcript."""

import html
import re
from itertools import groupby

from topicmill.sources.files import SourceFile, Unreadable
from topicmill.sources.pages import read_text
from topicmill.text.turns import Turn, split_turns

_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]*)>")
# Styles, the times of single words, and sounds such as [Music] on a line of their own.
_NOT_SPOKEN = re.compile(r"<[^<>]*>|\{\\[^{}]*\}|^\[[^\[\]]*\]$")


def read_captions(file: SourceFile) -> list[Turn]:
    import webvtt

    lines = read_text(file).strip().split("\n")
    try:
        cues = webvtt.from_buffer(lines, "vtt" if lines[0].startswith("WEBVTT") else "srt")
    except webvtt.errors.MalformedFileError as error:
        raise Unreadable("it does not start as WebVTT or SRT captions do") from error
    said: list[Turn] = []
    for cue in cues.captions:
        speaker = ""
        for line in cue.lines:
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
