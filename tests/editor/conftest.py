import shutil

import pytest

from benchmarks.refresh_support import new_workspace
from tests.report.conftest import browser  # noqa: F401
from tests.support import QUICK_RUN, planted_rows, write_csv
from tests.tracking.inline import refresh
from topicmill.store.paths import Workspace


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    root = tmp_path_factory.mktemp("published")
    rows = planted_rows(240)
    rows += [rows[0] | {"id": f"blank-{number}", "text": "n/a"} for number in range(3)]
    write_csv(root / "inbox" / "0.csv", rows)
    refresh(workspace := new_workspace(root, [*QUICK_RUN, "train_ica.components=2"]), dvc=True)
    return workspace


@pytest.fixture
def workspace(published, tmp_path):
    return Workspace(shutil.copytree(published.root, tmp_path / "tickets", symlinks=True))
