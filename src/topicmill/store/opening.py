"""Finding the model that a folder holds, and saving a copy of one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from topicmill.errors import InputError
from topicmill.model.corpus import Corpus
from topicmill.model.model import Past
from topicmill.settings.params import Params, load_params
from topicmill.store import stored
from topicmill.store.baseline import past_of, read_answers
from topicmill.store.migration import upgraded
from topicmill.store.models import save_model
from topicmill.store.parts import find_corpus
from topicmill.store.paths import CHANGES, PARAMS, File, Folder, Workspace
from topicmill.store.release import MANIFEST, Release, current_release
from topicmill.store.schemas import ARRIVALS, TOPICS

# What a saved model has in place of params.yaml, with which `score` would read its source.
SETTINGS = File("settings.json")


def open_model(
    root: Path,
) -> tuple[Past, Params, Callable[[], Corpus | None], dict[str, str], str | None]:
    """The model, its settings, a way to its rows, a language model's answers, and its release.

    All that scoring needs is read now, so that no later refresh changes it.
    """
    place: Workspace | Release = Release(root)
    if not (TOPICS.path(place).exists() or MANIFEST.path(place).exists()):
        place = current_release(workspace := Workspace.open(root)) or workspace
    release = place if isinstance(place, Release) and MANIFEST.path(place).exists() else None
    if release and (damage := release.damage(("models/", TOPICS.name))):
        raise InputError(f"{release.describe(damage)} Run `topicmill refresh` in its workspace.")
    if not TOPICS.path(place).exists():
        raise InputError(f"{root} has no model yet. Train one with `topicmill run`.")
    home = place.root.parents[1] if place.root.parent.name == "releases" else place.root
    folder, name = upgraded(place), release.manifest["release"] if release else None
    past = past_of(
        folder,
        home,
        since=name or "the last model",
        volumes=stored.load(CHANGES.path(folder))["volumes"],
    )
    if isinstance(place, Workspace) and not _is_of_one_run(past):
        raise InputError(
            f"The last run in {root} did not finish, so its models do not belong together. "
            "Finish it with `topicmill run`."
        )
    answers = read_answers(folder)
    return past, _settings(folder), partial(find_corpus, Workspace(home), folder), answers, name


def save_copy(root: Path, past: Past, params: Params) -> None:
    """It has the hashes of the model's texts, and none of the texts or their ids."""
    if root.exists() and any(root.iterdir()):
        raise InputError(f"{root} is not empty. Save the model in a new folder.")
    target = Release(root)
    save_model(target, past.model)
    TOPICS.write(target, past.topics)
    stored.store(CHANGES.path(target), {"volumes": past.volumes})
    stored.store(SETTINGS.path(target), {"settings": params.model_dump(mode="json")})
    ARRIVALS.write(
        target, past.read_arrivals(None).with_columns(doc_id=pl.lit(""), terms=None, group=None)
    )


def _is_of_one_run(past: Past) -> bool:
    """A run that stopped midway can leave a new vocabulary beside an old model."""
    model = past.model
    # `forget` changes the model, and leaves no digest.
    if model.descriptions.settings.get("model", model.digest) != model.digest:
        return False
    found = model.descriptions.topics.select("topic_id", first=pl.col("terms").list.first())
    listed = past.topics.select("topic_id", first=pl.col("terms").list.first())
    return listed.join(found, listed.columns, "anti", nulls_equal=True).is_empty()


def _settings(folder: Folder) -> Params:
    if SETTINGS.path(folder).exists():
        return Params.model_validate(stored.load(SETTINGS.path(folder))["settings"])
    return load_params(PARAMS.path(folder))
