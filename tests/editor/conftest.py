import pytest

from topicmill.core.reuse import keep_results


@pytest.fixture(autouse=True)
def nothing_stays_kept():
    """Opening a workspace turns that on for the whole process."""
    yield
    keep_results(0)
