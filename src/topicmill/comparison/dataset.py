"""The corpus that all trials of a comparison share, as one file that workers can read."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from topicmill.core.archive import read_archive, write_archive
from topicmill.core.tokens import TokenRuns

_KIND = "comparison dataset"


@dataclass(frozen=True)
class Dataset:
    """`labels` (-1 for none) and `held_out` are indexed by `passages.doc_rows`.

    `ordered` says that a passage's tokens stand as they did in the text. `words` has a vector for
    each term, and `sentences`, if given, one for each passage.
    """

    passages: TokenRuns
    ordered: bool
    labels: np.ndarray
    held_out: np.ndarray
    words: np.ndarray
    sentences: np.ndarray | None = None

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self.passages, name) for name in ("doc_rows", "offsets", "tokens")}
        arrays |= {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        write_archive(path, _KIND, {"ordered": self.ordered}, arrays)

    @classmethod
    def load(cls, path: Path) -> "Dataset":
        header, arrays = read_archive(path, _KIND)
        doc_rows, offsets, tokens = (arrays.pop(name) for name in ("doc_rows", "offsets", "tokens"))
        passages = TokenRuns(doc_rows, offsets, tokens, len(arrays["words"]))
        return cls(passages, header["ordered"], **arrays)


def sample_documents(doc_rows: np.ndarray, most_passages: int, seed: int) -> np.ndarray:
    """A mask of the passages of whole documents, drawn until there are `most_passages`."""
    documents, lengths = np.unique(doc_rows, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(documents))
    drawn_before = np.cumsum(lengths[order]) - lengths[order]
    return np.isin(doc_rows, documents[order[drawn_before < most_passages]])
