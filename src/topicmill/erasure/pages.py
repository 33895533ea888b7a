"""Reports hold their texts packed, so one that had an erased document is written anew."""

import logging
from pathlib import Path

import polars as pl

from topicmill.erasure.results import Results as Folder
from topicmill.errors import InputError
from topicmill.model.verdicts import Verdicts
from topicmill.report.build import build_report
from topicmill.report.file_alerts import with_file_alerts
from topicmill.report.page import render_page
from topicmill.report.results import Results
from topicmill.report.tallies import tally_weights
from topicmill.settings.params import Params
from topicmill.store import stored
from topicmill.store.migration import upgraded
from topicmill.store.models import load_model
from topicmill.store.parts import Store, load_corpus
from topicmill.store.paths import CHANGES, Workspace
from topicmill.store.release import file_alerts
from topicmill.store.schemas import ASSIGNMENTS, DISTRIBUTIONS, TOPICS
from topicmill.text.masking import phrase_masker

# In erased.html. Users' text is escaped, so no report has it.
_PLAIN = b"<!--erased-->"

logger = logging.getLogger(__name__)


def results_in(workspace: Workspace, folder: Folder, params: Params) -> Results:
    found = upgraded(folder)
    corpus, changes = load_corpus(Store(workspace), found), stored.load(CHANGES.path(found))
    if not corpus.rows["doc_id"].equals(ASSIGNMENTS.read(found, ["doc_id"])["doc_id"]):
        raise InputError("Its last run failed.")
    verdicts = Verdicts(load_model(found, workspace.root), corpus)
    return Results(verdicts, TOPICS.read(found), changes, DISTRIBUTIONS.read(found), params)


def full_report(workspace: Workspace, folder: Folder, params: Params) -> str | None:
    """None if it cannot be made from what is left."""
    try:
        results = results_in(workspace, folder, params)
        of_files, changes = file_alerts(results.changes), results.changes
        changes["alerts"] = [alert for alert in changes["alerts"] if alert not in of_files]
        page = build_report(results, tally_weights(results))
    except Exception as error:  # An erasure must end, whatever an older run's tables lack.
        logger.info("The report in %s could not be made again: %s", folder.root, error)
        return None
    return with_file_alerts(page, of_files, results.masks.reference) if of_files else page


def is_plain(page: Path) -> bool:
    return _PLAIN in page.read_bytes()


def plain_report(topics: pl.DataFrame, params: Params) -> str:
    rows = pl.concat([TOPICS.empty(), topics], how="diagonal_relaxed").filter(model="ecrtm")
    rows = rows.filter(~rows["hidden"].fill_null(False)).sort("documents", descending=True)
    mask = phrase_masker(params.report.mask_personal_data)
    return render_page("erased.html", topics=rows.to_dicts(), mask=mask)
