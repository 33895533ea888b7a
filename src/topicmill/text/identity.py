"""When two texts are the same text: when their bytes are."""

import hashlib

import numpy as np
import polars as pl


def text_keys(texts: pl.Series) -> pl.Series:
    """16 bytes for each text. They find copies, key the caches and draw the held-out split."""
    keys = [hashlib.sha256(text).digest()[:16] for text in texts.cast(pl.Binary).to_list()]
    return pl.Series("key", keys, dtype=pl.Binary)


def stored_hashes(texts: pl.Series) -> pl.Series:
    """The shorter form by which a release knows its texts. Stored releases fix its algorithm."""
    digests = (hashlib.blake2b(t, digest_size=8).digest() for t in texts.cast(pl.Binary).to_list())
    return pl.Series("text_hash", np.frombuffer(b"".join(digests), dtype="<u8"))
