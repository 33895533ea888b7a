"""files.parquet: what each file of the source gave to a release."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import polars as pl

from topicmill.model.corpus import HAS_TEXT, Corpus
from topicmill.store.schemas import FILES


class Listed(NamedTuple):
    """The digests of the source's files, by their paths from `root`, if that is on this machine."""

    digests: dict[str, str | None]
    root: Path | None


def read_rows(corpus: Corpus, released: pl.DataFrame | None) -> pl.DataFrame:
    """What the gate needs of each row. A row is `new` unless it is among those `released`."""
    identity = pl.col("doc_id").hash() ^ pl.col("text_hash")
    known = (
        pl.Series(dtype=pl.UInt64) if released is None else released.select(identity).to_series()
    )
    return corpus.rows.select(
        *("source_row", "problem", "label", "group", "date", "text_hash"),
        row="doc_row",
        file=pl.col("source_file").fill_null("the source"),
        bad=~HAS_TEXT,
        words=corpus.facts_of(corpus.rows["text_hash"], "opening_words")["opening_words"],
        new=~identity.is_in(known.implode()),
    )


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


def describe_files(rows: pl.DataFrame, source: Listed | None) -> pl.DataFrame:
    """`tally`, with the files' digests and endings, and with the files that gave no rows."""
    files = tally(rows)
    if not source:
        return files
    listing = source.digests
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
    if root := source.root:
        tables = files.filter("is_table", pl.col("ending").is_null())["file"]
        endings = {name: _ending(root if alone else root / name) for name in tables}
        ending = pl.col("file").replace_strict(endings, default=None, return_dtype=pl.String)
        files = files.with_columns(pl.col("ending").fill_null(ending))
    return files.select(FILES.schema.names)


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
