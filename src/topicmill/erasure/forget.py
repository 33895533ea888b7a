"""The course of an erasure: find the rows and their own words, write aside, then swap."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from topicmill.core.atomic import write_json
from topicmill.core.fingerprint import file_digest
from topicmill.erasure.dvc_store import cached_documents
from topicmill.erasure.files import Scrubber
from topicmill.erasure.pages import plain_report, rebuild_report
from topicmill.erasure.results import ResultSet, working_copy
from topicmill.erasure.rows import Register, Rule, enter, shards
from topicmill.erasure.staging import Staging
from topicmill.erasure.words import Eraser, only_in
from topicmill.errors import InputError
from topicmill.pipeline.record import show_operations
from topicmill.releases import publishing
from topicmill.releases.standing import ingested_md5, results_are_whole
from topicmill.report.page import counted
from topicmill.settings.params import Params, load_params
from topicmill.store import stored
from topicmill.store.forgotten import Forgotten, among
from topicmill.store.lock import locked
from topicmill.store.paths import (
    CURATION,
    FORGOTTEN,
    LOCK,
    REPORT,
    SURVEY,
    TOPIC_NAMES,
    Workspace,
)
from topicmill.store.release import MANIFEST, Release, kept_releases
from topicmill.store.schemas import ARRIVALS, DOCUMENTS, REMEMBERED, TOPICS, WITNESSES
from topicmill.text.words import WordRules

_ALWAYS_UNREACHED = (
    "The source. Its rows stay out of the results, but delete them there too.",
    "Copies: exports, forwarded reports, saved models, backups and git's history.",
    "Messages that were sent, and the logs and alerts in Prefect's database.",
)


def forget(workspace: Workspace, ids: Sequence[str]) -> str:
    """Erase these documents, finish any erasure that was cut short, and say what was done."""
    with locked(workspace):
        staging, params = Staging(workspace), load_params(workspace.params)
        if not (ids or workspace.erasure.exists()):
            raise InputError("Name the documents to erase with --id. No erasure is unfinished.")
        if staging.is_ready:
            staging.commit()
        erasure = _Erasure(workspace, params, staging, ids)
        erasure.write_aside()
        unreached = [*_ALWAYS_UNREACHED, *staging.commit(), *erasure.in_own_files()]
        staging.end()
        if workspace.operations.exists():
            show_operations(workspace)
    rows = counted(erasure.erased["doc_id"].n_unique(), "document")
    return "\n".join(
        [
            f"Erased {rows} from the workspace and its releases."
            if ids
            else "The erasure is done.",
            "Run `topicmill refresh` to train on what is left.",
            "Out of reach:",
            *(f"- {line}" for line in unreached),
        ]
    )


class _Erasure:
    def __init__(
        self, workspace: Workspace, params: Params, staging: Staging, ids: Sequence[str]
    ) -> None:
        self._workspace, self._params, self._staging = workspace, params, staging
        self._sets, self._clean = _result_sets(workspace), set[str]()
        forgotten = Forgotten.load(FORGOTTEN.path(workspace))
        known = [each.rows() for each in self._sets]
        enter(forgotten, ids, known, by_text=params.ingest.id_column is None)
        if not (kept_releases(workspace) or workspace.erasure.exists()):
            self._keep_ids_of_last_run()
        staging.begin()
        forgotten.save(FORGOTTEN.path(workspace))
        self._rule = Rule.of(forgotten, known[0])
        self._registers = [each.register(self._rule) for each in self._sets]
        self.erased = pl.concat(register.erased for register in self._registers)
        living = self.erased["text_hash"].is_in(self._rule.living.implode())
        self._hashes = {*self.erased.filter(~living)["text_hash"], *forgotten.texts}
        rows = pl.concat([DOCUMENTS.empty(), *self._documents(gone=True)], how="diagonal_relaxed")
        self._texts = rows["text"].unique().to_list()
        words = only_in(rows, self._stored_terms(), self._documents(gone=False), self._rules())
        self._eraser = Eraser(words, self.erased["doc_id"].unique().to_list())

    def write_aside(self) -> None:
        workspace, staging = self._workspace, self._staging
        for results, register in zip(self._sets, self._registers, strict=True):
            scrubber = Scrubber(self._rule, self._hashes, self._eraser, register)
            differs = results.scrub(scrubber, self._texts, staging)
            if isinstance(results.folder, Workspace):
                self._renew_working_copy(scrubber, differs)
            elif differs:
                self._renew_release(results.folder, results.documents, scrubber)
            elif md5 := ingested_md5(results.folder):
                self._clean.add(md5)
        leftovers = (path for path in workspace.releases.glob(".*") if path.is_dir())
        staging.deleted += [workspace.cache, workspace.comparison, SURVEY.path(workspace)]
        staging.deleted += [*leftovers, *workspace.state.glob(".last_run")]
        staging.deleted += [workspace.root / "dvc_plots", *workspace.state.glob("*.log")]
        staging.declare_ready(self._clean)

    def in_own_files(self) -> Iterator[str]:
        for file in (CURATION, TOPIC_NAMES):
            with suppress(OSError, UnicodeError):
                lines = file.path(self._workspace).read_text("utf-8-sig").splitlines()
                own = [line for line in lines if not line.lstrip().startswith("#")]
                if any(self._eraser.prose(line) != line for line in own):
                    yield f"Your own {file.name}, which has an id or a word of theirs. Edit it."

    def _keep_ids_of_last_run(self) -> None:
        """The first refresh takes its ids from a plain run only while that is untouched."""
        if results_are_whole(self._workspace):
            publishing.keep_last_run(self._workspace)
            self._sets = _result_sets(self._workspace)

    def _documents(self, gone: bool) -> Iterator[pl.DataFrame]:
        """The erased rows, or those that stay, of each documents.parquet."""
        tables = {s.documents: r for s, r in zip(self._sets, self._registers, strict=True)}
        for path, register in tables.items():
            first = 0
            for rows in shards(path) if path and (register.gone.any() or not gone) else ():
                yield rows.filter(register.gone[first : first + rows.height] == gone)
                first += rows.height

    def _stored_terms(self) -> set[str]:
        """Models keep some documents' terms after the source has let them go."""
        terms, names = set[str](), (ARRIVALS.name, WITNESSES.name, REMEMBERED.name)
        for path in (p for results in self._sets for p in results.files() if p.name in names):
            with suppress(pl.exceptions.PolarsError):
                rows = pl.read_parquet(path, columns=["text_hash", "terms"], glob=False)
                own = rows.filter(among(rows["text_hash"], self._hashes))
                terms.update(own["terms"].explode().drop_nulls())
        return terms

    def _rules(self) -> list[WordRules]:
        found = [p.rules for results in self._sets if (p := results.preprocessor())]
        return [rules for place, rules in enumerate(found) if rules not in found[:place]]

    def _renew_working_copy(self, scrubber: Scrubber, differs: bool) -> None:
        workspace, staging = self._workspace, self._staging
        if (outbox := workspace.state / "outbox.json").exists():
            with suppress(InputError):
                stored.store(staging.place(outbox), scrubber.content(stored.load(outbox)))
        self._has_report = differs and rebuild_report(workspace, staging)
        if differs and not self._has_report:
            staging.deleted.append(REPORT.path(workspace))

    def _renew_release(self, release: Release, documents: Path | None, scrubber: Scrubber) -> None:
        staging, lock = self._staging, LOCK.path(release)
        if REPORT.path(release).exists():
            self._renew_report(release)
        if documents and scrubber.table(documents, copy := self._workspace.erasure / "documents"):
            # `export` finds a release's rows by this hash.
            old, new = str(ingested_md5(release)), staging.keep_object(copy)
            staging.place(lock).write_text(lock.read_text("utf-8").replace(old, new), "utf-8")
        elif md5 := ingested_md5(release):
            self._clean.add(md5)
        with suppress(OSError, ValueError, KeyError):  # A damaged one stays so.
            self._renew_manifest(release, scrubber.register)

    def _renew_report(self, release: Release) -> None:
        workspace, staging, page = self._workspace, self._staging, REPORT.path(release)
        locks = [LOCK.path(folder) for folder in (workspace, release)]
        if self._has_report and len({p.exists() and p.read_bytes() for p in locks}) == 1:
            shutil.copyfile(staging.latest(REPORT.path(workspace)), staging.place(page))
        elif (topics := staging.latest(TOPICS.path(release))) in staging.deleted:
            staging.deleted.append(page)
        else:
            text = plain_report(topics.parent, self._params.report.mask_personal_data)
            staging.place(page).write_text(text, encoding="utf-8")

    def _renew_manifest(self, release: Release, register: Register) -> None:
        staging, path = self._staging, MANIFEST.path(release)
        manifest = json.loads(staging.latest(path).read_bytes())
        for changed in set(staging.replaced(release.root)) - {path}:
            place = changed.relative_to(release.root).as_posix()
            manifest["sha256"][place] = file_digest(staging.latest(changed), "sha256")
        manifest["measures"]["rows"] -= int(register.gone.sum())
        manifest["erased"] = datetime.now(UTC).isoformat(timespec="seconds")
        write_json(staging.place(path), manifest)


def _result_sets(workspace: Workspace) -> list[ResultSet]:
    """The working copy first. Damaged releases count, and so does a link that became a folder."""
    folders = [*workspace.releases.glob("[!.]*"), workspace.last_run]
    releases = [Release(path) for path in folders if path.is_dir() and not path.is_symlink()]
    documents = cached_documents(workspace, releases)
    return [working_copy(workspace), *map(ResultSet, releases, documents)]
