"""The JSON files that one refresh leaves for the next, each stamped with a format version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from topicmill.core.atomic import write_json
from topicmill.core.formats import FORMAT_VERSION, require_known_version
from topicmill.errors import InputError


def store(path: Path, content: Mapping[str, Any]) -> None:
    write_json(path, {"format_version": FORMAT_VERSION, **content})


def load(path: Path) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        version = content.pop("format_version")
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} is damaged. Restore it from a backup.") from error
    require_known_version(version, path)
    return content
