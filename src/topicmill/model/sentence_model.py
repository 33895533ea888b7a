"""Which sentence model a trained model reads its texts with."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from topicmill.embeddings.sentences import embed_sentences
from topicmill.settings.params import load_params
from topicmill.workspace import stored
from topicmill.workspace.paths import PARAMS, SENTENCE_MODEL, Workspace
from topicmill.workspace.release import Release


@dataclass(frozen=True)
class SentenceModel:
    """`name` is None for counts alone. If it is a relative folder, it starts from `base`."""

    name: str | None
    base: Path

    @classmethod
    def load(cls, folder: Workspace | Release) -> "SentenceModel":
        at_home = isinstance(folder, Release) and folder.root.parent.name == "releases"
        base, path = folder.root.parents[1] if at_home else folder.root, SENTENCE_MODEL.path(folder)
        if not path.exists():  # Format 1 has it in the settings alone.
            return cls(load_params(PARAMS.path(folder)).embed.sentences, base)
        return cls(**stored.load(path), base=base)

    def save(self, folder: Workspace | Release) -> None:
        stored.store(SENTENCE_MODEL.path(folder), {"name": self.name})

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        assert self.name
        return embed_sentences(texts, self.name, base=self.base)
