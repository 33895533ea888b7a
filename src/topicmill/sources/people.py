"""Telling a column of people by its header, or else by its values."""

import re
from collections.abc import Iterable

from topicmill.sources.columns import name_words, plain_name
from topicmill.text.lexicon import people_names
from topicmill.text.masking import mask

_ROLES = (
    "agent assignee assigned owner author user customer client contact caller requester requestor "
    "reporter reviewer submitter creator sender recipient speaker respondent interviewer employee "
    "manager supervisor operator advis[eo]r rep representative technician handler person member "
    "patient doctor clinician nurse teacher student driver guest salesperson e?mail phone by to "
    "kunde bearbeiter(?:in)? mitarbeiter(?:in)? autor absender benutzer auteur conseiller "
    "utilisateur cliente agente usuario responsable courriel correo"
)
_NAME = "(?:user|sur|nick|full|first|last|vor|nach)?name|nom|prénom|nombre|apellido|nome|姓名|氏名"
_AFTER = "first|last|full|display|screen|login|handle|id|address|number|value"
_HEADER = re.compile(
    rf"(?:(?:.* )?(?:{_ROLES.replace(' ', '|')})s? ?|(?:(?:{_AFTER}|your) )?(?={_NAME}))"
    rf"(?: ?(?:{_NAME}|{_AFTER}))*"
)
_TITLED = re.compile(
    r"(?:Mrs?|Ms|Miss|Dr|Prof|Herr|Frau)\.? \w.*|(?:[A-Z]\. ?)+[^\W\d]{2}.*|[\w'’-]{2,},? [A-Z]\."
)
_UNSPACED = re.compile(r"[\u3400-\u9fff\uac00-\ud7af ]{2,5}")
_MOST_WORDS = 4
# Many everyday words and places are also surnames, so those prove less.
_BY_GIVEN_NAMES, _BY_ANY_NAMES, _FEWEST_SURNAMES = 0.5, 0.7, 3


def names_people(header: str) -> bool:
    """As customer_name and assignedTo do, and customer_type and product_name do not."""
    return bool(_HEADER.fullmatch(" ".join(name_words(header))))


def are_people(cells: Iterable[str]) -> bool:
    """Whether most of the distinct values are people's names or contact details."""
    values = {cell.strip() for cell in cells} - {""}
    sure = {value for value in values if mask(value) != value or _TITLED.fullmatch(value)}
    if not sure and len({re.sub(r"\d", "", value) for value in values}) == 1:
        return False  # Ward 1, Ward 2 and so on.
    likely = set()
    for value in values - sure:
        words = re.findall(r"[^\W\d_]+", plain_name(value))
        if not 0 < len(words) <= _MOST_WORDS:
            continue
        if _UNSPACED.fullmatch(value):
            words = [value[:1], value[:2]]
        # A given name leads, unless the form is "Lee, Ann".
        elif words[-1 if "," in value else 0] in people_names("first_names"):
            sure.add(value)
        if not people_names("last_names").isdisjoint(
            words[-2:] if len(words[0]) == 1 else words[-1:]
        ):
            likely.add(value)
    return len(sure) > _BY_GIVEN_NAMES * len(values) or len(sure | likely) >= max(
        _BY_ANY_NAMES * len(values), _FEWEST_SURNAMES
    )
