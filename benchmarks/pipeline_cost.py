"""Time and peak memory of each stage of `topicmill refresh`.

With no argument it runs the sample corpus. Given numbers of documents, it generates corpora of
those sizes with planted topics, one of them rare, and reports how many of the topics come back.
The first is then refreshed with 1% more rows. `--against COMMIT` also runs it on that code.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice, product
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.refresh_speed import CHECKOUT, unpack
from topicmill.store.paths import METRICS, Workspace
from topicmill.store.schemas import TOPICS

N_TERMS, N_TOPICS, MEAN_LENGTH, BATCH = 30_000, 50, 100, 50_000
TERMS_PER_TOPIC = N_TERMS // N_TOPICS
SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprtvz", "aeiou")]
TERMS = ["q" + "".join(parts) for parts in islice(product(SYLLABLES, repeat=3), N_TERMS)]
RARE_SHARE = 0.001
SHARES = np.array([RARE_SHARE, *np.full(N_TOPICS - 1, (1 - RARE_SHARE) / (N_TOPICS - 1))])
# Each word is drawn from the document's main topic, its second topic, or any topic.
SOURCE_ODDS = (0.55, 0.2, 0.25)


def _drawer(odds: Iterable[float], rng: np.random.Generator) -> Callable[[int], np.ndarray]:
    """Draws from a table, since `rng.choice` would take minutes over a billion words."""
    totals = np.cumsum(list(odds))
    table = np.searchsorted(totals, (np.arange(2**16) + 0.5) / 2**16 * totals[-1]).astype(np.int32)
    return lambda number: table[rng.integers(2**16, size=number, dtype=np.uint16)]


def generate(path: Path, n_documents: int, seed: int = 0) -> None:
    """Topic k owns the k-th block of terms, whose frequencies follow Zipf's law."""
    rng, terms = np.random.default_rng(seed), pa.array(TERMS)
    rank_odds = 1 / np.arange(2, TERMS_PER_TOPIC + 2)
    any_topic, any_source, any_rank = (
        _drawer(odds, rng) for odds in (SHARES, SOURCE_ODDS, rank_odds)
    )
    schema = pa.schema({"text": pa.string(), "theme": pa.int64()})
    with pq.ParquetWriter(path, schema) as writer:
        for first in range(0, n_documents, BATCH):
            lengths = rng.poisson(MEAN_LENGTH, min(BATCH, n_documents - first))
            main, second = any_topic(len(lengths)), any_topic(len(lengths))
            n_words = lengths.sum()
            sources = [main.repeat(lengths), second.repeat(lengths), any_topic(n_words)]
            topics = np.choose(any_source(n_words), sources)
            words = terms.take(topics * TERMS_PER_TOPIC + any_rank(n_words))
            texts = pc.binary_join(pa.ListArray.from_arrays(np.cumsum([0, *lengths]), words), " ")
            writer.write_table(pa.table([texts, main], schema=schema))


def recovered(workspace: Workspace) -> set[int]:
    """Planted topics that own at least nine of some found topic's top ten terms."""
    owners = {term: number // TERMS_PER_TOPIC for number, term in enumerate(TERMS)}
    found = set()
    for terms in pl.read_parquet(TOPICS.path(workspace)).filter(pl.col("model") == "ecrtm")[
        "terms"
    ]:
        votes = np.bincount([owners[term] for term in terms[:10]])
        if votes.max() >= 9:
            found.add(votes.argmax())
    return found


def peak_of_all_processes(command: list, log: IO[str], environment: dict) -> float:
    """The largest sum of proportional MB, with Prefect's server and DVC, sampled every 0.5 s."""
    peak = 0
    with psutil.Popen(command, stderr=log, env=environment) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [run, *run.children(recursive=True)]
                # A fork shares most of its pages, which must count once.
                peak = max(peak, sum(process.memory_full_info().pss for process in family))
            time.sleep(0.5)
    if run.returncode:
        raise SystemExit(Path(log.name).read_text())
    return peak / 1e6


def stage_costs(output: str) -> list[tuple[str, str, str]]:
    """Each stage's name, seconds and peak MB, as it printed them."""
    return re.findall(r"(?:(\w+): )?done in ([\d.]+) s, peak memory (\d+) MB", output)


def measure(workspace: Workspace, *init_options: str, code: Path = CHECKOUT / "src") -> float:
    topicmill = Path(sys.executable).with_name("topicmill")
    home = str(workspace.root.with_suffix(".prefect"))
    environment = os.environ | {"PYTHONPATH": str(code), "PREFECT_HOME": home}
    if not workspace.params.exists():
        # The checkout's settings, as in `make run`, whatever `init` would choose.
        usual = ["embed.sentences=", "train_ecrtm.topics=50"]
        usual += ["preprocess.drop_boilerplate=false"] * (code == CHECKOUT / "src")
        options = [*(f"--set={setting}" for setting in usual), *init_options]
        subprocess.run([topicmill, "init", workspace.root, *options], check=True, env=environment)
    started = time.perf_counter()
    with (log := workspace.root.with_suffix(".log")).open("w") as file:
        megabytes = peak_of_all_processes([topicmill, "refresh", workspace.root], file, environment)
    seconds = time.perf_counter() - started
    print("| Stage | Seconds | Peak MB |\n|---|---|---|")
    for row in [*stage_costs(log.read_text()), ("whole run", f"{seconds:.0f}", f"{megabytes:.0f}")]:
        print(f"| {' | '.join(row)} |", flush=True)
    return seconds


def first_run(workspace: Workspace, source: Path, code: Path = CHECKOUT / "src") -> float:
    settings = ("ingest.label_column=theme", f"preprocess.max_terms={N_TERMS}")
    seconds = measure(workspace, f"--source={source}", *(f"--set={s}" for s in settings), code=code)
    found = recovered(workspace)
    rare = "with" if 0 in found else "without"
    print(f"{len(found)} of {N_TOPICS} topics recovered, {rare} the rare one")
    print(METRICS.path(workspace).read_text(), flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", metavar="DOCUMENTS")
    parser.add_argument("--against", metavar="COMMIT")
    args, times = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # numba compiles its kernels in the first run of each version, which does not count.
        generate(warm_up := folder / "warm-up.parquet", 3000)
        versions = [CHECKOUT / "src", *([unpack(args.against, folder)] if args.against else [])]
        for number, code in enumerate(versions):
            print("Warming up")
            measure(Workspace(folder / f"warm-up-{number}"), f"--source={warm_up}", code=code)
        if not args.sizes:
            measure(Workspace(folder / "sample"))
            return
        for size in args.sizes:
            (source := folder / f"source-{size}").mkdir()
            generate(source / "first.parquet", size)
            print(f"{size:,} documents")
            times.append(first_run(Workspace(folder / str(size)), source))
            print(f"{times[-1] / times[0]:.1f} times as long as {args.sizes[0]:,}", flush=True)
        source = folder / f"source-{(size := args.sizes[0])}"
        for code in versions[1:]:
            before = first_run(Workspace(folder / "before"), source, code)
            print(f"{before / times[0]:.2f} times as fast as {args.against}", flush=True)
        generate(source / "more.parquet", size // 100, seed=1)
        print(f"A refresh is {times[0] / measure(Workspace(folder / str(size))):.2f} times as fast")


if __name__ == "__main__":
    main()
