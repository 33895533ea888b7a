"""What `export` adds to each row. A pivot of it gives the report's figures.

No unsure guess or hidden topic is named.

- `topics`: the names of all that the row mentions, joined by `; `.
- `topic_id`, `topic_name`, `heading`: the first of those.
- `sure`, `confidence`: whether there is one, and how well the row's best guess fits.
- `topic_status`: `topic`, `other` or `hidden` for the rows that shares are of, else the `status`.
- `sentiment`, `positive_topics`, `negative_topics`: where sentiment is judged.
- With `--wide`, a column for each topic: 1, 0, or empty for a row that is in no share.

A survey has one row for each respondent, with these once for each question, as `Q4 topic_id`. Where
a column of yours has one of these names, one of the two gets "(2)".
"""

from collections.abc import Iterator
from itertools import count

import polars as pl

from topicmill.store.exports import BETWEEN
from topicmill.store.paths import Folder
from topicmill.store.schemas import ARRIVALS, ASSIGNMENTS, TOPICS

# A column of the user's that has one of these names gives way. It does to no other.
MAIN = ("doc_id", "topic_id", "topic_name", "heading", "confidence", "sure")


def exported_topics(folder: Folder, with_ids: bool, wide: bool) -> pl.DataFrame:
    """Only what the report counts has a name here: no unsure guess, and no hidden topic."""
    topics = TOPICS.read(folder).filter(~pl.col("hidden"), model="ecrtm")
    rows, ids = ASSIGNMENTS.read(folder), topics["topic_id"]

    def shown(lists: pl.Expr) -> pl.Expr:
        return lists.list.eval(pl.element().filter(pl.element().is_in(ids.implode())))

    def looked_up(topic_id: pl.Expr, values: pl.Series) -> pl.Expr:
        return topic_id.replace_strict(ids, values, default=None, return_dtype=pl.String)

    def named(lists: pl.Expr) -> pl.Expr:
        names = topics["name"].str.replace_all(";", ",", literal=True)
        return lists.list.eval(looked_up(pl.element(), names)).list.join(BETWEEN)

    rows = rows.with_columns(shown(pl.col("topic_ids")), mentions=pl.col("topic_ids").list.len())
    main = pl.col("topic_ids").list.first()
    is_counted = pl.col("topic_id").is_not_null()
    added = {
        "topic_id": main,
        "topic_name": looked_up(main, topics["name"]),
        "heading": looked_up(main, topics["heading"]),
        "confidence": pl.when(main.is_null() | (main == pl.col("topic_id"))).then("confidence"),
        "sure": main.is_not_null(),
        "topics": named(pl.col("topic_ids")),
        "topic_status": pl.when(main.is_not_null())
        .then(pl.lit("topic"))
        .when(pl.col("mentions") > 0)
        .then(pl.lit("hidden"))
        .when(is_counted)
        .then(pl.lit("other"))
        .otherwise("status"),
    }
    if rows["sentiment"].count():
        rows = rows.hstack(ARRIVALS.read(folder, ["positive_ids", "negative_ids"]))
        added["sentiment"] = pl.col("sentiment")
        added |= {f"{s}_topics": named(shown(pl.col(f"{s}_ids"))) for s in ("positive", "negative")}
    for topic_id, name in topics["topic_id", "name"].rows() if wide else ():
        # Empty where a row is in no share, so that a column's mean is the topic's share.
        flag = pl.when(is_counted).then(pl.col("topic_ids").list.contains(topic_id))
        added[next(n for n in titles(name) if n not in (*added, *MAIN))] = flag.cast(pl.Int8)
    found = rows.select(own.alias(str(place)) for place, own in enumerate(added.values()))
    found.columns = list(added)
    return rows.select("doc_id").hstack(found) if with_ids else found


def titles(name: str) -> Iterator[str]:
    """The name, and then others for when it is taken."""
    yield name
    yield from (f"{name} ({n})" for n in count(2))
