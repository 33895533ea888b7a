"""Time and peak memory of each stage of `topicmill run`.

With no argument it runs the sample corpus. Given numbers of documents, it generates corpora of
those sizes with planted topics, and also reports how many of the topics come back.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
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

from topicmill.workspace.paths import METRICS, Workspace
from topicmill.workspace.schemas import TOPICS

N_TERMS, N_TOPICS, MEAN_LENGTH, BATCH = 30_000, 50, 100, 50_000
TERMS_PER_TOPIC = N_TERMS // N_TOPICS
SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprtvz", "aeiou")]
TERMS = ["q" + "".join(parts) for parts in islice(product(SYLLABLES, repeat=3), N_TERMS)]
# Each word is drawn from the document's main topic, its second topic, or any topic.
SOURCE_ODDS = (0.55, 0.2, 0.25)


def generate(path: Path, n_documents: int) -> None:
    """Topic k owns the k-th block of terms, whose frequencies follow Zipf's law."""
    rng, terms = np.random.default_rng(0), pa.array(TERMS)
    rank_odds = 1 / np.arange(2, TERMS_PER_TOPIC + 2)
    schema = pa.schema({"text": pa.string(), "theme": pa.int64()})
    with pq.ParquetWriter(path, schema) as writer:
        for first in range(0, n_documents, BATCH):
            lengths = rng.poisson(MEAN_LENGTH, min(BATCH, n_documents - first))
            main, second = rng.integers(N_TOPICS, size=(2, len(lengths)))
            n_words = lengths.sum()
            sources = [
                main.repeat(lengths),
                second.repeat(lengths),
                rng.integers(N_TOPICS, size=n_words),
            ]
            topics = np.choose(rng.choice(3, n_words, p=SOURCE_ODDS), sources)
            ranks = rng.choice(TERMS_PER_TOPIC, n_words, p=rank_odds / rank_odds.sum())
            words = terms.take(topics * TERMS_PER_TOPIC + ranks)
            texts = pc.binary_join(pa.ListArray.from_arrays(np.cumsum([0, *lengths]), words), " ")
            writer.write_table(pa.table([texts, main], schema=schema))


def recovered(workspace: Workspace) -> int:
    """Planted topics that own at least nine of some found topic's top ten terms."""
    owners = {term: number // TERMS_PER_TOPIC for number, term in enumerate(TERMS)}
    found = set()
    for terms in TOPICS.read(workspace).filter(pl.col("model") == "ecrtm")["terms"]:
        votes = np.bincount([owners[term] for term in terms[:10]])
        if votes.max() >= 9:
            found.add(votes.argmax())
    return len(found)


def peak_of_all_processes(command: list, log: IO[str]) -> float:
    """The largest sum of proportional MB, with Prefect's server and DVC, sampled every 0.2 s."""
    peak = 0
    with psutil.Popen(command, stderr=log) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [run, *run.children(recursive=True)]
                # A fork shares most of its pages, which must count once.
                peak = max(peak, sum(process.memory_full_info().pss for process in family))
            time.sleep(0.2)
    if run.returncode:
        raise SystemExit(Path(log.name).read_text())
    return peak / 1e6


def stage_costs(output: str) -> list[tuple[str, str, str]]:
    """Each stage's name, seconds and peak MB, as it printed them."""
    return re.findall(r"(?:(\w+): )?done in ([\d.]+) s, peak memory (\d+) MB", output)


def measure(workspace: Workspace, *init_options: str) -> float:
    topicmill = Path(sys.executable).with_name("topicmill")
    # The checkout's settings, as in `make run`, whatever `init` would choose.
    usual = ("embed.sentences=", "train_ecrtm.topics=50", "preprocess.drop_boilerplate=false")
    options = [*(f"--set={setting}" for setting in usual), *init_options]
    subprocess.run([topicmill, "init", workspace.root, *options], check=True)
    started = time.perf_counter()
    with (log := workspace.root.with_suffix(".log")).open("w") as file:
        megabytes = peak_of_all_processes([topicmill, "run", workspace.root], file)
    seconds = time.perf_counter() - started
    print("| Stage | Seconds | Peak MB |\n|---|---|---|")
    for row in [*stage_costs(log.read_text()), ("whole run", f"{seconds:.0f}", f"{megabytes:.0f}")]:
        print(f"| {' | '.join(row)} |", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", metavar="DOCUMENTS")
    sizes, times = parser.parse_args().sizes, []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not sizes:
            measure(Workspace(folder / "sample"))
        for size in sizes:
            source, workspace = folder / f"{size}.parquet", Workspace(folder / str(size))
            generate(source, size)
            settings = ("ingest.label_column=theme", f"preprocess.max_terms={N_TERMS}")
            options = [f"--set={setting}" for setting in settings]
            times.append(measure(workspace, f"--source={source}", *options))
            print(f"{size:,} documents: {recovered(workspace)} of {N_TOPICS} topics recovered")
            print(f"{times[-1] / times[0]:.1f} times as long as {sizes[0]:,}")
            print(METRICS.path(workspace).read_text(), flush=True)


if __name__ == "__main__":
    main()
