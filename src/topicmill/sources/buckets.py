"""Files at a URL that fsspec knows. Only new and changed ones are fetched."""

import errno
import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from topicmill.core.fingerprint import file_digest, value_digest
from topicmill.errors import InputError, PassingError, TopicmillError
from topicmill.settings.urls import scheme_of
from topicmill.sources.listing import WILDCARD, is_data, matching
from topicmill.sources.remote import WHOLE, Listing, cause_of, keep_only, retried

_THREADS = 8
_SECONDS_TO_CONNECT, _SECONDS_OF_SILENCE = 30, 300
# What file systems call the mark of a version, best first. An ETag outlasts a second upload.
_MARKS = ("ETag", "etag", "md5Hash", "generation", "LastModified", "last_modified", "mtime")
_NO_KEYS = ("NoCredentialsError", "PartialCredentialsError", "ProfileNotFound")
_KEYS = (
    "Keys come from the environment or the library's usual files: for S3, AWS_ACCESS_KEY_ID and "
    "AWS_SECRET_ACCESS_KEY, or ~/.aws/credentials."
)


class Bucket:
    def __init__(self, url: str, folder: Path) -> None:
        self._url, self._folder = url, folder
        self._is_web = scheme_of(url) in ("http", "https")
        self.name = PurePosixPath(unquote(urlsplit(url).path) if self._is_web else url).name
        self._found: dict[str, dict[str, Any]] = {}

    def listing(self) -> Listing:
        return retried(self._list)

    def fetch(self, listing: Listing) -> dict[str, Path]:
        copies = {name: self._copy_of(name, version) for name, version in listing.items()}
        keep_only(self._folder, copies.values())
        if missing := [name for name, copy in copies.items() if not copy.is_file()]:
            if not self._found:
                self.listing()
            retried(lambda: self._fetch({name: copies[name] for name in missing}))
            now = self.listing()
            # A file that was replaced meanwhile may have come as parts of two versions.
            if changed := [name for name in missing if now.get(name) != listing[name]]:
                for name in changed:
                    copies[name].unlink(missing_ok=True)
                where = self._url if changed[0] == WHOLE else f"{changed[0]} in {self._url}"
                raise PassingError(f"{where} changed during the run. Run again.")
        return copies

    def _copy_of(self, name: str, version: str | None) -> Path:
        """A file's own name, which may hold `..`, is never a local path."""
        return self._folder / value_digest([self._url, name, version])

    @cached_property
    def _system(self) -> Any:
        from fsspec import url_to_fs

        options = {"client_kwargs": _web_client()} if self._is_web else {}
        try:
            return url_to_fs(
                self._url, skip_instance_cache=True, use_listings_cache=False, **options
            )[0]
        except ImportError as error:
            if scheme_of(self._url) in ("s3", "s3a"):
                raise InputError("To read S3, install topicmill with its `s3` extra.") from error
            raise InputError(f"{self._url} needs another package. {cause_of(error)}.") from error

    def _list(self) -> Listing:
        with self._reaching():
            self._found = self._find()
            if not self._found:
                raise InputError(f"The source {self._url} has no files. Put your documents there.")
            return {name: self._version(name) for name in sorted(self._found, key=_by_folder)}

    def _find(self) -> dict[str, dict[str, Any]]:
        system = self._system
        if self._is_web:
            info = system.info(self._url)
            # Some servers answer HEAD with the length and the ETag of an empty body.
            return {WHOLE: info | {"size": None, "ETag": None} if info["size"] == 0 else info}
        path = system._strip_protocol(self._url)
        wild = WILDCARD.search(path)
        # A name such as "export [1].csv" that exists is a name, not a pattern.
        if not self._url.endswith("/") and (not wild or ("*" not in path and system.exists(path))):
            if (info := system.info(path))["type"] != "directory":
                return {WHOLE: info}
            wild = None
        root = path[: wild.start()].rpartition("/")[0] if wild else path.rstrip("/")
        if "s3" in system.protocol:
            prefix = path[len(root) + 1 : wild.start()] if wild else ""
            files = system.find(root, detail=True, prefix=prefix).values()
        else:
            # `find` would pass over a folder that fails to answer.
            folders = system.walk(root, detail=True, on_error="raise")
            files = [info for _, _, infos in folders for info in infos.values()]
        found = {
            info["name"].removeprefix(f"{root}/"): info
            for info in files
            if info["type"] != "directory" and not info["name"].endswith("/")
        }
        names = matching(filter(is_data, found), path[len(root) + 1 :] if wild else "")
        return {name: found[name] for name in names}

    def _version(self, name: str) -> str:
        info = self._found[name]
        if mark := next((info[key] for key in _MARKS if info.get(key)), None):
            return hashlib.md5(f"{mark} {info['size']}".encode()).hexdigest()
        # Its content tells whether it has changed. Last-Modified only spares a download, as
        # a server that makes the file on demand gives the time of asking.
        modified = _last_modified(info)
        for copy in self._folder.glob("*") if modified else ():
            status = copy.stat()
            is_same = status.st_mtime == modified and info["size"] in (None, status.st_size)
            if is_same and copy == self._copy_of(name, version := file_digest(copy)):
                return version
        self._download(name, fresh := self._copy_of(name, None))
        if modified:
            os.utime(fresh, (modified, modified))
        fresh.replace(self._copy_of(name, version := file_digest(fresh)))
        return version

    def _fetch(self, copies: dict[str, Path]) -> None:
        names = [name for name in copies if name in self._found and not copies[name].is_file()]
        with self._reaching(listed=True), ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(self._download, names, map(copies.get, names)))

    @property
    def _threads(self) -> int:
        return _THREADS if self._system.async_impl else 1

    def _download(self, name: str, copy: Path) -> None:
        info, unfinished = self._found[name], copy.with_suffix(f".{os.getpid()}.partial")
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._system.get_file(info["name"], str(unfinished))
            if info["size"] not in (None, size := unfinished.stat().st_size):
                raise PassingError(
                    f"{self.name if name == WHOLE else name} came with {size:,} of its "
                    f"{info['size']:,} bytes: the reply was cut short, or the file changed."
                )
            unfinished.replace(copy)
        finally:
            unfinished.unlink(missing_ok=True)

    @contextmanager
    def _reaching(self, listed: bool = False) -> Iterator[None]:
        """Each file system raises errors of its own types."""
        try:
            yield
        except (TopicmillError, MemoryError):
            raise
        except Exception as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise self._explain(error, listed) from None

    def _explain(self, error: BaseException, listed: bool) -> TopicmillError:
        if self._is_web and isinstance(error, FileNotFoundError) and error.__cause__:
            error = error.__cause__  # fsspec calls every failure of HTTP a missing file.
        status, cause = getattr(error, "status", None), cause_of(error)
        denied = isinstance(error, PermissionError) or status in (401, 403)
        if denied or type(error).__name__ in _NO_KEYS:
            return InputError(f"{self._url} may not be read ({cause}). {_KEYS}")
        if (isinstance(error, FileNotFoundError) or status in (404, 410)) and not listed:
            return InputError(f"The source {self._url} does not exist. Check ingest.source.")
        if type(error) is ValueError or type(error).__name__ == "ParamValidationError":
            return InputError(f"{self._url} cannot be read ({cause}). Check ingest.source.")
        return PassingError(f"{self._url} could not be read just now: {cause}.")


def _web_client() -> dict[str, Any]:
    """By default aiohttp ignores the proxy variables, and gives a download five minutes in all."""
    from aiohttp import ClientTimeout

    timeout = ClientTimeout(sock_connect=_SECONDS_TO_CONNECT, sock_read=_SECONDS_OF_SILENCE)
    return {"trust_env": True, "timeout": timeout}


def _last_modified(info: dict[str, Any]) -> float | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(info.get("Last-Modified", "")).timestamp()
    return None


def _by_folder(name: str) -> list[str]:
    return name.split("/")
