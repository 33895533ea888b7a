"""files.parquet: what each file of the source gave to a release."""

import json
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl
import pyarrow as pa

from topicmill.errors import InputError
from topicmill.settings.params import Params
from topicmill.sources.listing import source_root
from topicmill.workspace.paths import SOURCE_LISTING, Workspace
from topicmill.workspace.release import Release
from topicmill.workspace.schemas import ARRIVALS, DOCUMENTS
from topicmill.workspace.tables import declare

FILES = declare(
    "files",
    file=pa.string(),
    digest=pa.string(),
    is_table=pa.bool_(),
    rows=pa.int64(),
    unreadable=pa.int64(),
    without_text=pa.int64(),
    words=pa.float64(),
    known_words=pa.float64(),
    ending=pa.string(),
    accepted=pa.bool_(),
    nullable=("digest", "words", "known_words", "ending"),
)

# Enough to tell prose from a name, a code or a number.
_CHARACTERS = 300
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,2}|\S*\p{L}\S*"


def read_rows(workspace: Workspace, hashes: pl.Series, release: Release | None) -> pl.DataFrame:
    """documents.parquet without its texts. A row is `new` unless the release has it."""
    text = pl.col("text")
    rows = (
        DOCUMENTS.scan(workspace)
        .select(
            *("source_row", "problem", "label", "group", "date"),
            identity=pl.col("doc_id").hash(),
            file=pl.col("source_file").fill_null("the source"),
            bad=pl.col("problem").is_not_null() | ~text.str.contains(r"\S"),
            words=text.str.head(_CHARACTERS).str.count_matches(_WORD),
        )
        .collect(engine="streaming")
        .with_columns(hashes)
        .with_row_index("row")
    )
    if release is None:
        return rows.with_columns(new=True)
    ids, texts = ARRIVALS.read(release, ["doc_id", "text_hash"])
    known = (ids.hash() ^ texts).implode()
    return rows.with_columns(new=~(pl.col("identity") ^ pl.col("text_hash")).is_in(known))


def tally(rows: pl.DataFrame) -> pl.DataFrame:
    """A row of FILES for each file of these rows, with all that rows can tell."""
    bad, problem = pl.col("bad"), pl.col("problem").is_not_null()
    files = rows.group_by("file", maintain_order=True).agg(
        is_table=pl.col("source_row").is_not_null().any(),
        rows=pl.len(),
        unreadable=problem.sum(),
        without_text=bad.sum(),
        words=pl.col("words").filter(~bad).median(),
        ending=pl.when(problem.last()).then(pl.lit("damaged")),
    )
    files = files.with_columns(digest=None, known_words=None, accepted=False)
    return pl.DataFrame(FILES.conform(files))


def describe_files(workspace: Workspace, params: Params, rows: pl.DataFrame) -> pl.DataFrame:
    """`tally`, with the files' digests and endings, and with the files that gave no rows."""
    files = tally(rows)
    if not params.ingest.source:
        return files
    listing = json.loads(SOURCE_LISTING.path(workspace).read_bytes())
    alone = list(listing) == ["."]
    names = files["file"] if alone else pl.Series(map(_printable, listing), dtype=pl.String)
    digests = [str(listing["."])] * len(names) if alone else map(str, listing.values())
    listed = pl.DataFrame({"file": names, "digest": pl.Series(digests, dtype=pl.String)})
    files = files.drop("digest").join(listed, "file", "full", coalesce=True).sort("file")
    counts = pl.col("rows", "unreadable", "without_text").fill_null(0)
    files = files.with_columns(counts, pl.col("is_table", "accepted").fill_null(False))
    # An archive's members are not listed, so their texts stand for their bytes.
    texts = dict(rows.group_by("file").agg(pl.col("text_hash").sum().cast(pl.String)).rows())
    by_texts = pl.col("file").replace_strict(texts, default=None, return_dtype=pl.String)
    files = files.with_columns(pl.col("digest").fill_null(by_texts))
    with suppress(InputError):
        root = source_root(params.ingest.source, workspace.root)
        tables = files.filter("is_table", pl.col("ending").is_null())["file"]
        endings = {name: _ending(root if alone else root / name) for name in tables}
        ending = pl.col("file").replace_strict(endings, default=None, return_dtype=pl.String)
        files = files.with_columns(pl.col("ending").fill_null(ending))
    return files.select(FILES.schema.names)


def known_shares(rows: pl.DataFrame, known: np.ndarray, words: np.ndarray) -> pl.DataFrame:
    """Each file's `all_words`, and the share `known_words`, from counts for every document."""
    counts = rows.select("file", known=known[rows["row"]], all_words=words[rows["row"]])
    totals = counts.group_by("file", maintain_order=True).sum().filter(pl.col("all_words") > 0)
    return totals.select("file", "all_words", known_words=pl.col("known") / pl.col("all_words"))


def ending_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _printable(name: str) -> str:
    """As ingest writes a name that is not valid text."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _ending(path: Path) -> str | None:
    """None if it stops within a line. A packed file's end cannot be seen."""
    with suppress(OSError), path.open("rb") as file:
        file.seek(-2, os.SEEK_END)
        if path.suffix not in (".gz", ".zip"):
            return "line" if file.read().endswith((b"\n", b"\r", b"\n\0")) else None
    return "unseen"
