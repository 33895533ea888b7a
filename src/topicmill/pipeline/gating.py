"""The gate's checks of a workspace, as JSON, for the stages' process to make.

They need every row, which the command would then hold to the end, beside each stage's own.
"""

import json
from dataclasses import asdict
from typing import Any

from topicmill.core.archive import read_archive
from topicmill.releases import gate
from topicmill.releases.files import Listed
from topicmill.releases.intake import Published
from topicmill.releases.judge import Judge
from topicmill.settings.params import load_params
from topicmill.sources.listing import source_root
from topicmill.sources.origins import is_remote
from topicmill.store import paths, stored
from topicmill.store.migration import upgraded
from topicmill.store.parts import open_corpus
from topicmill.store.paths import PREPROCESSOR, Workspace
from topicmill.store.release import MANIFEST, current_release
from topicmill.store.schemas import ARRIVALS, FILES, WORD_VECTORS
from topicmill.text.preprocessor import Preprocessor

_ARCHIVES = {
    "train_ecrtm": (paths.ECRTM_MODEL, "ECRTM"),
    "train_ica": (paths.ICA_MODEL, "ICATopics"),
}
JUDGED_STAGES = ("ingest", "preprocess", "embed", *_ARCHIVES, "assign")

# From one stage to the next, for as long as this process lives.
_judges: list[Judge] = []


def measure_documents(workspace: Workspace) -> dict[str, Any]:
    _judges.clear()
    with open_corpus(workspace) as corpus:
        return gate.measure_rows(corpus.rows) | {"digest": corpus.digest()}


def judge_stage(workspace: Workspace, stage: str, accept: list[str]) -> dict[str, Any]:
    """Its `checks`. The last stage adds the `measures`, `files` and `accepted` of a release."""
    more = {}
    if stage == "ingest":
        checks = _judge(workspace, accept).check_source()
    elif stage == "preprocess" and not current_release(workspace):
        checks = []  # A judge would find nothing to compare with, and reads every row.
    elif stage == "preprocess":
        checks = _judge(workspace, accept).check_texts(_preprocessor(workspace))
    elif stage == "embed":
        vectors = WORD_VECTORS.read(workspace)["vector"].explode().to_numpy()
        checks = [gate.check_finite(stage, [vectors])]
    elif stage in _ARCHIVES:
        file, kind = _ARCHIVES[stage]
        checks = [gate.check_finite(stage, read_archive(file.path(workspace), kind)[1].values())]
    else:
        if not _judges:  # A new judge lacks the findings on the texts.
            judge_stage(workspace, "preprocess", accept)
        judge = _judge(workspace, accept)
        _judges.clear()
        vitals = gate.Vitals(**stored.load(paths.VITALS.path(workspace)))
        checks = judge.check_model(vitals, _preprocessor(workspace))
        files = judge.files.to_dict(as_series=False)
        more = {"measures": judge.measures, "files": files, "accepted": judge.intake.accepted}
    return {"checks": [*map(asdict, checks)], **more}


def _preprocessor(workspace: Workspace) -> Preprocessor:
    return Preprocessor.load(PREPROCESSOR.path(workspace))


def _judge(workspace: Workspace, accept: list[str]) -> Judge:
    if _judges:
        return _judges[0]
    params, listed, published = load_params(workspace.params), None, None
    if source := params.ingest.source:
        root = None if is_remote(source) else source_root(source, workspace.root)
        listed = Listed(json.loads(paths.SOURCE_LISTING.path(workspace).read_bytes()), root)
    if current := current_release(workspace):
        release = upgraded(current, MANIFEST, FILES)
        published = Published(
            stored.load(MANIFEST.path(release))["measures"],
            FILES.read(release),
            ARRIVALS.read(release, ["doc_id", "text_hash"]),
            Preprocessor.load(PREPROCESSOR.path(release)),
        )
    with open_corpus(workspace) as corpus:
        _judges.append(Judge(corpus, params.gate, published, listed, accept))
    return _judges[0]
