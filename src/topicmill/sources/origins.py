"""Where a source lies: on this machine, in a database or in a bucket."""

import re
from pathlib import Path

from topicmill.errors import InputError
from topicmill.settings.sections import IngestSettings
from topicmill.settings.urls import scheme_of, split_archive
from topicmill.sources.buckets import Bucket
from topicmill.sources.databases import Database, is_database
from topicmill.sources.remote import Remote


def is_remote(source: str | None) -> bool:
    return scheme_of(split_archive(source)[0]) is not None


def open_remote(settings: IngestSettings, base_folder: Path, copies: Path) -> Remote:
    """This connects to nothing. `copies` is a folder for this source alone."""
    url = split_archive(settings.source)[0] or ""
    scheme = scheme_of(url) or ""
    if is_database(scheme):
        return Database(url, settings, base_folder, copies)
    if scheme == "zip" or re.search(r"::(?![\da-f:]*\])", url):
        raise InputError(
            f"{url} chains file systems. Name the zip file itself, or some of its members as "
            "zip://*.csv::export.zip."
        )
    return Bucket(url, copies)
