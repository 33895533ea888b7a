"""A PDF's text, without its bad pages and its running headers and footers."""

import logging
import re
from collections import Counter

from topicmill.sources import limits
from topicmill.sources.files import SourceFile, Unreadable

_EDGE_LINES = 3
# Headers may differ between left and right pages.
_RUNNING_SHARE = 0.4
_GLYPH_CODE = re.compile(r"[\x01-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]|\(cid:\d+\)|/[a-zA-Z]{1,3}\d+")
_NOT_WORDS = "its text is not words, since its fonts give only glyph codes"


def read_pdf(file: SourceFile) -> str:
    from pypdf import PdfReader
    from pypdf.errors import LimitReachedError

    # pypdf logs every flaw that it gets past, with no file name.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages, length, lost = [], 0, dict[int, str]()
    with file.open_bytes() as stream:
        pdf = PdfReader(stream)
        if pdf.is_encrypted and not pdf.decrypt(""):
            raise Unreadable("it needs a password")
        for number in range(1, len(pdf.pages) + 1):
            try:
                text = pdf.pages[number - 1].extract_text().strip()
            except (OSError, MemoryError, LimitReachedError):
                raise
            except Exception:  # The parser of a damaged page raises errors of every type.
                lost[number] = "it is damaged"
                continue
            limits.check_document_length(length := length + len(text), file.name)
            if _is_glyph_codes(text):
                lost[number] = _NOT_WORDS
            elif text:
                pages.append(text.split("\n"))
    if not pages:
        if _NOT_WORDS in lost.values():
            raise Unreadable(f"{_NOT_WORDS}. Run OCR on it first")
        raise Unreadable(
            "all its pages are damaged"
            if lost
            else "it has no text. If it is a scan, run OCR on it first"
        )
    if lost:
        first, cause = next(iter(lost.items()))
        file.leave(f"{len(lost)} page(s) are left out, such as page {first}: {cause}")
    return "\n".join(line for page in _without_running_lines(pages) for line in page)


def _is_glyph_codes(text: str) -> bool:
    codes = sum(map(len, _GLYPH_CODE.findall(text)))
    if codes > max(10, 0.1 * len(text)):
        return True
    # Codes that pass for Latin letters have about half the vowels of any language.
    latin = len(re.findall("[a-zA-Z]", text))
    if latin < 200 or latin < 0.97 * sum(map(str.isalpha, text)):
        return False
    return len(re.findall("(?i)[aeiouy]", text)) < 0.2 * latin


def _without_running_lines(pages: list[list[str]]) -> list[list[str]]:
    """Drop the lines at the top and the foot that many pages share, but for their numbers."""

    def key(line: str) -> str:
        return re.sub(r"\d+", "0", "".join(line.split()))

    edges = ({*map(key, page[:_EDGE_LINES] + page[-_EDGE_LINES:])} for page in pages)
    least = max(2 if len(pages) < 5 else 3, _RUNNING_SHARE * len(pages))
    running = {line for line, n in Counter(k for e in edges for k in e).items() if n >= least}
    bodies = []
    for page in pages:
        top, foot = 0, len(page)
        while top < min(foot, _EDGE_LINES) and key(page[top]) in running:
            top += 1
        while foot > max(top, len(page) - _EDGE_LINES) and key(page[foot - 1]) in running:
            foot -= 1
        bodies.append(page[top:foot])
    # Where most pages would be left blank, what repeats is the text itself.
    return bodies if 2 * sum(map(bool, bodies)) > len(pages) else pages
