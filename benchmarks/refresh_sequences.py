"""Random sequences of what befalls a workspace. After each step, all must still be true.

python -m benchmarks.refresh_sequences [--steps N] [--seed N]

Set PREFECT_API_URL to save starting a server for each refresh.
"""

import argparse
import random
import signal
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from benchmarks import refresh_faults as faults
from benchmarks.refresh_support import new_workspace
from tests.support import SMALL_RUN, THEMES, planted_rows, write_csv
from topicmill.errors import GateRefusal, InputError
from topicmill.flows.start import refresh
from topicmill.operations.history import Run
from topicmill.operations.status import read_status
from topicmill.pipeline.record import roll_back
from topicmill.settings.params import load_params, override, render
from topicmill.settings.sections import GateSettings
from topicmill.store.paths import TOPIC_NAMES, Workspace
from topicmill.store.release import Release, current_release, kept_releases
from topicmill.store.schemas import ASSIGNMENTS, FILES, TOPICS

ACTIONS = ("add", "change", "remove", "rename", "refuse", "cut", "kill", "rollback")
_KILL_PLACES = ("ingest", "preprocess", "train_ecrtm", "assign", "publication")


class Sequence:
    """Keeps its own account of a workspace whose inbox has 0.csv with `planted_rows(400)`."""

    def __init__(
        self,
        workspace: Workspace,
        seed: int,
        refresh: Callable[..., Run] = refresh,
        kill_places: Iterable[str] = _KILL_PLACES,
    ) -> None:
        self.refresh, self.kill_places = refresh, [*kill_places]
        self.workspace, self.random = workspace, random.Random(seed)
        self.source = {"0.csv": planted_rows(400)}
        self.current, self.fault = current_release(workspace).name, None
        self.published: dict[str, dict] = {}
        self.ever_given: set[tuple[str, int]] = set()
        self.births = self.refusals = self.step = 0
        self.themes = 4
        self._note_release(None)

    def plan(self, steps: int) -> list[str]:
        """Every action comes once in each round."""
        rounds = range(-(-steps // len(ACTIONS)))
        return [a for _ in rounds for a in self.random.sample(ACTIONS, len(ACTIONS))][:steps]

    def take(self, action: str) -> None:
        self.step += 1
        getattr(self, action)()
        self.verify()

    def add(self) -> None:
        self._add_file()
        self._refresh()

    def change(self) -> None:
        name = self.random.choice(sorted(self.source))
        rows = [dict(row) for row in self.source[name]]
        for row in self.random.sample(rows, 5):
            row["text"] += " " + row["text"].split()[0]
        self.write(name, rows)
        self._refresh()

    def remove(self) -> None:
        small = [name for name in sorted(self.source) if name != "0.csv"]
        if small and self.random.random() < 0.5:
            del self.source[name := self.random.choice(small)]
            (self.workspace.root / "inbox" / name).unlink()
        else:
            self.write("0.csv", self.source["0.csv"][4:])
        self._refresh()

    def rename(self) -> None:
        topic = self.random.choice(sorted(self.published[self.current]["ids"]))[1]
        TOPIC_NAMES.path(self.workspace).write_text(f"{topic}: Name {self.step}\n")
        name = self.random.choice(sorted(self.source))
        if name != "0.csv":
            (self.workspace.root / "inbox" / name).unlink()
            self.write(f"moved-{self.step}.csv", self.source.pop(name))
        self._refresh()

    def refuse(self) -> None:
        path = self.workspace.root / "inbox" / f"bad-{self.step}.csv"
        text = write_csv(path, planted_rows(80, seed=1000 + self.step)).read_text()
        spoilt = (
            text.replace("text", "body", 1),
            text[: text.index(" ", len(text) // 2)],
            text.replace("id,text,theme", "id,theme,text"),
        )
        path.write_text(self.random.choice(spoilt))
        self._expect_refusal(path.name)
        path.unlink()

    def cut(self) -> None:
        """Half of the largest file is lost and published by force. Then the file is put back."""
        whole = self.source["0.csv"]
        self.write("0.csv", whole[: len(whole) // 2])
        self._refresh()
        self.write("0.csv", whole)

    def kill(self) -> None:
        self._add_file()
        place = self.random.choice(self.kill_places)
        faults.interrupt(self.workspace, place, signal.SIGKILL)
        self.fault = "interrupted"

    def rollback(self) -> None:
        kept = [release.name for release in kept_releases(self.workspace)]
        to = self.random.choice([None, int(self.random.choice(kept))])
        expected = f"{to:06d}" if to else self.published[self.current]["previous"]
        try:
            roll_back(self.workspace, to)
            self.current = expected
        except InputError:
            assert expected not in kept

    def verify(self) -> None:
        workspace, account = self.workspace, self.published[self.current]
        assert faults.whole_release(workspace) == self.current
        release = Release(workspace.current_release)
        assert Counter(ASSIGNMENTS.read(release)["doc_id"]) == account["rows"]
        assert dict(FILES.read(release)["file", "rows"].rows()) == account["files"]

        status = read_status(workspace)
        found = [notice.kind for notice in status.notices_now if notice.is_fault]
        assert (status.release.name, found) == (self.current, [self.fault] if self.fault else [])
        metrics = text_string_to_metric_families(
            (workspace.operations / "topicmill.prom").read_text()
        )
        samples = {family.name: family.samples for family in metrics}
        assert samples["topicmill_release"][0].value == int(self.current)
        assert samples["topicmill_documents"][0].value == account["rows"].total()
        assert [s.labels["kind"] for s in samples["topicmill_fault"] if s.value] == found
        page = (workspace.operations / "index.html").read_text()
        assert f"Release {self.current} is current" in page
        assert not (self.fault and "Nothing is wrong" in page)

    def _add_file(self) -> None:
        """Now and then with a new theme, so that ids are given out."""
        if self.themes < len(THEMES) and self.random.random() < 0.4:
            self.themes += 1
            settings = [f"train_ecrtm.topics={self.themes}"]
            params = override(load_params(self.workspace.params), settings)
            self.workspace.params.write_text(render(params))
        rows = planted_rows(80, THEMES[: self.themes], seed=self.step)
        self.write(f"{self.step}.csv", rows)

    def write(self, name: str, rows: list[dict]) -> None:
        self.source[name] = rows
        write_csv(self.workspace.root / "inbox" / name, rows)

    def _expect_refusal(self, words: str) -> None:
        try:
            self.refresh(self.workspace)
        except GateRefusal as refusal:
            assert words in str(refusal), refusal
        else:
            raise AssertionError(f"The refresh was not refused for {words}")
        self.fault, self.refusals = "refused", self.refusals + 1

    def _has_lost_much(self) -> bool:
        """Beside the current release, which a rollback may have made any. Files may leave."""
        had, has = self.published[self.current]["files"], self._files()
        least = 1 - GateSettings().document_loss
        return sum(has.values()) < least * sum(had.values()) or has["0.csv"] < least * had["0.csv"]

    def _refresh(self) -> None:
        if is_refused := self._has_lost_much():
            self._expect_refusal("gate.document_loss")
            self.verify()
        try:
            run = self.refresh(self.workspace, force=is_refused)
        except GateRefusal as refusal:
            raise AssertionError(f"The refresh was refused without cause. {refusal}") from None
        if is_refused:
            checks = current_release(self.workspace).manifest["gate"]
            assert {check["name"] for check in checks if not check["passed"]} == {"document_loss"}
        previous, self.current, self.fault = self.current, run.release, None
        if run.outcome == "published":
            assert run.release > max(self.published)
            self._note_release(previous)
        assert self.published[self.current]["rows"] == self._rows()

    def _note_release(self, previous: str | None) -> None:
        release = Release(self.workspace.releases / self.current)
        ids = set(TOPICS.read(release)["model", "topic_id"].rows())
        born = ids - self.published[previous]["known"] if previous else ids
        assert not born & self.ever_given, f"{born & self.ever_given} were given out before"
        self.ever_given |= born
        self.births += len(born) * bool(previous)
        texts = {row["id"]: row["text"] for rows in self.source.values() for row in rows}
        assigned = ASSIGNMENTS.read(release, ["doc_id", "topic_id", "sure"]).rows()
        verdicts = {(doc_id, texts[doc_id]): verdict for doc_id, *verdict in assigned}
        if previous and release.changes["plan"]["action"] == "assign":
            before = self.published[previous]["verdicts"]
            assert all(before[row] == verdicts[row] for row in before.keys() & verdicts.keys())
        self.published[self.current] = {
            "previous": previous,
            "ids": ids,
            # A topic that was quiet may return with the id that it had in this line of releases.
            "known": ids | (self.published[previous]["known"] if previous else set()),
            "rows": self._rows(),
            "files": self._files(),
            "verdicts": verdicts,
        }

    def _files(self) -> dict[str, int]:
        return {name: len(rows) for name, rows in self.source.items()}

    def _rows(self) -> Counter[str]:
        return Counter(row["id"] for rows in self.source.values() for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=42)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        workspace = new_workspace(Path(folder), (*SMALL_RUN, "refresh.keep_releases=4"))
        write_csv(workspace.root / "inbox" / "0.csv", planted_rows(400))
        refresh(workspace)
        sequence = Sequence(workspace, args.seed)
        for action in sequence.plan(args.steps):
            sequence.take(action)
            print(f"{sequence.step}: {action}, and {sequence.current} is current", flush=True)
    counts = f"{len(sequence.published)} releases, {sequence.births} new ids"
    print(f"All held in {args.steps} steps, with {counts} and {sequence.refusals} refusals.")


if __name__ == "__main__":
    main()
