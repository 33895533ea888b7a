"""What `topicmill review` does to a workspace. It trains and publishes nothing."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl
import pyarrow as pa

from topicmill.core.atomic import replacing
from topicmill.editor.revising import revised
from topicmill.errors import InputError
from topicmill.model.curation.choosing import rows_to_check, rows_to_teach
from topicmill.model.curation.file import Curation, Topic, as_curation, folded, read_curation
from topicmill.model.curation.teaching import teach
from topicmill.model.names import read_names
from topicmill.model.registry import model_of
from topicmill.model.reviews.records import (
    CHECK,
    IS_ANSWERED,
    IS_CHECK,
    TAG,
    TEACH,
    add_reviews,
    is_codebook,
)
from topicmill.model.verdicts import Verdicts
from topicmill.pipeline.export import require_harmless
from topicmill.report.page import counted
from topicmill.reviewing.codes import Codes
from topicmill.reviewing.sheet import Sheet
from topicmill.settings.params import Params
from topicmill.store import exports
from topicmill.store.lock import locked
from topicmill.store.migration import migrate
from topicmill.store.opening import open_model
from topicmill.store.paths import CURATION, REVIEWS, TOPIC_NAMES, Workspace
from topicmill.store.release import kept_releases
from topicmill.store.reviews import NONE, read_reviews, write_reviews
from topicmill.store.schemas import TOPICS
from topicmill.store.tables import Table

_READ = [pa.field(name, pa.string(), metadata=exports.WRAPPED) for name in ("text", "topics")]
_SHEET = Table("review.parquet", pa.schema([pa.field("doc_id", pa.string()), *_READ]))
_MOST_NAMED = 8


def write_sheet(workspace: Workspace, path: Path, number: int, check: bool) -> str:
    """A check's rows are noted in reviews.csv, so that they count as one however they come back."""
    write = exports.exporter(path)
    require_harmless(workspace, path)
    if path.exists():
        raise InputError(f"{path} exists, and may hold your reviews. Give the sheet a new name.")
    if number < 1:
        raise InputError("--rows must be 1 or more.")
    with locked(workspace):
        verdicts, _ = _open(workspace)
        reviews = read_reviews(REVIEWS.path(workspace))
        rows = (rows_to_check if check else rows_to_teach)(teach(verdicts, reviews), number)
        if rows.is_empty():
            raise InputError("Every row that answered has been reviewed.")
        labels = _labels(verdicts)
        guesses = ["; ".join(map(labels.__getitem__, own)) or NONE for own in rows["topic_ids"]]
        topics = pl.lit(None, pl.String) if check else pl.Series(guesses)
        write(_SHEET, [rows.select("doc_id", "text", topics=topics)], path)
        if check:
            drawn = add_reviews(reviews, verdicts, dict.fromkeys(rows["doc_id"]), CHECK)
            write_reviews(REVIEWS.path(workspace), drawn)
    task = (
        "drawn at random. Give every one its topics, the hard ones too"
        if check
        else "with our guesses. Mend those that are wrong, and empty any that you pass over"
    )
    registry = verdicts.model.registry
    names, known = registry.names, {*map(folded, registry.guided.tracked)}
    later = [n for n in read_curation(CURATION.path(workspace)).track if folded(n) not in known]
    return "\n".join(
        [
            "The topics are:",
            *(f"{topic_id:>5}  {names[topic_id]}" for topic_id in labels),
            *(f"  new  {name} (no row is guessed to have it before a refresh)" for name in later),
            f"Wrote {counted(rows.height, 'row')} to {path}, {task}.",
            f"In `topics`, put names or ids with `;` between them, or `{NONE}`.",
            "Then give the file to `topicmill review --read`.",
        ]
    )


def read_sheet(
    workspace: Workspace, path: Path, columns: Sequence[str] = (), new: Sequence[str] = ()
) -> str:
    """All of it is saved, or none. `new` are names that are meant, though near to others."""
    sheet = Sheet.read(path)
    with locked(workspace):
        verdicts, params = _open(workspace)
        curation, corpus = read_curation(CURATION.path(workspace)), verdicts.corpus
        reviews, ids = read_reviews(REVIEWS.path(workspace)), verdicts.model.registry.unmerged_ids
        codes = Codes(_known(workspace, verdicts, curation), ids["ecrtm"].tolist(), new)
        cells = corpus.cells_of(corpus.rows.head(1)).explode().struct.field("name").drop_nulls()
        answers: dict[str, list[Topic]] = {}
        strangers = []
        for number, doc_id, topics in zip(
            sheet.numbers,
            sheet.doc_ids(corpus, params.ingest),
            sheet.topics(codes, columns, cells),
            strict=True,
        ):
            if topics is not None and doc_id is None:
                strangers.append(number)
            elif topics is not None and doc_id is not None:
                answers.setdefault(doc_id, []).extend(topics)
        if not answers:
            cause = "none of its rows is in this workspace" if strangers else "no row has topics"
            raise InputError(f"Nothing was read from {sheet.name}: {cause}.")
        given = {topic for own in answers.values() for topic in own if isinstance(topic, str)}
        tracked = {*map(folded, curation.track)}
        added = sorted((name for name in given if folded(name) not in tracked), key=folded)
        was_coded = bool(columns or not sheet.find("topics"))
        codebook = was_coded or is_codebook(answers, verdicts)
        # Codes that most rows lack are no account of all that the rows say.
        are_tags = was_coded and 2 * sum(map(bool, answers.values())) < len(answers)
        reviews = add_reviews(reviews, verdicts, answers, TAG if are_tags else TEACH, codebook)
        # First, since a tracked topic without its reviews does no harm.
        _track(CURATION.path(workspace).resolve(), curation, added)
        write_reviews(REVIEWS.path(workspace), reviews)
    checks = reviews.filter(IS_CHECK, pl.col("doc_id").is_in([*answers])).height
    lines = [f"Saved {counted(len(answers), 'review')} in {REVIEWS.name}."]
    if checks:
        lines.append(f"Drawn at random, and so a check of the counts: {checks:,}.")
        if waiting := reviews.filter(IS_CHECK, ~IS_ANSWERED).height:
            lines.append(f"Drawn and still blank: {waiting:,}. To skip hard rows skews it.")
    if are_tags:
        lines.append("Most of its rows have no code, so they all keep their other topics.")
    elif codebook:
        lines.append("As a codebook, it teaches only its own topics, and its rows get no others.")
    if added:
        lines.append(f"Now tracked in {CURATION.name}: {'; '.join(added)}.")
    if strangers:
        named = ", ".join(map(str, strangers[:_MOST_NAMED])) + "…" * (len(strangers) > _MOST_NAMED)
        lines.append(f"Left out {counted(len(strangers), 'row')} that the workspace lacks: {named}")
    return "\n".join([*lines, "Run `topicmill refresh` to publish the new counts."])


def _open(workspace: Workspace) -> tuple[Verdicts, Params]:
    workspace.require_no_erasure()
    migrate(workspace)
    past, params, find_corpus, *_ = open_model(workspace.root)
    if (corpus := find_corpus()) is None:
        raise InputError("The results' rows are not in data/store. Run `topicmill refresh`.")
    return Verdicts(past.model, corpus), params


def _labels(verdicts: Verdicts) -> dict[int, str]:
    """Each topic's name, or its id if the name would not be read back as that topic alone."""
    registry = verdicts.model.registry
    names = {i: registry.names[i] for i in registry.topic_ids["ecrtm"].tolist()}
    keys = [*map(folded, names.values()), NONE, ""]
    is_tracked = {folded(name): i for name, i in registry.guided.tracked.items()}.get
    return {
        i: name
        if keys.count(key := folded(name)) == 1
        and is_tracked(key, i) == i
        and not {*";；|\n[#"} & {*name}
        and (is_tracked(key) is not None or not key.isdecimal())
        else f"#{i}"
        for i, name in names.items()
    }


def _known(workspace: Workspace, verdicts: Verdicts, curation: Curation) -> dict[str, Topic]:
    """Topics by name. A sheet may have been out while they were renamed."""
    registry, named = verdicts.model.registry, list[tuple[int, str]]()
    for release in kept_releases(workspace):
        with suppress(InputError):
            named += TOPICS.read(release, ["topic_id", "name"]).rows()
    named += [*registry.names.items(), *read_names(TOPIC_NAMES.path(workspace)).items()]
    dropped = {*registry.guided.known.values()} - {*map(registry.guided.known.get, curation.track)}
    # Where two have had one name, a living topic's latest counts, and a tracked one's above all.
    named.sort(key=lambda topic: topic[0] in registry.unmerged_ids["ecrtm"])
    topics: list[tuple[Topic, str]] = [
        (i, name) for i, name in named if model_of(i) == "ecrtm" and i not in dropped
    ]
    topics += [(name, name) for name in curation.track]
    return dict({folded(name): (name, topic) for topic, name in topics}.values())


def _track(path: Path, curation: Curation, names: list[str]) -> None:
    if names:
        track: dict[str, list[str]] = curation.track | {name: [] for name in names}
        edits = curation.edits | {"track": track}
        as_curation(edits)  # Its limits.
        raw = revised(path.read_bytes() if path.exists() else b"", curation.edits, edits)
        with replacing(path) as partial:
            partial.write_bytes(raw)
