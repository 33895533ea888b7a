"""How well a set of topics could stand in for people's codes."""

import numpy as np
import polars as pl

# The patient comments' codes that are about nothing.
NO_SUBJECT = (
    *("Labelling not possible", "Not assigned"),
    *("Positive experience & gratitude", "Negative experience & dissatisfaction"),
)
_LEAST_ROWS, _MOST_SHARE, _LEAST_GAIN = 20, 0.9, 0.005


def indicators(lists: pl.Series) -> tuple[list, np.ndarray]:
    """The values, and rows × values: which row has which."""
    pairs = lists.to_frame("value").with_row_index().explode("value").drop_nulls()
    values, columns = np.unique(pairs["value"].to_numpy(), return_inverse=True)
    found = np.zeros((len(lists), len(values)), dtype=bool)
    found[pairs["index"], columns] = True
    return values.tolist(), found


def code_recovery(codes: pl.Series, topics: np.ndarray) -> float:
    """The mean over codes of the Matthews correlation with a union of topics (rows × topics).

    The union is chosen greedily on every other row, and judged on the rest, both ways round.
    """
    scores, halves = [], (slice(0, None, 2), slice(1, None, 2))
    names, coded = indicators(codes)
    for name, has in zip(names, coded.T, strict=True):
        if name in NO_SUBJECT or has.sum() < _LEAST_ROWS or has.mean() >= _MOST_SHARE:
            continue
        for chosen_on, judged_on in (halves, halves[::-1]):
            union, best = np.zeros((len(has), 1), dtype=bool), 0.0
            while True:
                tried = _matthews(has[chosen_on], (union | topics)[chosen_on])
                if tried.max() < best + _LEAST_GAIN:
                    break
                union, best = union | topics[:, [tried.argmax()]], tried.max()
            scores.append(_matthews(has[judged_on], union[judged_on])[0])
    return float(np.mean(scores))


def _matthews(truth: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    p, q, both = truth.mean(), guesses.mean(axis=0), guesses[truth].sum(axis=0) / len(truth)
    return (both - p * q) / np.sqrt(p * (1 - p) * q * (1 - q)).clip(1e-12)
