"""Where everything in a workspace lies. The tables are in `schemas`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Protocol

from topicmill.errors import InputError


class Folder(Protocol):
    """A workspace, a release or a baseline: each keeps the same files in its own way."""

    @property
    def root(self) -> Path: ...

    def locate(self, file: "File") -> Path: ...


@dataclass(frozen=True)
class Holds:
    """What a table's columns, or a JSON file's keys at any depth, hold. `forget` goes by this.

    Any text that is not listed counts as users' prose. `doc_id`, `doc_row`, `text_hash` and `key`
    mean the same in every file: the document, text or passage that a row is about.
    """

    # Our own words, settings and digests, which stay as they are.
    ours: tuple[str, ...] = ()
    # Of the vocabulary. Each keeps its place, and stays unlike the others.
    terms: tuple[str, ...] = ()
    # A column of documents' ids, or a mapping from them.
    ids: tuple[str, ...] = ()
    # A mapping to lists of quotations.
    examples: tuple[str, ...] = ()
    # A list of rows' whole texts, or a mapping from them.
    texts: tuple[str, ...] = ()
    # A mapping to what can be asked for again, so that an entry is dropped whole.
    answers: tuple[str, ...] = ()


@dataclass(frozen=True)
class File:
    """A file or folder, by its place in a workspace. `role` and `options` are for dvc.yaml."""

    place: str
    role: str = field(default="outs", kw_only=True)
    options: Mapping[str, object] | None = field(default=None, kw_only=True, compare=False)
    holds: Holds = field(default=Holds(), kw_only=True, compare=False)

    @property
    def name(self) -> str:
        return PurePosixPath(self.place).name

    def path(self, folder: Folder | Path) -> Path:
        """A plain path stands for the folder that holds the file."""
        return folder / self.name if isinstance(folder, Path) else folder.locate(self)


PARAMS = File("params.yaml")
GRAPH = File("dvc.yaml")
LOCK = File("dvc.lock")
TOPIC_NAMES = File("topic_names.yaml")
_EDITS = Holds(
    ours=("merge", "hide", "split"),
    ids=("corrections",),
    examples=("track",),
    texts=("answers", "no_answers"),
)
CURATION = File("curation.yaml", holds=_EDITS)
REVIEWS = File("reviews.csv")
FORGOTTEN = File("forgotten.json")

STORE = "data/store"
# It names the table of rows in the store that these results were made from.
CORPUS_MANIFEST = File("data/processed/corpus.json", holds=Holds(ours=("rows",), terms=("terms",)))
PLAN = File("models/plan.json", holds=Holds(ours=("ecrtm", "ica", "due"), examples=("track",)))
RECIPE = File(
    "models/recipe.json",
    holds=Holds(ours=("preprocess", "embed", "train_ecrtm", "train_ica", "vectors")),
)
PREPROCESSOR = File(
    "models/preprocessor.json",
    holds=Holds(ours=("rules",), terms=("vocabulary", "phrases"), texts=("overruled",)),
)
SENTENCE_MODEL = File(
    "models/sentence_model.json",
    holds=Holds(ours=("name", "revision", "prefix", "source")),
)
SENTIMENT = File("models/sentiment.npz")
ECRTM_MODEL = File("models/ecrtm.npz")
ICA_MODEL = File("models/ica.npz")
LINEAGES = {
    model: File(
        f"models/{model}_lineage.json", holds=Holds(ours=("kind", "self_check", "settings"))
    )
    for model in ("ecrtm", "ica")
}
MEASURES = File("models/measures.json", holds=Holds(ours=("settings",)))
GUIDES = File("models/guides.npz")
# Only releases of format 2 have it.
CORRECTED = File("models/corrected.parquet", holds=Holds(ours=("reader",), terms=("terms",)))
GUIDED_IDS = File("models/guided_ids.json", holds=Holds(ours=("wanted",)))
CURATED = File("data/processed/curation.json", holds=_EDITS)
CHANGES = File(
    "data/processed/changes.json",
    holds=Holds(
        ours=(
            "since",
            "release",
            "kind",
            "basis",
            "sentiment",
            "cause",
            "action",
            "trigger",
            "period",
            "period_unit",
        ),
        terms=("terms",),
    ),
)
SUGGESTIONS = File("data/processed/suggestions.json")
METRICS = File("reports/metrics.json", role="metrics")
REPORT = File("reports/index.html")
# A language model's answers outlast a run, and a release needs them to be reproduced.
ANSWERS = File(
    "baseline/answers.json", options={"persist": True}, holds=Holds(answers=("answers",))
)
BASELINE = File("baseline/release", options={"persist": True})
BASELINE_INPUTS = File(
    "baseline/inputs.json", options={"persist": True}, holds=Holds(ours=("inputs",))
)
BASELINE_START = File(
    f"{BASELINE.place}/start.json", holds=Holds(ours=("since", "edit_keys"), terms=("terms",))
)
VITALS = File("data/interim/vitals.json")
OUTBOX = File(".topicmill/state/outbox.json", holds=Holds(ours=("keys", "notify_type")))

# Through these, stages depend on what lies outside the workspace.
SURVEY = File("data/interim/survey")
SOURCE_LISTING = File(f"{SURVEY.place}/source.json")
VECTORS_LISTING = File(f"{SURVEY.place}/vectors.json")
REFERENCE_LISTING = File(f"{SURVEY.place}/reference.json")
STABILITY_LISTING = File(f"{SURVEY.place}/stability.json")
FORGOTTEN_LISTING = File(f"{SURVEY.place}/forgotten.json")
GUIDANCE = File(f"{SURVEY.place}/guidance.json")
STORE_CODE = File(f"{SURVEY.place}/store.code")


def code_of(stage: str) -> File:
    return File(f"{SURVEY.place}/{stage}.code")


@dataclass(frozen=True)
class Workspace:
    """A stage gets one that holds only the files that it `declared`."""

    root: Path
    declared: frozenset[str] | None = None

    @classmethod
    def open(cls, folder: str | Path) -> "Workspace":
        workspace = cls(Path(folder).expanduser().resolve())
        if not workspace.params.is_file():
            raise InputError(
                f"{workspace.root} is not a workspace: it has no params.yaml. "
                "Name a workspace, or make one with `topicmill init DIR`."
            )
        return workspace

    def locate(self, file: File) -> Path:
        if self.declared is not None and file.place not in self.declared:
            raise LookupError(f"This stage uses {file.place}, and must declare it.")
        return self.root / file.place

    @property
    def params(self) -> Path:
        return self.locate(PARAMS)

    @property
    def operations(self) -> Path:
        return self.root / "operations"

    @property
    def comparison(self) -> Path:
        return self.root / "reports" / "compare"

    @property
    def releases(self) -> Path:
        return self.root / "releases"

    @property
    def current_release(self) -> Path:
        return self.releases / "current"

    @property
    def cache(self) -> Path:
        """Files that save time, never change a result, and may be deleted between runs."""
        return self.root / ".topicmill" / "cache"

    @property
    def state(self) -> Path:
        """Locks and records of this machine's runs, which git and DVC do not track."""
        return self.root / ".topicmill" / "state"

    @property
    def last_run(self) -> Path:
        """A plain run's results, from which the first refresh takes its ids."""
        return self.state / "last_run"

    @property
    def erasure(self) -> Path:
        """It exists while `topicmill forget` is unfinished."""
        return self.state / "erasure"

    def require_no_erasure(self) -> None:
        if self.erasure.exists():
            raise InputError(
                f"An erasure was cut short. Finish it with `topicmill forget {self.root}`."
            )
