"""topic_counts.parquet: the page's counts as one tidy table."""

import polars as pl

from topicmill.analysis.periods import partial_periods
from topicmill.report.results import Results
from topicmill.report.tallies import TONE, TONES, mentioned_in

# Past it, a group has rows only for the periods in which it has documents.
_MOST_ROWS = 2_000_000
_ENTRIES_AT_ONCE = 750_000
# Threads add in any order, so the last digits are dropped for the same bytes in each run.
_DIGITS = 10
_PLACE, _CELL = ["period", "group"], ["period", "group", "topic_id"]


def count_table(results: Results) -> pl.DataFrame:
    """A row for each period, group and topic, and one with a null `topic_id` for Other."""
    period, topics = results.period, results.shares.topics
    rows = results.documents.select(
        *("doc_row", "text_hash", "topic_id", "group"),
        period=pl.col("date").dt.truncate(period.every) if period else pl.lit(None, pl.Date),
        w=pl.col("survey_weight").fill_null(0.0 if results.shares.weighted else 1.0),
        main=pl.col("topic_ids").list.first(),
        tone=TONE,
    )
    step = _ENTRIES_AT_ONCE // (topics.height if results.shares.long_documents else 3)
    counts = pl.concat(_counts(results, own) for own in rows.iter_slices(step))
    counts = counts.group_by(_CELL).sum()
    placed = rows.drop_nulls("topic_id").group_by(_PLACE)
    totals = placed.agg(total=pl.len(), total_weight=pl.col("w").sum())
    places, partial = totals.select(_PLACE), []
    if period:
        days = results.documents["date"].filter(rows["topic_id"].is_not_null()).drop_nulls()
        first, last = places.select(first=pl.min("period"), last=pl.max("period")).row(0)
        starts = pl.date_range(first, last, period.every, eager=True).to_frame("period")
        groups, partial = places.select("group").unique(), partial_periods(days.unique(), period)
        if starts.height * groups.height * topics.height <= _MOST_ROWS:
            places = pl.concat([places, starts.join(groups, how="cross")]).unique()
    names = topics.select("topic_id", "heading", "hidden", topic_name="name")
    other = pl.DataFrame({"hidden": [False], "topic_name": ["Other"]})
    table = places.join(pl.concat([names, other], how="diagonal"), how="cross")
    table = table.join(counts, _CELL, "left", nulls_equal=True)
    table = table.join(totals, _PLACE, "left", nulls_equal=True)
    table = table.with_columns(pl.selectors.numeric().exclude("topic_id").fill_null(0))
    return table.with_columns(
        pl.selectors.float().round_sig_figs(_DIGITS),
        pl.when(results.is_judged).then(pl.col("positive", "negative", "neutral")),
        period_unit=pl.lit(period and period.unit, pl.String),
        partial=pl.col("period").is_in(partial).fill_null(False),
    ).sort(_CELL, nulls_last=True)


def _counts(results: Results, rows: pl.DataFrame) -> pl.DataFrame:
    """`documents` and `weight` have each row once, so that they add up over the topics."""
    is_long, tone, count = results.shares.long_documents, pl.col("tone"), pl.col("count")
    other = rows.filter(pl.col("topic_id").is_not_null(), pl.col("main").is_null()).select(
        "doc_row",
        **{side: tone & TONES[side] > 0 for side in ("positive", "negative")},
        count=1,
        x=0.0 if is_long else 1.0,
    )
    found = pl.concat([mentioned_in(results, rows), other], how="diagonal_relaxed")
    own = rows.select(*_PLACE, "w", "main", "tone")[found["doc_row"] - rows["doc_row"][0]]
    is_main = pl.col("topic_id").eq_missing(pl.col("main"))
    counts = found.hstack(own).with_columns(
        documents=is_main,
        weight=pl.col("w") * (pl.col("x") if is_long else is_main),
        mentioned=count,
        mentioned_weight=pl.col("w") * count,
        neutral=(count > 0) & (tone > 0) & ~pl.col("positive") & ~pl.col("negative"),
    )
    sums = ("documents", "weight", "mentioned", "mentioned_weight", "positive", "negative")
    return counts.group_by(_CELL).agg(pl.col(*sums, "neutral").sum())
