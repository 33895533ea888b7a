"""The sections of params.yaml that steer training and evaluation."""

from typing import Literal

from pydantic import Field, PositiveFloat

from topicmill.section import Section

MOST_TOPICS = 1000
MOST_COMPONENTS = 100


class EmbedSettings(Section):
    source: str = Field(
        "corpus",
        min_length=1,
        description="corpus trains GloVe on your text. Or a vector file, or a Hugging Face "
        "repository such as stanfordnlp/glove.",
    )
    file: str | None = Field(
        None, description="Which file to read from a repository or a zip that holds several."
    )
    dimensions: int = Field(
        50, ge=2, le=1000, description="Size of the vectors to train, or to take from a GloVe zip."
    )
    join: bool = Field(
        True, description="false: use pretrained vectors alone, without joining the corpus's own."
    )
    sentences: str | None = Field(
        None,
        description="For very short texts: a sentence model for the encoder to read, such as "
        "sentence-transformers/all-MiniLM-L6-v2, or a folder. Needs the `sentences` extra.",
    )


class EcrtmSettings(Section):
    topics: int = Field(50, ge=2, le=MOST_TOPICS, description="How many topics to find.")
    preset: Literal["default", "paper"] = Field(
        "default", description="default, or paper for the published recipe, which is far slower."
    )
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="auto, cpu, cuda.")
    regularizer: Literal["ecr", "dkm", "dkm_entropy", "none"] = Field(
        "ecr", description="What keeps topics apart: ecr, dkm, dkm_entropy or none."
    )
    epochs: int | None = Field(None, ge=1, description="Empty: the preset decides.")
    ecr_weight: float | None = Field(
        None, ge=0, description="The regulariser's weight. Empty: the preset decides."
    )
    cluster_sizes: list[PositiveFloat] | None = Field(
        None, description="Each topic's share of the vocabulary. Empty: equal shares."
    )


class IcaSettings(Section):
    components: int = Field(
        12, ge=2, le=MOST_COMPONENTS, description="How many independent components to find."
    )
    preset: Literal["default", "paper"] = Field(
        "default", description="default, or paper for raw counts of whole documents."
    )
    weighting: Literal["counts", "tfidf", "log_tfidf", "balanced"] | None = Field(
        None, description="counts, tfidf, log_tfidf or balanced. Empty: the preset decides."
    )
    solver: Literal["dcov", "fastica"] = Field(
        "dcov", description="dcov for distance covariance, or fastica, which is quicker."
    )


class EvaluateSettings(Section):
    top_terms: int = Field(
        15, ge=2, le=100, description="How many of a topic's terms are listed and judged."
    )
    reference: str | None = Field(
        None, description="A second corpus to measure coherence against: a file, folder or glob."
    )
    reference_text_column: int | str | None = Field(
        None, description="Its text column. Empty: the obvious one."
    )


class ComputeSettings(Section):
    scheduler: str | None = Field(
        None, description="Empty: this machine. Else a Dask scheduler, as tcp://HOST:8786."
    )
