"""Data for a page's scripts, deflated so that the file stays small enough to mail."""

import base64
import json
import re
import zlib
from typing import Any

from markupsafe import Markup

# Higher levels take three times as long, to save a tenth.
_LEVEL = 4
_PACKED = re.compile(r'<script type="application/octet-stream" id="\w+">([^<]*)</script>')


def pack(name: str, content: Any) -> Markup:
    """An element that `Report.unpack(name)` reads."""
    text = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    packed = base64.b64encode(zlib.compress(text.encode(), _LEVEL)).decode()
    return Markup(f'<script type="application/octet-stream" id="{name}">{packed}</script>')


def unpacked(page: str) -> str:
    """The page with its data as plain JSON, to check what it gives away."""
    return _PACKED.sub(lambda found: zlib.decompress(base64.b64decode(found[1])).decode(), page)
