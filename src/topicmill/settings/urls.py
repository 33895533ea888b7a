"""Sources that are written as URLs."""

import re
from urllib.parse import unquote

PASSWORD_VARIABLE = "TOPICMILL_DB_PASSWORD"

_SCHEME = re.compile(r"([a-zA-Z][\w+.:-]+)://")
_INSIDE_ZIP = re.compile(r"zip://(.*?)::(.+)")
_SECRET = re.compile(
    r"://[^/]*:(?!\d+/)[^@]*@"
    # In these, a name alone before the host is a token.
    r"|\b(?:https?|s3a?)://[^/]*@"
    r"|://.*[?&;=][ +]*"
    r"(?:\w*(?:password|passwd|passphrase|pwd|secret|token|signature|credential)\w*|sig|pass|auth|jwt"
    r"|\w*(?:api|access|account)[_-]?key\w*|key|x-(?:amz|goog)-[\w-]+) *=",
    re.IGNORECASE,
)
# `an:8/Kq@host` could also be a port and a path, and Oracle's users write `an/Kq@host`. Only an
# `@` in a user's name at the end of the query is surely neither.
_MAY_BE_SECRET = re.compile(
    r"(?:://[^/]*:|^oracle[\w+]*://[^/@]*/)(?![^@]*[?&]user(?:name)?=[^@/]*@[^@/]*$)[^@]*@",
    re.IGNORECASE,
)


def scheme_of(source: str | None) -> str | None:
    """None for a path."""
    match = _SCHEME.match(source or "")
    return match[1].lower() if match else None


def split_archive(source: str | None) -> tuple[str | None, str]:
    """`zip://*.csv::export.zip`, as fsspec writes it, is a source and a pattern for its members."""
    match = _INSIDE_ZIP.fullmatch(source or "")
    return (match[2], match[1].strip("/")) if match else (source, "")


def without_secrets(source: str | None) -> str | None:
    url = source or ""
    if _MAY_BE_SECRET.search(url) or _SECRET.search(url) or _SECRET.search(unquote(url)):
        raise ValueError(
            "The URL holds a password or a key, and settings are committed and published. Take it "
            f"out. Put a database's password in the environment variable {PASSWORD_VARIABLE} or "
            "in ~/.pgpass, and a bucket's keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or "
            "in ~/.aws/credentials. Write an @ that is part of a path as %40"
        )
    return source
