"""A sentence-transformers model of the BERT family: the runner, and a pooling of its states."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from topicmill.embeddings.checkpoint import Unsupported, read_settings
from topicmill.embeddings.network import Network

_POOLINGS = {
    "mean": lambda states: states.mean(axis=0),
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
}


class PooledNetwork:
    def __init__(self, folder: Path, int8: bool = False) -> None:
        self._pool = _POOLINGS[_pooling(folder)]
        own = read_settings(folder / "config_sentence_transformers.json")
        if own.get("default_prompt_name") or own.get("truncate_dim"):
            raise Unsupported("it has a prompt or other settings of its own")
        self._network = Network(folder, int8)
        self.tokenizer = self._network.tokenizer

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Pooled vectors, texts × size."""
        return self.of_pieces([self.tokenizer.encode(text.strip()).ids for text in texts])

    def of_pieces(self, runs: list[list[int]]) -> np.ndarray:
        return np.stack(self._network.run(runs, self._pool))


def _pooling(folder: Path) -> str:
    modules = read_settings(folder / "modules.json")
    steps = [module["type"].rpartition(".")[2] for module in modules]
    if steps not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        raise Unsupported(f"its steps are {', '.join(steps) or 'not listed in modules.json'}")
    config = read_settings(folder / modules[1]["path"] / "config.json")
    # Older versions wrote a flag for each mode, such as pooling_mode_cls_token.
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = [flag.removeprefix("pooling_mode_").partition("_token")[0] for flag in flags]
    mode = str(config.get("pooling_mode") or " and ".join(modes))
    if mode not in _POOLINGS:
        raise Unsupported(f"its pooling is {mode or 'not given'}")
    return mode
