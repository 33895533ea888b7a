import polars as pl
import pytest

from tests.corpus.preprocessed import Preprocessed
from topicmill.model.corpus import Corpus
from topicmill.model.shelf import Shelf
from topicmill.settings.params import Params, override
from topicmill.settings.sections import IngestSettings
from topicmill.sources.reader import SourceReader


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
def preprocess(tmp_path):
    """Read and preprocess a source in memory. A test's calls share a shelf, as refreshes do."""
    kept = Shelf()

    def run(source, *settings, shelf=kept):
        params = override(Params(), [f"ingest.source={source}", *settings])
        return Preprocessed(Corpus.read(SourceReader(params.ingest, tmp_path), shelf), params)

    return run
