"""Texts that a machine filled into a few templates. Enough of them take over topics.

A text is templated if runs of three words that many other texts share make up most of it.
"""

import numpy as np
import polars as pl

SAMPLE = 5000
CHARACTERS = 1000

_LEAST_TEXTS = 10
_LEAST_SHARE = 0.003
_LEAST_COVER = 0.6
# A run that was this many times rarer before is no habit of the corpus.
_FRESH_RATIO = 10


def word_runs(texts: pl.Series) -> pl.DataFrame:
    """For each word, its `text` by position, and a hash of the `run` that begins with it."""
    plain = texts.str.to_lowercase()
    plain = plain.str.replace_all(r"[!-~]*[0-9@][!-~]*", " 0 ")
    words = plain.str.extract_all(r"[\p{Han}\p{Hiragana}\p{Katakana}]|0|[\p{L}\p{M}]+")
    frame = pl.DataFrame({"word": words}).with_row_index("text").explode("word").drop_nulls()
    text, word = pl.col("text"), pl.col("word")
    run = pl.concat_str(word, word.shift(-1), word.shift(-2), separator=" ").hash()
    return frame.select(text, run=pl.when(text == text.shift(-2)).then(run))


def run_shares(runs: pl.DataFrame) -> pl.DataFrame:
    """How many `texts` have each run, and their `share`."""
    counts = runs.drop_nulls().unique().group_by("run").len("texts")
    return counts.with_columns(share=pl.col("texts") / max(1, runs["text"].n_unique()))


def templated(texts: pl.Series, usual: pl.DataFrame | None = None) -> np.ndarray:
    """Which of these distinct texts are. With the `usual` run shares, only by new templates."""
    runs, share = word_runs(texts), pl.col("share")
    common = run_shares(runs).filter(pl.col("texts") >= _LEAST_TEXTS, share >= _LEAST_SHARE)
    if usual is not None:
        common = common.join(usual, on="run", how="left", suffix="_before")
        common = common.filter(share >= _FRESH_RATIO * pl.col("share_before").fill_null(0))
    begins = pl.col("run").is_in(common["run"].implode()).fill_null(False)
    covered = begins | begins.shift(1, fill_value=False) | begins.shift(2, fill_value=False)
    cover = runs.with_columns(cover=covered).group_by("text").agg(pl.col("cover").mean())
    found = np.zeros(len(texts), dtype=bool)
    found[cover.filter(pl.col("cover") >= _LEAST_COVER)["text"].to_numpy()] = True
    return found
