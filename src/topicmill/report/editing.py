"""The suggested edits that still apply, with their examples."""

import copy
from collections.abc import Callable
from typing import Any

import polars as pl

from topicmill.model.quoting import own_wording, slices
from topicmill.model.registry import Arrangement, GuidedIds
from topicmill.report.results import Results

Record = dict[str, Any]
Mask = Callable[[str], str]

_SHOWN, _EXAMPLES, _LONGEST_EXAMPLE = 6, 3, 500


def open_suggestions(results: Results) -> Record:
    topics = {topic["topic_id"]: topic for topic in results.topics}
    curated, guided = results.model.arrangement, results.model.guidance.ids
    found = still_open(copy.deepcopy(results.suggestions), topics, curated, guided)
    subjects = [*found["groups"], *(part for split in found["splits"] for part in split["parts"])]
    _quote(results, subjects, results.mask, results.params.report.include_text)
    return found


def still_open(
    found: Record, topics: dict[int, Record], curated: Arrangement, guided: GuidedIds
) -> Record:
    """The suggestions that the user's edits have not overtaken."""
    visible = {topic_id for topic_id, topic in topics.items() if not topic["hidden"]}
    meant_apart = [set(guided.tracked.values()), *map(set, guided.parts.values())]
    settled = {*curated.merged.values(), *(parts[0] for parts in guided.parts.values())}
    taken = {name.casefold() for name in guided.tracked}
    headings = [
        heading | {"topics": ids}
        for heading in found.get("headings", [])
        if (ids := [topic_id for topic_id in heading["topics"] if topic_id in visible])
    ]
    alike = [
        pair
        for pair in found.get("alike", [])
        if visible >= set(pair) and not any(ids >= set(pair) for ids in meant_apart)
    ]
    splits = [split for split in found.get("splits", []) if split["topic_id"] in visible - settled]
    groups = [group for group in found.get("groups", []) if group["name"].casefold() not in taken]
    return {
        "headings": [] if any(topic["heading"] for topic in topics.values()) else headings,
        "alike": alike[:_SHOWN],
        "splits": splits[:_SHOWN],
        "groups": groups[:_SHOWN],
    }


def _quote(results: Results, subjects: list[Record], mask: Mask, with_text: bool) -> None:
    """Put texts in the place of the examples' addresses.

    One with personal data is left out, since it could not go into curation.yaml as it is.
    """
    for subject in subjects:
        doc_ids = results.documents["doc_id"]
        subject["examples"] = [
            e for e in subject["examples"] if doc_ids[e["doc_row"]] not in results.hidden_ids
        ]
    places = pl.DataFrame([place for subject in subjects for place in subject["examples"]])
    texts: list[str | None] = [None] * len(places)
    if with_text and texts:
        places = places.with_columns(results.documents["text_hash"].gather(places["doc_row"]))
        plain, masked = (slices(results.corpus, places, each) for each in (str, mask))
        worded = own_wording(results.corpus, results.model.preprocessor, places, str)
        texts = [
            " ".join(text.replace("\u00ad", "").split())[:_LONGEST_EXAMPLE]
            if own == hidden
            else None
            for own, hidden, text in zip(plain, masked, worded, strict=True)
        ]
    remaining = iter(texts)
    for subject in subjects:
        own = [next(remaining) for _ in subject["examples"]]
        subject["examples"] = [mask(text) for text in own if text][:_EXAMPLES]
