"""Pretrained classifiers of whole texts, and of their word pieces."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from topicmill.embeddings.hub import fetch
from topicmill.errors import InputError

# A long text is read in windows of so many pieces, with a margin of context on either side.
_WINDOW, _MARGIN = 160, 16


class Pieces(NamedTuple):
    """A text's word pieces. Those of one word have the same number in `words`."""

    starts: np.ndarray
    ends: np.ndarray
    words: np.ndarray
    probabilities: np.ndarray


class Classifier:
    """The columns of its probabilities are `labels`. No result depends on the other texts."""

    def __init__(self, folder: Path, int8: bool = True) -> None:
        from tokenizers import Tokenizer

        from topicmill.embeddings.network import Network

        self._network = Network(folder, int8)
        names = self._network.config.get("id2label", {})
        count = len(self._network.weights["classifier.bias"])
        self.labels: list[str] = [names.get(str(n), f"LABEL_{n}") for n in range(count)]
        self._uncut = Tokenizer.from_str(self._network.tokenizer.to_str())
        self._uncut.no_truncation()

    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Probabilities, texts × labels. A text is cut at the model's limit."""
        runs = [self._network.tokenizer.encode(_whole(text)).ids for text in texts]
        return np.array(self._network.run(runs, self._text_head)).reshape(-1, len(self.labels))

    def of_pieces(self, texts: Sequence[str]) -> list[Pieces]:
        """All of each text, however long. Starts and ends count characters."""
        ends = self._uncut.encode("").ids
        step = min(_WINDOW, self._network.config["max_position_embeddings"]) - len(ends)
        margin = min(_MARGIN, step // 4)
        step -= 2 * margin
        encoded = [self._uncut.encode(_whole(text), add_special_tokens=False) for text in texts]
        runs, kept = [], []
        for number, ids in enumerate(each.ids for each in encoded):
            for start in range(0, len(ids), step):
                first = max(start - margin, 0)
                runs.append([*ends[:1], *ids[first : start + step + margin], *ends[1:]])
                skipped = len(ends[:1]) + start - first
                kept.append((number, slice(skipped, skipped + min(step, len(ids) - start))))
        found = [[np.empty((0, len(self.labels)), np.float32)] for _ in texts]
        for (number, middle), rows in zip(kept, self._network.run(runs, self._head), strict=True):
            found[number].append(rows[middle])
        return [
            Pieces(offsets[:, 0], offsets[:, 1], np.array(each.word_ids, int), np.vstack(rows))
            for each, rows in zip(encoded, found, strict=True)
            for offsets in [np.array(each.offsets, int).reshape(-1, 2)]
        ]

    def _text_head(self, states: np.ndarray) -> np.ndarray:
        if "pre_classifier.bias" in self._network.weights:
            return self._head(np.maximum(self._dense("pre_classifier", states[0]), 0))
        return self._head(np.tanh(self._dense("pooler.dense", states[0])))

    def _head(self, states: np.ndarray) -> np.ndarray:
        return np.asarray(softmax(self._dense("classifier", states), axis=-1))

    def _dense(self, name: str, states: np.ndarray) -> np.ndarray:
        weight, bias = (self._network.weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return np.asarray(states @ np.asarray(weight, np.float32).T + np.asarray(bias, np.float32))


def find_classifier(model: str, kind: str = "model") -> Path:
    """Find, and if need be download, `NAME`, `NAME@REVISION` or a folder. Errors call it `kind`."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    if model.startswith((".", "/", "~")):
        raise InputError(f"The {kind}'s folder {folder} does not exist.")
    return fetch(model, kind)[1]


@lru_cache(maxsize=2)
def open_classifier(model: str, kind: str = "model", int8: bool = True) -> Classifier:
    folder = find_classifier(model, kind)
    try:
        return Classifier(folder, int8)
    # For a damaged file, tokenizers and ONNX Runtime raise a bare Exception.
    except Exception as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        reason = f"it has no {reason}" if isinstance(error, KeyError) else reason
        raise InputError(
            f"The {kind} {model} could not be loaded from {folder}: {reason}. "
            "It must be a BERT or DistilBERT classifier, with weights in model.safetensors."
        ) from error


def _whole(text: str) -> str:
    """Half of a surrogate pair is a character to Python, but not to the tokenizer."""
    return text.encode(errors="replace").decode()
