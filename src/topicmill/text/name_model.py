"""The model that tells people's names, with a memory of its answers."""

import hashlib
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from topicmill.embeddings.classifiers import Classifier, Pieces, find_classifier, open_classifier
from topicmill.errors import InputError, PassingError

logger = logging.getLogger(__name__)

MODEL_VARIABLE = "TOPICMILL_NAME_MODEL"
DEFAULT_MODEL = "dslim/distilbert-NER"
NO_MODEL = "none"

_KIND = "name model"
_KINDS = {"PER": "P", "ORG": "N", "MISC": "L", "LOC": "L"}
_LIKELY, _SURE = 0.3, 0.9
_LARGEST_FILE = 50_000_000


def chosen_model() -> str:
    return os.environ.get(MODEL_VARIABLE, "").strip() or DEFAULT_MODEL


class NameModel:
    """`file` keeps its answers between runs, under hashes of the texts."""

    def __init__(self, name: str | None, file: Path | None = None) -> None:
        self._name, self._file = name, file

    @cached_property
    def pieces(self) -> frozenset[str] | None:
        """Only frequent words are a piece of their own. None if the model cannot be had."""
        return _pieces(self._name) if self._name else None

    @cached_property
    def _classifier(self) -> Classifier | None:
        return _load(self._name) if self._name and self.pieces else None

    def read(self, texts: Sequence[str]) -> list[str] | None:
        """For each character: P if surely of a person, p if likely, N of a firm, L of another name.

        None if the model cannot be had.
        """
        keys = [self._key(text) for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._known}
        if new:
            if not self._classifier:
                return None
            found = zip(new.items(), self._classifier.of_pieces([*new.values()]), strict=True)
            self._keep({key: self._signs(len(text), pieces) for (key, text), pieces in found})
        return [self._known[key] for key in keys]

    def _key(self, text: str) -> str:
        content = f"{self._name}\0{text}".encode(errors="replace")
        return hashlib.blake2b(content, digest_size=12).hexdigest()

    def _signs(self, length: int, pieces: Pieces) -> str:
        assert self._classifier
        signs, labels = ["."] * length, self._classifier.labels
        for kind, sign in reversed(_KINDS.items()):
            chances = pieces.probabilities[:, [kind in label for label in labels]].sum(axis=1)
            for start, end, chance in zip(pieces.starts, pieces.ends, chances, strict=True):
                if chance >= _LIKELY:
                    own = "p" if sign == "P" and chance < _SURE else sign
                    signs[start:end] = own * (end - start)
        return "".join(signs)

    @cached_property
    def _known(self) -> dict[str, str]:
        with suppress(OSError, ValueError):
            if self._file and self._file.stat().st_size > _LARGEST_FILE:
                self._file.unlink()
            elif self._file:
                # A line that a killed run left unfinished lacks its last field.
                lines = (line.split(" ") for line in self._file.read_text("ascii").splitlines())
                return {line[0]: line[1] for line in lines if line[2:] == ["end"]}
        return {}

    def _keep(self, answers: dict[str, str]) -> None:
        self._known.update(answers)
        # The folder is there only in a workspace that has run.
        if self._file:
            with suppress(OSError), self._file.open("a", encoding="ascii") as file:
                file.write("".join(f"\n{key} {own} end" for key, own in answers.items()))


@cache
def _pieces(name: str) -> frozenset[str] | None:
    """Far quicker than loading the model, which cached answers may spare."""
    from topicmill.embeddings.checkpoint import read_tokenizer

    try:
        folder = find_classifier(name, _KIND)
    except (InputError, PassingError) as error:
        _do_without(error)
        return None
    try:
        return frozenset(read_tokenizer(folder, 1000).get_vocab())
    # For a damaged file, tokenizers raises a bare Exception.
    except Exception:
        _do_without(InputError(f"The {_KIND} in {folder} has no tokenizer that can be read."))
        return None


@cache
def _load(name: str) -> Classifier | None:
    try:
        classifier = open_classifier(name, _KIND)
        if not any("PER" in label for label in classifier.labels):
            raise InputError(f"The {_KIND} {name} has no label for people.")
    except (InputError, PassingError) as error:
        _do_without(error)
        return None
    return classifier


def _do_without(error: Exception) -> None:
    logger.warning(
        "%s Without it, every rare word that could be a name is masked. %s can name a folder "
        "that holds %s.",
        *(error, MODEL_VARIABLE, DEFAULT_MODEL),
    )
