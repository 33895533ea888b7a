import shutil

import pytest

from benchmarks.refresh_support import new_workspace
from tests.support import SMALL_RUN, planted_rows, write_csv
from tests.tracking.inline import refresh
from tests.tracking.support import webhook
from topicmill.store.paths import Workspace


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    write_csv(root / "inbox" / "0.csv", planted_rows(400))
    refresh(workspace := new_workspace(root, SMALL_RUN), dvc=True)
    return workspace


@pytest.fixture
def released(first_release, tmp_path):
    """A workspace with one release. It is a copy, so every test also shows that one may move."""
    return Workspace(shutil.copytree(first_release.root, tmp_path / "weekly news", symlinks=True))


@pytest.fixture
def receiver():
    with webhook() as state:
        yield state
