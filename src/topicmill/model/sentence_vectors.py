"""Writing each passage's sentence vector, and encoding only the texts that the cache lacks."""

import logging
import shutil
from collections.abc import Iterator
from itertools import chain

import polars as pl

from topicmill.core.progress import track
from topicmill.core.workers import workers
from topicmill.embeddings.vector_cache import VectorCache
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.wording import read_wording
from topicmill.settings.sections import ComputeSettings
from topicmill.text.preprocessor import Preprocessor
from topicmill.workspace.paths import PREPROCESSOR, Workspace
from topicmill.workspace.schemas import PASSAGES, SENTENCE_VECTORS

logger = logging.getLogger(__name__)


def write_sentence_vectors(
    workspace: Workspace, pin: SentencePin, compute: ComputeSettings
) -> None:
    if not pin.name:
        SENTENCE_VECTORS.write(workspace, SENTENCE_VECTORS.schema.empty_table())
        shutil.rmtree(workspace.vector_cache, ignore_errors=True)
        return
    folder, model = workspace.vector_cache / "passages", pin.open(workspace.root)
    with (
        workers(compute.scheduler, compute.bucket) as pool,
        SENTENCE_VECTORS.writing(workspace) as append,
    ):
        # On this machine, torch already uses every core.
        cache = VectorCache(folder, model, pool if compute.scheduler else None)
        for texts in track(_shards(workspace), "shards", PASSAGES.count_shards(workspace)):
            append(pl.DataFrame({"vector": cache.encode(texts)}))
    cache.keep_only(chain.from_iterable(_shards(workspace)))
    logger.info("%s new passages were encoded with %s.", f"{cache.n_encoded:,}", cache.model.pinned)


def _shards(workspace: Workspace) -> Iterator[list[str]]:
    preprocessor = Preprocessor.load(PREPROCESSOR.path(workspace))
    for shard in range(PASSAGES.count_shards(workspace)):
        passages = PASSAGES.read_shard(workspace, shard, ["doc_row", "start", "end"])
        yield read_wording(workspace, preprocessor, passages)
