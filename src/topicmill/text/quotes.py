"""Our messages put users' words in quotation marks, so that a log that lasts can drop them."""

import re

# From a line's first opening mark to its last closing one, since a quotation may hold either.
_QUOTED = re.compile(r"""(?:[“"]|(?<!\w)').*(?:[”"]|'(?!\w))|“.*""")


def unquoted(message: str) -> str:
    return _QUOTED.sub("“…”", message)
