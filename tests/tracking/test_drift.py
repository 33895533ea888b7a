import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from topicmill.analysis.alerts import combine, lineage_alerts, off_calendar
from topicmill.analysis.batches import Batches
from topicmill.analysis.bursts import arrived, bursts, volume_alerts
from topicmill.analysis.comparing import Side
from topicmill.analysis.share_alerts import group_alerts, topic_alerts
from topicmill.analysis.stories import story_alerts
from topicmill.evaluation.shift import Shift
from topicmill.settings.sections import DriftSettings
from topicmill.text.calendar import Calendar

TOPICS = {k: {"name": f"topic {k}", "terms": [f"word{k}"], "share": 0.1} for k in range(10)}
CALENDAR = Calendar.of(["de", "none"])
WORDS = np.array([f"word{k}" for k in range(200)])


def batch(seed, size=1000, odds=(1,) * 10, length=6, theme=(), theme_share=0.0, sure=True):
    random = np.random.default_rng(seed)
    terms = [sorted(set(row)) for row in random.choice(WORDS, (size, length)).tolist()]
    topic_ids = random.choice(10, size, p=np.divide(odds, sum(odds)))
    for row in range(int(size * theme_share)):
        terms[row] += theme[: 1 + row % len(theme)]
        topic_ids[row] = 7
    sure = sure | (np.arange(size) >= size * theme_share)
    return pl.DataFrame({"topic_id": topic_ids, "terms": terms, "sure": sure})


def compared(before, now, *earlier):
    terms = pl.concat(rows["terms"] for rows in (before, now, *earlier)).explode().unique().sort()

    def side(rows):
        mentioned = pl.concat_list(pl.when("sure").then("topic_id")).list.drop_nulls()
        usual = {"topic_ids": mentioned, "group": pl.lit(None, pl.String), "copies": 1}
        usual |= {"evidence": 1, "negative_ids": None, "positive_ids": None}
        rows = rows.with_columns(**{name: usual[name] for name in usual.keys() - rows.columns})
        found = rows.with_row_index().explode("terms")
        places = found["index"], terms.search_sorted(found["terms"])
        entries = np.ones(found.height, bool), places
        return Side(rows, sparse.csc_array(entries, (rows.height, len(terms))))

    ever = side(pl.concat([before, *earlier]))
    return Batches(terms, side(before), side(now), ever, pl.DataFrame())


def alerts(before, now, events=(), earlier=(), **changes):
    settings, both = DriftSettings(**changes), compared(before, now, *earlier)
    sides = both.before.documents, both.now.documents
    return combine(
        list(lineage_alerts(events, TOPICS)),
        topic_alerts(*sides, TOPICS, settings)[0],
        [*story_alerts(both, TOPICS, settings, CALENDAR), *group_alerts(*sides, TOPICS)],
    )


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 25)), min_size=1, max_size=6))
def test_q_values_are_those_of_fishers_test_done_one_by_one(counts):
    tails = [
        [
            stats.fisher_exact([[a, 40 - a], [b, 25 - b]], side).pvalue
            for side in ("less", "greater")
        ]
        for a, b in counts
    ]
    expected = stats.false_discovery_control(np.minimum(1, 2 * np.min(tails, axis=1)))
    assert Shift(*np.transpose(counts), 40, 25).q_values() == pytest.approx(expected)


def test_the_interval_is_newcombes():
    # Example (a) of Newcombe 1998, method 10.
    interval = Shift(np.array([48]), np.array([56]), 80, 70).interval(0)
    assert interval == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_batches_of_one_kind_rarely_raise_an_alert_even_with_no_least_effect():
    lax = {"least_change": 0, "least_ratio": 1, "least_term_ratio": 1}
    noisy = [bool(alerts(batch(s, 300), batch(100 + s, 300), **lax)) for s in range(40)]
    assert sum(noisy) <= 2


def test_shares_that_rise_and_fall_are_found_with_intervals():
    found = alerts(batch(0), batch(1, odds=(1.9, 0.1, *[1] * 8)))
    found.sort(key=lambda alert: alert.topic_id)
    assert [(alert.kind, alert.topic_id) for alert in found] == [("rising", 0), ("falling", 1)]
    for alert, truth in zip(found, (0.09, -0.09), strict=True):
        assert alert.change_interval[0] < truth < alert.change_interval[1]


def test_a_sure_but_small_change_raises_nothing():
    before, now = batch(0, 20_000, length=1), batch(1, 20_000, (1.25, *[1] * 9), length=1)
    assert alerts(before, now) == []
    assert [alert.topic_id for alert in alerts(before, now, least_ratio=1.15)] == [0]


def test_a_theme_too_small_to_move_a_topic_is_found_by_its_terms():
    plain, viral = batch(0), batch(1, theme=["virus", "outbreak"], theme_share=0.04)
    [alert] = alerts(plain, viral)
    assert (alert.kind, alert.terms, alert.topic_id) == ("new", ["virus", "outbreak"], 7)
    assert (alert.share_before, alert.share_now) == (0, 0.04)
    assert [(alert.kind, alert.terms[0]) for alert in alerts(viral, plain)] == [
        ("falling", "virus")
    ]


def test_unsure_documents_move_no_topic_but_their_theme_is_found():
    def found(sure):
        now = batch(1, theme=["virus"], theme_share=0.15, sure=sure)
        return [(alert.basis, alert.kind) for alert in alerts(batch(0), now)]

    assert found(sure=True) == [("terms", "new"), ("topic", "rising")]
    assert found(sure=False) == [("terms", "new")]


def test_a_share_counts_sure_documents_among_all():
    both = compared(batch(0), batch(1, theme=["virus"], theme_share=0.25, sure=False))
    shares = topic_alerts(both.before.documents, both.now.documents, TOPICS, DriftSettings())[1]
    assert sum(share["share_now"] for share in shares) == pytest.approx(0.75)


def two_groups(seed, clinic, ward, odds=(1,) * 10):
    """The ward alone writes of a drip, and mostly of topic 7."""
    parts = {"clinic": batch(seed, clinic, odds)}
    parts |= {"ward": batch(seed + 50, ward, theme=["drip"], theme_share=0.5)} if ward else {}
    return pl.concat(rows.with_columns(group=pl.lit(name)) for name, rows in parts.items())


def test_a_group_that_stops_or_starts_is_the_news_and_its_topics_are_not():
    both, alone = two_groups(0, 600, 400), two_groups(1, 600, 0)
    assert [alert.summary for alert in alerts(both, alone)] == [
        "ward stopped reporting: it has 0.0% of the 600 new documents, down from 40.0%. "
        "That lowers topic 7 (topic 7)."
    ]
    assert [alert.kind for alert in alerts(alone, both)] == ["started"]
    assert alerts(both, two_groups(1, 900, 100)) == []
    assert len(alerts(both.drop("group"), two_groups(1, 900, 100).drop("group"))) == 2


def test_a_rise_that_the_mix_hides_is_told_with_both_figures():
    now = two_groups(1, 900, 100, odds=(*[1] * 7, 2.7, 1, 1))
    [alert] = alerts(two_groups(0, 600, 400), now)
    assert (alert.kind, alert.share_now) == ("rising", (now["topic_id"] == 7).mean())
    assert alert.share_now < alert.share_before and "same mix of groups" in alert.summary


def test_copies_count_in_a_share_and_are_no_evidence():
    def copied(rows, copies):
        is_copied = (pl.col("topic_id") == 0) & pl.col("topic_id").is_first_distinct()
        return rows.with_columns(copies=1 + copies * is_copied)

    assert alerts(batch(0), copied(batch(1), 500)) == []
    now = batch(1, odds=(3, *[1] * 9))
    [alert] = alerts(batch(0), copied(now, 100))
    assert alert.share_now == ((now["topic_id"] == 0).sum() + 100) / 1100
    assert f"mentioned in {alert.share_now:.1%} of the 1,100 new documents" in alert.summary


def test_longer_documents_are_not_a_new_theme():
    assert alerts(batch(0), batch(1, length=30)) == []


def test_a_birth_and_its_rise_are_one_alert():
    birth = {"kind": "new", "topic_id": 0, "related_ids": [3]}
    [alert] = alerts(batch(0, odds=(0.05, *[1] * 9)), batch(1), [birth])
    assert (alert.kind, alert.related_ids) == ("new", [3])
    assert alert.share_now > 0.05 > alert.share_before


def test_a_small_story_stands_out_against_a_long_history_and_only_once():
    story, past = {"theme": ["ferguson"], "theme_share": 0.011}, [batch(s) for s in range(2, 9)]
    assert alerts(batch(0), batch(1, **story)) == []
    [alert] = alerts(batch(0), batch(1, **story), earlier=past)
    assert (alert.kind, alert.terms) == ("new", ["ferguson"])
    assert alerts(batch(0, **story), batch(1, **story), earlier=past) == []


@pytest.mark.parametrize("word", ["june", "sept", "friday", "dezember", "christmas", "late june"])
def test_a_calendar_word_is_no_news(word):
    assert alerts(batch(0), batch(1, theme=[word], theme_share=0.04)) == []
    [alert] = alerts(batch(0), batch(1, theme=["virus", word], theme_share=0.04))
    assert alert.terms == ["virus"]


def test_a_topic_of_calendar_words_is_no_news_unless_a_user_named_it():
    topics = {0: TOPICS[0] | {"terms": ["corrections", "june"]}}
    found = list(lineage_alerts([{"kind": "retired", "topic_id": 0, "related_ids": []}], topics))
    assert off_calendar(found, CALENDAR, named=()) == []
    assert off_calendar(found, CALENDAR, named=[0])[0].terms == ["corrections"]


def test_terms_of_one_topic_are_one_story_and_the_larger_story_comes_first():
    rows = batch(1).to_dicts()
    for first, size, term, home in ((0, 25, "kiev", 2), (25, 25, "crimea", 2), (50, 35, "cup", 5)):
        for row in rows[first : first + size]:
            row.update(terms=[*row["terms"], term], topic_id=home)
    found = alerts(batch(0), pl.DataFrame(rows), least_ratio=5)
    assert [(sorted(a.terms), a.size) for a in found] == [
        (["crimea", "kiev"], 0.05),
        (["cup"], 0.035),
    ]


def test_a_split_that_ends_an_id_is_one_alert_and_speaks_of_the_users_name():
    kinds = [("new", 8, [0]), ("new", 9, [0]), ("split", 0, [8, 9]), ("retired", 0, [])]
    events = [dict(zip(("kind", "topic_id", "related_ids"), e, strict=True)) for e in kinds]
    [alert] = combine(list(lineage_alerts(events, TOPICS, named=[0])), [], [])
    assert alert.summary.endswith("is retired. Your name for it passes to no other topic.")


def test_a_text_that_always_repeats_is_no_burst():
    def found(copies_before, copies_now):
        earlier = [0] * copies_before + list(range(1, 1000))
        now = pl.DataFrame({"text_hash": earlier + [0] * copies_now + list(range(1000, 1500))})
        now = now.with_row_index("row").with_columns(topic_id=3)
        texts = arrived(now, now[: len(earlier)])
        return [alert.kind for alert, _ in bursts(texts, len(earlier), DriftSettings())]

    assert found(0, 30) == found(20, 200) == ["burst"]
    assert found(60, 35) == found(0, 5) == []


@pytest.mark.parametrize(
    ("volumes", "now", "replaces", "sharp"),
    [
        ([9000], 500, False, False),
        ([9000], 500, True, True),
        ([9000, 500, 600], 2000, False, True),
        ([9000, 500, 600], 100, False, True),
        ([9000, 500, 2000], 550, False, False),
        ([2000, 5000], 1000, False, False),
        ([9000, 4, 5], 15, False, False),
        ([9000, 500], 0, False, False),
    ],
)
def test_volume_is_judged_by_the_range_of_the_last_refreshes(volumes, now, replaces, sharp):
    assert len(list(volume_alerts(volumes, now, replaces))) == sharp
