"""Brings the pages that lie outside docs/ into the site, so that one link works in both places."""

import re
from pathlib import Path

from mkdocs.structure.files import File

_CHECKOUT = Path(__file__).parents[1]


def on_files(files, config):
    for path in [*_CHECKOUT.glob("*.md"), *_CHECKOUT.glob("examples/*.*")]:
        place = path.relative_to(_CHECKOUT).as_posix()
        files.append(File.generated(config, place, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    markdown = markdown.replace("](docs/", "](")
    return re.sub(r"\]\(((?:\.\./)*)\.\./(?=README|CHANGELOG|examples/)", r"](\1", markdown)
