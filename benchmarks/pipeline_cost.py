"""Time and peak memory of each stage of a first `topicmill refresh`.

With no argument it runs the sample corpus. Given numbers of documents, it generates corpora of
those sizes, and reports how many of their planted topics come back.
"""

import argparse
import re
import shutil
import tempfile
from pathlib import Path

from benchmarks.planted import N_TERMS, N_TOPICS, generate, recovered
from benchmarks.refresh_speed import CHECKOUT, Version


def stage_costs(output: str) -> list[tuple[str, str, str]]:
    """Each stage's name, seconds and peak MB, as it printed them."""
    return re.findall(r"(?:(\w+): )?done in ([\d.]+) s, peak memory (\d+) MB", output)


def measure(version: Version, source: Path | str, *settings: str) -> Path:
    usual = (
        "embed.sentences=",
        f"train_ecrtm.topics={N_TOPICS}",
        "preprocess.drop_boilerplate=false",
    )
    workspace = version.init("workspace", source, *usual, *settings)[0]
    seconds = version.refresh(workspace, watch=True)
    print("| Stage | Seconds | Peak MB |\n|---|---|---|")
    for row in [
        *stage_costs(version.log),
        ("whole run", f"{seconds:.0f}", f"{version.megabytes:.0f}"),
    ]:
        print(f"| {' | '.join(row)} |", flush=True)
    return workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", metavar="DOCUMENTS")
    sizes = parser.parse_args().sizes
    with tempfile.TemporaryDirectory() as name:
        version, source = Version("today", CHECKOUT / "src", Path(name)), Path(name, "rows.parquet")
        print("Warming up, since numba compiles its kernels in the first run")
        generate(source, 3000)
        measure(version, source)
        if not sizes:
            measure(version, "")
        for size in sizes:
            generate(source, size)
            print(f"{size:,} documents")
            workspace = measure(
                version, source, "ingest.label_column=theme", f"preprocess.max_terms={N_TERMS}"
            )
            found = recovered(workspace)
            rare = "with" if 0 in found else "without"
            print(f"{len(found)} of {N_TOPICS} topics, {rare} the rare one")
            shutil.rmtree(workspace)


if __name__ == "__main__":
    main()
