"""The pin: exactly which sentence model a trained model reads its texts with, and how."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from topicmill.core.fingerprint import value_digest
from topicmill.core.progress import track
from topicmill.core.workers import Workers
from topicmill.embeddings.sentences import BATCH, SentenceModel, open_model
from topicmill.errors import InputError


@dataclass(frozen=True)
class SentencePin:
    """`name` is `embed.sentences`, and None for counts alone.

    `source` is NAME@COMMIT or an absolute folder. A folder's `revision` is a digest of its files.
    A relative folder is looked for in `home`, and then where it once was.
    The model runs in int8 if `rounded` says "int8". Any other pin has stored float vectors.
    """

    name: str | None = None
    source: str | None = None
    revision: str | None = None
    prefix: str = ""
    static: bool = False
    rounded: bool | str = False
    home: Path = field(default=Path(), compare=False)

    @property
    def reader(self) -> str | None:
        """Stored vectors can be compared with today's if this is the same."""
        reader = self.revision or self.name
        return f"{reader} static" if self.static else reader

    @property
    def recipe(self) -> str:
        """Stored vectors equal today's if this is the same."""
        return value_digest([self.reader, self.prefix, self.rounded])[:12]

    def as_dict(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "home"}

    def encode(self, texts: Sequence[str], pool: Workers | None = None) -> np.ndarray:
        """On this machine the runner uses every core, so only a cluster's `pool` is used."""
        # Texts of one length run together.
        model, distinct = self.open(), sorted(dict.fromkeys(texts), key=len)
        batches = [distinct[start : start + BATCH] for start in range(0, len(distinct) or 1, BATCH)]
        if pool and pool.is_cluster:
            encoded = pool.map(pool.lend(partial(_encode_there, model)), batches)
        else:
            encoded = map(model.encode, batches)
        vectors = np.vstack(list(track(encoded, "sentence vectors", len(batches))))
        places = {text: place for place, text in enumerate(distinct)}
        return vectors[[places[text] for text in texts]]

    def open(self) -> SentenceModel:
        model = self._find(self.prefix)
        if self.revision not in (None, model.revision):
            raise InputError(
                f"The sentence model in {model.folder} is not the one that the topics were trained "
                "with. Restore its files, or train again with `topicmill refresh --full`."
            )
        return model

    def settled(self, afresh: bool) -> "SentencePin":
        """With what is there now. Only training `afresh` changes the files or their use."""
        model = self._find(None) if afresh else self.open()
        on_hub = model.pinned.endswith(f"@{model.revision}")
        source = model.pinned if on_hub else str(model.folder.resolve())
        found = replace(self, source=source, revision=model.revision, prefix=model.prefix)
        return replace(found, rounded="int8") if afresh else found

    def _find(self, prefix: str | None) -> SentenceModel:
        assert self.name
        here = (self.home / Path(self.name).expanduser()).is_dir()
        name = self.name if here else self.source or self.name
        model = open_model(name, base=self.home, prefix=prefix)
        return replace(model, static=self.static, int8=self.rounded == "int8")


def _encode_there(model: SentenceModel, texts: list[str]) -> np.ndarray:
    """A worker on another machine fetches the same commit for itself."""
    if not model.folder.is_dir():
        model = replace(model, folder=open_model(model.pinned).folder)
    return model.encode(texts)
