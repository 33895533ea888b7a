"""Characters that an exporting program wrote out as codes."""

import re

_CODES = re.compile(
    r"\\{1,4}(?:u(?P<point>[0-9a-fA-F]{4})|U(?P<long>00[01][0-9a-fA-F]{5}))"
    # R's and Excel's forms.
    r"|<U\+(?P<r>[0-9A-F]{4,5}|00[01][0-9A-F]{5})>|_x(?P<excel>00[01][0-9A-F])_"
    r"|(?P<bytes>(?:\\{1,4}x[0-9a-f]{2})+|(?:<[89a-f][0-9a-f]>)+)"
)
_BREAKS = re.compile(r"(?:\\{1,4}[nrt])+|\\{1,4}(?=[\"'])")
# A path or a formula, in which \new and \times are no line break and no tab.
_OTHER_USE = re.compile(r"\\(?![nrt])[A-Za-z]{2}|(?<!\w)[C-Z]:\\|\$[^$\s\d]*\\[^$]*\$|\\\w+\{")
# People also type backslashes between words, as in yes\no and jobs\\nurses.
_LINE_BREAK = re.compile(r"\\n(?![a-z])|(?<!\\)\\n(?!(?:o|ot|othing|ope|ow|ew|eed|a)\b|one\W*$)")


def unescape(text: str) -> str:
    """The same object if there is nothing to decode."""
    # Searching for one character is many times as quick as for several.
    if "\\" not in text and "<" not in text and "_" not in text:
        return text
    decoded = _CODES.sub(_decode, text)
    if decoded != text:
        # An emoji is written as two halves.
        decoded = decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    # A program that writes line breaks out leaves no real one.
    if _LINE_BREAK.search(decoded) and "\n" not in text.strip() and not _OTHER_USE.search(decoded):
        decoded = _BREAKS.sub(_as_space, decoded)
    return text if decoded == text else decoded


def _decode(code: re.Match[str]) -> str:
    if not code["bytes"]:
        point = int(code[str(code.lastgroup)], 16)
        return chr(point) if point <= 0x10FFFF else code[0]
    if re.fullmatch("(?:<dd>)+", code[0]):  # HTML's tag.
        return code[0]
    content = bytes.fromhex(re.sub(r"[\\x<>]", "", code[0]))
    try:
        return content.decode()
    except UnicodeError:
        return content.decode("cp1252", "replace")


def _as_space(codes: re.Match[str]) -> str:
    return codes[0].replace("\\", "").translate(str.maketrans("nrt", "\n\r\t"))
