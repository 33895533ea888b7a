"""Random sequences of what befalls a workspace. After each step, all must still be true.

python -m benchmarks.refresh_sequences [--steps N] [--seed N]

Set PREFECT_API_URL to save starting a server for each refresh.
"""

import argparse
import random
import signal
import tempfile
from collections import Counter
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from benchmarks import refresh_faults as faults
from benchmarks.refresh_support import new_workspace
from tests.support import SMALL_RUN, THEMES, planted_rows, write_csv
from topicmill.errors import GateRefusal, InputError
from topicmill.flows.start import refresh
from topicmill.operations.status import read_status
from topicmill.pipeline.record import roll_back
from topicmill.settings.params import load_params, override, render
from topicmill.store.paths import Workspace
from topicmill.store.release import Release, current_release, kept_releases
from topicmill.store.schemas import ASSIGNMENTS, FILES, TOPICS

ACTIONS = ("add", "change", "remove", "rename", "refuse", "kill", "rollback")


class Sequence:
    """Keeps its own account of a workspace whose inbox has 0.csv with `planted_rows(400)`."""

    def __init__(self, workspace: Workspace, seed: int) -> None:
        self.workspace, self.random = workspace, random.Random(seed)
        self.source = {"0.csv": planted_rows(400)}
        self.current, self.fault = current_release(workspace).name, None
        self.published: dict[str, dict] = {}
        self.ever_given: set[tuple[str, int]] = set()
        self.births = self.step = 0
        self.themes = 4
        self._note_release(None)

    def plan(self, steps: int) -> list[str]:
        """Every action comes once in each seven steps."""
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
        self._write(name, rows)
        self._refresh()

    def remove(self) -> None:
        small = [name for name in sorted(self.source) if name != "0.csv"]
        if small and self.random.random() < 0.5:
            del self.source[name := self.random.choice(small)]
            (self.workspace.root / "inbox" / name).unlink()
        else:
            self._write("0.csv", self.source["0.csv"][4:])
        self._refresh()

    def rename(self) -> None:
        topic = self.random.choice(sorted(self.published[self.current]["ids"]))[1]
        self.workspace.topic_names.write_text(f"{topic}: Name {self.step}\n")
        name = self.random.choice(sorted(self.source))
        if name != "0.csv":
            (self.workspace.root / "inbox" / name).unlink()
            self._write(f"moved-{self.step}.csv", self.source.pop(name))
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
        try:
            refresh(self.workspace)
        except GateRefusal as refusal:
            assert path.name in str(refusal)
        else:
            raise AssertionError(f"{path.name} was published")
        path.unlink()
        self.fault = "refused"

    def kill(self) -> None:
        self._add_file()
        place = self.random.choice(("ingest", "preprocess", "train_ecrtm", "assign", "publication"))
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
        self._write(f"{self.step}.csv", rows)

    def _write(self, name: str, rows: list[dict]) -> None:
        self.source[name] = rows
        write_csv(self.workspace.root / "inbox" / name, rows)

    def _refresh(self) -> None:
        try:
            run = refresh(self.workspace)
        except GateRefusal as refusal:
            # After a rollback far back, a refresh can differ too much from the release.
            print(refusal)
            self.fault = "refused"
            self.verify()
            run = refresh(self.workspace, force=True)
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
        self.published[self.current] = {
            "previous": previous,
            "ids": ids,
            # A topic that was quiet may return with the id that it had in this line of releases.
            "known": ids | (self.published[previous]["known"] if previous else set()),
            "rows": self._rows(),
            "files": {name: len(rows) for name, rows in self.source.items()},
        }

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
    releases, births = len(sequence.published), sequence.births
    print(f"All held in {args.steps} steps, with {releases} releases and {births} new ids.")


if __name__ == "__main__":
    main()
