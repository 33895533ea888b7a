"""Comparisons that allow for the mix of groups."""

import numpy as np
import pytest

from topicmill.analysis.mix import Turn, like_for_like, turns


def test_one_group_gives_the_plain_counts_and_one_sided_groups_have_no_say():
    hits = np.array([[[30, 7], [500, 0]], [[11, 40], [0, 0]]])
    shift = like_for_like(hits, np.array([[300, 600], [123, 0]]))
    assert ([*shift.before], [*shift.now], shift.n_before, shift.n_now) == (
        ([30, 7], [11, 40], 300, 123)
    )
    assert like_for_like(hits, np.array([[300, 0], [0, 9]])) is None


def test_a_change_of_mix_is_no_change_and_one_within_groups_is():
    rng, sizes = np.random.default_rng(0), np.array([[900, 300, 50], [60, 500, 400]])
    odds = rng.dirichlet(np.ones(12), 3)

    def q_values(rise):
        hits = rng.binomial(sizes[:, :, None], [odds, odds + rise * (np.arange(12) == 0)])
        return like_for_like(hits, sizes).q_values()

    assert np.mean([q_values(0).min() < 0.05 for _ in range(60)]) <= 0.05
    assert q_values(0.2)[0] < 0.05


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ([100, 100, 100, 2, 0, 1], [Turn(1, False, 3, 0.5)]),
        ([0, 0, 0, 0, 100, 100], [Turn(1, True, 4, 0.5)]),
        ([100, 100, 100, 40, 40, 40], []),
        ([3, 2, 4, 0, 0, 0], []),
        ([100, 100, 100, 100, 100, 9000], []),
    ],
)
def test_groups_that_start_or_stop(second, expected):
    found = turns(np.column_stack([[100] * 6, second]))
    assert [turn for turn in found if turn.group == 0 or second[-1] < 9000] == expected
