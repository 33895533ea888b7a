"""A short run of benchmarks.refresh_sequences."""

import pytest

from benchmarks.refresh_sequences import ACTIONS, Sequence

pytestmark = pytest.mark.integration


def test_all_stays_true_through_a_random_sequence(released):
    sequence = Sequence(released, seed=0)
    for action in sequence.plan(len(ACTIONS)):
        sequence.take(action)
    assert len(sequence.published) >= 4
