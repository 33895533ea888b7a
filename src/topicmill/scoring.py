"""`topicmill score`: from a source of new documents to a file of their topics."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from topicmill.core.shards import map_shards
from topicmill.errors import InputError
from topicmill.model.inputs import mark_repeats
from topicmill.settings.params import Params, load_params, override, with_source
from topicmill.settings.sections import ScoringSettings
from topicmill.sources.listing import source_files
from topicmill.sources.origins import is_remote
from topicmill.sources.reader import SourceReader
from topicmill.store.exports import exporter
from topicmill.store.paths import PARAMS
from topicmill.store.schemas import ASSIGNMENTS
from topicmill.topic_model import TopicModel


def score_source(folder: str, source: str, output: Path, settings: Sequence[str]) -> str:
    """Write a source's assignments to a file, and say what was done. Paths start from here."""
    model, path = TopicModel.load(folder), PARAMS.path(Path(folder).expanduser())
    params = with_source(
        override(load_params(path) if path.exists() else Params(), settings), source
    )
    for setting in settings:
        if not setting.startswith(("ingest.", "compute.")):
            raise InputError(
                f"--set {setting}: scoring uses the model as it was trained. Only ingest.* and "
                "compute.* may be set."
            )
    if not source:
        raise InputError("Name the file, folder, glob or URL to score.")
    write = exporter(output)
    read = source_files(source, Path.cwd()) if output.exists() and not is_remote(source) else []
    if any(file.exists() and output.samefile(file) for file in read):
        raise InputError(f"The output {output} is part of the source. Write it somewhere else.")
    reading = ScoringSettings(**params.ingest.model_dump() | {"keep_columns": []})
    batches = SourceReader(reading, Path.cwd()).batches(params.compute.scheduler_with_disk)
    documents = (
        pl.DataFrame(batch).select("doc_id", "text", unreadable=pl.col("problem").is_not_null())
        for batch in batches
    )
    statuses: Counter[str] = Counter()

    def counted(rows: pl.DataFrame) -> pl.DataFrame:
        statuses.update(dict(rows["status"].value_counts().rows()))
        return rows

    scored = map_shards(model.assign, mark_repeats(documents), params.compute.scheduler)
    write(ASSIGNMENTS, map(counted, scored), output)
    tally = ", ".join(
        f"{n:,} {name}" for name, n in sorted(statuses.items(), key=lambda s: (-s[1], s))
    )
    whose = f"release {model.release}" if model.release else "the last run"
    return f"{statuses.total():,} documents: {tally}.\nWrote {output}, with the topics of {whose}."
