"""Running a comparison's trials here or on a cluster, and keeping each outcome as it arrives."""

import json
from collections.abc import Generator, Sequence
from dataclasses import asdict
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from topicmill.comparison.dataset import Dataset
from topicmill.comparison.trial import Outcome, Trial, run_trial
from topicmill.core.atomic import replacing, write_text
from topicmill.core.fingerprint import code_fingerprint, file_digest, value_digest
from topicmill.core.formats import FORMAT_VERSION
from topicmill.core.shards import map_shards
from topicmill.errors import InputError, TopicmillError

_LIBRARIES = ("numba", "numpy", "scikit-learn", "scipy", "torch")


@cache
def trial_fingerprint() -> str:
    """Changes with any code or library that a trial's result depends on."""
    # A build tag such as +cpu differs between machines that give the same results.
    versions = [version(library).partition("+")[0] for library in _LIBRARIES]
    return value_digest([code_fingerprint(run_trial.__module__), versions])


class TrialStore:
    """Outcomes in a folder, each named after the data, the settings and the code that made it."""

    def __init__(self, folder: Path, dataset: Dataset) -> None:
        with replacing(folder / "dataset.npz") as path:
            dataset.save(path)
            data = file_digest(path)
        self._folder = folder / value_digest([data, trial_fingerprint(), FORMAT_VERSION])
        self._folder.mkdir(exist_ok=True)
        self._dataset = (folder / "dataset.npz").replace(self._folder / "dataset.npz")

    def find(self, trial: Trial) -> Outcome | None:
        try:
            return Outcome(**json.loads(self._path(trial).read_bytes())["outcome"])
        except (FileNotFoundError, ValueError):
            return None

    def run(
        self, trials: Sequence[Trial], scheduler: str | None
    ) -> Generator[Outcome | str, None, None]:
        """Each trial's outcome in order, or else the reason why the corpus does not allow it."""
        jobs = [(trial, self._path(trial)) for trial in trials]
        attempt = partial(_attempt, self._dataset, trial_fingerprint())
        yield from map_shards(attempt, jobs, scheduler)

    def outdated(self) -> list[Path]:
        """The folders that were made for other data or code."""
        return [path for path in self._folder.parent.glob("*/") if path != self._folder]

    def _path(self, trial: Trial) -> Path:
        return self._folder / f"{value_digest(asdict(trial))}.json"


def _attempt(dataset_path: Path, code: str, job: tuple[Trial, Path]) -> Outcome | str:
    """Whoever runs a trial keeps it, so that one which ends before an earlier one is not lost."""
    trial, path = job
    if trial_fingerprint() != code:
        raise InputError(
            f"A Dask worker has another version of topicmill or of {', '.join(_LIBRARIES)}. "
            "Install the same ones there, and restart the worker."
        )
    if not dataset_path.exists():
        raise InputError(
            f"A Dask worker cannot see {dataset_path}. Workers must share that folder."
        )
    dataset = Dataset.load(dataset_path)
    try:
        outcome = run_trial(dataset, trial)
    except TopicmillError as error:
        return str(error).replace("n_components", "the number of topics")
    kept = {"format_version": FORMAT_VERSION, "trial": asdict(trial), "outcome": asdict(outcome)}
    write_text(path, json.dumps(kept))
    return outcome
