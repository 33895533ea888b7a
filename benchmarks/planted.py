"""Corpora of any size with planted topics, one of them rare."""

from collections.abc import Callable, Iterable
from itertools import islice, product
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

N_TERMS, N_TOPICS, MEAN_LENGTH, BATCH = 30_000, 50, 100, 50_000
TERMS_PER_TOPIC = N_TERMS // N_TOPICS
SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprtvz", "aeiou")]
TERMS = ["q" + "".join(parts) for parts in islice(product(SYLLABLES, repeat=3), N_TERMS)]
RARE_SHARE = 0.001
SHARES = np.array([RARE_SHARE, *np.full(N_TOPICS - 1, (1 - RARE_SHARE) / (N_TOPICS - 1))])
# Each word is drawn from the document's main topic, its second topic, or any topic.
SOURCE_ODDS = (0.55, 0.2, 0.25)


def _drawer(odds: Iterable[float], rng: np.random.Generator) -> Callable[[int], np.ndarray]:
    """Draws from a table, since `rng.choice` would take minutes over a billion words."""
    totals = np.cumsum(list(odds))
    table = np.searchsorted(totals, (np.arange(2**16) + 0.5) / 2**16 * totals[-1]).astype(np.int32)
    return lambda number: table[rng.integers(2**16, size=number, dtype=np.uint16)]


def generate(path: Path, n_documents: int, seed: int = 0) -> None:
    """Topic k owns the k-th block of terms, whose frequencies follow Zipf's law."""
    rng, terms = np.random.default_rng(seed), pa.array(TERMS)
    rank_odds = 1 / np.arange(2, TERMS_PER_TOPIC + 2)
    any_topic, any_source, any_rank = (
        _drawer(odds, rng) for odds in (SHARES, SOURCE_ODDS, rank_odds)
    )
    schema = pa.schema({"text": pa.string(), "theme": pa.int64()})
    with pq.ParquetWriter(path, schema) as writer:
        for first in range(0, n_documents, BATCH):
            lengths = rng.poisson(MEAN_LENGTH, min(BATCH, n_documents - first))
            main, second = any_topic(len(lengths)), any_topic(len(lengths))
            n_words = lengths.sum()
            sources = [main.repeat(lengths), second.repeat(lengths), any_topic(n_words)]
            topics = np.choose(any_source(n_words), sources)
            words = terms.take(topics * TERMS_PER_TOPIC + any_rank(n_words))
            texts = pc.binary_join(pa.ListArray.from_arrays(np.cumsum([0, *lengths]), words), " ")
            writer.write_table(pa.table([texts, main], schema=schema))


def recovered(workspace: Path) -> set[int]:
    """Planted topics that own at least nine of some found topic's top ten terms."""
    owners = {term: number // TERMS_PER_TOPIC for number, term in enumerate(TERMS)}
    found = set()
    for terms in pl.read_parquet(workspace / "releases/current/topics.parquet").filter(
        pl.col("model") == "ecrtm"
    )["terms"]:
        votes = np.bincount([owners[term] for term in terms[:10]])
        if votes.max() >= 9:
            found.add(votes.argmax())
    return found
