"""In a large corpus, a few more texts like the old ones wait for a later training.

The models then stay as they are, and so do the old documents' topics.
"""

import logging
import shutil
from collections.abc import Iterable

import polars as pl

from topicmill.changes import sampling
from topicmill.changes.baseline import Baseline, describe_origin, has_untracked
from topicmill.settings.params import Params, load_params
from topicmill.workspace.atomic import replacing
from topicmill.workspace.paths import PARAMS, File, Workspace
from topicmill.workspace.reading import read_terms
from topicmill.workspace.release import MANIFEST, Release
from topicmill.workspace.schemas import REMEMBERED, WAITING

# Of the corpus's texts.
_MOST_WAITING = 0.05
# A theme gets a topic at a fifth of an average one's size, but not all its texts share a word.
_NEWS_SHARE = 0.05
_TRAINING_SETTINGS = {"seed", "preprocess", "embed", "train_ecrtm", "train_ica"}

logger = logging.getLogger(__name__)


def models_may_stay(origin: Release, params: Params, tracked: Iterable[str]) -> bool:
    """Not if their settings have changed, nor if they were learnt with a text that is gone."""
    if not (WAITING.path(origin).exists() and PARAMS.path(origin).exists()):
        return False
    if has_untracked(origin, tracked) or REMEMBERED.read(origin).height:
        return False
    was_erased = MANIFEST.path(origin).exists() and "erased" in origin.manifest
    settings = load_params(PARAMS.path(origin)), params
    before, now = (each.model_dump(include=_TRAINING_SETTINGS) for each in settings)
    return before == now and not was_erased


def untrained_texts(origin: Release, before: pl.Series, now: pl.Series) -> pl.Series:
    """Those that came since the last training, or none if it is time to train again.

    `before` and `now` are the distinct texts of the release and of the source.
    """
    new = now.filter(~now.is_in(before.implode()))
    texts = pl.concat([WAITING.read_or_empty(origin)["text_hash"], new]).sort()
    only_grew, is_large = len(before) + len(new) == len(now), len(before) > sampling.MOST_PASSAGES
    are_few = len(texts) <= _MOST_WAITING * len(now)
    return texts if only_grew and is_large and are_few else texts.clear()


def least_news(n_topics: int) -> float:
    """A word that rose ends the waiting once this many of the texts have it."""
    return _NEWS_SHARE * sampling.MOST_PASSAGES / n_topics


def keep_model(workspace: Workspace, stage: str, files: Iterable[File]) -> bool:
    """While texts are waiting, copy a training stage's files from its baseline, and say so."""
    baseline = Baseline.find(workspace, stage)
    if not (baseline and baseline.warm and WAITING.read_or_empty(workspace).height):
        return False
    if baseline.terms != read_terms(workspace):
        return False
    for file in files:
        with replacing(file.path(workspace)) as path:
            shutil.copyfile(file.path(baseline), path)
    logger.info("Kept from %s.", describe_origin(baseline.since))
    return True
