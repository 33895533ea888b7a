"""A short run of benchmarks.refresh_sequences, and that it can fail."""

import pytest

from benchmarks.refresh_sequences import ACTIONS, Sequence
from tests.tracking.inline import refresh
from tests.tracking.support import change

pytestmark = pytest.mark.integration


def test_all_stays_true_through_a_random_sequence(released):
    sequence = Sequence(released, 0, refresh, kill_places=["ingest"])
    for action in sequence.plan(len(ACTIONS)):
        sequence.take(action)
    assert len(sequence.published) >= 5


def test_a_refusal_too_many_or_too_few_is_a_failure(released):
    change(released, "gate.document_loss=0")
    sequence = Sequence(released, 0, refresh)
    sequence.write("0.csv", sequence.source["0.csv"][20:])
    with pytest.raises(AssertionError, match="refused without cause"):
        sequence.take("add")
    with pytest.raises(AssertionError, match="was not refused"):
        Sequence(released, 0, lambda _: None).take("cut")
