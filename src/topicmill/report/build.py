"""Putting the report together."""

from topicmill.analysis.counts import tabulate
from topicmill.analysis.edition import Edition
from topicmill.errors import InputError
from topicmill.model.corpus import Corpus
from topicmill.model.model import Past
from topicmill.model.tails import distribution_table
from topicmill.model.verdicts import Verdicts
from topicmill.report import counts, figures, overview, quality
from topicmill.report.accuracy import describe_accuracy
from topicmill.report.atlas import embedding_map
from topicmill.report.changes import describe_changes
from topicmill.report.components import correlate, describe_components
from topicmill.report.documents import describe_profiles
from topicmill.report.library import build_library
from topicmill.report.movers import Eras, describe_movers
from topicmill.report.other import describe_non_answers, describe_other
from topicmill.report.packing import pack
from topicmill.report.page import render_page
from topicmill.report.priorities import describe_priorities, why_unjudged
from topicmill.report.ratings import describe_rating
from topicmill.report.results import Results
from topicmill.report.tallies import Tallies, tally_weights
from topicmill.report.terms import keyness
from topicmill.report.topics import describe_topics
from topicmill.report.words import count_words, moved_words
from topicmill.settings.params import Params

_SCRIPTS = (
    *("counts.js", "report.js", "significance.js", "library.js", "filter.js", "trends.js"),
    *("search.js", "breakdown.js", "compare.js", "opening.js", "poles.js", "map.js", "moves.js"),
    "summary.js",
)


def build_report(results: Results, tallies: Tallies) -> str:
    """The same inputs give the same bytes."""
    params, arranged = results.params, results.model.arrangement
    words = count_words(results, eras := Eras.of(results, tallies))
    scored = (results.documents["status"] == "scored").arg_true().to_numpy()
    correlation = correlate(tallies.profiles, scored)
    library = pack(
        "library", build_library(results, tallies) if params.report.include_text else None
    )
    return render_page(
        "report.html",
        styles=("report.css", "explore.css", "priorities.css", "summary.css"),
        scripts=_SCRIPTS,
        data=[pack("tallies", counts.page_counts(results, tallies)), library],
        title=results.masks.label(overview.title(results)),
        params=params,
        accuracy=describe_accuracy(results),
        corpus=overview.describe_input(results),
        priorities=describe_priorities(results),
        rating=describe_rating(results, tallies, eras.cut if eras else None),
        why_unjudged=why_unjudged(results),
        outline=overview.outline(results, tallies),
        headings=results.headings,
        families=overview.families(results),
        whole=tallies.whole,
        sizes={key: own["count"] for key, own in tallies.whole.items()},
        means=[values.name for values in tallies.numbers],
        changes=describe_changes(results),
        notices=[n | {"message": results.mask_name(n["message"])} for n in arranged.notices],
        movers=eras and describe_movers(results, tallies, eras, moved_words(results, words, eras)),
        periods=tallies.periods,
        groupings=tallies.groupings,
        topics=describe_topics(results, keyness(words.by_topic)),
        hidden=[topic["topic_id"] for topic in results.topics if topic["hidden"]],
        other=describe_other(results),
        non_answers=describe_non_answers(results),
        merged={str(part): whole for part, whole in arranged.merged.items()},
        by_id={topic["topic_id"]: topic for topic in results.ranked + results.components},
        stability=results.stability or {},
        was_compared=results.stability is not None,
        map=embedding_map(results),
        components=describe_components(results, tallies.profiles, correlation),
        correlations=figures.correlations(results.components, correlation),
        profiles=describe_profiles(results, tallies.profiles),
        metrics=results.model.descriptions.metrics,
        curves=quality.training_curves(results),
        settings=quality.describe_settings(results),
    )


def report_in_memory(corpus: Corpus, past: Past, params: Params, made: Edition | None) -> str:
    """The page for any rows. It tells what changed only of those that the model was `made` from."""
    verdicts = Verdicts(past.model, corpus)
    if made and made.verdicts.corpus.written.equals(corpus.written):
        table, changes = made.topics, made.changes
    else:
        table, changes = tabulate(verdicts)[1], {"since": None}
    if verdicts.passages.is_empty():
        raise InputError("None of these texts has a word that the model knows.")
    results = Results(
        verdicts, table, changes, distribution_table(past.model.ica, params.seed), params
    )
    return build_report(results, tally_weights(results))
