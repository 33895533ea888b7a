import numpy as np
import polars as pl
import pytest
from scipy import sparse
from statsmodels.formula.api import wls

import topicmill
from benchmarks.drivers import simulate
from tests.report.support import results_of
from tests.sentiment.opinions import COSTS, ROWS, model
from topicmill.analysis.drivers import Evidence, account, fit_drivers
from topicmill.analysis.ratings import MEAN, NPS, Ratings
from topicmill.model.choices import Chooser
from topicmill.report.columns import read_columns
from topicmill.settings.params import Params, merged
from topicmill.settings.sections import IngestSettings
from topicmill.sources.ratings import WhichScale, find_scale, without_codes

N = None


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("Stars", "1|1|1|4.0|4,5|-1|99|Don't know", [1, 1, 1, 4, 4.5, N, N, N]),
        ("rating", "1|2|3|4|5|8|9", [1, 2, 3, 4, 5, N, N]),
        ("NPS", "0|6|8|9|10 - Extremely likely|99", [0, 6, 8, 9, 10, N]),
        ("NPS", "0.00E+00|9.00E+00|1.00E+01|9.90E+01|(1)|1-", [0, 9, 10, N, N, N]),
        ("satisfaction", "2|4|5|5|-99", [2, 4, 5, 5, N]),
        ("x", "4 out of 5|1/5|5.0 out of 5 stars|n/a", [4, 1, 5, N]),
        ("x", "★★★★☆|★☆☆☆☆|3 stars", [4, 1, 3]),
        ("x", "1 - Very good|2|4|5 - Very poor|6 - Don't know", [5, 4, 2, 1, N]),
        ("x", "Very dissatisfied (1)|Satisfied (4)|Very satisfied (5)", [1, 4, 5]),
        ("x", "Very poor|poor|Neither good nor poor|GOOD|Very good|Not sure", [1, 2, 3, 4, 5, N]),
        ("x", "Poor|Fair|Good|Very good|Excellent", [1, 2, 3, 4, 5]),
        ("x", "sehr zufrieden|eher unzufrieden|weiß nicht", [5, 2, N]),
        ("rating", "-2|-1|0|1|2|-99", [-2, -1, 0, 1, 2, N]),
    ],
)
def test_scales_are_read_and_codes_are_no_ratings(name, cells, expected):
    cells = pl.Series(cells.split("|"))
    assert find_scale(name, cells).read(cells).to_list() == expected


@pytest.mark.parametrize(
    ("name", "cells", "given", "expected"),
    [
        ("answer", "1|1|2|3|4|5|6|7", [5, 1], [5, 5, 4, 3, 2, 1, N, N]),
        ("rating", "1|2|3|4|5|6|7", [1, 7], [1, 2, 3, 4, 5, 6, 7]),
        ("rating", "0|1|4|5", [1, 5], [N, 1, 4, 5]),
        ("satisfaction", "1|1|1|2|5", [5, 1], [5, 5, 5, 4, 1]),
        ("rating", "Never|always|Sometimes", ["Never", "Sometimes", "Always"], [1, 3, 2]),
    ],
)
def test_an_unclear_scale_is_asked_for(name, cells, given, expected):
    cells = pl.Series(cells.split("|"))
    with pytest.raises(WhichScale, match=r"ingest\.rating_scale"):
        find_scale(name, cells)
    assert find_scale(name, cells, given).read(cells).to_list() == expected


def test_init_asks_of_a_named_column_and_passes_over_its_own(tmp_path):
    rows = ROWS.select("text", rating=pl.int_range(pl.len()) % 7 + 1)
    with pytest.raises(WhichScale, match="'rating' is unclear"):
        topicmill.fit(rows, rating_column="rating")
    rows.write_csv(tmp_path / "rows.csv")
    chooser = Chooser(merged(Params(), {"ingest.source": "rows.csv"}), [])
    chooser.fit_source(tmp_path)
    assert chooser.params.ingest.rating_column is None
    assert "Which is the worst rating" in " ".join(chooser.warnings)


@pytest.mark.parametrize("good, bad, ends", [(5, 2, [1, 5]), (1, 5, [5, 1])])
def test_the_texts_tell_which_end_of_a_scale_is_best(tmp_path, good, bad, ends):
    said = [("Lovely staff", good), ("Rude staff", bad), ("Awful food", bad), ("Parking", 1)]
    rows = [(f"{text} on visit {visit}", stars) for text, stars in said for visit in range(20)]
    pl.DataFrame(rows, ["text", "stars"], orient="row").write_csv(tmp_path / "rows.csv")
    chooser = Chooser(merged(Params(), {"ingest.source": "rows.csv"}), [])
    chooser.fit_source(tmp_path)
    assert chooser.params.ingest.rating_scale == ends


@pytest.mark.parametrize("is_sorted", [True, False])
def test_columns_that_a_table_is_sorted_by_are_proposed_and_constant_ones_are_not(
    tmp_path, is_sorted
):
    late = is_sorted & (pl.int_range(pl.len()) > 400)
    rows = ROWS.select("text", stars=5 - 4 * late, trust=pl.format("NE{}", late.cast(int)))
    rows.write_csv(tmp_path / "rows.csv")
    chooser = Chooser(merged(Params(), {"ingest.source": "rows.csv"}), [])
    chooser.read(tmp_path)
    found = chooser.params.ingest.rating_column, chooser.params.ingest.group_column
    assert found == (("stars", "trust") if is_sorted else (N, N))


def test_codes_enter_no_mean_of_the_report():
    results = results_of(model())
    assert results.params.ingest.rating_scale == [1, 5]
    [stars] = read_columns(results).numbers
    assert (stars.name, stars.mean()) == (
        "stars",
        ROWS.filter(pl.col("stars") < 99)["stars"].mean(),
    )
    assert results.ratings.apart == {"99": 24}
    assert without_codes(pl.Series([1.0, 4, -1, 99])).to_list() == [1, 4, N, N]
    assert without_codes(pl.Series([1.0, 4, 25, 99])).to_list() == [1, 4, 25, 99]


def test_a_respondent_rates_once_and_by_their_weight():
    rows = pl.DataFrame(
        {
            "rating": ["10", "10", "3", "3", "8", "8"],
            "survey_weight": [2.0, 2, 1, 1, 1, 1],
            "source_row": [1, 1, 2, 2, 3, 3],
        }
    ).with_columns(source_file=pl.lit("a.csv"), doc_row=pl.int_range(6))
    ratings = Ratings.of(rows, IngestSettings(rating_column="nps", questions=["a", "b"]))
    assert ratings.raters.select(mean=MEAN, nps=NPS, raters=pl.len()).row(0) == (7.75, 25, 3)


def test_the_planted_complaints_are_ranked_by_their_cost():
    placed = ROWS.with_columns(model().assignments["topic_id"])
    themes = dict(placed.group_by("topic_id").agg(pl.col("theme").mode().first()).rows())
    complaints = model().drivers.filter(sentiment="negative").drop_nulls("topic_id")
    assert [themes[each] for each in complaints["topic_id"][:2]] == [*COSTS][:2]


def test_the_fit_is_the_plain_regression_and_copies_add_no_certainty():
    evidence, terms = simulate(1500, 0, weighted=True)
    found = fit_drivers(evidence)
    design = evidence.design(found).toarray()
    frame = evidence.raters.to_pandas()
    plain = wls("rating ~ design + C(group)", frame, weights=frame["weight"]).fit(cov_type="HC3")
    assert np.allclose(found["effect"], plain.params[-found.height :], atol=0.01)
    assert np.allclose(found["high"] - found["effect"], 2 * plain.bse[-found.height :], rtol=0.1)
    shares = np.average(design, axis=0, weights=frame["weight"])
    assert np.allclose(found["total"], found["effect"] * shares, atol=1e-5)
    again = evidence.said.with_columns(pl.col("row") + 1500)
    twice = Evidence(pl.concat([evidence.raters] * 2), pl.concat([evidence.said, again]))
    assert np.allclose(fit_drivers(twice)["low"], found["low"], atol=1e-5)
    assert found.join(terms, ["topic_id", "sentiment"]).height == found.height


def test_a_move_is_put_down_to_the_complaint_that_grew_or_to_the_group_that_left():
    stars, groups = [5.0, 5, 2, 4, 3, 5, 2, 4, 3, 5], pl.Series([*"aabbaabbaa"])
    said = pl.DataFrame({"row": [2, 4, 6, 8], "topic_id": 7, "sentiment": "negative"})
    evidence = Evidence(pl.DataFrame({"rating": stars, "weight": 1.0}), said)
    periods = sparse.csr_array(np.eye(3).repeat([4, 4, 2], axis=1))
    found = account(evidence, said[:1].with_columns(effect=-2.0), periods, groups)
    assert found.mean.tolist() == [4, 3.5, 4]
    assert found.error[0] == pytest.approx(np.sqrt(6 + np.var(stars)) / 4)
    assert (np.diff(found.terms[:, 0])[0], np.diff(found.groups)[0]) == pytest.approx((-0.5, 0))
    assert np.diff(found.groups)[1] > 0.5 and np.diff(found.terms[:, 0])[1] < 0
