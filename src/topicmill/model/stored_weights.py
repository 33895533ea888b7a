"""All documents' weights, on disk until the last copy of each text has been given them."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from topicmill.model.catalogue import ModelName
from topicmill.model.weights import TopicWeights


class StoredWeights:
    def __init__(self, file: IO[bytes], ids: Mapping[ModelName, np.ndarray]) -> None:
        self._file, self._models = file, list(ids)
        self._bounds = np.cumsum([len(own) for own in ids.values()])
        self._doc_rows: list[np.ndarray] = []

    def append(self, shard: TopicWeights) -> None:
        columns = [*(shard.by_model[model] for model in self._models), shard.confidence[:, None]]
        self._file.write(np.hstack(columns, dtype=np.float32).tobytes())
        self._file.flush()
        self._doc_rows.append(shard.doc_rows)

    def of(self, text_rows: np.ndarray) -> TopicWeights:
        """Of those of these documents that have any. Call it after the last `append`."""
        if len(self._doc_rows) > 1:
            self._doc_rows = [np.concatenate(self._doc_rows)]
        doc_rows, wanted = self._doc_rows[0], np.unique(text_rows)
        places = np.searchsorted(doc_rows, wanted).clip(max=len(doc_rows) - 1)
        places = places[doc_rows[places] == wanted]
        # Mapped anew each time, so that the pages that were read do not stay with the process.
        shape = len(doc_rows), self._bounds[-1] + 1
        values = np.memmap(self._file, np.float32, "r", shape=shape)[places]
        *parts, confidence = np.hsplit(np.asarray(values), self._bounds)
        by_model = dict(zip(self._models, parts, strict=True))
        return TopicWeights(doc_rows[places], by_model, confidence[:, 0])


@contextmanager
def stored_weights(folder: Path, ids: Mapping[ModelName, np.ndarray]) -> Iterator[StoredWeights]:
    """The file has no name, so not even a killed run leaves it behind."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as file:
        yield StoredWeights(file, ids)
