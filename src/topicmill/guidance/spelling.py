"""Texts as the runs of characters in them, which know nothing of a language or a vocabulary."""

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.core.reuse import reusable

RUNS = 2**20
_SHORTEST, _LONGEST, _MOST_CHARACTERS = 3, 5, 1000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@reusable
def spelling(texts: pl.Series) -> sparse.csr_array:
    """Texts × `RUNS`: which hashed runs of three to five characters each opens with."""
    plain = texts.str.head(_MOST_CHARACTERS).str.to_lowercase().str.replace_all(r"\W+", " ")
    plain = " " + plain.str.strip_chars() + " "
    characters = np.frombuffer("".join(plain).encode("utf-32-le"), np.uint32)
    owners = np.arange(len(texts)).repeat(plain.str.len_chars().to_numpy())
    hashes, cells = np.zeros(len(characters), np.uint64), [np.zeros(0, np.int64)]
    for last in range(_LONGEST if len(texts) else 0):
        hashes = (hashes[: len(characters[last:])] + characters[last:]) * _MIXER
        if last + 1 >= _SHORTEST:
            runs = (hashes // np.uint64(2**64 // RUNS)).astype(np.int64)
            cells.append((owners[last:] * RUNS + runs)[owners[last:] == owners[: len(runs)]])
    found = np.sort(np.concatenate(cells))
    found = found[np.diff(found, prepend=-1) > 0]
    bounds = np.searchsorted(found, np.arange(len(texts) + 1) * RUNS)
    return sparse.csr_array((np.ones(len(found)), found % RUNS, bounds), (len(texts), RUNS))
