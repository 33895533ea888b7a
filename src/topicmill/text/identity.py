"""The one hash by which a text is known. Texts are the same when their bytes are."""

import hashlib
from collections.abc import Iterable

import numpy as np
import polars as pl

# Odd, so that passages at different places of a text never share a key.
_KEY_STEP = np.uint64(0x9E3779B97F4A7C15)


def text_hashes(texts: pl.Series) -> pl.Series:
    """Stored releases fix the algorithm."""
    digests = [hashlib.blake2b(t, digest_size=8).digest() for t in texts.cast(pl.Binary).to_list()]
    return pl.Series("text_hash", np.frombuffer(b"".join(digests), dtype="<u8"))


NO_TEXT = int(text_hashes(pl.Series([""]))[0])


def keys_of_passages(hashes: pl.Series, starts: pl.Series | int) -> np.ndarray:
    """A number for each passage, from its text's hash and its first character's place.

    A text's first passage has the hash itself. Keys are as good as random, so the lowest are a
    sample, and one that changes little when texts are added or reordered.
    """
    return hashes.to_numpy() + np.atleast_1d(starts).astype(np.uint64) * _KEY_STEP


def are_keys_of(keys: np.ndarray, hashes: Iterable[int]) -> np.ndarray:
    """Which of these passages are parts of the texts with these hashes."""
    inverse, found = np.uint64(pow(int(_KEY_STEP), -1, 2**64)), np.zeros(len(keys), dtype=bool)
    for text_hash in hashes:
        # For any other text, the start that this works out is a random number of 64 bits.
        found |= (keys - np.uint64(text_hash)) * inverse + np.uint64(1) < 2**32
    return found
