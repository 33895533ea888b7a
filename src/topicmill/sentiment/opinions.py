"""Whether texts are opinions, told from their words, so that nothing need be downloaded."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

# Praise, blame, and words of either.
_JUDGING = {
    "en": "good great excellent best better nice lovely wonderful amazing awesome fantastic "
    "brilliant perfect perfectly outstanding superb love loved loves enjoy enjoyed happy pleased "
    "satisfied impressed recommend recommended thanks friendly helpful polite caring attentive "
    "professional efficient prompt quick quickly fast easy easier convenient reliable clean "
    "comfortable delicious tasty useful fine ok okay decent worth|bad poor worse worst terrible "
    "horrible awful hate disappointed disappointing unhappy rude unhelpful slow late dirty noisy "
    "bland expensive overpriced useless annoying frustrating confusing boring ridiculous sucks "
    "waste unfortunately|wait waited waiting too very really",
    "de": "gut gute guter gutes guten toll tolle toller tolles super prima klasse beste besten "
    "besser perfekt hervorragend ausgezeichnet großartig fantastisch wunderbar schön schöne nett "
    "freundlich freundliche hilfsbereit kompetent aufmerksam zufrieden begeistert empfehlen "
    "empfehlenswert danke liebe lecker köstlich sauber bequem schnell pünktlich|schlecht schlechte "
    "schlechter schrecklich furchtbar enttäuscht enttäuschend unzufrieden unfreundlich unhöflich "
    "langsam teuer überteuert schmutzig laut kaputt ärgerlich gefährlich leider schade|warten "
    "sehr wirklich",
}
# Reviews and comments have 3% to 7%, and news, speeches and queries 1% or less.
OPINIONATED = 0.02
_OPENING = 2000
_LEAST_CORRELATION, _ERRORS = 0.15, 4


def judging_share(texts: Iterable[str], languages: Iterable[str]) -> float:
    """The share of the words that pass judgement."""
    judging = {word for language in languages for word in re.split("[ |]", _JUDGING[language])}
    words = [word for text in texts for word in re.findall(r"\w+", text[:_OPENING].lower())]
    return sum(word in judging for word in words) / max(len(words), 1)


def praise_goes_with_less(texts: Iterable[str], ratings: Sequence[float]) -> bool:
    """Whether those who praise give the lower numbers, beyond any chance."""
    signs = {
        word: sign
        for words in _JUDGING.values()
        for sign, own in zip((1, -1), words.split("|"), strict=False)
        for word in own.split()
    }
    words = (re.findall(r"\w+", text[:_OPENING].lower()) for text in texts)
    leans = np.sign([sum(signs.get(word, 0) for word in own) for own in words])
    if len({*leans}) < 2 or len({*ratings}) < 2:
        return False
    correlation = np.corrcoef(leans, ratings)[0, 1]
    return bool(-correlation > max(_LEAST_CORRELATION, _ERRORS / len(leans) ** 0.5))
