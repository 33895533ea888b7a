"""Saying in a report which release it is. No stage knows that, so a rerun gives the same bytes."""

from datetime import datetime

from markupsafe import Markup

# Users' text is escaped, so only the templates can have written this.
_PLACE = "<!--release-->"


def with_release(page: str, name: str, created: str) -> str:
    """`name` and `created` are the manifest's."""
    day = datetime.fromisoformat(created)
    stamp = Markup('<span class="release">Release {}<span>, published {}</span></span>')
    return page.replace(_PLACE, stamp.format(name, f"{day.day} {day:%b %Y}"))
