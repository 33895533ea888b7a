"""An old model in today's files, with a plan and descriptions that let a refresh keep it."""

import json
import shutil
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from topicmill.core.vectors import unit
from topicmill.evaluation.diversity import top_terms
from topicmill.guidance.guides import save_guides
from topicmill.model.corpus import HAS_TEXT
from topicmill.model.curation.file import as_curation
from topicmill.model.curation.fitting import guidance_digest
from topicmill.model.describing import UNSOUGHT, described_with
from topicmill.model.model import Model
from topicmill.model.names import automatic_name, read_names
from topicmill.model.plan import Plan, recipe_of
from topicmill.model.registry import MODELS, Arrangement
from topicmill.model.reviews.lessons import LESSONS
from topicmill.model.reviews.records import of_corrections
from topicmill.model.sample import Sample
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.sentiment import Sentiment
from topicmill.settings.params import Params, flattened, load_params, merged, render
from topicmill.store import models, paths, schemas, stored
from topicmill.store.paths import LINEAGES, File
from topicmill.store.release import MANIFEST
from topicmill.store.tables import Table
from topicmill.text.masking import masker

if TYPE_CHECKING:
    from topicmill.store.migration.results import Overlay

_WAITING = File("models/waiting.parquet")
_AUTOMATIC_NAMES = File("data/processed/automatic_names.parquet")
_ANSWERS = File("baseline/name_topics/answers.json")
# The tracked topics of the last training.
_TRAINED_WITH = File("baseline/train_ecrtm/release/edits.json")


def add_model(view: "Overlay") -> None:
    own, params = view.own, _settings(view)
    paths.PLAN.path(own).parent.mkdir()
    for file in models.MODEL:
        if (path := file.path(view.original)).exists():
            # Writing such a file replaces the link, and not what it leads to.
            file.path(own).symlink_to(path.absolute())
        elif isinstance(file, Table):
            file.write(own, file.empty())
    for file in LINEAGES.values():
        lineage = view.content(file)
        lineage.pop("settings", None)
        lineage["events"] = [{"moves": []} | event for event in lineage["events"]]
        stored.store(file.path(own), lineage)
    if not paths.SENTENCE_MODEL.path(own).exists():
        stored.store(paths.SENTENCE_MODEL.path(own), SentencePin(params.embed.sentences).as_dict())
    models.save_sentiment(own, Sentiment())
    if not paths.PARAMS.path(view).exists():
        paths.PARAMS.path(own).write_text(render(params), encoding="utf-8")
    if _ANSWERS.path(view).exists():
        paths.ANSWERS.path(own).parent.mkdir()
        shutil.copyfile(_ANSWERS.path(view), paths.ANSWERS.path(own))
    models.save_plan(own, _plan(view, params))
    models.save_arrangement(own, arrangement := _arrangement(view))
    _guide(view, arrangement)

    stored.store(paths.MEASURES.path(own), {})
    model = replace(models.load_assigned(view), arrangement=arrangement)
    schemas.LESSONS.write(own, _lessons(view, model))
    schemas.DESCRIPTIONS.write(own, _descriptions(view, model, params))
    # The held-out texts are now drawn otherwise, so measuring the model again would flatter it.
    reference = view.md5(paths.REFERENCE_LISTING) if params.evaluate.reference else ""
    settings = described_with(params, model.digest, reference) | UNSOUGHT
    path = paths.METRICS.path(view)
    metrics = json.loads(path.read_bytes()) if path.exists() else {}
    stored.store(paths.MEASURES.path(own), {"metrics": metrics, "settings": settings})


def _settings(view: "Overlay") -> Params:
    """Those that it was made with. A working copy's params.yaml may have been edited since."""
    if (path := paths.PARAMS.path(view)).exists():
        params = load_params(path)
    else:
        rules = view.content(paths.PREPROCESSOR)["rules"]
        known = {key: rules[key] for key in ("lemmas", "keep_codes", "keep_words")}
        known["language"] = [rules["language"], *rules.get("mixed", ())]
        params = merged(Params(), {"preprocess": known})
        for file in LINEAGES.values():
            params = merged(params, view.content(file)["settings"])
    used: dict[str, Any] = {}
    for entry in view.stages.values():
        if str(entry["cmd"]).startswith("topicmill stage "):
            used |= flattened(entry.get("params", {}).get(paths.PARAMS.place, {}))
    return merged(params, used)


def _plan(view: "Overlay", params: Params) -> Plan:
    texts = schemas.ARRIVALS.read(view, ["text_hash", "batch"]).filter(HAS_TEXT).unique()
    waiting = texts.clear()
    if _WAITING.path(view).exists():
        waiting = texts.join(pl.read_parquet(_WAITING.path(view).read_bytes()), "text_hash")
    batch, due = max(texts["batch"], default=0), None
    if "erased" in view.content(MANIFEST):
        due = "The topics were learnt with rows that have since been erased."
    # Format 1's model has no exemplars or phrase names, and a saved one no measures.
    if not all(file.path(view.original).exists() for file in (schemas.WITNESSES, paths.METRICS)):
        due = "The topics were learnt by an earlier version of topicmill."
    vectors = view.md5(paths.VECTORS_LISTING) if params.embed.source != "corpus" else ""
    return Plan(
        *("keep", "keep", False, "", recipe_of(params, vectors)),
        track=view.content(_TRAINED_WITH).get("track", {}),
        batch=batch,
        trained_batch=min(waiting["batch"], default=batch + 1) - 1,
        trained_texts=texts.height - waiting.height,
        waiting=waiting.height,
        due=due,
    )


def _arrangement(view: "Overlay") -> Arrangement:
    topics, found = schemas.TOPICS.read(view), view.content(paths.CURATED)
    if not found:
        given = read_names(paths.TOPIC_NAMES.path(view)).items()
        found = {"names": dict(sorted(given & {*topics["topic_id", "name"].rows()}))}
    for key in ("names", "merged"):
        found[key] = {int(i): value for i, value in found.get(key, {}).items()}
    merges: dict[int, list[int]] = {}
    for part, first in sorted(found["merged"].items()):
        merges.setdefault(first, [first]).append(part)
    return Arrangement(
        **found,
        hidden=topics.filter("hidden")["topic_id"].to_list(),
        headings=dict(topics["topic_id", "heading"].drop_nulls().rows()),
        named_as_first=[*merges.values()],
    )


def _guide(view: "Overlay", arrangement: Arrangement) -> None:
    """With the digest of the edits that they carry out, the guides are not fitted again."""
    if not paths.GUIDES.path(view).exists():
        save_guides(None, paths.GUIDES.path(view.own))
    edits = as_curation(arrangement.edits)
    # Two spellings of a name were two topics then.
    wanted = "respelt" if edits.respelt else guidance_digest(edits.guidance)
    stored.store(
        paths.GUIDED_IDS.path(view.own), view.content(paths.GUIDED_IDS) | {"wanted": wanted}
    )


def _lessons(view: "Overlay", model: Model) -> pl.DataFrame:
    """From the copies of the corrected rows' passages, which have a meaning and no spelling."""
    if not (path := paths.CORRECTED.path(view)).exists():
        return LESSONS.to_frame()
    registry, reader = model.registry, model.embedding.sentences.reader
    rows: list[dict[str, Any]] = []
    copies = pl.read_parquet(path.read_bytes()).with_columns(registry.merging(pl.col("topic_id")))
    for own in copies.partition_by("doc_id"):
        doc_id, text_hash, topic_id = own["doc_id", "text_hash", "topic_id"].row(0)
        passages = Sample.of_copies(own.drop_nulls("key"), model.preprocessor.vocabulary, reader)
        vector = unit(model.meaning.of(passages).sum(axis=0, keepdims=True))[0].tolist()
        rows.append(
            of_corrections({doc_id: topic_id}).row(0, named=True)
            | {"text_hash": text_hash, "vector": vector, "reader": reader, "runs": []}
            | {"topic_ids": [topic_id], "asked": [topic_id], "later": [], "guessed": []}
        )
    return pl.DataFrame(rows, LESSONS)


def _descriptions(view: "Overlay", model: Model, params: Params) -> pl.DataFrame:
    """Only a merge's whole was recorded, so its parts share its figures."""
    arranged, mask = model.arrangement, masker(params.report.mask_personal_data)
    topics = {row["topic_id"]: row for row in schemas.TOPICS.read(view).to_dicts()}
    texts = schemas.ARRIVALS.read(view, ["text_hash", "topic_id"]).unique()
    sizes, automatic = dict(texts["topic_id"].value_counts().rows()), {}
    if _AUTOMATIC_NAMES.path(view).exists():
        table = pl.read_parquet(_AUTOMATIC_NAMES.path(view).read_bytes())
        automatic = {row["topic_id"]: row for row in table.to_dicts()}
    rows, vocabulary = [], np.array(model.preprocessor.vocabulary, dtype=object)
    listed = max(len(topic["terms"]) for topic in topics.values())
    for name in MODELS:
        weights, ids = model.components(name), model.registry.unmerged_ids[name].tolist()
        # A run that stopped midway leaves files that do not agree. Opening it says so.
        tops = vocabulary.take(top_terms(weights, listed), mode="clip").tolist()
        for topic_id, terms, values in zip(ids, tops, weights, strict=False):
            if not (whole := topics.get(first := arranged.merged.get(topic_id, topic_id))):
                continue
            if name == "ecrtm" and model.guidance.guides:
                terms = terms[: np.count_nonzero(values)]
            is_recorded = topic_id == first and topic_id not in arranged.names
            called = whole["name"] if is_recorded else mask(automatic_name(terms))
            own = {
                "topic_id": topic_id,
                "terms": terms,
                "passages": sizes.get(first, 0) // (1 + [*arranged.merged.values()].count(first)),
                "name": called,
                "phrases": called if name == "ica" else None,
                "support": None,
            }
            rows.append(whole | own | automatic.get(topic_id, {}))
    return pl.DataFrame(rows, schemas.DESCRIPTIONS.empty().schema)
