"""What the page needs for editing: the workspace's edits, and the suggestions that still apply."""

import json
from collections.abc import Callable
from typing import Any

import polars as pl

from topicmill.model.catalogue import GuidedIds
from topicmill.model.wording import wording
from topicmill.settings.params import Params
from topicmill.text.markup import hide_markup
from topicmill.text.masking import masker
from topicmill.text.preprocessor import Preprocessor
from topicmill.workspace import stored
from topicmill.workspace.paths import CURATED, PREPROCESSOR, SUGGESTIONS, Workspace
from topicmill.workspace.reading import document_texts
from topicmill.workspace.schemas import TOPICS

Record = dict[str, Any]
Mask = Callable[[str], str]

# The files that editing reads beyond those of the rest of the report.
EDITING_READS = (CURATED, SUGGESTIONS)
EDITING_SCRIPTS = ("editing_files.js", "editing_pending.js", "editing.js")

_SHOWN, _EXAMPLES, _LONGEST_EXAMPLE = 6, 3, 500
# By these a browser tells this workspace's report from another's.
_TERMS = 8


def describe_editing(workspace: Workspace, params: Params) -> Record:
    mask, with_text = masker(params.report.mask_personal_data), params.report.include_text
    curated, guided = stored.load(CURATED.path(workspace)), GuidedIds.load(workspace)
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
        for topic in TOPICS.read(workspace).to_dicts()
    }
    edits = sections(curated)
    shown = shown_sections(edits, mask, with_text)
    path = SUGGESTIONS.path(workspace)
    found = still_open(stored.load(path) if path.exists() else {}, topics, curated, guided)
    subjects = [*found["groups"], *(part for split in found["splits"] for part in split["parts"])]
    _quote(workspace, subjects, mask, with_text)
    merged = {int(topic_id): into for topic_id, into in curated["merged"].items()}
    withheld = [key for key in edits if shown[key] != edits[key]]
    return {
        "topics": topics,
        "suggestions": found,
        "data": {
            "topics": list(topics.values()),
            "merged": list(merged.items()),
            "trackedIds": [[name, topic_id] for topic_id, name in tracked.items()],
            "sections": shown,
            "withheld": withheld,
        },
    }


def sections(curated: Record) -> dict[str, list[Any]]:
    """The keys of curation.yaml, and `names`. Pairs keep an order that a script's objects lose."""
    edits = curated["edits"]
    track = edits.get("track", {})
    found = {
        "track": track.items(),
        "merge": edits.get("merge", []),
        "split": [(k if k in track else int(k), n) for k, n in edits.get("split", {}).items()],
        "hide": edits.get("hide", []),
        "headings": edits.get("headings", {}).items(),
        "corrections": edits.get("corrections", {}).items(),
        "names": [(int(topic_id), name) for topic_id, name in curated["names"].items()],
    }
    return {key: json.loads(json.dumps(list(entries))) for key, entries in found.items()}


def shown_sections(edits: dict[str, list[Any]], mask: Mask, with_text: bool) -> Record:
    """Without what a page may not hold. The page takes such a section from the user's own file."""

    def masked(value: Any) -> Any:
        if isinstance(value, list):
            return [masked(each) for each in value]
        return mask(value) if isinstance(value, str) else value

    if not with_text:
        edits = edits | {"track": [[name, []] for name, _ in edits["track"]], "corrections": []}
    return {key: masked(entries) for key, entries in edits.items()}


def still_open(
    found: Record, topics: dict[int, Record], curated: Record, guided: GuidedIds
) -> Record:
    """The suggestions that the user's edits have not overtaken."""
    visible = {topic_id for topic_id, topic in topics.items() if not topic["hidden"]}
    meant_apart = [set(guided.tracked.values()), *map(set, guided.parts.values())]
    settled = {*curated["merged"].values(), *(parts[0] for parts in guided.parts.values())}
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


def _quote(workspace: Workspace, subjects: list[Record], mask: Mask, with_text: bool) -> None:
    """Put texts in the place of the examples' addresses.

    One with personal data is left out, since it could not go into curation.yaml as it is.
    """
    places = pl.DataFrame([place for subject in subjects for place in subject["examples"]])
    texts: list[str | None] = [None] * len(places)
    if with_text and texts:
        documents = document_texts(workspace, places["doc_row"])
        masked = {row: mask(text) for row, text in documents.items()}
        worded = wording(Preprocessor.load(PREPROCESSOR.path(workspace)), documents, places)
        texts = [
            " ".join(text.replace("\u00ad", "").split())[:_LONGEST_EXAMPLE]
            if masked[row][start:end] == documents[row][start:end]
            else None
            for (row, start, end), text in zip(
                places.rows(), hide_markup(pl.Series(worded)), strict=True
            )
        ]
    remaining = iter(texts)
    for subject in subjects:
        own = [next(remaining) for _ in subject["examples"]]
        subject["examples"] = [mask(text) for text in own if text][:_EXAMPLES]
