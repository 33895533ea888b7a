"""Fit the analyst's tracked topics, splits and corrections to the trained model."""

from dataclasses import replace

from topicmill.changes.arrivals import text_hashes
from topicmill.changes.baseline import ECRTM_FILES, GUIDED_FILES, Baseline
from topicmill.changes.passages import KnownPassages
from topicmill.curation.corrections import find_corrected
from topicmill.curation.fitting import Fitting
from topicmill.curation.tracking import Ground
from topicmill.ecrtm import ECRTM
from topicmill.guidance.guides import save_guides
from topicmill.model.catalogue import GuidedIds, Lineage
from topicmill.model.sentence_pin import SentencePin
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.workspace import schemas, stored
from topicmill.workspace.atomic import replacing
from topicmill.workspace.paths import (
    ECRTM_MODEL,
    GUIDANCE,
    GUIDES,
    PREPROCESSOR,
    SENTENCE_MODEL,
    Workspace,
    baseline_of,
)
from topicmill.workspace.schemas import CORRECTED, PART_MEMBERS, REJUDGED


def run(workspace: Workspace, params: Params) -> None:
    wanted, lineage = stored.load(GUIDANCE.path(workspace)), Lineage.load(workspace, "ecrtm")
    baseline = Baseline.find(workspace, "curate")
    guided = GuidedIds.load(baseline) if baseline else GuidedIds()
    spent = max(guided.highest_id, baseline.highest_ids["ecrtm"] if baseline else -1)
    guided = replace(guided, highest_id=max(spent, lineage.highest_id))
    tables = {table: table.empty() for table in (CORRECTED, PART_MEMBERS, REJUDGED)}
    guides = None
    if any(wanted.values()):
        earlier = {t: t.read_or_empty(baseline) if baseline else t.empty() for t in tables}
        pin, hashes = SentencePin.load(workspace), text_hashes(workspace)
        passages = KnownPassages.read(workspace, hashes, pin.reader)
        model = ECRTM.load(ECRTM_MODEL.path(workspace))
        fitting = Fitting(Ground.of(passages), model, lineage, guided, params.seed)
        fitting.track(wanted["track"])
        fitting.split(wanted["split"], earlier[PART_MEMBERS])
        corrected, notices = find_corrected(
            passages,
            hashes,
            fitting.targets(wanted["corrections"]),
            earlier[CORRECTED],
            ids_last=params.ingest.id_column is not None,
        )
        fitting.correct(corrected)
        guides, guided = fitting.finish(), fitting.guided
        guided.notices += notices
        tables = {CORRECTED: corrected, PART_MEMBERS: fitting.members, REJUDGED: fitting.rejudged()}
    else:
        guided = GuidedIds(guided.highest_id, known=guided.known)
    guided.save(workspace)
    with replacing(GUIDES.path(workspace)) as path:
        save_guides(guides, path)
    for table, rows in tables.items():
        table.write(workspace, rows)


STAGE = Stage(
    run,
    settings=("seed", "ingest"),
    reads=(
        *(schemas.DOCUMENTS, *schemas.CORPUS, schemas.REMEMBERED, schemas.SENTENCE_VECTORS),
        *(schemas.WORD_VECTORS, PREPROCESSOR, SENTENCE_MODEL, *ECRTM_FILES),
        *(GUIDANCE, baseline_of("curate")),
    ),
    writes=(*GUIDED_FILES, PART_MEMBERS, REJUDGED),
)
