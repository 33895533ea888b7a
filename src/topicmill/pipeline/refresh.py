"""A refresh: the stages, with the gate between them and a release at the end."""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from topicmill.changes.arrivals import corpus_digest, text_hashes, unseen
from topicmill.changes.baseline import TRAINED, release_terms
from topicmill.errors import GateRefusal, TopicmillError
from topicmill.operations.history import Run
from topicmill.pipeline.graph import STAGES
from topicmill.pipeline.runner import Runner, Step
from topicmill.pipeline.worker import Worker
from topicmill.releases import gate, publishing
from topicmill.releases.manifest import describe_run
from topicmill.releases.standing import results_are_whole, same_baseline
from topicmill.workspace.paths import Workspace
from topicmill.workspace.release import Release, current_release

logger = logging.getLogger(__name__)


class Refresh:
    """One refresh, under the workspace's lock. It notes what it does in `run` as it goes."""

    def __init__(
        self, workspace: Workspace, worker: Worker, run: Run, *, force: bool, full: bool
    ) -> None:
        self.workspace, self.run, self.force = workspace, run, force
        self.checks: list[gate.Check] = []
        self._worker, self._full = worker, full
        self._measures: dict[str, Any] = {}
        self._last_run = Release(workspace.state / "last_run")

    def steps(self, on_change: Callable[[], object]) -> Iterator[Step]:
        """`on_change` is called once it is known that there is something to publish."""
        runner = self._set_out()
        origin: dict[str, Any] = {"last_run": str(self._last_run.root)}
        options = {"recall": origin, "take_baseline": origin | {"warm": not self._full}}
        for stage in runner.stages:
            yield from runner.steps([stage], **options.get(stage, {}))
            self.run.stages, self.run.stage_seconds = [*runner.seconds], [*runner.seconds.values()]
            if stage == "ingest":
                if not self._take_in():
                    self.run.outcome = "unchanged"
                    return
                on_change()
            self._judge(self._early_checks(stage))
        self._worker.call("record")
        yield Step("gate", lambda _: self._judge_topics())
        yield Step("publish", lambda _: self._publish(), waits_for_flow=True)

    def _set_out(self) -> Runner:
        workspace = self.workspace
        self._release = current_release(workspace)
        self._manifest = self._release.manifest if self._release else None
        self.run.release = self._release.name if self._release else None
        publishing.remove_leftovers(workspace)
        if self._release and not workspace.current_release.is_symlink():
            publishing.make_current(workspace, self._release)
        self._runner = Runner(workspace, self._worker)
        self._limits = self._runner.params.gate
        # Before the first release, users may have named the ids of a plain run.
        if not self._release and results_are_whole(workspace):
            checks = gate.check_collapse(gate.measure_topics(workspace), self._limits)
            if all(check.passed for check in checks):
                unfinished = self._last_run.root.with_name(".last_run")
                publishing.copy_results(workspace, unfinished)
                shutil.rmtree(self._last_run.root, ignore_errors=True)
                unfinished.rename(self._last_run.root)
        return self._runner

    def _take_in(self) -> bool:
        """Whether the documents, the settings or the code differ from the current release's."""
        hashes = text_hashes(self.workspace)
        self._inputs = self._worker.call("outer_inputs")
        self._inputs["documents"] = corpus_digest(self.workspace, hashes)
        self._measures |= gate.measure_rows(self.workspace)
        self.run.documents = self._measures["rows"]
        self.run.unreadable = self._measures["unreadable"]
        if not (self._release and self._manifest):
            return True
        self._unseen: np.ndarray = unseen(hashes, self._release)
        return self._full or self._inputs != self._manifest["inputs"]

    def _early_checks(self, stage: str) -> Iterable[gate.Check]:
        if stage in TRAINED:
            return gate.check_finite(self.workspace, stage)
        if not (self._release and self._manifest):
            return []
        before = self._manifest["measures"]
        if stage == "ingest":
            return gate.check_rows(self._measures, before, self._limits)
        if stage == "preprocess":
            terms = release_terms(self._release)
            return gate.check_words(self.workspace, self._unseen, terms, before, self._limits)
        return []

    def _judge_topics(self) -> None:
        measures = self._measures
        measures |= gate.measure_words(self.workspace) | gate.measure_topics(self.workspace)
        self.run.npmi, self.run.diversity = measures["npmi"], measures["diversity"]
        self.run.held_out_fit = measures["held_out_fit"]
        checks = list(gate.check_collapse(measures, self._limits))
        if self._manifest:
            checks += gate.check_quality(measures, self._manifest["measures"], self._limits)
        self._judge(checks)

    def _judge(self, checks: Iterable[gate.Check]) -> None:
        checks = list(checks)
        self.checks += checks
        failed = [check.explained for check in checks if not check.passed]
        if failed and not self.force:
            stays = f", and release {self._release.name} stays current" if self._release else ""
            raise GateRefusal(
                "\n".join([f"The gate refused this refresh{stays}.", *failed])
                + "\nIf this is as it should be, run `topicmill refresh --force`."
            )
        for finding in failed:
            logger.warning("Overridden by --force: %s", finding)

    def _publish(self) -> None:
        workspace, params = self.workspace, self._runner.params
        name = publishing.next_name(workspace)
        try:
            folder = publishing.assemble(workspace)
            inputs = self._inputs | self._worker.call("outer_inputs")
            if inputs != self._inputs or self._runner.stale(STAGES):
                raise TopicmillError(
                    "Settings or names changed during the refresh, so nothing was published. "
                    "Refresh again."
                )
            same_models = self._release and same_baseline(workspace, self._release, "evaluate")
            repeats = self._manifest if same_models else None
            manifest = {
                "release": name,
                "previous": self._release.name if self._release else None,
                "changes_first_in": repeats["changes_first_in"] if repeats else name,
                "inputs": inputs,
                "measures": self._measures,
            } | describe_run(workspace, params, folder, self.checks)
            release = publishing.publish(workspace, folder, manifest)
        finally:
            publishing.remove_leftovers(workspace)
        self.run.outcome, self.run.release = "published", release.name
        self.run.alerts = 0 if repeats else len(release.changes["alerts"])
        if overridden := [check.explained for check in self.checks if not check.passed]:
            self.run.reason = " ".join(["Forced.", *overridden])
        shutil.rmtree(self._last_run.root, ignore_errors=True)
        try:
            publishing.prune(workspace, params.refresh.keep_releases)
        except OSError as error:
            logger.warning("Old releases could not be deleted: %s", error)
