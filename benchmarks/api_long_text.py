"""How long short requests take while the API scores one long text."""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.api_load import api


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, help="one that was trained on banking77")
    parser.add_argument("--characters", type=int, default=1_000_000)
    options = parser.parse_args()
    queries = pl.read_csv(Path(os.environ["TOPICMILL_TEST_DATA"], "data/banking77/train.csv"))
    long = " ".join(queries["text"].sample(options.characters // 20, with_replacement=True, seed=0))
    with (
        api(options.workspace) as address,
        httpx.Client(base_url=address, timeout=None, trust_env=False) as client,
        ThreadPoolExecutor(1) as pool,
    ):

        def seconds(text: str) -> float:
            started = time.perf_counter()
            client.post("/score", json={"texts": [text]}).raise_for_status()
            return time.perf_counter() - started

        alone = np.median([seconds("lost card") for _ in range(10)])
        in_flight, waits = pool.submit(seconds, long[: options.characters]), []
        while not in_flight.done():
            waits.append(seconds("lost card"))
            time.sleep(0.5)
    print(
        f"The long text took {in_flight.result():.0f} s. {len(waits)} short requests meanwhile: "
        f"median {np.median(waits):.2f} s, longest {max(waits):.2f} s. Alone: {alone:.2f} s."
    )


if __name__ == "__main__":
    main()
