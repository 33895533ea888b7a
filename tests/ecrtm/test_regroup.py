import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import normalize

from topicmill.ecrtm.regroup import LOYALTY, cohesion, regroup

THEMES = np.repeat(np.arange(6), [60, 40, 50, 50, 50, 50])
POINTS = normalize(np.eye(8)[THEMES] + 0.05 * np.random.default_rng(0).normal(size=(300, 8)))
# Themes 0 and 1 share a cluster, and theme 5 has two.
MUDDLED = np.where(THEMES == 1, 0, np.where(np.arange(300) >= 285, 1, THEMES))


def regrouped(labels, sizes, most_splits=0, subjects=(), points=POINTS):
    loyal = np.full(len(labels), LOYALTY)
    return regroup(points, labels, loyal, sizes, subjects, most_splits, np.random.default_rng(0))


def test_cohesion_is_the_sum_of_the_cosines_with_the_centres():
    centres = normalize([POINTS[k == MUDDLED].mean(axis=0) for k in range(6)])
    assert cohesion(POINTS, MUDDLED) == pytest.approx((POINTS * centres[MUDDLED]).sum())


def test_a_broad_cluster_splits_and_two_that_have_met_make_room():
    labels, born, heirs = regrouped(MUDDLED, (6, 6), most_splits=3)
    assert (labels.tolist(), born) == (THEMES.tolist(), [1])
    assert heirs.tolist() == [0, 5, 2, 3, 4, 5]


def test_nothing_moves_without_leave_or_without_a_clear_gain():
    assert regrouped(MUDDLED, (6, 6)).labels.tolist() == MUDDLED.tolist()
    assert regrouped(THEMES, (6, 6), most_splits=3).labels.tolist() == THEMES.tolist()
    # One cluster too few: any split would cost a merge as large.
    assert regrouped(np.minimum(THEMES, 4), (5, 5), most_splits=3).born == []


def test_a_subject_takes_the_place_that_the_cheapest_merge_frees():
    labels, born, _ = regrouped(MUDDLED, (6, 6), subjects=[np.flatnonzero(THEMES == 1)])
    assert (labels.tolist(), born) == (THEMES.tolist(), [1])


def test_an_offer_gathers_a_subject_that_no_split_could():
    scattered = np.where(THEMES == 1, np.array([0, 2, 3, 4])[np.arange(300) % 4], MUDDLED)
    offers = [np.flatnonzero(theme == THEMES) for theme in range(6)]
    loyalty, random = np.full(300, LOYALTY), np.random.default_rng(0)
    found = regroup(POINTS, scattered, loyalty, (6, 6), [], 1, random, offers)
    assert (found.labels.tolist(), found.born) == (THEMES.tolist(), [1])


def test_one_more_cluster_splits_one():
    labels, born, _ = regrouped(np.maximum(THEMES - 1, 0), (5, 6))
    assert (labels.tolist(), born) == (np.array([0, 5, 1, 2, 3, 4])[THEMES].tolist(), [5])


@given(st.integers(0, 1000), st.integers(1, 8), st.integers(1, 8), st.integers(0, 3))
def test_any_count_of_clusters_becomes_any_other(seed, n_old, n_new, most_splits):
    random = np.random.default_rng(seed)
    points = normalize(random.normal(size=(4, 3)))[random.integers(4, size=12)]
    old, subjects = random.integers(n_old, size=12), [np.arange(seed % 3)][: n_new - 1]
    labels, born, heirs = regrouped(old, (n_old, n_new), most_splits, subjects, points)
    assert {*labels, *heirs, *born} == set(range(n_new))
    assert not set(born) & set(heirs)
