import fcntl
import os
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest
from hypothesis import settings

from tests.support import SMALL_RUN, environment, free_port, planted_rows, python_module, write_csv
from topicmill.core.garbage import collect_seldom
from topicmill.store.paths import Workspace

os.environ.update(DO_NOT_TRACK="1", DVC_NO_ANALYTICS="1", PREFECT_SERVER_ANALYTICS_ENABLED="false")
# Only the tests of names wait for the model that finds them.
os.environ["TOPICMILL_NAME_MODEL"] = "none"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")
collect_seldom()

# Each keeps a process for minutes.
LONGEST_FILES = ("test_formats.py", "test_programs.py", "test_runners.py", "test_refresh.py")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Long files go first and quick ones last, so that no core is idle at the end."""
    slow = {item.path for item in items if item.get_closest_marker("integration")}
    items.sort(key=lambda item: (item.path.name not in LONGEST_FILES, item.path not in slow))


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and reference results."""
    folder = os.environ.get("TOPICMILL_TEST_DATA")
    if not folder:
        pytest.skip("TOPICMILL_TEST_DATA does not name the folder of real corpora")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """The API address of a real Prefect server. Pass it to commands as PREFECT_API_URL."""
    # pytest's processes share it. The one that started it stops it, once no other holds `users`.
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    address = folder / "prefect-address"
    with (folder / "prefect-users").open("w") as users, ExitStack() as own:
        fcntl.flock(users, fcntl.LOCK_SH)
        with (folder / "prefect-start").open("w") as start:
            fcntl.flock(start, fcntl.LOCK_EX)
            if not address.exists():
                address.write_text(own.enter_context(_prefect(tmp_path_factory.mktemp("prefect"))))
                own.callback(address.unlink)
                own.callback(fcntl.flock, users, fcntl.LOCK_EX)
        yield address.read_text()


@contextmanager
def _prefect(home):
    port = free_port()
    url = f"http://127.0.0.1:{port}/api"
    command = python_module("prefect", "server", "start", "--no-ui", "--port", port)
    with (
        (home / "server.log").open("w") as log,
        subprocess.Popen(
            command, env=environment(PREFECT_HOME=str(home)), stdout=log, stderr=log
        ) as server,
    ):
        try:
            deadline = time.monotonic() + 180
            while not _answers(f"{url}/health"):
                assert server.poll() is None, (home / "server.log").read_text()
                assert time.monotonic() < deadline, "the Prefect server did not start"
                time.sleep(0.3)
            yield url
        finally:
            server.terminate()


@pytest.fixture
def with_prefect(prefect_server, monkeypatch):
    """Runs use the session's server, and so need not start one each."""
    monkeypatch.setenv("PREFECT_API_URL", prefect_server)


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    from benchmarks.refresh_support import new_workspace
    from tests.tracking.inline import refresh

    root = tmp_path_factory.mktemp("released")
    write_csv(root / "inbox" / "0.csv", planted_rows(400))
    refresh(workspace := new_workspace(root, SMALL_RUN), dvc=True)
    return workspace


@pytest.fixture
def released(first_release, tmp_path):
    """A workspace with one release. It is a copy, so every test also shows that one may move."""
    return Workspace(shutil.copytree(first_release.root, tmp_path / "weekly news", symlinks=True))


def _answers(url):
    try:
        with urlopen(url, timeout=5):
            return True
    except OSError:
        return False
