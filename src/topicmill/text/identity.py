"""When two texts are the same text: when their bytes are."""

import hashlib

import numpy as np
import polars as pl

# Odd, so that passages at different places of a text never share a key.
KEY_STEP = np.uint64(0x9E3779B97F4A7C15)


def text_keys(texts: pl.Series) -> pl.Series:
    """16 bytes for each text. They find copies, key the caches and draw the held-out split."""
    keys = [hashlib.sha256(text).digest()[:16] for text in texts.cast(pl.Binary).to_list()]
    return pl.Series("key", keys, dtype=pl.Binary)


def stored_hashes(texts: pl.Series) -> pl.Series:
    """The shorter form by which a release knows its texts. Stored releases fix its algorithm."""
    digests = (hashlib.blake2b(t, digest_size=8).digest() for t in texts.cast(pl.Binary).to_list())
    return pl.Series("text_hash", np.frombuffer(b"".join(digests), dtype="<u8"))


def keys_of_passages(hashes: pl.Series, starts: pl.Series) -> np.ndarray:
    """A number for each passage, from its text's stored hash and its first character's place."""
    return hashes.to_numpy() + starts.to_numpy().astype(np.uint64) * KEY_STEP
