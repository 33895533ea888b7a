"""What a refresh, an edit and `fit` cost, each beside its peer in the same run.

python -m benchmarks.refresh_speed [comments] [answers] [million] [--against COMMIT] [--rounds N]

Each version has its own workspace and Prefect database, and they take turns. Times are of whole
commands, with imports, DVC and Prefect's embedded server.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import polars as pl
import psutil

from benchmarks.corpora import data_folder
from benchmarks.planted import N_TERMS, N_TOPICS, generate, recovered
from tests.support import environment

CHECKOUT = Path(__file__).parents[1]
MORE_COMMENTS, ANSWERS = 200, 400
# The large source's files. More rows come as a file between them, or in the middle of the only one.
FILES = 10


class Version:
    def __init__(self, name: str, code: Path, folder: Path) -> None:
        self.name, self.folder, self.megabytes = name, folder / f"runs-{name}", 0.0
        self.folder.mkdir()
        self._environment = environment(
            PYTHONPATH=str(code), PREFECT_HOME=str(self.folder / "prefect")
        )
        for variable in ("PREFECT_API_URL", "PYTHONDONTWRITEBYTECODE"):
            self._environment.pop(variable, None)

    def run(self, *command: object, watch: bool = False) -> float:
        """Seconds. With `watch`, it notes the peak of all its processes' proportional memory."""
        started, self.megabytes = time.perf_counter(), 0.0
        with (
            (self.folder / "log").open("w") as log,
            psutil.Popen(
                [*map(str, command)], env=self._environment, stdout=log, stderr=log
            ) as run,
        ):
            while watch and run.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    family = [run, *run.children(recursive=True)]
                    memory = sum(process.memory_full_info().pss for process in family)
                    self.megabytes = max(self.megabytes, memory / 1e6)
                time.sleep(0.5)
        if run.returncode:
            sys.exit(self.log)
        return time.perf_counter() - started

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    def init(self, name: str, source: Path | str, *settings: str) -> tuple[Path, float]:
        shutil.rmtree(workspace := self.folder / name, ignore_errors=True)
        options = (f"--set={setting}" for setting in settings)
        return workspace, self.run("topicmill", "init", workspace, "--source", source, *options)

    def refresh(self, workspace: Path, watch: bool = False) -> float:
        return self.run("topicmill", "refresh", workspace, watch=watch)


def show(work: str, ours: list[float], theirs: list[float], beside: str) -> None:
    ratios = ", ".join(f"{old / new:.2f}" for new, old in zip(ours, theirs, strict=True))
    seconds = f"{median(ours):.1f} s against {median(theirs):.1f} for {beside}"
    print(f"{work}: {seconds}. Times as fast: {ratios}", flush=True)


def coded(name: str) -> pl.DataFrame:
    rows = pl.read_parquet(data_folder() / "data" / "coded" / f"{name}.parquet")
    return rows.drop("codes").sample(fraction=1, shuffle=True, seed=0)


def comments(versions: list[Version], rounds: int) -> None:
    """Each round adds other rows to the release of the round before."""
    rows, times = coded("patient_comments").drop("date"), [[], []]
    (inbox := versions[0].folder.parent / "comments").mkdir()
    rows[MORE_COMMENTS * rounds :].write_csv(inbox / "first.csv")
    settings = "ingest.text_column=text", "ingest.id_column=id", "ingest.group_column=trust"
    workspaces = [version.init("comments", inbox, *settings)[0] for version in versions]
    for number in range(-1, rounds):
        if number >= 0:
            rows.slice(MORE_COMMENTS * number, MORE_COMMENTS).write_csv(
                inbox / f"more-{number}.csv"
            )
        for version, workspace, own in zip(versions, workspaces, times, strict=True):
            own.append(version.refresh(workspace))
    show(f"{MORE_COMMENTS} more comments", times[0][1:], times[1][1:], versions[1].name)


def answers(versions: list[Version], rounds: int) -> None:
    ours, theirs = versions
    coded("election_answers").select("text")[:ANSWERS].write_csv(
        source := ours.folder / "answers.csv"
    )
    frame = f"polars.read_csv({str(source)!r})"
    program = f"import polars, topicmill; topicmill.fit({frame}, text_column='text')"
    fits, commands = [], []
    for _ in range(rounds):
        fits.append(ours.run(sys.executable, "-c", program))
        workspace, seconds = theirs.init("answers", source, "ingest.text_column=text")
        commands.append(seconds + theirs.refresh(workspace))
    show(f"`fit` on {ANSWERS} answers", fits, commands, f"{theirs.name}'s init and refresh")


def million(versions: list[Version], size: int) -> None:
    ours, theirs = versions
    (source := ours.folder.parent / "million").mkdir()
    for number in range(FILES):
        generate(source / f"{2 * number:02}.parquet", size // FILES, seed=number)
    settings = ("ingest.label_column=theme", f"preprocess.max_terms={N_TERMS}", "embed.sentences=")
    settings += (f"train_ecrtm.topics={N_TOPICS}", "preprocess.drop_boilerplate=false")
    times: dict[str, list[float]] = {"A first run": [], "A rename": [], "A merge": []}
    for version in (theirs, ours):
        workspace = version.init("million", source, *settings)[0]
        times["A first run"].insert(0, version.refresh(workspace, watch=True))
        found = len(recovered(workspace))
        print(f"{version.name}: {version.megabytes:.0f} MB, {found} of {N_TOPICS} topics")
        print(
            *(line for line in version.log.splitlines() if "done in" in line), sep="\n", flush=True
        )
        (workspace / "topic_names.yaml").write_text("3: Renamed\n")
        times["A rename"].insert(0, version.refresh(workspace))
        (workspace / "curation.yaml").write_text("merge: [[1, 2]]\n")
        times["A merge"].insert(0, version.refresh(workspace))
        if version is theirs:
            shutil.rmtree(workspace)
    for work, (new, old) in times.items():
        show(work, [new], [old], theirs.name)

    def more(work: str) -> None:
        show(work, [ours.refresh(workspace)], times["A first run"][:1], "our first run")
        print(*(line for line in ours.log.splitlines() if "done in" in line), sep="\n", flush=True)

    generate(source / f"{FILES - 1:02}.parquet", size // 100, seed=FILES)
    more("1% more rows, as a file in the middle")
    generate(added := source.with_name("added.parquet"), size // 100, seed=FILES + 1)
    insert(added, source / f"{FILES:02}.parquet")
    more(f"1% more rows, in the middle of one of {FILES} files")
    files = sorted(source.iterdir())
    pl.scan_parquet(files).sink_parquet(source / "all.parquet")
    for file in files:
        file.unlink()
    ours.run("topicmill", "refresh", workspace, "--force")
    generate(added, size // 100, seed=FILES + 2)
    insert(added, source / "all.parquet")
    more("1% more rows, in the middle of the only file")


def insert(added: Path, file: Path) -> None:
    rows, written = pl.scan_parquet(file), file.parent.with_name("written.parquet")
    half = rows.select(pl.len()).collect().item() // 2
    pl.concat([rows.head(half), pl.scan_parquet(added), rows.slice(half)]).sink_parquet(written)
    written.replace(file)


def unpack(commit: str, folder: Path) -> Path:
    """Return the folder that holds this commit's package."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder / "src"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["comments", "answers", "million"])
    parser.add_argument("--against", metavar="COMMIT", default="a190fba")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--size", type=int, default=1_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        versions = [Version("today", CHECKOUT / "src", folder)]
        versions.append(Version(args.against, unpack(args.against, folder), folder))
        # numba compiles its kernels in the first run of each version, which does not count.
        generate(warm_up := folder / "warm-up.parquet", 3000)
        for version in versions:
            version.refresh(version.init("warm-up", warm_up, "embed.sentences=")[0])
        for part in args.parts:
            work = {"comments": comments, "answers": answers, "million": million}[part]
            work(versions, args.size if part == "million" else args.rounds)


if __name__ == "__main__":
    main()
