"""Two years of headlines, a month at a time: does the model learn, and do its ids hold?

python -m benchmarks.two_years [growing] [window] [quiet] [--counts-alone] [--seed N] [--picture F]

The editors' tags only measure. Every refresh must pass the gate. `--alerts` prints every alert.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

import topicmill
from benchmarks.corpora import data_folder
from benchmarks.gated import pass_gate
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


class Live:
    """A model that is refreshed, through the gate. The first refresh makes `init`'s choices."""

    def __init__(self, settings: dict) -> None:
        self.settings, self.model, self._published = settings, None, None

    def refresh(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Make the `text` of these rows the whole source. Returns them with their topics."""
        texts = rows["text"]
        self.model = (
            self.model.update(texts) if self.model else topicmill.fit(texts, settings=self.settings)
        )
        self._published = pass_gate(self.model, self._published)
        return rows.with_columns(*self.model.assignments["topic_id", "sure"])


def kept(model: topicmill.TopicModel, which: str = "ecrtm") -> int:
    return model.changes["lineage"][which]["kept"]


def npmi(model: topicmill.TopicModel) -> float:
    return model.topics.filter(model="ecrtm")["npmi"].mean()


def movement(before: pl.DataFrame, now: pl.DataFrame) -> tuple[float, float]:
    """The shares of old rows whose topic changed, for any reason, and whose topic or `sure` did."""
    old = now.head(before.height)
    moved = before["topic_id"].ne_missing(old["topic_id"])
    return moved.mean(), (moved | (before["sure"] != old["sure"])).mean()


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


def growing(settings: dict, args: argparse.Namespace) -> None:
    rows, live = headlines().sort("month", maintain_order=True), Live(settings)
    months = rows["month"].unique().sort().to_list()[: args.months]
    log, record, shares, before, names = AlertLog(months, args.alerts), [], [], None, {}
    for month in months:
        now, changes = live.refresh(rows.filter(pl.col("month") <= month)), live.model.changes
        topics = live.model.topics.filter(model="ecrtm")
        events = changes["lineage"].get("ecrtm", {}).get("events", [])
        record.append({"month": month, "topics": topics, "events": events, "changes": changes})
        renamed = sum(names.get(i, name) != name for i, name in topics["topic_id", "name"].rows())
        if before is not None:
            trained = changes["plan"]["action"] == "train"
            shares.append((*movement(before, now), TOPICS - kept(live.model), renamed, trained))
            print(
                f"{month}: moved {shares[-1][0]:.1%}, with `sure` {shares[-1][1]:.1%}, ids ended "
                f"{shares[-1][2]}, renamed {renamed}, purity {purity(now):.3f}.",
                changes["plan"]["reason"],
                flush=True,
            )
            log.note(month, changes)
        before, names = now, dict(topics["topic_id", "name"].rows())
    if args.picture:
        draw(record, args.picture)
    moved, changed, ended, renamed, trained = np.mean(shares, axis=0)
    print(
        f"A month: moved {moved:.2%}, with `sure` {changed:.2%}, ids ended {ended:.2f}, renamed "
        f"{renamed:.2f}. {trained * len(shares):.0f} of {len(shares)} refreshes trained."
    )
    print(log.summary())
    ours, theirs = purity(now), purity((fresh := Live(settings)).refresh(now))
    print(f"Purity {ours:.3f}, fresh {theirs:.3f}: {ours / theirs:.1%}.")
    print(f"NPMI {npmi(live.model):.3f}, fresh {npmi(fresh.model):.3f}.", flush=True)
    more = live.model.update(now["text"], settings={"train_ecrtm.topics": TOPICS + 1})
    print(f"{TOPICS + 1} topics keep {kept(more)} ids.")
    full = live.model.update(now["text"], full=True)
    print(f"--full keeps {kept(full)} ids, and {kept(full, 'ica')} of ICA's.")


def window(settings: dict, args: argparse.Namespace) -> None:
    rows, live = headlines(), Live(settings)
    months = rows["month"].unique().sort().to_list()[: args.months]
    log, counts, coherence = AlertLog(months, args.alerts), [], []
    for month in months:
        now = live.refresh(rows.filter(month=month))
        coherence.append(npmi(live.model))
        if month != months[0]:
            counts.append(kept(live.model))
            print(f"{month}: kept {counts[-1]}, purity {purity(now):.3f}, NPMI {coherence[-1]:.3f}")
            log.note(month, live.model.changes)
    print(f"Window: {np.mean(counts):.1f} ids kept, and at least {min(counts)}.")
    print(f"Largest fall of NPMI: {-np.diff(coherence).min():.3f}. {log.summary()}")


def quiet(settings: dict, args: argparse.Namespace) -> None:
    rows, live = headlines().sample(fraction=1, shuffle=True, seed=args.seed), Live(settings)
    live.refresh(rows[:QUIET_START])
    ends, noisy, trained = QUIET_START + QUIET_ROWS * np.arange(QUIET_REFRESHES + 1), 0, 0
    for stop in ends[1:].tolist():
        live.refresh(rows[:stop])
        noisy += bool(alerts := live.model.changes["alerts"])
        trained += live.model.changes["plan"]["action"] == "train"
        for alert in alerts:
            print(f"{stop:,} rows: {alert['summary']}", flush=True)
    print(
        f"Of {QUIET_REFRESHES} refreshes of {QUIET_ROWS} random rows, {trained} trained and "
        f"{noisy} raised an alert."
    )


def main() -> None:
    parts = {part.__name__: part for part in (growing, window, quiet)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--counts-alone", action="store_true")
    parser.add_argument("--ica", action="store_true", help="train ICA as init would, not quickly")
    parser.add_argument("--alerts", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--months", type=int, default=24)
    parser.add_argument("--picture", type=Path)
    args = parser.parse_args()
    settings = {"train_ecrtm.topics": TOPICS, "seed": args.seed}
    settings |= {"embed.sentences": None} if args.counts_alone else {}
    settings |= {} if args.ica else {"train_ica.solver": "fastica", "train_ica.components": 2}
    for part in args.parts:
        parts[part](settings, args)


if __name__ == "__main__":
    main()
