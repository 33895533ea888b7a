"""Zip files, read as the folders that they hold."""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from topicmill.sources import limits
from topicmill.sources.files import SourceFile, Unreadable
from topicmill.sources.listing import hidden_mail, is_data, matching

_ENCRYPTED = 1


def unpack(
    archive: SourceFile, pattern: str, wanted: Callable[[str], bool], scratch: Path
) -> list[SourceFile]:
    """Its members, as yet of no kind. Only those that are `wanted` exist on disk."""
    with archive.open_bytes() as stream, zipfile.ZipFile(stream) as packed:
        listed = packed.infolist()
        limits.check_count(len(listed), limits.MOST_ARCHIVE_FILES, archive.name, "files")
        infos = {_inside(info.filename): info for info in listed if not info.is_dir()}
        names = sorted(matching(filter(is_data, infos), pattern), key=lambda name: name.split("/"))
        size = archive.path.stat().st_size
        # zipfile reads no more of a member than the size that it declares.
        limits.check_unpacked_size(sum(infos[name].file_size for name in names), size, archive.name)
        if not names:
            raise Unreadable(f"it holds no files{f' that fit {pattern}' if pattern else ''}")
        for sentence in hidden_mail(f"{archive.name}/{name}" for name in infos):
            archive.leave(sentence)
        folder, members = Path(mkdtemp(dir=scratch)), []
        tops = {name[: name.find("/") + 1] for name in names}
        wrapper = len(tops.pop()) if len(tops) == 1 else 0
        for number, name in enumerate(names):
            # A member's own name is never a local path, so none can lie outside the folder.
            member = replace(archive, path=folder / str(number), name=f"{archive.name}/{name}")
            member = replace(
                member, leave=str, kind="", archive=(archive.name, size), inside=name[wrapper:]
            )
            if wanted(name):
                member = _extract(packed, infos[name], member)
            members.append(member)
    _check_contents([member for member in members if member.path.exists()], size, archive.name)
    return members


def _inside(name: str) -> str:
    return "/".join(part for part in name.replace("\\", "/").split("/") if part.strip("."))


def _extract(packed: zipfile.ZipFile, info: zipfile.ZipInfo, member: SourceFile) -> SourceFile:
    if info.flag_bits & _ENCRYPTED:
        return replace(member, fault="it needs a password. Unpack the archive first")
    # zipfile would unpack one block of these whole, however large it turns out.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return replace(member, fault="it is not packed with Deflate. Unpack the archive first")
    try:
        with packed.open(info) as source, member.path.open("wb") as target:
            shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        member.path.unlink(missing_ok=True)
        return replace(member, fault=f"it is damaged in its archive ({error})")
    return member


def _check_contents(members: list[SourceFile], packed: int, name: str) -> None:
    """Members that are packed themselves share the archive's limits, and get none of their own."""
    unpacked = lines = 0
    for member in members:
        with suppress(OSError, EOFError, zlib.error, zipfile.BadZipFile):  # Its reader will say.
            for size, breaks in _contents(member):
                limits.check_unpacked_size(unpacked := unpacked + size, packed, name)
                limits.check_pieces(lines := lines + breaks, packed, name, "lines or values")


def _contents(member: SourceFile) -> Iterator[tuple[int, int]]:
    if member.suffix != ".zip" and zipfile.is_zipfile(member.path):
        with zipfile.ZipFile(member.path) as inner:
            yield sum(info.file_size for info in inner.infolist()), 0
    else:
        yield from ((len(block), member.pieces(block)) for block in member.blocks())
