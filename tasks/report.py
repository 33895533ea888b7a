"""One page that opens offline, and its counts as a table."""

from topicmill.core.atomic import write_text
from topicmill.model.verdicts import Verdicts
from topicmill.pipeline.stage import Stage
from topicmill.report.build import build_report
from topicmill.report.dashboard import count_table
from topicmill.report.quality import SECTIONS
from topicmill.report.results import Results
from topicmill.report.tallies import tally_weights
from topicmill.settings.params import Params
from topicmill.store import models, stored
from topicmill.store.comparisons import read_stability
from topicmill.store.parts import CORPUS, MAPS, RESULTS, TAUGHT, TOKENS, VECTORS, open_corpus
from topicmill.store.paths import (
    CHANGES,
    CURATED,
    REPORT,
    STABILITY_LISTING,
    SUGGESTIONS,
    Workspace,
)
from topicmill.store.schemas import DISTRIBUTIONS, DRIVERS, LESSONS, TOPIC_COUNTS, TOPICS


def run(workspace: Workspace, params: Params) -> None:
    with open_corpus(workspace, writes=[MAPS]) as corpus:
        results = Results(
            Verdicts(models.load_model(workspace), corpus),
            TOPICS.read(workspace),
            stored.load(CHANGES.path(workspace)),
            DISTRIBUTIONS.read(workspace),
            params,
            read_stability(workspace),
        )
        TOPIC_COUNTS.write(workspace, count_table(results))
        DRIVERS.write(workspace, results.drivers)
        write_text(REPORT.path(workspace), build_report(results, tally_weights(results)))
    stored.store(SUGGESTIONS.path(workspace), results.suggestions)


STAGE = Stage(
    run,
    settings=("seed", *SECTIONS),
    reads=(
        *CORPUS,
        *TOKENS,
        VECTORS,
        RESULTS,
        TAUGHT,
        *models.MODEL,
        CURATED,
        LESSONS,
        TOPICS,
        CHANGES,
        DISTRIBUTIONS,
        STABILITY_LISTING,
    ),
    writes=(REPORT, TOPIC_COUNTS, DRIVERS, SUGGESTIONS, MAPS),
)
