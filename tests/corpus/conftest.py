import polars as pl
import pytest

from topicmill.settings.params import Params, override
from topicmill.settings.sections import IngestSettings
from topicmill.sources.reader import SourceReader
from topicmill.store.paths import Workspace
from topicmill.tasks import ingest, preprocess, survey


@pytest.fixture
def put(tmp_path):
    """Write a file under the test's folder."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(tmp_path):
    """Read a source under the test's folder into one frame."""

    def read(source, **settings):
        reader = SourceReader(IngestSettings(source=str(source), **settings), tmp_path)
        return pl.concat(pl.DataFrame(batch) for batch in reader.batches())

    return read


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr("topicmill.sources.remote.SECONDS_BEFORE_RETRIES", (0, 0))


@pytest.fixture
def stages(tmp_path):
    """Run ingest and preprocess, and return the workspace."""

    def run(source, *settings, name="workspace"):
        workspace = Workspace(tmp_path / name)
        params = override(Params(), [f"ingest.source={source}", *settings])
        survey.run(workspace, params)
        ingest.run(workspace, params)
        preprocess.run(workspace, params)
        return workspace

    return run
