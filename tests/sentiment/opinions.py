"""Planted opinions: each row praises or blames one theme, and its stars follow from that."""

from datetime import date
from functools import cache
from unittest.mock import patch

import numpy as np
import polars as pl

import topicmill
from tests.support import THEMES, planted_rows
from tests.tracking.memory import SETTINGS

# No example has the second of each, so only the teacher can tell its side.
WORDS = {"positive": ("was excellent", "was zingy"), "negative": ("was terrible", "was grotty")}
COSTS = {"bank": 2, "farm": 1, "ship": 0, "song": 0}


class Teacher:
    labels = ("NEGATIVE", "POSITIVE")

    def of_texts(self, texts):
        good = np.array([any(word in text for word in WORDS["positive"]) for text in texts])
        return np.column_stack([~good, good]).clip(0.001, 0.999)


def teaching(**behaviour):
    return patch(
        "topicmill.model.sentiment.open_classifier", **behaviour or {"return_value": Teacher()}
    )


def opinions(count, seed=0, blamed=0.4):
    random, rows = np.random.default_rng(seed), planted_rows(count, THEMES[:4], seed, length=6)
    for number, row in enumerate(rows):
        side = "negative" if random.random() < blamed else "positive"
        stars = 5 - (side == "negative") * (1 + COSTS[row["theme"]]) - int(random.random() < 0.3)
        row["text"] += f" {WORDS[side][int(random.random() < 0.3)]}"
        row |= {"side": side, "stars": stars if number % 25 else 99}
        row |= {"day": date(2024, 1 + 3 * number // count, 1)}
    return pl.DataFrame(rows)


ROWS = opinions(600)
STOP_WORDS = {"preprocess.stop_words": "excellent,terrible,zingy,grotty"}


def fit(rows=ROWS, **settings):
    with teaching():
        return topicmill.fit(rows, topics=4, settings=SETTINGS | STOP_WORDS | settings)


@cache
def model():
    return fit()
