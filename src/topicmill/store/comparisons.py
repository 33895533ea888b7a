"""The tables in reports/compare/. docs/comparing.md says what each column means."""

import pyarrow as pa

from topicmill.core.fingerprint import file_digest
from topicmill.store.paths import ECRTM_MODEL, ICA_MODEL, Workspace
from topicmill.store.tables import declare

METRICS = (
    *("c_v", "npmi", "td_strict", "td_distinct", "stability", "quality", "separation"),
    *("purity", "nmi", "accuracy", "macro_f1"),
    *("reference_c_v", "reference_npmi", "reference_coverage"),
)

_RUN = {"model": pa.string(), "topics": pa.int64(), "seed": pa.int64()}
_SCORES = {"epochs": pa.int64()} | dict.fromkeys(METRICS, pa.float64())

RUNS = declare("runs", **_RUN, **_SCORES, nullable=tuple(_SCORES))

RUN_TOPICS = declare(
    "run_topics",
    **_RUN,
    terms=pa.list_(pa.string()),
    cluster_size=pa.float64(),
    nullable=("cluster_size",),
)

SUMMARY = declare(
    "summary",
    model=pa.string(),
    topics=pa.int64(),
    metric=pa.string(),
    seeds=pa.int64(),
    mean=pa.float64(),
    sd=pa.float64(),
    difference=pa.float64(),
    p_value=pa.float64(),
    p_holm=pa.float64(),
    suggested=pa.bool_(),
    nullable=("sd", "difference", "p_value", "p_holm"),
)

STABILITY = declare(
    "stability",
    model=pa.string(),
    topic_id=pa.int64(),
    terms=pa.list_(pa.string()),
    stability=pa.float64(),
    seeds=pa.int64(),
    model_sha256=pa.string(),
)


def model_digests(workspace: Workspace) -> dict[str, str]:
    files = {"ecrtm": ECRTM_MODEL, "ica": ICA_MODEL}
    return {model: file_digest(file.path(workspace), "sha256") for model, file in files.items()}


def read_stability(workspace: Workspace) -> dict[int, tuple[float, int]] | None:
    """Stability and number of seeds by topic id, leaving out any model retrained since."""
    if not STABILITY.path(workspace.comparison).exists():
        return None
    current = model_digests(workspace)
    return {
        row["topic_id"]: (row["stability"], row["seeds"])
        for row in STABILITY.read(workspace.comparison).to_dicts()
        if row["model_sha256"] == current[row["model"]]
    }
