"""The course of an erasure: find the rows and their own words, write aside, then swap.

- Another row with the same text stays. If nothing tells the two apart, you must name both.
- An answer to a survey question takes its whole respondent with it.
- The rows' reviews and corrections go, and so do examples in `curation.yaml` that only they had.
- Reports are made again. An older release of over 100,000 rows gets a plain list of its topics.
  Comparisons of models are deleted.
- Parquet tables of your own among the results lose the rows. Other files there are deleted.
- A later row stays out too if it repeats a text of 100 characters or more that only an erased row
  had, or if nothing tells it from that row.
- Copies of a database or bucket are from then on deleted once read, so a change fetches all again.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from topicmill.core.atomic import replacing, write_text
from topicmill.erasure.counts import recount
from topicmill.erasure.dvc_store import purge
from topicmill.erasure.edits import without_edits
from topicmill.erasure.files import Scrubber, documents_in
from topicmill.erasure.pages import full_report, is_plain, plain_report
from topicmill.erasure.results import (
    Results,
    all_results,
    files_of,
    preprocessor_of,
    renew_digests,
    scrub,
)
from topicmill.erasure.rows import Choice, as_rows
from topicmill.erasure.staging import Staging, remove
from topicmill.erasure.words import Eraser, only_in
from topicmill.errors import InputError
from topicmill.model.corpus import Corpus, compact
from topicmill.model.parts import Parts
from topicmill.pipeline.record import show_operations
from topicmill.releases import publishing
from topicmill.report.page import counted
from topicmill.report.stamp import with_release
from topicmill.settings.params import Params, load_params
from topicmill.store import paths, stored
from topicmill.store.forgotten import Forgotten, among
from topicmill.store.lock import locked
from topicmill.store.migration import migrate, upgraded
from topicmill.store.parts import EVERYTHING, MAPS, RESULTS, TAUGHT, Store
from topicmill.store.paths import CORPUS_MANIFEST, CURATION, REPORT, STORE, Workspace
from topicmill.store.release import Release, intended_release, kept_releases
from topicmill.store.reviews import read_reviews
from topicmill.store.schemas import ARRIVALS, LESSONS, STORED, TOPICS, WITNESSES
from topicmill.store.standing import results_are_whole

_ALWAYS_UNREACHED = (
    "The source. Its rows stay out of the results, but delete them there too.",
    "Copies: exports, forwarded reports, saved models, backups and git's history.",
    "Messages that were sent, and the topics and alerts in Prefect's database.",
)
# Past this many rows, an older release's report is not worth the wait.
_MOST_REPORTED_ROWS = 100_000


def forget(workspace: Workspace, ids: Sequence[str]) -> str:
    """Erase these documents, finish any erasure that was cut short, and say what was done."""
    with locked(workspace):
        staging, params = Staging(workspace), load_params(workspace.params)
        if not (ids or workspace.erasure.exists()):
            raise InputError("Name the documents to erase with --id. No erasure is unfinished.")
        migrate(workspace)
        staging.commit()
        erasure = _Erasure(workspace, params, [*staging.asked(), *ids])
        told = erasure.write_aside(staging)
        staging.commit()
        _compact(workspace)
        unreached = [*_ALWAYS_UNREACHED, *purge(workspace), *erasure.in_own_files()]
        _renew_reports(workspace, params, staging)
        if workspace.operations.exists():
            show_operations(workspace)
        # The outlines of our own code take seconds to make.
        for path in {*workspace.cache.glob("*")} - {workspace.cache / "code.json"}:
            remove(path)
        staging.end()
    return "\n".join(
        [
            *(told if ids else ["The erasure is done."]),
            "Run `topicmill refresh` to train on what is left.",
            "Out of reach:",
            *(f"- {line}" for line in unreached),
        ]
    )


class _Erasure:
    """Making one changes nothing."""

    def __init__(self, workspace: Workspace, params: Params, ids: Sequence[str]) -> None:
        self._workspace, self._params, self._ids = workspace, params, ids
        self._store = store = Store(workspace)
        self._corpus = Corpus(STORED["rows"].empty(), store)
        self._forgotten = Forgotten.load(paths.FORGOTTEN.path(workspace))
        # `export` shows the current release's ids.
        current = intended_release(workspace)
        sets = sorted(all_results(workspace), key=lambda results: results != current)
        names = dict.fromkeys([*filter(None, map(self._rows_name, sets)), *store.names("rows")])
        self._tables = {name: store.read("rows", name) for name in names}
        files = [path for results in sets for path in files_of(results)]
        # Models keep some documents' ids and terms after the store has let them go.
        self._copies = [
            p
            for p in files
            if p.name in (ARRIVALS.name, paths.CORRECTED.name, LESSONS.name, WITNESSES.name)
        ]
        listed = [rows for rows in map(documents_in, self._copies) if rows is not None]
        listed = [pl.concat([as_rows(ARRIVALS.empty()), *listed]).unique(maintain_order=True)]
        has_ids = bool(params.ingest.id_column or params.ingest.conversation_column)
        tables = [*self._tables.values(), *listed]
        self._choice = Choice(ids, tables, self._corpus, self._forgotten, has_ids)
        self._gone = {name: self._choice.gone(rows) for name, rows in self._tables.items()}
        erased, self._living = (self._all_rows(gone) for gone in (True, False))
        also = listed[0].filter(self._choice.gone(listed[0]))
        hashes = pl.concat([erased["text_hash"], also["text_hash"]]).unique()
        hashes = hashes.filter(~hashes.is_in(self._living["text_hash"].implode()))
        self._hashes, self._texts = set(hashes), self._corpus.text_of(hashes).to_list()
        found = (preprocessor_of(paths.PREPROCESSOR.path(each).parent) for each in sets)
        rules = [each.rules for each in found if each]
        words = only_in(
            pl.concat(self._all_said(erased)),
            self._kept_terms(erased=True) - self._kept_terms(erased=False),
            self._all_said(self._living),
            [each for place, each in enumerate(rules) if each not in rules[:place]],
        )
        self._count = len({doc_id for doc_id, _ in self._choice.named})
        staying = self._living["doc_id"].implode()
        unused = pl.concat([erased["doc_id"], also["doc_id"]]).unique()
        self._eraser = Eraser(
            words,
            unused.filter(~unused.is_in(staying)).to_list(),
            self._texts,
            lambda: self._texts_of(self._living),
        )

    def write_aside(self, staging: Staging) -> list[str]:
        """Returns what it does."""
        workspace, own = self._workspace, CURATION.path(self._workspace).resolve()
        ids = {doc_id for doc_id, _ in self._choice.named}
        edited, edits = without_edits(own, ids, self._eraser) if own.exists() else (b"", 0)
        reviews = paths.REVIEWS.path(workspace)
        read_reviews(reviews)  # A slip in it must stop the erasure before that begins.
        is_plain_run = not (kept_releases(workspace) or workspace.erasure.exists())
        if is_plain_run and results_are_whole(workspace):
            # The first refresh takes its ids from a plain run only while that is untouched.
            publishing.keep_last_run(workspace)
        staging.begin(self._ids)
        if edits:
            # At once, or finishing a killed erasure would undo the user's later edits.
            with replacing(own) as partial:
                partial.write_bytes(edited)
                shutil.copymode(own, partial)
        scrubber = Scrubber(ids, self._hashes, self._eraser, *self._rows_of(workspace))
        reviewed = scrubber.reviews(reviews, reviews)
        self._forgotten.save(staging.place(paths.FORGOTTEN.path(workspace)))
        for name in (name for name, gone in self._gone.items() if gone.any()):
            # It keeps its name, by which the releases know it.
            table, left = STORED["rows"].named(name), self._tables[name].filter(~self._gone[name])
            table.write(staging.place(workspace.root / STORE / "rows" / table.name).parent, left)
        for results in all_results(workspace):
            scrubber = Scrubber(ids, self._hashes, self._eraser, *self._rows_of(results))
            differs = scrub(results, scrubber, self._texts, staging)
            recount(workspace, results, self._params, scrubber, staging)
            if differs and isinstance(results, Release):
                self._renew(results, staging)
        interim = (workspace.root / "data" / "interim").rglob("*")
        staging.deleted += [
            *(path for path in interim if path.is_file() and path.suffix != ".code"),
            *(path for path in workspace.releases.glob(".*") if path.is_dir()),
            *(REPORT.path(workspace), workspace.comparison, workspace.root / "dvc_plots"),
            *REPORT.path(workspace).parent.glob(".*.partial"),
            *(*workspace.root.glob(".*.partial"), *workspace.state.glob(".*.partial")),
            *(workspace.state / ".last_run", *workspace.state.glob("*.log")),
            # A scrubbed model may have its old digest, and so would find its old results.
            *(path for kind in (RESULTS, TAUGHT, MAPS) for path in kind.path(workspace).glob("*")),
        ]
        staging.declare_ready()
        told = [f"Erased {counted(self._count, 'document')} from the workspace and its releases."]
        if ids - set(self._ids):
            told.append("Each answer holds its respondent's other answers, so those went too.")
        if reviewed:
            told.append(f"Took {counted(reviewed, 'review')} out of {reviews.name}.")
        return told + [f"Took {counted(edits, 'edit')} out of {CURATION.name}."] * bool(edits)

    def in_own_files(self) -> Iterator[str]:
        root = self._workspace.root
        for file in (CURATION, paths.TOPIC_NAMES):
            with suppress(OSError, UnicodeError):
                lines = file.path(self._workspace).read_text("utf-8-sig").splitlines()
                own = [line for line in lines if not line.startswith("#")]
                if any(self._eraser.prose(line) != line for line in own):
                    yield f"Your own {file.name}, which has an id or a word of theirs. Edit it."
        ours = (paths.METRICS.name, "plots")
        for path in sorted(p for p in (root / "reports").glob("*") if p.name not in ours):
            yield f"Your own {path.relative_to(root)}."

    def _rows_name(self, results: Results) -> str | None:
        with suppress(OSError, InputError, KeyError):
            name: str = stored.load(CORPUS_MANIFEST.path(upgraded(results, CORPUS_MANIFEST)))[
                "rows"
            ]
            return name if self._store.has("rows", name) else None
        return None

    def _rows_of(self, results: Results) -> tuple[pl.DataFrame, np.ndarray]:
        """The rows that its tables count, and which are gone. A failed run has read others."""
        name, rows = self._rows_name(results), documents_in(ARRIVALS.path(results))
        if name and (rows is None or rows["doc_id"].equals(self._tables[name]["doc_id"])):
            return self._tables[name], self._gone[name]
        rows = as_rows(ARRIVALS.empty()) if rows is None else rows
        return rows, self._choice.gone(rows)

    def _all_rows(self, gone: bool) -> pl.DataFrame:
        own = (rows.filter(self._gone[name] == gone) for name, rows in self._tables.items())
        return pl.concat([STORED["rows"].empty(), *own]).drop("source_row").unique()

    def _texts_of(self, rows: pl.DataFrame) -> Iterator[pl.Series]:
        for piece in self._corpus.texts.pieces(rows["text_hash"]):
            yield self._store.read("texts", piece.part, ["text"], piece.rows)["text"]

    def _all_said(self, rows: pl.DataFrame) -> Iterator[pl.Series]:
        yield from self._texts_of(rows)
        for piece in Parts(self._store, "cells").pieces(rows["cells_hash"]):
            cells = self._store.read("cells", piece.part, ["cells"], piece.rows)["cells"]
            yield cells.explode().struct.field("value").unique()
        yield from (column.unique() for column in rows.select(pl.col(pl.String)))

    def _kept_terms(self, erased: bool) -> set[str]:
        terms = set[str]()
        for path in self._copies:
            with suppress(pl.exceptions.PolarsError):
                rows = pl.read_parquet(path, columns=["text_hash", "terms"], glob=False)
                own = rows["terms"].filter(among(rows["text_hash"], self._hashes) == erased)
                terms.update(*(term.split(" ") for term in own.explode().drop_nulls().unique()))
        return terms

    def _renew(self, release: Release, staging: Staging) -> None:
        """Its page is a plain one until the full report has been made again."""
        topics, page = TOPICS.path(release), REPORT.path(release)
        if page.exists() and topics.exists() and topics not in staging.deleted:
            table = pl.read_parquet(staging.latest(topics), glob=False)
            write_text(staging.place(page), plain_report(table, self._params))
        else:
            staging.deleted.append(page)
        renew_digests(release, staging)


def _compact(workspace: Workspace) -> None:
    store = Store(workspace, EVERYTHING)
    store.tidy()
    compact(store, (store.read("rows", name) for name in store.names("rows")))


def _renew_reports(workspace: Workspace, params: Params, staging: Staging) -> None:
    current = intended_release(workspace)
    for release in kept_releases(workspace):
        if release.damage() or "erased" not in release.manifest:
            continue
        is_wanted = (
            release == current or release.manifest["measures"]["rows"] <= _MOST_REPORTED_ROWS
        )
        if (
            is_wanted
            and is_plain(REPORT.path(release))
            and (page := full_report(workspace, release, params))
        ):
            page = with_release(page, release.name, release.manifest["created"])
            write_text(staging.place(REPORT.path(release)), page)
            renew_digests(release, staging)
    if page := full_report(workspace, workspace, params):
        write_text(staging.place(REPORT.path(workspace)), page)
    staging.declare_ready()
    staging.commit()
