"""The sums that are made part by part, beside a plain sum over every row's weights."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import fit_rows, planted_rows
from topicmill.analysis.counts import tabulate, weight_tables
from topicmill.model import parts
from topicmill.model.verdicts import Verdicts
from topicmill.store.schemas import DOCUMENT_TOPICS

ROWS = 120


@pytest.fixture(scope="module")
def verdicts():
    """Of several parts, with a merge, a blank row and one that has no known word."""
    rows = planted_rows(ROWS)
    rows[0]["text"], rows[1]["text"] = "", "the"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("topicmill.sources.reader.BATCH_ROWS", 40)
        patch.setattr(parts, "PART_ROWS", 30)
        found = fit_rows(rows).curate({"merge": [[2, 1]]}).edition.verdicts
    assert len(found.corpus.pieces) > 1
    return found


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(0, ROWS - 1), st.integers(0, 3))), st.booleans())
def test_shares_and_main_weights_are_those_of_the_table_of_weights(verdicts, drawn, is_survey):
    places, voices = zip((0, 1), (1, 1), (2, 1), (2, 2), *drawn, strict=True)
    voices = pl.Series(voices if is_survey else [1] * len(voices), dtype=pl.Float64)
    rows = verdicts.corpus.written[[*places]].with_columns(
        survey_weight=pl.when(is_survey).then(voices)
    )
    own = Verdicts(verdicts.model, replace(verdicts.corpus, written=rows))
    assignments, topics = tabulate(own)

    weights = pl.concat(pl.DataFrame(DOCUMENT_TOPICS.conform(t)) for t in weight_tables(own))
    weights = weights.with_columns(size=pl.col("weight").abs(), voice=voices[weights["doc_row"]])
    for topic in topics.to_dicts():
        of_model, is_own = (
            weights.filter(model=topic["model"]),
            pl.col("topic_id") == topic["topic_id"],
        )
        mass = pl.col("size") * pl.col("voice")
        part, whole = of_model.select(part=mass.filter(is_own).sum(), whole=mass.sum()).row(0)
        assert topic["share"] == pytest.approx(part / (whole or 1), abs=1e-9)
        if topic["model"] == "ica":
            strongest = of_model.filter(pl.col("size") == pl.col("size").max().over("doc_row"))
            assert topic["documents"] == strongest.filter(is_own).height
    by_place = {(row, i): w for row, i, w in weights["doc_row", "topic_id", "weight"].rows()}
    expected = [by_place.get(place) for place in enumerate(assignments["topic_id"])]
    assert assignments["weight"].to_list() == expected
    assert np.array_equal(assignments["weight"].is_null(), np.array(places) < 2)
