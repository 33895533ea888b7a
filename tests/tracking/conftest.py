import pytest

from tests.tracking.support import webhook


@pytest.fixture
def receiver():
    with webhook() as state:
        yield state
