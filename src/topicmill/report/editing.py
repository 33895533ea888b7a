"""What the page needs for editing: the user's edits, and the suggestions that still apply."""

import copy
import json
from collections.abc import Callable
from typing import Any

import polars as pl

from topicmill.model.quoting import own_wording, slices
from topicmill.model.registry import Arrangement, GuidedIds
from topicmill.report.results import Results

Record = dict[str, Any]
Mask = Callable[[str], str]

EDITING_SCRIPTS = ("editing_files.js", "editing_pending.js", "editing.js")

_SHOWN, _EXAMPLES, _LONGEST_EXAMPLE = 6, 3, 500
# By these a browser tells this workspace's report from another's.
_TERMS = 8


def describe_editing(results: Results) -> Record:
    mask, with_text = results.mask_name, results.params.report.include_text
    curated, guided = results.model.arrangement, results.model.guidance.ids
    tracked = {topic_id: name for name, topic_id in guided.tracked.items() if mask(name) == name}
    topics = {
        topic["topic_id"]: {
            "id": topic["topic_id"],
            "model": topic["model"],
            "name": mask(topic["name"]),
            "heading": mask(topic["heading"] or ""),
            "hidden": topic["hidden"],
            "tracked": tracked.get(topic["topic_id"]),
            "terms": [mask(term) for term in topic["terms"][:_TERMS]],
        }
        for topic in results.table.to_dicts()
    }
    edits = sections(curated)
    shown = shown_sections(edits, results)
    found = still_open(copy.deepcopy(results.suggestions), topics, curated, guided)
    subjects = [*found["groups"], *(part for split in found["splits"] for part in split["parts"])]
    _quote(results, subjects, results.mask, with_text)
    withheld = [key for key in edits if shown[key] != edits[key]]
    return {
        "topics": topics,
        "suggestions": found,
        "data": {
            "topics": list(topics.values()),
            "merged": list(curated.merged.items()),
            "trackedIds": [[name, topic_id] for topic_id, name in tracked.items()],
            "sections": shown,
            "withheld": withheld,
        },
    }


def sections(curated: Arrangement) -> dict[str, list[Any]]:
    """The keys of curation.yaml, and `names`. Pairs keep an order that a script's objects lose."""
    edits = curated.edits
    track = edits.get("track", {})
    found = {
        "track": track.items(),
        "merge": edits.get("merge", []),
        "split": [(k if k in track else int(k), n) for k, n in edits.get("split", {}).items()],
        "hide": edits.get("hide", []),
        "headings": edits.get("headings", {}).items(),
        "corrections": edits.get("corrections", {}).items(),
        "names": [(int(topic_id), name) for topic_id, name in curated.names.items()],
    }
    return {key: json.loads(json.dumps(list(entries))) for key, entries in found.items()}


def shown_sections(edits: dict[str, list[Any]], results: Results) -> Record:
    """Without what a page may not hold. The page takes such a section from the user's own file."""

    def masked(value: Any, mask: Mask = results.mask_name) -> Any:
        if isinstance(value, list):
            return [masked(each, mask) for each in value]
        return mask(value) if isinstance(value, str) else value

    shown = {key: masked(entries) for key, entries in edits.items()}
    if not results.params.report.include_text:
        return shown | {"track": [[name, []] for name, _ in shown["track"]], "corrections": []}
    tracked, hidden = results.model.guidance.ids.tracked, results.model.arrangement.hidden
    return shown | {
        "track": [
            [masked(name), [] if tracked.get(name) in hidden else masked(examples, results.mask)]
            for name, examples in edits["track"]
        ],
        "corrections": masked([c for c in edits["corrections"] if c[0] not in results.hidden_ids]),
    }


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
