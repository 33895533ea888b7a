"""The formats in which a file is one document."""

import re
import zipfile
from collections.abc import Callable, Iterable
from html.parser import HTMLParser

from topicmill.sources import limits
from topicmill.sources.files import SourceFile, Unreadable, xml_blocks
from topicmill.sources.pdfs import read_pdf

_UNSEEN_TAGS = frozenset({"script", "style", "template", "noscript", "svg", "nav", "xml"})
_INLINE_TAG = re.compile("a|abbr|b|cite|code|em|font|i|mark|q|s|small|span|strong|sub|sup|u|wbr")
_FRONT_MATTER = re.compile(r"\A---\n(?:\w[^\n]*:[^\n]*\n(?:[ -][^\n]*\n)*){1,50}---\n")
_PARAGRAPH = re.compile(rb"<(?:\w+:)?p[ />]")
_WORD_XML = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def read_text(file: SourceFile) -> str:
    with file.open_text() as stream:
        text = stream.read(limits.MOST_DOCUMENT_CHARACTERS + 1)
    limits.check_document_length(len(text), file.name)
    if "\0" in text:
        raise Unreadable("it holds binary data, not text")
    return text


def read_markdown(file: SourceFile) -> str:
    return _FRONT_MATTER.sub("", read_text(file))


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._unseen: str | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _UNSEEN_TAGS:
            self._unseen = self._unseen or tag
        elif not _INLINE_TAG.fullmatch(tag):
            self.pieces.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen:
            self._unseen = None
        elif not _INLINE_TAG.fullmatch(tag):
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.pieces.append(data.replace("\n", " "))


def read_html(file: SourceFile) -> str:
    with file.open_text() as stream:
        return visible_text(iter(lambda: stream.read(4 * limits.MEGABYTE), ""), file.name)


def visible_text(blocks: Iterable[str], name: str) -> str:
    parser, length = _VisibleText(), 0
    for block in blocks:
        before = len(parser.pieces)
        parser.feed(block)
        length += sum(map(len, parser.pieces[before:]))
        limits.check_document_length(length, name)
    parser.close()
    lines = "".join(parser.pieces).split("\n")
    return _paragraphs((" ".join(line.split()) for line in lines), name)


def read_docx(file: SourceFile) -> str:
    """Paragraphs in order, with those of tables, text boxes and footnotes."""
    from xml.etree.ElementTree import iterparse

    def paragraphs() -> Iterable[str]:
        with zipfile.ZipFile(file.path) as archive:
            notes = {"word/footnotes.xml", "word/endnotes.xml"} & set(archive.namelist())
            main = [n for n in archive.namelist() if re.fullmatch(r"word/document\d*\.xml", n)]
            if not main:
                raise Unreadable("it is not a Word document")
            if "word/comments.xml" in archive.namelist() and any(
                map(_PARAGRAPH.search, xml_blocks(archive, "word/comments.xml", file))
            ):
                file.leave("the comments in its margin are not read")
            parts, count = [main[0], *sorted(notes)], 0
            # Counting is many times as quick as parsing.
            for block in (block for part in parts for block in xml_blocks(archive, part, file)):
                count += len(_PARAGRAPH.findall(block))
                limits.check_count(count, limits.MOST_PARAGRAPHS, file.name, "paragraphs")
            for part in parts:
                runs: list[str] = []
                in_fallback = False
                with archive.open(part) as xml:
                    for event, element in iterparse(xml, ("start", "end")):
                        tag = element.tag.removeprefix(_WORD_XML)
                        if tag.endswith("}Fallback"):  # A second copy, for older programs.
                            in_fallback = event == "start"
                        if event == "start" or in_fallback:
                            continue
                        if tag == "p":
                            yield "".join(runs)
                            runs = []
                        elif tag in ("t", "tab", "br", "noBreakHyphen"):
                            stand_in = {"tab": "\t", "br": "\n", "noBreakHyphen": "-"}
                            runs.append(stand_in.get(tag) or element.text or "")
                        element.clear()

    file.check_zip()
    return _paragraphs(paragraphs(), file.name)


def _paragraphs(texts: Iterable[str], name: str) -> str:
    kept, length = [], 0
    for text in texts:
        limits.check_document_length(length := length + len(text), name)
        if text.strip():
            kept.append(text.strip())
    return "\n\n".join(kept)


def refuse_format(file: SourceFile) -> str:
    raise Unreadable(
        f"{file.suffix} files cannot be read. Save it as .csv, .xlsx, .json, .jsonl, .parquet, "
        ".sav, .dta, .txt, .md, .html, .pdf, .docx, .vtt, .srt, .eml or .zip, or set "
        "ingest.format if it is plain text"
    )


READERS: dict[str, Callable[[SourceFile], str]] = {
    "text": read_text,
    "markdown": read_markdown,
    "html": read_html,
    "pdf": read_pdf,
    "docx": read_docx,
    "unsupported": refuse_format,
}
