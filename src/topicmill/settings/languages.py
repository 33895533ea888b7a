"""The values of `preprocess.language`."""

import re

NO_LANGUAGE = "none"

_ALIASES = {
    "english": "en",
    "german": "de",
    "french": "fr",
    "spanish": "es",
    "italian": "it",
    "portuguese": "pt",
    "dutch": "nl",
    "russian": "ru",
    "hindi": "hi",
    "chinese": "zh",
    "japanese": "ja",
    "nb": "no",
    "nn": "no",
}


def known_languages() -> list[str]:
    import stopwordsiso

    return sorted(stopwordsiso.langs())


def language_code(name: str) -> str:
    """`de` for de, DE, de-AT and German."""
    code = re.split("[-_]", name.strip().lower())[0]
    code = _ALIASES.get(code, code)
    if code in ("en", NO_LANGUAGE) or code in known_languages():
        return code
    raise ValueError(f"Choose none, or one of {', '.join(known_languages())}")
