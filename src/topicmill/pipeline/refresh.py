"""A refresh: the stages, with the gate between them and a release at the end."""

import logging
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

import polars as pl

from topicmill.core.atomic import write_text
from topicmill.errors import GateRefusal, InputError, TopicmillError
from topicmill.operations.history import Run
from topicmill.pipeline.gating import JUDGED_STAGES
from topicmill.pipeline.graph import STAGES
from topicmill.pipeline.runner import Runner, Step
from topicmill.pipeline.worker import Worker
from topicmill.releases import gate, publishing
from topicmill.releases.intake import Finding
from topicmill.releases.manifest import describe_run, source_md5
from topicmill.releases.recovery import recover
from topicmill.report.file_alerts import with_file_alerts
from topicmill.report.stamp import with_release
from topicmill.store import stored
from topicmill.store.baseline import same_baseline
from topicmill.store.paths import CHANGES, REPORT, Workspace
from topicmill.store.release import current_release, file_alerts
from topicmill.store.schemas import FILES
from topicmill.store.standing import results_are_whole
from topicmill.text.masking import masker

_MOST_REASONS = 10

logger = logging.getLogger(__name__)


class Refresh:
    """One refresh, under the workspace's lock. It notes what it does in `run` as it goes."""

    def __init__(
        self,
        workspace: Workspace,
        worker: Worker,
        run: Run,
        *,
        force: bool,
        full: bool,
        accept: Sequence[str] = (),
    ) -> None:
        self.workspace, self.run, self.force = workspace, run, force
        self.checks: list[gate.Check] = []
        self.deleted_releases = False
        self._worker, self._full, self._accept = worker, full, accept

    def steps(self, on_change: Callable[[], object]) -> Iterator[Step]:
        """`on_change` is called once it is known that there is something to publish."""
        runner = self._set_out()
        options = {"survey": {"full": self._full, "from_last_run": True}}
        for stage in runner.stages:
            yield from runner.steps([stage], **options.get(stage, {}))
            self.run.stages, self.run.stage_seconds = [*runner.seconds], [*runner.seconds.values()]
            if stage == "ingest":
                if not self._take_in():
                    self.run.outcome = "unchanged"
                    return
                on_change()
            elif stage in JUDGED_STAGES:
                self._ask_gate(stage)
            # A refusal of the topics sends the user to their report, and so waits for it.
            if stage in JUDGED_STAGES[:-1]:
                self._judge(self._last_checks)
        self._worker.call("record")
        yield Step("gate", lambda _: self._judge_topics())
        yield Step("publish", lambda _: self._publish(), waits_for_flow=True)

    def _set_out(self) -> Runner:
        workspace = self.workspace
        publishing.remove_leftovers(workspace)
        if told := recover(workspace):
            self.run.recovery = " ".join(told)
            logger.warning("%s", self.run.recovery)
        self._release = current_release(workspace)
        self._manifest = self._release.manifest if self._release else None
        self.run.release = self._release.name if self._release else None
        self._runner = Runner(workspace, self._worker)
        self._limits = self._runner.params.gate
        if not self._release:
            self._keep_last_run()
        return self._runner

    def _keep_last_run(self) -> None:
        """Before the first release, users may have named the ids of a plain run."""
        workspace = self.workspace
        if results_are_whole(workspace):
            # No other refresh should wait for the estimators' libraries.
            from topicmill.store.models import load_assigned

            measures = gate.measure_topics(load_assigned(workspace))
            checks = gate.check_collapse(measures, self._limits)
            if all(check.passed for check in checks):
                publishing.keep_last_run(workspace)
        spent = max(publishing.highest_ids(workspace).values()) >= 0
        if spent and not workspace.last_run.exists():
            raise InputError(
                "No release is left, and no whole last run, so the topics' ids cannot be kept. "
                f"Restore {workspace.releases} from a backup. To start anew, move that folder "
                "away and empty topic_names.yaml."
            )

    def _take_in(self) -> bool:
        """Whether the documents, the settings or the code differ from the current release's."""
        before, documents = self._manifest, self._worker.call("gate", "measure_documents")
        self._inputs = self._worker.call("outer_inputs") | {"documents": documents["digest"]}
        self.run.documents, self.run.unreadable = documents["rows"], documents["unreadable"]
        same = before and not self._full and self._inputs == before["inputs"]
        if before and same and before["source_md5"] == source_md5(self.workspace):
            return False
        self._ask_gate("ingest")
        # A new file that gives nothing changes no document, and is news all the same.
        return not same or any(isinstance(check, Finding) for check in self._last_checks)

    def _ask_gate(self, stage: str) -> None:
        self._verdict = self._worker.call("gate", "judge_stage", stage, [*self._accept])

    @property
    def _last_checks(self) -> list[gate.Check]:
        return [
            (Finding if "left_out" in own else gate.Check)(**own | {"files": tuple(own["files"])})
            for own in self._verdict["checks"]
        ]

    def _judge_topics(self) -> None:
        measures = self._verdict["measures"]
        self.run.npmi, self.run.diversity = measures["npmi"], measures["diversity"]
        self.run.held_out_fit = measures["held_out_fit"]
        self._judge(self._last_checks)

    def _judge(self, checks: list[gate.Check]) -> None:
        self.checks += checks
        failed = [check for check in checks if check.refuses]
        if failed and not self.force:
            raise GateRefusal(self._refusal(failed))
        for check in failed:
            logger.warning("Overridden by --force: %s", check.finding)

    def _refusal(self, failed: list[gate.Check]) -> str:
        """It is kept in the history, so it says nothing that a rollback could make untrue."""
        own = [check for check in failed if isinstance(check, Finding)]
        # A file's own finding says more than the same one for the whole corpus.
        told = [c for c in failed if c in own or c.name not in {each.name for each in own}]
        lines = [check.explained(self._limits) for check in told[:_MOST_REASONS]]
        if more := told[_MOST_REASONS:]:
            lines.append(f"And {len(more):,} more findings.")
        lines += dict.fromkeys(check.advice for check in told)
        way = "If this is as it should be, run `topicmill refresh --force`."
        if files := list(dict.fromkeys(name for check in own for name in check.files)):
            names = (
                " --accept ".join(map(shlex.quote, files))
                if len(files) <= _MOST_REASONS
                else "'GLOB'"
            )
            way = f"To publish all the same, run `topicmill refresh --accept {names}`."
        return "\n".join(["The gate refused this refresh, so it published nothing.", *lines, way])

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
            same_models = self._release and same_baseline(workspace, self._release)
            repeats = self._manifest if same_models else None
            FILES.write(folder, pl.DataFrame(self._verdict["files"], FILES.empty().schema))
            alerts = [own.as_alert(name) for own in self.checks if isinstance(own, Finding)]
            repeated = file_alerts(self._release.changes) if self._release and repeats else []
            changes = stored.load(CHANGES.path(folder))
            self.run.alerts = len(alerts) + (0 if repeats else len(changes["alerts"]))
            created = datetime.now(UTC).isoformat(timespec="seconds")
            page = with_release(REPORT.path(folder).read_text(encoding="utf-8"), name, created)
            if alerts or repeated:
                changes["alerts"][:0] = [*alerts, *repeated]
                stored.store(CHANGES.path(folder), changes)
                mask = masker(params.report.mask_personal_data)
                page = with_file_alerts(page, file_alerts(changes), mask)
            write_text(REPORT.path(folder), page)
            manifest = {
                "release": name,
                "created": created,
                "previous": self._release.name if self._release else None,
                "changes_first_in": repeats["changes_first_in"] if repeats else name,
                "inputs": inputs,
                "measures": self._verdict["measures"],
            } | describe_run(workspace, params, folder, self.checks)
            release = publishing.publish(workspace, folder, manifest)
        finally:
            publishing.remove_leftovers(workspace)
        self.run.outcome, self.run.release = "published", release.name
        if overridden := [check.finding for check in self.checks if check.refuses]:
            self.run.reason = " ".join(["Forced.", *overridden[:_MOST_REASONS]])
        elif accepted := self._verdict["accepted"]:
            self.run.reason = f"Accepted {gate.some_of(accepted)}."
        shutil.rmtree(workspace.last_run, ignore_errors=True)
        try:
            self.deleted_releases = publishing.prune(workspace, params.refresh.keep_releases)
            self._worker.call("prune")
        except (OSError, TopicmillError) as error:
            logger.warning("Old results could not be deleted: %s", error)
