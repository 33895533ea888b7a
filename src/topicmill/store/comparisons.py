"""The tables in reports/compare/. Comments that begin with `#:` go into the manual."""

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

#: A row for each fit.
#: - model, topics, seed, epochs: The fit.
#: - c_v, npmi, td_strict, td_distinct, purity, nmi, accuracy, macro_f1, reference_c_v,
#:   reference_npmi, reference_coverage: As in `metrics.json`.
#: - stability: The mean share of a topic's top terms that its match with another seed has. NMF's is
#:   high, since its start ignores the seed.
#: - quality: `c_v` × `td_strict` × `stability`.
#: - separation: The median distance between nearest topic vectors, beside the words' spread. Near
#:   0, topics have collapsed. Far above 1, the words have.
RUNS = declare("runs", **_RUN, **_SCORES, nullable=tuple(_SCORES))

#: A row for each topic of each fit.
#: - model, topics, seed: The fit.
#: - terms, cluster_size: Its top terms, and the share of words that lie nearest to it.
RUN_TOPICS = declare(
    "run_topics",
    **_RUN,
    terms=pa.list_(pa.string()),
    cluster_size=pa.float64(),
    nullable=("cluster_size",),
)

#: A row for each model, number of topics and measure.
#: - model, topics, metric: What is summed up.
#: - seeds, mean, sd: The number of seeds, and the mean and spread over them.
#: - difference, p_value, p_holm: From ECRTM, by Welch's test and after Holm's correction. There is
#:   no test with one seed, or for `stability` and `quality`.
#: - suggested: Whether this is the suggested number of topics.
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

#: A row for each topic of the report.
#: - model, topic_id, terms: The topic.
#: - stability, seeds: Its stability, and over how many seeds. It is lower on a sample.
#: - model_sha256: The trained model that this is true of.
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
