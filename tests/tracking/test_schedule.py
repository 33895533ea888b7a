from datetime import UTC, datetime

import pytest

from topicmill.errors import InputError

# Importing Prefect takes seconds.
pytestmark = pytest.mark.integration


def test_the_next_times_have_their_zone_and_six_fields_are_refused():
    from topicmill.flows.schedule import Schedule

    times = Schedule("0 6 * * 1", "Europe/Berlin").next_times(2, datetime(2024, 3, 20, tzinfo=UTC))
    assert times == ["Mon 2024-03-25 06:00 CET", "Mon 2024-04-01 06:00 CEST"]
    for cron in ("0 0 6 * * 1", "0 0 6 * * *", "0 0 6 ? * MON", "0 0 6 * * MON 2030"):
        with pytest.raises(InputError, match="fields"):
            Schedule(cron, "UTC")
    with pytest.raises(InputError, match="no day that exists"):
        Schedule("0 6 31 2 *", "UTC")
