"""The tables that count rows, without the erased ones. No other row changes its topics."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl

from topicmill.analysis.accuracy import accuracy
from topicmill.analysis.counts import tabulate
from topicmill.erasure.files import Scrubber
from topicmill.erasure.pages import results_in
from topicmill.erasure.results import Results as Folder
from topicmill.erasure.staging import Staging
from topicmill.model.verdicts import Verdicts
from topicmill.report.dashboard import count_table
from topicmill.settings.params import Params, load_params
from topicmill.store.migration import upgraded
from topicmill.store.paths import PARAMS, Workspace
from topicmill.store.schemas import ACCURACY, ARRIVALS, DRIVERS, TOPIC_COUNTS, TOPICS
from topicmill.store.tables import Table

logger = logging.getLogger(__name__)


def recount(
    workspace: Workspace, folder: Folder, params: Params, scrubber: Scrubber, staging: Staging
) -> None:
    """Stage them. This must come before the model is scrubbed, while its verdicts are at hand."""
    # An older format counted in another way, and its release is only a record.
    if not scrubber.gone.any() or upgraded(folder, TOPICS) is not folder:
        return
    try:
        own = params if folder == workspace else load_params(PARAMS.path(folder))
        tables = _counted(workspace, folder, own, ~scrubber.gone)
    except Exception as error:  # An erasure must end, whatever a failed run's tables lack.
        logger.info("The tables in %s could not be counted again: %s", folder.root, error)
        return
    for table, rows in tables.items():
        if table.path(folder).exists():
            table.write(aside := workspace.erasure / "counted", rows)
            scrubber.table(table.path(aside), staging.place(table.path(folder)), table.holds)


def _counted(
    workspace: Workspace, folder: Folder, params: Params, stays: np.ndarray
) -> dict[Table, pl.DataFrame]:
    whole = results_in(workspace, folder, params)
    corpus = replace(whole.corpus, written=whole.corpus.written.filter(stays))
    verdicts = Verdicts(whole.model, corpus)
    results = replace(whole, verdicts=verdicts, table=tabulate(verdicts)[1])
    arrivals = ARRIVALS.read(folder, ["text_hash", "batch", "row_batch"])
    return {
        TOPICS: results.table,
        TOPIC_COUNTS: count_table(results),
        DRIVERS: results.drivers,
        ACCURACY: accuracy(verdicts, arrivals.filter(stays)),
    }
