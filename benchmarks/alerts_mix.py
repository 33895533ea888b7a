"""Weeks in which only the mix of groups changes: how often is there an alert on a topic?

    python -m benchmarks.alerts_mix [--weeks 40] [--no-groups]

Each week draws patient comments at random from two trusts that write of different things, in a
mix of its own. In every fifth week one trust sends nothing. `--no-groups` hides the trusts.
"""

import argparse
import logging
from collections import Counter

import numpy as np
import polars as pl

import topicmill
from benchmarks.refresh_support import QUICK_ICA
from benchmarks.sentiment import coded

_FIRST, _WEEK, _WEEKS_PER_PAST = 3600, 400, 5


def week(pool: pl.DataFrame, share: float, seed: int) -> pl.DataFrame:
    sizes = round(share * _WEEK), _WEEK - round(share * _WEEK)
    trusts = pool.sort("trust", "id").partition_by("trust")
    return pl.concat(own.sample(size, seed=seed) for own, size in zip(trusts, sizes, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, default=40)
    parser.add_argument("--no-groups", action="store_true")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    rows = coded("patient_comments").select("id", "text", "trust")
    rows, random = rows.sample(fraction=1, shuffle=True, seed=0), np.random.default_rng(0)
    settings = QUICK_ICA | {"ingest.group_column": None if arguments.no_groups else "trust"}
    first, found = topicmill.fit(rows[:_FIRST], settings=settings), Counter[str]()
    for number in range(arguments.weeks):
        if number % _WEEKS_PER_PAST == 0:
            last = week(rows[_FIRST:], random.uniform(0.3, 0.7), 1000 + number)
            past = first.update(seen := pl.concat([rows[:_FIRST], last]))
        stops = number % _WEEKS_PER_PAST == 0
        share = 1.0 if stops else random.uniform(0.1, 0.9)
        new = week(rows[_FIRST:].join(last, "id", "anti"), share, number)
        alerts = past.update(pl.concat([seen, new])).changes["alerts"]
        found.update({alert["basis"] for alert in alerts} - {"group"})
        found["told" if stops else "false"] += any(a["basis"] == "group" for a in alerts)
        found["stops"] += stops
    print(
        f"Of {arguments.weeks} weeks, {found['topic']} had an alert on a topic and "
        f"{found['terms']} on terms. {found['told']} of {found['stops']} stops were told, and "
        f"{found['false']} other weeks had an alert on a group."
    )


if __name__ == "__main__":
    main()
