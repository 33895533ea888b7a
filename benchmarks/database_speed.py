"""Time and memory to take in the same rows from a CSV file and from PostgreSQL.

    python -m benchmarks.database_speed [--rows N] [--words N]

Each figure is the stages `survey` and `ingest`, in one new process. The table is
stored in random order, so its rows must also be sorted. The server's own memory is not counted.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.servers import connect, postgresql
from topicmill.settings.params import Params, override, render
from topicmill.store.parts import Store, load_corpus
from topicmill.store.paths import Workspace

COLUMNS = "id bigint, text text, created date, region text, rating integer"
SETTINGS = ("ingest.id_column=id", "ingest.date_column=created", "ingest.group_column=region")
_MAIN = (
    "import sys; from topicmill.cli import main;"
    "sys.exit(main(['stage', 'survey']) or main(['stage', 'ingest']))"
)
# A child of this large process would start with its peak, so a small one stands between.
_MEASURED = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def invent(rows: int, words: int) -> pl.DataFrame:
    random, letters = np.random.default_rng(0), list("abcdefghijklmnopqrstuvwxyz")
    terms = pl.Series(["".join(random.choice(letters, 3 + n % 7)) for n in range(20_000)])
    drawn = (terms.gather(random.zipf(1.2, rows) % len(terms)).alias(str(n)) for n in range(words))
    return pl.DataFrame(list(drawn)).select(
        id=pl.int_range(rows),
        text=pl.concat_str(pl.all(), separator=" "),
        created=pl.Series(random.integers(19_000, 20_000, rows, np.int32)).cast(pl.Date),
        region=pl.Series(["north", "south", "east", "west"]).gather(random.integers(0, 4, rows)),
        rating=pl.Series(random.integers(1, 6, rows)),
    )


def ingest(root: Path, source: str, environment: dict[str, str]) -> tuple[float, float]:
    root.mkdir()
    (root / "params.yaml").write_text(
        render(override(Params(), [f"ingest.source={source}", *SETTINGS]))
    )
    command = [sys.executable, "-c", _MEASURED, sys.executable, "-c", _MAIN]
    started = time.monotonic()
    peak = subprocess.check_output(command, cwd=root, env=os.environ | environment)
    return time.monotonic() - started, int(peak.split()[-1]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--words", type=int, default=50)
    args = parser.parse_args()
    with TemporaryDirectory() as name, postgresql() as server:
        folder, rows = Path(name), invent(args.rows, args.words)
        rows.write_csv(path := folder / "tickets.csv")
        with connect(server) as connection:
            connection.execute(f"CREATE UNLOGGED TABLE tickets ({COLUMNS})")
            with connection.cursor().copy("COPY tickets FROM STDIN (FORMAT csv)") as copy:
                for part in rows.sample(fraction=1, shuffle=True, seed=0).iter_slices(20_000):
                    copy.write(part.write_csv(include_header=False))
            connection.execute("VACUUM tickets")
        print(f"{args.rows:,} rows, {path.stat().st_size / 1e6:.0f} MB as CSV\n")
        print("| Source | Seconds | Times the CSV file's | Peak MB |\n|---|--:|--:|--:|")
        peer = None
        for kind, source in ("CSV", str(path)), ("PostgreSQL", server.url):
            seconds, megabytes = ingest(folder / kind, source, server.environment)
            peer = peer or seconds
            print(
                f"| {kind} | {seconds:.1f} | {seconds / peer:.2f} | {megabytes:.0f} |", flush=True
            )
        workspaces = (Workspace(folder / kind) for kind in ("CSV", "PostgreSQL"))
        columns = ["doc_id", "text_hash", "date", "group"]
        read = [load_corpus(Store(each), each).rows[columns] for each in workspaces]
        assert read[0].equals(read[1]), "the two sources gave different documents"


if __name__ == "__main__":
    main()
