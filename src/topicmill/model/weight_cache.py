"""Each shard's weights on disk, for as long as the models and its passages stay the same.

A file appears whole or not at all and has checksums, so damage costs time and changes no result.
"""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from topicmill.core.archive import read_archive, write_archive
from topicmill.core.fingerprint import code_fingerprint, file_digest, value_digest
from topicmill.core.tokens import TokenRuns
from topicmill.errors import InputError
from topicmill.model.catalogue import MODELS
from topicmill.model.topic_model import TopicModel
from topicmill.model.weights import TopicWeights
from topicmill.workspace.atomic import replacing

Weighed = tuple[TopicWeights, pl.DataFrame]
Weigh = Callable[[TokenRuns, np.ndarray | None], Weighed]

_KIND = "weight cache"
_LIBRARIES = ("numba", "numpy", "scikit-learn", "scipy")


@contextmanager
def cached(weigh: Weigh, folder: Path, model_files: Iterable[Path] | None) -> Iterator[Weigh]:
    """`weigh` with a memory, which then forgets all other shards. Without files, it has none."""
    if model_files is None:
        shutil.rmtree(folder, ignore_errors=True)
        yield weigh
        return
    recipe = [code_fingerprint(TopicModel.__module__), *map(version, _LIBRARIES), pa.cpu_count()]
    model, used = value_digest([recipe, *map(file_digest, model_files)]), set[Path]()

    def recall(passages: TokenRuns, vectors: np.ndarray | None) -> Weighed:
        digest = hashlib.sha256(model.encode())
        for array in (passages.doc_rows, passages.offsets, passages.tokens, vectors):
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        used.add(path := folder / f"{digest.hexdigest()[:32]}.npz")
        with suppress(InputError, OSError, NotImplementedError):
            return _read(path)
        _write(path, weighed := weigh(passages, vectors))
        return weighed

    yield recall
    for path in set(folder.glob("*")) - used:
        path.unlink()


def _write(path: Path, weighed: Weighed) -> None:
    weights, guesses = weighed
    arrays = {f"document {name}": values for name, values in weights.by_model.items()}
    arrays |= {"doc_rows": weights.doc_rows, "document confidence": weights.confidence}
    arrays |= {column.name: column.to_numpy() for column in guesses}
    with replacing(path) as partial:
        write_archive(partial, _KIND, {"guesses": guesses.columns}, arrays)


def _read(path: Path) -> Weighed:
    header, arrays = read_archive(path, _KIND)
    by_model = {name: arrays[f"document {name}"] for name in MODELS}
    weights = TopicWeights(arrays["doc_rows"], by_model, arrays["document confidence"])
    return weights, pl.DataFrame({name: arrays[name] for name in header["guesses"]})
