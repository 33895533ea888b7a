import pytest

from topicmill.errors import InputError, PassingError
from topicmill.flows.server import Server
from topicmill.pipeline.runner import Step

pytestmark = pytest.mark.integration


def test_a_passing_error_is_retried_and_bad_settings_are_not(with_prefect):
    from topicmill.flows.tasks import follow_in_a_new_flow

    errors = [PassingError("Busy."), None, InputError("Wrong."), None]

    def work(log):
        if error := errors.pop(0):
            raise error

    early = Step("ingest", work)
    assert not early.run_early()
    with Server() as server, server.session():
        follow_in_a_new_flow("retries", {"root": ""}, [early])
        with pytest.raises(InputError):
            follow_in_a_new_flow("retries", {"root": ""}, [Step("ingest", work)])
    assert errors == [None]
