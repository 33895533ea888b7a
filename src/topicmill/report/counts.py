"""The counts, as data for the page's scripts."""

from typing import Any

import polars as pl

from topicmill.report.cubes import Cube
from topicmill.report.results import Record, Results
from topicmill.report.tallies import MOST_CELLS, Tallies, cells, centre

# Threads add in any order, so the last digits are dropped for the same bytes in each run.
_DIGITS, _DIGITS_OF_LEANINGS = 7, 4
_EFFECT = ["topic_id", "sentiment", "effect", "low", "high"]


def page_counts(results: Results, tallies: Tallies) -> Record:
    """Of all documents, whatever sample of them the page holds."""

    def named(topic: Record, *more: str) -> Record:
        return {key: topic[key] for key in ("key", "name", "terms", *more)}

    return {
        "long": results.shares.long_documents,
        "judged": results.is_judged,
        "keys": tallies.keys,
        "topics": [named(topic, "general") for topic in results.ranked],
        "components": [named(component, "negative_terms") for component in results.components],
        "headings": [
            {"key": h["key"], "name": h["name"], "topics": [t["key"] for t in h["topics"]]}
            for h in results.headings
        ],
        "hidden": [topic["key"] for topic in results.topics if topic["hidden"]],
        "merged": {str(old): str(new) for old, new in results.model.arrangement.merged.items()},
        "facets": [
            {"key": "period" if facet.starts else facet.unit, "unit": facet.unit}
            | {"names": facet.names, "starts": [*map(str, facet.starts)]}
            for facet in tallies.facets
        ],
        "mix": tallies.mix and tallies.mix.unit,
        "means": [{"name": own.name, "centre": centre(own)} for own in tallies.numbers],
        # The sure effects on the rating, which is then the first of the means.
        "effects": results.ratings
        and [
            (str(topic_id), sentiment, round(effect, 5))
            for topic_id, sentiment, effect, low, high in results.drivers[_EFFECT].rows()
            if low * high > 0 and str(topic_id) in tallies.keys
        ],
        "cubes": [
            {"facets": topics.facets, "scale": topics.scale}
            | {"tables": [_listed(topics, _DIGITS), _listed(leanings, _DIGITS_OF_LEANINGS)]}
            for topics, leanings in _that_fit(tallies.cubes)
        ],
    }


def _that_fit(cubes: list[tuple[Cube, Cube]]) -> list[tuple[Cube, Cube]]:
    """The exact ones first. One that is too large gives way to a cube for each of its facets."""
    kept, room = {}, MOST_CELLS
    for pair in sorted(cubes, key=lambda pair: (pair[0].scale, cells(pair))):
        facets, room = pair[0].facets, room - cells(pair)
        if room >= 0 or pair[0].scale > 1 or len(facets) < 2 or len(cubes) == 1:
            kept[*facets, pair[0].scale] = pair
        else:
            kept |= {(f, 1): (pair[0].over([f]), pair[1].over([f])) for f in facets}
    return [*kept.values()]


def _listed(cube: Cube, digits: int) -> Record:
    """A column that equals an earlier one is given as that one's name."""
    table, listed = cube.table, dict[str, Any]()
    for values in table:
        if same := [name for name in listed if (table[name] == values).all()]:
            listed[values.name] = same[0] if len(values) else []
        elif (values % 1 == 0).all():
            listed[values.name] = values.cast(pl.Int128).to_list()
        else:
            # Else 1e-17 may stand for 0 in one run and not in the next.
            listed[values.name] = (values.round(12).round_sig_figs(digits) + 0.0).to_list()
    return listed
