"""Two years of headlines, a month at a time: does the model learn, and do its ids hold?

python -m benchmarks.two_years [growing] [window] [quiet] [--counts-alone] [--seed N] [--picture F]

The editors' tags only measure. The stages run in this process, and `--alerts` prints every alert.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.corpora import data_folder
from benchmarks.rehearsal import QUICK_ICA, Rehearsal
from benchmarks.short_corpora import short_purity
from benchmarks.two_years_picture import draw

TOPICS = 30
# A term of each story, and the month in which it became news.
STORIES = {
    "crimea": "2014-03",
    "cup": "2014-06",
    "ebola": "2014-08",
    "ferguson": "2014-08",
    "trump": "2015-06",
    "paris": "2015-11",
}
CALENDAR = """january february march april may june july august september october november december
    jan feb aug sept oct nov dec monday tuesday wednesday thursday friday saturday sunday"""
QUIET_START, QUIET_REFRESHES, QUIET_ROWS = 2000, 100, 100


def headlines() -> pl.DataFrame:
    rows = pl.read_parquet(data_folder() / "data" / "nyt_two_years" / "headlines.parquet")
    tags = pl.col("tags").fill_null("").str.split("; ").list.filter(pl.element() != "")
    return rows.select("month", text="headline", tags=tags).with_row_index("row")


def purity(rows: pl.DataFrame) -> float:
    return short_purity(rows["tags"], rows["topic_id"].fill_null(-1).to_numpy())


def followed(before: pl.DataFrame, now: pl.DataFrame, events: list[dict]) -> float:
    """The share of old sure rows that kept their topic, or followed its split or merge."""
    routes = {
        (event["topic_id"], heir)
        for event in events
        if event["kind"] in ("split", "merged")
        for heir in event["related_ids"]
    }
    pairs = before.filter("sure").join(now, on="row")["topic_id", "topic_id_right"].rows()
    return float(np.mean([old == new or (old, new) in routes for old, new in pairs]))


def kept(rehearsal: Rehearsal, model: str = "ecrtm") -> int:
    return rehearsal.changes["lineage"][model]["kept"]


class AlertLog:
    def __init__(self, months: list[str], verbose: bool) -> None:
        self.months, self.verbose, self.alerts = months, verbose, []

    def note(self, month: str, changes: dict) -> None:
        for alert in changes["alerts"]:
            self.alerts.append(alert | {"month": self.months.index(month)})
            if self.verbose:
                print(f"    {alert['kind']}: {alert['summary']} {alert['terms']}")

    def summary(self) -> str:
        found = [
            term
            for term, month in STORIES.items()
            if any(
                alert["kind"] in ("new", "rising")
                and term in alert["terms"]
                and abs(alert["month"] - self.months.index(month)) <= 1
                for alert in self.alerts
            )
        ]
        dated = sum(not set(CALENDAR.split()).isdisjoint(alert["terms"]) for alert in self.alerts)
        on_ids = sum(alert["basis"] == "lineage" for alert in self.alerts)
        return (
            f"{len(self.alerts)} alerts, {on_ids} of them on ids and {dated} with a calendar word. "
            f"Stories found: {', '.join(found)}"
        )


def growing(folder: Path, settings: list[str], args: argparse.Namespace) -> None:
    rows, live = headlines(), Rehearsal(folder / "live", settings)
    months = rows["month"].unique().sort().to_list()
    log, founders, record, shares, before = AlertLog(months, args.alerts), {}, [], [], None
    for month in months:
        now, changes = live.refresh(rows.filter(pl.col("month") <= month)), live.changes
        ids, topic_of = live.topics["topic_id"], now["topic_id"].to_numpy()
        for topic_id in ids:
            founders.setdefault(topic_id, now.filter("sure", topic_id=topic_id)["row"].to_numpy())
        held = min((topic_of[founders[i]] == i).mean() for i in ids if len(founders[i]))
        events = changes["lineage"].get("ecrtm", {}).get("events", [])
        record.append({"month": month, "topics": live.topics, "events": events, "changes": changes})
        if before is not None:
            shares.append((followed(before, now, events), TOPICS - kept(live), held))
            print(
                f"{month}: followed {shares[-1][0]:.3f}, ids ended {shares[-1][1]}, least origin "
                f"{held:.2f}, purity {purity(now):.3f}, gap {changes['self_check']['gap']:.3f}",
                flush=True,
            )
            log.note(month, changes)
        before = now
    if args.picture:
        draw(record, args.picture)
    mean, least = np.mean(shares, axis=0), np.min(shares, axis=0)
    print(f"A month: followed {mean[0]:.3f}, ids ended {mean[1]:.2f}. Least origin {least[2]:.2f}.")
    print(log.summary())

    fresh = Rehearsal(folder / "fresh", settings)
    if live.workspace.vector_cache.exists():
        shutil.copytree(live.workspace.vector_cache, fresh.workspace.vector_cache)
    ours, theirs = purity(now), purity(fresh.refresh(rows))
    print(f"Purity {ours:.3f}, fresh {theirs:.3f}: {ours / theirs:.1%}.")
    print(f"NPMI {live.npmi:.3f}, fresh {fresh.npmi:.3f}.", flush=True)
    shutil.copytree(live.workspace.root, folder / "aside")
    live.refresh(rows, f"train_ecrtm.topics={TOPICS + 1}")
    print(f"{TOPICS + 1} topics keep {kept(live)} ids.")
    shutil.rmtree(live.workspace.root)
    (folder / "aside").rename(live.workspace.root)
    live.refresh(rows, full=True)
    print(f"--full keeps {kept(live)} ids, and {kept(live, 'ica')} of ICA's.")


def window(folder: Path, settings: list[str], args: argparse.Namespace) -> None:
    rows, live = headlines(), Rehearsal(folder, settings)
    months = rows["month"].unique().sort().to_list()
    log, counts, npmi = AlertLog(months, args.alerts), [], []
    for month in months:
        now = live.refresh(rows.filter(month=month))
        npmi.append(live.npmi)
        if month != months[0]:
            counts.append(kept(live))
            print(f"{month}: kept {counts[-1]}, purity {purity(now):.3f}, NPMI {live.npmi:.3f}")
            log.note(month, live.changes)
    print(f"Window: {np.mean(counts):.1f} ids kept, and at least {min(counts)}.")
    print(f"Largest fall of NPMI: {-np.diff(npmi).min():.3f}. {log.summary()}")


def quiet(folder: Path, settings: list[str], args: argparse.Namespace) -> None:
    rows, live = (
        headlines().sample(fraction=1, shuffle=True, seed=args.seed),
        Rehearsal(folder, settings),
    )
    live.refresh(rows[:QUIET_START])
    ends, noisy = QUIET_START + QUIET_ROWS * np.arange(QUIET_REFRESHES + 1), 0
    for stop in ends[1:].tolist():
        live.refresh(rows[:stop])
        noisy += bool(alerts := live.changes["alerts"])
        for alert in alerts:
            print(f"{stop:,} rows: {alert['summary']}", flush=True)
    print(f"{noisy} of {QUIET_REFRESHES} refreshes of {QUIET_ROWS} random rows raised an alert.")


def main() -> None:
    parts = {part.__name__: part for part in (growing, window, quiet)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--counts-alone", action="store_true")
    parser.add_argument("--ica", action="store_true", help="train ICA as init would, not quickly")
    parser.add_argument("--alerts", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--picture", type=Path)
    args = parser.parse_args()
    settings = [f"train_ecrtm.topics={TOPICS}", f"seed={args.seed}"]
    settings += ["embed.sentences="] * args.counts_alone + [*QUICK_ICA] * (not args.ica)
    for part in args.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](Path(folder), settings, args)


if __name__ == "__main__":
    main()
