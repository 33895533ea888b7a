"""Suggestions on planted subjects, with sentence vectors and from words alone."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tests.support import THEMES
from tests.tracking.memory import fit, rows
from topicmill.analysis import suggestions
from topicmill.analysis.resemblance import cohesion
from topicmill.analysis.suggestions import Sample
from topicmill.core.vectors import unit
from topicmill.model.registry import Arrangement, GuidedIds
from topicmill.naming.spelling import as_written, joined
from topicmill.report.editing import still_open
from topicmill.settings.sections import ReportSettings
from topicmill.store.schemas import IDS

WORDS, SUBJECTS, FAMILY = 4, 40, 4
NOISE = WORDS * SUBJECTS


def planted(parts, by_words):
    """Each part is a subject, a topic or None, and a size. Four subjects in a row are related.

    Every passage of subject s has the term 4s. A subject of None is noise with one common term.
    """
    rng = np.random.default_rng(0)
    families = rng.normal(size=(SUBJECTS // FAMILY, 96)).repeat(FAMILY, axis=0)
    meanings = (1.2 * families + rng.normal(size=(SUBJECTS, 96))).repeat(WORDS, axis=0)
    words = np.vstack(
        [meanings + 0.5 * rng.normal(size=meanings.shape), rng.normal(size=(300, 96))]
    )
    has, topics = [], []
    for subject, topic, size in parts:
        for _ in range(size):
            row = np.zeros(len(words), np.float32)
            row[rng.integers(NOISE + 1, len(words), 3)] = 1
            own = [NOISE] if subject is None else WORDS * subject + np.r_[0, rng.integers(1, 4)]
            row[own] = 1
            has.append(row)
            topics.append((topic or 0, 0.1 if topic is None else 0.9))
    has = sparse.csr_array(np.array(has))
    passages = pl.DataFrame(topics, schema=["topic_id", "confidence"], orient="row")
    return Sample(passages, has, unit(has @ words), words if by_words else None)


def plain(count):
    return [(subject, subject, 40) for subject in range(count)]


both_ways = pytest.mark.parametrize("by_words", [False, True])


@both_ways
def test_sound_topics_get_no_suggestion_but_headings(by_words):
    sample = planted([*plain(20), (None, None, 60)], by_words)
    assert not suggestions.find_alike(sample) and not suggestions.find_splits(sample)
    assert not suggestions.find_groups(sample)
    headings = suggestions.find_headings(sample)
    assert sorted(ids for ids, _ in headings) == np.arange(20).reshape(-1, FAMILY).tolist()
    assert all(term // WORDS in ids for ids, subject in headings for term in subject.terms)
    assert not suggestions.find_headings(planted(plain(8), by_words))


def test_a_topic_that_is_like_no_other_or_is_general_is_under_no_heading():
    sample = planted([*plain(12), *((s, s, 40) for s in range(12, SUBJECTS, FAMILY))], False)
    headings = suggestions.find_headings(sample, general=[0])
    assert sorted(ids for ids, _ in headings) == [[1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]


@both_ways
def test_a_subject_in_two_topics_is_alike_and_the_larger_comes_first(by_words):
    assert suggestions.find_alike(planted([*plain(12), (3, 77, 90)], by_words)) == [[77, 3]]


@both_ways
def test_two_subjects_in_one_topic_are_a_split(by_words):
    sample = planted([*plain(12), (20, 5, 60), (24, 6, 5), (30, 12, 40), (34, 12, 30)], by_words)
    found = {i: [part.terms for part in parts] for i, parts in suggestions.find_splits(sample)}
    assert found == {5: [[WORDS * 20], [WORDS * 5]], 12: [[WORDS * 30], [WORDS * 34]]}


def test_unsure_rows_make_one_group_for_each_subject_that_has_no_topic():
    unsure = [(20, None, 30), (24, None, 4), (3, None, 90), (None, None, 60)]
    [group] = suggestions.find_groups(planted([*plain(12), *unsure], by_words=False))
    assert group.terms == [WORDS * 20] and len(group.members) == 30


@given(st.integers(0, 999), st.integers(2, 9))
def test_cohesion_is_the_mean_cosine_of_pairs(seed, size):
    points = unit(np.random.default_rng(seed).normal(size=(size, 5)))
    assert cohesion(points) == pytest.approx(np.mean([a @ b for a, b in combinations(points, 2)]))


def test_scattered_rows_are_found_in_their_row_groups(tmp_path):
    IDS["ecrtm"].write(tmp_path, {"topic_id": np.arange(40)}, group_rows=10)
    rows = np.array([0, 3, 9, 30, 39])
    assert IDS["ecrtm"].read_rows(tmp_path, None, rows)["topic_id"].to_list() == rows.tolist()


def test_a_term_is_named_as_people_write_it():
    texts = [
        ["Protests in Hong Kong", "Hong Kong votes", "A week in Hong Kong", "Hong Kong waits"],
        ["My PIN is blocked", "a new PIN please", "where is the PIN"],
    ]
    assert as_written(["kong", "pin"], texts, ["my", "is", "a", "in"]) == ["Hong Kong", "PIN"]
    assert joined(["masks", "mask", "N95"]) == "Masks, N95"


def test_edits_overtake_suggestions():
    def open_ones(hidden=(), heading="", merged=None, **guided):
        merged = merged or {}
        ids = [i for i in range(6) if i not in merged]
        topics = {i: {"hidden": i in hidden, "heading": heading * (i == 5)} for i in ids}
        found = {
            "headings": [{"name": "A", "topics": [0, 1]}, {"name": "B", "topics": [2]}],
            "alike": [[0, 1]],
            "splits": [{"topic_id": 2}],
            "groups": [{"name": "Davos"}],
        }
        left = still_open(found, topics, Arrangement(merged=merged), GuidedIds(**guided))
        return {kind: each for kind, each in left.items() if each != found[kind]}

    assert open_ones() == {}
    only_a = [{"name": "A", "topics": [0]}]
    assert open_ones(hidden=(1, 2)) == {"headings": only_a, "alike": [], "splits": []}
    assert open_ones(heading="Mine") == {"headings": []}
    assert open_ones(merged={4: 2}) == {"splits": []}
    assert open_ones(merged={1: 0})["alike"] == []
    assert open_ones(parts={"0": [0, 1], "2": [2, 4]}) == {"alike": [], "splits": []}
    assert open_ones(tracked={"davos": 4}) == {"groups": []}


def test_a_rename_or_a_merge_changes_no_suggestion():
    before = fit(rows(240, THEMES[:6]))
    edited = before.curate({"merge": [[0, 1]], "names": {2: "Mine"}})
    was, now = (suggestions.suggest(m.edition.verdicts, ReportSettings()) for m in (before, edited))
    assert now == was and was["splits"]
