"""How soon `topicmill open` has the counts after an edit, beside an older edit and refresh.

python -m benchmarks.open_speed [--against COMMIT] [--rounds N] [--folder DIR]

On the patient comments, and in turns. Our time runs from the first request, as the page sends it,
to the answer that has the new counts. The older version gets the same kind of edit in its files,
with corrections for reviews, and its time is that of `topicmill refresh`.
"""

import argparse
import json
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import httpx
import polars as pl
import psutil

from benchmarks.refresh_speed import CHECKOUT, Version, coded, unpack
from tests.support import environment

REVIEWS, IDLE_PERCENT = 25, 2
TRACKED = ("Parking", "Hospital food", "Discharge letters", "Noise at night", "Toilets")
SETTINGS = ("ingest.text_column=text", "ingest.id_column=id", "ingest.group_column=trust")


class Ours:
    def __init__(self, address: str) -> None:
        headers = {"origin": "/".join(address.split("/")[:3])}
        self.client = httpx.Client(base_url=address, headers=headers, timeout=600, trust_env=False)

    def ask(self, path: str, body: object = None):
        response = self.client.get(path) if body is None else self.client.post(path, json=body)
        return response.raise_for_status().json()

    def ready(self, work: str, number: int) -> Callable[[], object]:
        """What is timed."""
        if work == "25 reviews":
            rows = self.ask("rows", {"check": False, "count": REVIEWS})

            def review() -> object:
                for row in rows:
                    given = {key: row[key] for key in ("doc_id", "text_hash")}
                    self.ask("reviews", [given | {"topics": row["likely"][1:2]}])
                return self.ask("state")

            return review
        change = {
            "A rename": {"kind": "name", "topic": 2 * number, "value": f"Renamed {number}"},
            "A merge": {"kind": "merge", "topic": 2 * number + 1, "value": 2 * number},
            "A split": {"kind": "split", "topic": 10 + number, "value": 2},
            "A tracked topic": {"kind": "track", "value": TRACKED[number]},
        }[work]
        return lambda: self.ask("edit", [change])


class Theirs:
    def __init__(self, workspace: Path, ids: list[str]) -> None:
        self.workspace, self.ids, self.names = workspace, ids, {}
        self.edits = {"merge": [], "split": {}, "track": {}, "corrections": {}}

    def edit(self, work: str, number: int) -> None:
        if work == "A rename":
            self.names[2 * number] = f"Renamed {number}"
        elif work == "A merge":
            self.edits["merge"].append([2 * number, 2 * number + 1])
        elif work == "A split":
            self.edits["split"][10 + number] = 2
        elif work == "A tracked topic":
            self.edits["track"][TRACKED[number]] = []
        else:
            self.edits["corrections"] |= dict.fromkeys(self.ids[REVIEWS * number :][:REVIEWS], 0)
        (self.workspace / "curation.yaml").write_text(json.dumps(self.edits))
        (self.workspace / "topic_names.yaml").write_text(json.dumps(self.names))


def children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(ours: Ours, server: psutil.Process, old: Version, theirs: Theirs, rounds: int) -> None:
    times = []
    for number in range(rounds):
        # Reviews come first, since every later edit must then teach the model again.
        for work in ("25 reviews", "A rename", "A merge", "A split", "A tracked topic"):
            act = ours.ready(work, number)
            started, used = time.perf_counter(), sum(server.cpu_times()[:2])
            act()
            own = time.perf_counter() - started, sum(server.cpu_times()[:2]) - used
            theirs.edit(work, number)
            used = children_seconds()
            times.append((work, *own, old.refresh(theirs.workspace), children_seconds() - used))
    table = pl.DataFrame(times, ["work", "new", "new_cpu", "old", "old_cpu"], orient="row")
    for (work,), own in table.group_by("work", maintain_order=True):
        told = [
            f"{median(own[new]):.2f} s against {median(own[old]):.1f}, "
            f"{median(own[old] / own[new]):.1f} times as soon"
            for new, old in (("new", "old"), ("new_cpu", "old_cpu"))
        ]
        print(f"{work}: {told[0]}. In CPU time: {told[1]}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="COMMIT", default="a190fba")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, len(TRACKED) + 1))
    parser.add_argument("--folder", type=Path, help="a new one, in which the workspaces then stay")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (folder := args.folder or Path(name)).mkdir(exist_ok=True)
        (rows := coded("patient_comments")).write_csv(source := folder / "comments.csv")
        versions = [Version("today", CHECKOUT / "src", folder)]
        versions.append(Version(args.against, unpack(args.against, folder), folder))
        workspaces = [version.init("comments", source, *SETTINGS)[0] for version in versions]
        for version, workspace in zip(versions, workspaces, strict=True):
            version.refresh(workspace)
        command, settings = (
            ["topicmill", "open", workspaces[0]],
            environment(PYTHONPATH=str(CHECKOUT / "src")),
        )
        with psutil.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as server:
            try:
                ours = Ours(re.search(r"http\S+", server.stdout.readline())[0])
                # A user looks at the topics before the first edit, while the server warms up.
                ours.ask("state"), ours.ask("suggestions")
                while server.cpu_percent(interval=3) > IDLE_PERCENT:
                    pass
                theirs = Theirs(workspaces[1], rows["id"].cast(pl.String).to_list())
                measure(ours, server, versions[1], theirs, args.rounds)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
