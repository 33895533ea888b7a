"""The one version that every stored file carries."""

from pathlib import Path

from topicmill.errors import InputError

FORMAT_VERSION = 3


def require_known_version(found: int, path: str | Path) -> None:
    if found > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {found}, and this topicmill reads up to "
            f"{FORMAT_VERSION}. Upgrade topicmill."
        )
