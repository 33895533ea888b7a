"""The words of the usual rating scales, each with its step from 1, the worst, to 5."""

import re

_GOOD = (
    "good|satisfied|happy|likely|agree|easy|helpful|useful|positive|pleased|satisfactory|well"
    "|gut|zufrieden|wahrscheinlich|bon|bien|satisfaite?|buen[oa]|satisfech[oa]|buono|soddisfatt[oa]"
    "|goed|tevreden"
)
_BAD = (
    "bad|poor|poorly|(?:dis|un)satisfied|unhappy|unlikely|disagree|difficult|hard|unhelpful"
    "|negative|unsatisfactory|schlecht|unzufrieden|unwahrscheinlich|mauvais|insatisfaite?|mal[oa]?"
    "|insatisfech[oa]|scarso|insoddisfatt[oa]|slecht|ontevreden"
)
_VERY = "very|extremely|strongly|completely|totally|highly|sehr|très|muy|molto|zeer"
_RATHER = "somewhat|fairly|quite|rather|mostly|slightly|tend to|eher|plutôt|assez|algo|abbastanza"
_STEPS = {
    1: rf"(?:{_VERY}) (?:{_BAD})|terrible|awful|pessimo|not at all \w+|not \w+ at all"
    r"|pas du tout \w+",
    2: rf"(?:(?:{_RATHER}) )?(?:{_BAD})|(?:not|nicht|pas) (?:(?:so|very) )?(?:{_GOOD})"
    r"|below average",
    3: r"(?:neither|weder|ni|né) .+|neutral|neutre|average|fair|ok|okay|mixed|mittel|teils teils"
    r"|moyen|regular|neutraal",
    4: rf"(?:(?:{_RATHER}) )?(?:{_GOOD})|above average",
    5: rf"(?:{_VERY}) (?:{_GOOD})|excellent|great|outstanding|ausgezeichnet|excelente|ottimo",
}
_NO_RATING = re.compile(
    r"|n a|na|nan|null|none|.*\b(?:know|sure|applicable|inapplicable|apply|answer|answered|opinion"
    r"|refused|say|missing|skipped|response|not rated|unrated|no rating"
    r"|angabe|weiß|weiss|sais|sabe|nsp)\b.*"
)


def words_of(label: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", label.casefold()))


def step_of(label: str) -> int | None:
    words = words_of(label)
    return next((step for step, own in _STEPS.items() if re.fullmatch(own, words)), None)


def is_no_rating(label: str) -> bool:
    """As "Don't know" is."""
    return bool(_NO_RATING.fullmatch(words_of(label)))
