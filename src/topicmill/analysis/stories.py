"""Alerts on terms, which show a story well before it is large enough for a topic."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.analysis.alerts import Alert
from topicmill.analysis.batches import Batches
from topicmill.analysis.comparing import Comparison
from topicmill.settings.sections import DriftSettings
from topicmill.text.calendar import Calendar

# A story that was this many times rarer before counts as new.
_NEW_RATIO = 10
# One that stands out only against the whole history must have grown this much since last time.
_STILL_RISING = 2
_STORY_TERMS, _MOST_STORIES = 10, 10
# A term joins a story when this share of its documents are the story's,
_OVERLAP = 0.25
# or when this share of the documents of each are sure of the same topic.
_AT_HOME = 0.6
# A topic that has less of a story than this is not worth naming.
_NEAR = 0.3
# A lesser term needs no more evidence than this, since it only describes a story.
_COMPANION_P = 0.01


def story_alerts(
    compared: Batches,
    topics: Mapping[int, dict[str, Any]],
    settings: DriftSettings,
    calendar: Calendar,
) -> Iterator[Alert]:
    terms, before, now, history = compared.terms, compared.before, compared.now, compared.ever
    had, has = before.has, now.has
    if not (had.nnz and has.nnz):
        return
    is_word = np.array([term not in calendar for term in terms])
    recent = whole = Comparison(before, now)
    if history.has.shape[0] > had.shape[0]:
        whole = Comparison(history, now)
    last, ever = recent.texts, whole.texts

    def large(comparison: Comparison) -> np.ndarray:
        # Longer documents hold more of every term.
        earlier = comparison.before.has
        growth = has.nnz / has.shape[0] / (earlier.nnz / earlier.shape[0])
        return is_word & comparison.large(0, settings.least_term_ratio, growth)

    # Eleven headlines after none may be chance. After none in a year, they are not.
    rose = large(whole) & (ever.change > 0) & recent.large(0, _STILL_RISING) & (last.change > 0)
    moved, is_much = large(recent), np.abs(last.change) >= settings.least_change
    if not ((moved | rose) & is_much).any():
        return
    q_values, p_values = np.where(moved, last.q_values(), 1), np.where(moved, last.p_values, 1)
    if ever is not last:
        q_values = np.minimum(1, 2 * np.minimum(q_values, np.where(rose, ever.q_values(), 1)))
        p_values = np.minimum(p_values, np.where(rose, ever.p_values, 1))
    # Topics and terms are two families of tests, and each gets half of the rate.
    found = q_values <= settings.false_discovery_rate / 2
    may_lead = found & is_much

    for sign, batch, presence in ((1, now, has), (-1, before, had)):
        chosen = np.flatnonzero((found | (p_values <= _COMPANION_P)) & (sign * last.change > 0))
        chosen = chosen[np.lexsort((-sign * last.change[chosen], ~may_lead[chosen]))]
        homes = batch.sample["topic_id"].to_numpy()
        for story in _group(presence, batch.sample, chosen, may_lead):
            lead, words = story[0], terms.gather(story[:_STORY_TERMS]).to_list()
            home, share = _home(homes, _documents(presence, lead)), recent.measure(q_values, lead)
            earlier = max(shift.before[lead] / shift.n_before for shift in (last, ever))
            is_new = last.now[lead] / last.n_now >= _NEW_RATIO * earlier
            with_any = [(part[:, story].sum(axis=1) > 0).mean() for part in (had, has)]
            share["size"] = float(abs(with_any[1] - with_any[0]))
            company = f" (with {', '.join(words[1:4])})" if words[1:] else ""
            nearest = ""
            if home in topics and (homes[_documents(presence, lead)] == home).mean() >= _NEAR:
                nearest = f" Its nearest topic is {home} ({topics[home]['name']})."
            yield Alert(
                kind="new" if is_new else "rising" if sign > 0 else "falling",
                topic_id=home,
                name=", ".join(words[:3]),
                terms=words,
                basis="terms",
                summary=f"The term “{words[0]}”{company} is in {recent.describe(lead)}.{nearest}",
                **share,
            )


def _group(
    presence: sparse.csc_array, sample: pl.DataFrame, terms: np.ndarray, may_lead: np.ndarray
) -> list[list[int]]:
    """Group terms, strongest first, into stories of terms that share documents or a topic."""
    homes, sure = sample["topic_id"].to_numpy(), sample["sure"].to_numpy()

    def firm_home(documents: np.ndarray) -> int | None:
        home = _home(homes, documents)
        return home if (sure & (homes == home))[documents].mean() >= _AT_HOME else None

    stories: list[list[int]] = []
    covered: list[np.ndarray] = []
    for term in terms.tolist():
        rows = _documents(presence, term)
        home = firm_home(rows)
        fits = [
            max(mask[rows].mean(), _OVERLAP * (home is not None and firm_home(mask) == home))
            for mask in covered
        ]
        if fits and max(fits) >= _OVERLAP:
            place = int(np.argmax(fits))
        elif may_lead[term] and len(stories) < _MOST_STORIES:
            place = len(stories)
            stories.append([])
            covered.append(np.zeros(presence.shape[0], dtype=bool))
        else:
            continue
        stories[place].append(term)
        covered[place][rows] |= may_lead[term]
    return stories


def _documents(presence: sparse.csc_array, term: int) -> np.ndarray:
    return presence.indices[presence.indptr[term] : presence.indptr[term + 1]]


def _home(homes: np.ndarray, documents: np.ndarray) -> int:
    return int(np.bincount(homes[documents]).argmax())
