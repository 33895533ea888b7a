"""Into the store: a run's rows lay in one file, and an earlier release's in DVC's cache."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
from dvc.config import Config

from topicmill.errors import InputError
from topicmill.model.corpus import Corpus, shelve
from topicmill.model.spans import wording
from topicmill.store import models, stored
from topicmill.store.migration.results import DOCUMENTS, upgraded
from topicmill.store.parts import EVERYTHING, Store, find_corpus
from topicmill.store.paths import CORPUS_MANIFEST, PREPROCESSOR, Folder, Workspace
from topicmill.store.release import has_digest, kept_releases
from topicmill.text.identity import text_hashes
from topicmill.text.preprocessor import Preprocessor

# Format 1 kept none of a row's other columns. A null value is the same as the text.
_CELLS = pl.concat_list(
    pl.struct(name=pl.lit(name), value=value.cast(pl.String))
    for name, value in {
        "doc_id": pl.col("doc_id"),
        "text": pl.lit(None),
        **{role: pl.col(role).cast(pl.String).fill_null("") for role in ("label", "date", "group")},
    }.items()
)


def store_rows(workspace: Workspace, with_vectors: bool) -> None:
    store, dvc = Store(workspace, EVERYTHING), workspace.root / ".dvc"
    store.tidy()
    cache = Path(Config(str(dvc), validate=True)["cache"].get("dir") or dvc / "cache")
    folders: list[Folder] = [workspace, *reversed(kept_releases(workspace))]
    for folder in folders:
        with suppress(FileNotFoundError, InputError):
            view = upgraded(folder, CORPUS_MANIFEST)
            md5 = stored.load(CORPUS_MANIFEST.path(view))["rows"]
            copies = (DOCUMENTS.path(workspace), cache / "files" / "md5" / md5[:2] / md5[2:])
            for path in copies:
                if not store.has("rows", md5) and has_digest(path, md5, "md5"):
                    store.write("rows", md5, shelve(_documents(path), store))
    if with_vectors and (corpus := find_corpus(workspace, upgraded(workspace, CORPUS_MANIFEST))):
        _store_vectors(workspace, corpus, store)


def _documents(path: Path) -> Iterator[pl.DataFrame]:
    with pq.ParquetFile(path) as file:
        for shard in range(file.num_row_groups):
            rows = pl.DataFrame(file.read_row_group(shard)).drop("text_hash", strict=False)
            rows = rows if "cells" in rows else rows.with_columns(cells=_CELLS)
            yield rows.with_columns(weight=pl.lit(None, pl.Float64), rating=pl.lit(None, pl.String))


def _store_vectors(workspace: Workspace, corpus: Corpus, store: Store) -> None:
    """`embed` takes a text's vectors from any table of the same model that has its wording."""
    old = [DOCUMENTS.path(workspace).with_stem(name) for name in ("passages", "sentence_vectors")]
    if not all(path.exists() for path in old):
        return
    passages, vectors = (pl.scan_parquet(path, glob=False, hive_partitioning=False) for path in old)
    if not vectors.select(pl.len()).collect().item():
        return
    pin = models.load_embedding(view := upgraded(workspace)).sentences
    preprocessor = Preprocessor.load(PREPROCESSOR.path(view))
    spans = passages.select("start", "end", row="doc_row").with_row_index().collect()
    spans = spans.with_columns(corpus.rows["text_hash"].gather(spans["row"]))
    for piece in corpus.pieces:
        texts = store.read("texts", piece.part, ["hash", "text"]).with_row_index("doc_row")
        own = spans.join(texts["hash", "doc_row"], left_on="text_hash", right_on="hash").sort(
            "index"
        )
        if own.is_empty():
            continue
        first, last = own["index"][0], own["index"][-1]
        found = (
            vectors.slice(first, last + 1 - first).collect()["vector"].gather(own["index"] - first)
        )
        own = own.with_columns(found, line=wording(preprocessor, texts["text"], own))
        own = own.group_by("doc_row").agg(pl.col("line").str.join("\0"), pl.col("vector").explode())
        own = texts.select("doc_row").join(own, "doc_row", "left", maintain_order="left")
        # No text has the hash 0, so one without vectors is encoded.
        hashes = text_hashes(own["line"].fill_null("")) * own["line"].is_not_null()
        table = own.select(wording=hashes, vectors=pl.col("vector").fill_null([]), kinds=[])
        store.write("vectors", f"{piece.part}-{pin.recipe}-migrated", table)
