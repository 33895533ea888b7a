"""Which of a model's witnesses go on shaping the topics after they have left the source."""

import polars as pl

# When fewer texts leave at once, they were deleted, or the source is long enough for its topics.
_LEAST_TURNOVER = 0.2
# The share of the remembered passages that each further refresh keeps.
_SURVIVAL = 0.75
_LOTS = 2**16


def still_remembered(
    witnesses: pl.DataFrame, before: pl.Series, now: pl.Series, refreshes: int
) -> pl.DataFrame:
    """`before` and `now` are the distinct texts of the past and of the corpus.

    A witness's `age` counts the refreshes since it left. Only new texts make time pass.
    """
    age = pl.col("age")
    gone = witnesses.filter(~pl.col("text_hash").is_in(now.implode()), refreshes > 0).sort("key")
    if gone.is_empty() or (staying := int(now.is_in(before.implode()).sum())) == len(now):
        return gone.filter(age > 0)
    if staying > (1 - _LEAST_TURNOVER) * len(before):
        gone = gone.filter(age > 0)
    # The key's high bits chose the witnesses, so its low ones draw the lots.
    survives = (pl.col("key") % _LOTS / _LOTS < _SURVIVAL**age) & (age < refreshes)
    return gone.filter(survives | pl.col("anchor")).with_columns(age + 1)
