"""One page that opens offline, and its counts as a table."""

from topicmill.changes.baseline import ECRTM_FILES, GUIDED_FILES, ICA_FILES
from topicmill.pipeline.stage import Stage
from topicmill.report.build import build_report
from topicmill.report.counts import count_table
from topicmill.report.editing import EDITING_READS
from topicmill.report.results import Results
from topicmill.report.tallies import tally_weights
from topicmill.settings.params import Params
from topicmill.workspace.atomic import write_text
from topicmill.workspace.paths import (
    CHANGES,
    CURATED,
    METRICS,
    PREPROCESSOR,
    REPORT,
    STABILITY_LISTING,
    SUGGESTIONS,
    Workspace,
)
from topicmill.workspace.schemas import (
    ASSIGNMENTS,
    CORPUS,
    DISTRIBUTIONS,
    DOCUMENT_TOPICS,
    DOCUMENTS,
    PASSAGE_TOPICS,
    TOPIC_COUNTS,
    TOPICS,
)


def run(workspace: Workspace, params: Params) -> None:
    results = Results(workspace, params)
    tallies = tally_weights(results)
    TOPIC_COUNTS.write(workspace, count_table(results, tallies.periods))
    write_text(REPORT.path(workspace), build_report(results, tallies))


STAGE = Stage(
    run,
    settings=(
        "seed",
        "ingest",
        "preprocess",
        "embed",
        "train_ecrtm",
        "train_ica",
        "evaluate",
        "report",
    ),
    reads=(
        *(*GUIDED_FILES, CURATED),
        *(DOCUMENTS, *CORPUS, PREPROCESSOR, *ECRTM_FILES, *ICA_FILES, PASSAGE_TOPICS, ASSIGNMENTS),
        *(TOPICS, DOCUMENT_TOPICS, DISTRIBUTIONS, METRICS, CHANGES, STABILITY_LISTING),
        *dict.fromkeys((CURATED, SUGGESTIONS, *EDITING_READS)),
    ),
    writes=(REPORT, TOPIC_COUNTS),
)
