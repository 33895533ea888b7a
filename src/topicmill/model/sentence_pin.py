"""The pin: exactly which sentence model a trained model reads its texts with, and how."""

from dataclasses import dataclass, replace
from pathlib import Path

from topicmill.embeddings.sentences import SentenceModel, open_model
from topicmill.errors import InputError
from topicmill.model.catalogue import LINEAGES
from topicmill.workspace import stored
from topicmill.workspace.paths import SENTENCE_MODEL, Folder


@dataclass(frozen=True)
class SentencePin:
    """`name` is `embed.sentences`, and None for counts alone. Format 1 recorded nothing else.

    `source` is NAME@COMMIT or an absolute folder. A folder's `revision` is a digest of its files.
    """

    name: str | None = None
    source: str | None = None
    revision: str | None = None
    prefix: str = ""
    static: bool = False
    rounded: bool = False

    @property
    def reader(self) -> str | None:
        """Stored vectors can be compared with today's if this is the same."""
        reader = self.revision or self.name
        return f"{reader} static" if self.static else reader

    @classmethod
    def load(cls, folder: Folder) -> "SentencePin":
        if SENTENCE_MODEL.path(folder).exists():
            return cls(**stored.load(SENTENCE_MODEL.path(folder)))
        settings = stored.load(LINEAGES["ecrtm"].path(folder))["settings"]
        return cls(settings.get("embed", {}).get("sentences"))

    def save(self, folder: Folder) -> None:
        stored.store(SENTENCE_MODEL.path(folder), vars(self))

    def open(self, home: Path) -> SentenceModel:
        """A relative folder is looked for in the workspace `home`, and then where it once was."""
        model = self._find(home, self.prefix)
        if self.revision not in (None, model.revision):
            raise InputError(
                f"The sentence model in {model.folder} is not the one that the topics were trained "
                "with. Restore its files, or train again with `topicmill refresh --full`."
            )
        return model

    def settled(self, home: Path, afresh: bool) -> "SentencePin":
        """With what is there now. Only training `afresh` changes the files or their use."""
        model = self._find(home, None) if afresh else self.open(home)
        on_hub = model.pinned.endswith(f"@{model.revision}")
        source = model.pinned if on_hub else str(model.folder.resolve())
        found = replace(self, source=source, revision=model.revision, prefix=model.prefix)
        return replace(found, rounded=True) if afresh else found

    def _find(self, home: Path, prefix: str | None) -> SentenceModel:
        assert self.name
        here = (home / Path(self.name).expanduser()).is_dir()
        model = open_model(
            self.name if here else self.source or self.name, base=home, prefix=prefix
        )
        return replace(model, static=self.static, rounded=self.rounded)
