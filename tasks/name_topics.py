"""Name ECRTM's topics by phrases of their texts and, on request, by a language model."""

from topicmill.changes.arrivals import text_hashes
from topicmill.changes.baseline import Baseline
from topicmill.model.automatic_names import describe, phrase_names
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.text.masking import masker
from topicmill.workspace.paths import ANSWERS, PREPROCESSOR, SENTENCE_MODEL, Workspace, baseline_of
from topicmill.workspace.schemas import (
    AUTOMATIC_NAMES,
    DOCUMENTS,
    SENTENCE_VECTORS,
    TOPIC_MEASURES,
    UNMERGED_PASSAGE_TOPICS,
)


def run(workspace: Workspace, params: Params) -> None:
    terms = dict(TOPIC_MEASURES.read(workspace).filter(model="ecrtm")["topic_id", "terms"].rows())
    baseline, previous = Baseline.find(workspace, "evaluate"), {}
    if baseline and AUTOMATIC_NAMES.path(baseline).exists():
        previous = dict(AUTOMATIC_NAMES.read(baseline, ["topic_id", "phrases"]).rows())
    phrases, samples = phrase_names(
        workspace, terms, previous, text_hashes(workspace), params.report
    )
    described = describe(workspace, params.language_model, phrases, samples, baseline)
    mask = masker(params.report.mask_personal_data)
    columns = {
        "topic_id": list(terms),
        "phrases": phrases,
        "name": [mask(each.name) for each in described],
        "summary": [mask(each.summary or "") or None for each in described],
    }
    AUTOMATIC_NAMES.write(workspace, columns)


STAGE = Stage(
    run,
    settings=("language_model", "report.include_text", "report.mask_personal_data"),
    reads=(
        *(DOCUMENTS, PREPROCESSOR, SENTENCE_MODEL, SENTENCE_VECTORS),
        *(UNMERGED_PASSAGE_TOPICS, TOPIC_MEASURES, baseline_of("evaluate")),
    ),
    writes=(AUTOMATIC_NAMES, ANSWERS),
)
