"""Saying in a report which release it is. No stage knows that, so a rerun gives the same bytes."""

from datetime import datetime

from markupsafe import Markup

# Users' text is escaped, so only the templates can have written this.
_PLACE = "<!--release-->"


def with_release(page: str, name: str, created: str) -> str:
    """`name` and `created` are the manifest's."""
    day = datetime.fromisoformat(created)
    words = f"Release {name}, published {day.day} {day:%b %Y}"
    return page.replace(_PLACE, Markup('<span class="release">{}</span>').format(words))
