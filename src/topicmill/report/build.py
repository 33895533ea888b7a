"""Putting the report together."""

import json

from topicmill.comparison.tables import read_stability
from topicmill.report import figures, overview, quality
from topicmill.report.atlas import embedding_map
from topicmill.report.changes import describe_changes
from topicmill.report.components import correlate, describe_components
from topicmill.report.documents import describe_profiles
from topicmill.report.editing import EDITING_SCRIPTS, describe_editing
from topicmill.report.other import describe_other
from topicmill.report.page import render_page
from topicmill.report.results import Results
from topicmill.report.tallies import tally_terms, tally_weights
from topicmill.report.terms import keyness, search_index
from topicmill.report.topics import MOST_CHARTED, describe_topics
from topicmill.settings.params import Params
from topicmill.workspace.paths import METRICS, Workspace


def build_report(workspace: Workspace, params: Params) -> str:
    """The page for the workspace's last run. The same inputs give the same bytes."""
    results = Results(workspace, params)
    tallies, key_terms = tally_weights(results), keyness(tally_terms(results))
    scored = results.documents.filter(status="scored")["doc_row"].to_numpy()
    correlation = correlate(tallies.profiles, scored)
    topic_ids = [topic["topic_id"] for topic in results.topics]
    # The whole vocabulary would give away the rare words of the documents.
    words = (
        search_index(key_terms, results.vocabulary, topic_ids) if params.report.include_text else []
    )
    return render_page(
        "report.html",
        styles=("report.css", "editing.css"),
        scripts=("report.js", *EDITING_SCRIPTS),
        editing=describe_editing(workspace, params),
        title=overview.title(results),
        params=params,
        corpus=overview.describe_input(results),
        changes=describe_changes(results),
        movers=overview.movers(results, tallies.halves),
        periods=tallies.periods,
        topics=describe_topics(results, tallies, key_terms),
        other=describe_other(results, tallies),
        by_id={topic["topic_id"]: topic for topic in results.topics + results.components},
        stability=read_stability(workspace),
        most_charted=MOST_CHARTED,
        groups_shown=figures.GROUPS_SHOWN,
        words=words,
        map=embedding_map(results),
        components=describe_components(results, tallies, correlation),
        correlations=figures.correlations(results.components, correlation),
        profiles=describe_profiles(results, tallies.profiles),
        metrics=json.loads(METRICS.path(workspace).read_bytes()),
        curves=quality.training_curves(results),
        settings=quality.describe_settings(results),
    )
