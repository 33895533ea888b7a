"""Declaring a stage. dvc.yaml, Prefect's tasks and the manual's diagram follow from this."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from topicmill.settings.params import Params, only
from topicmill.store.paths import File, Workspace


@dataclass(frozen=True)
class Stage:
    """Each module in tasks/ has one, called `STAGE`. The module's name is the stage's."""

    function: Callable[..., None]
    settings: tuple[str, ...] = ()
    reads: tuple[File, ...] = ()
    writes: tuple[File, ...] = ()
    # For a quick stage that looks at what DVC cannot, and so sees the whole workspace.
    always: bool = False
    # For one that forks, which is safe only where no earlier stage has left threads.
    forks: bool = False
    # For one that leaves in memory what the next would have to work out again.
    hands_on: bool = False

    def run(self, workspace: Workspace, params: Params, **options: Any) -> None:
        if not self.always:
            places = frozenset(file.place for file in (*self.reads, *self.writes))
            workspace = replace(workspace, declared=places)
            # Where the work is done changes no result, so `compute` needs no declaring.
            params = only(params, (*self.settings, "compute"))
        self.function(workspace, params, **options)
