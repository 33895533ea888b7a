"""The section of params.yaml that `topicmill compare` reads."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, field_validator

from topicmill.section import Section
from topicmill.workspace.model_settings import MOST_TOPICS

Model = Literal[
    "ecrtm",
    "ica",
    "lda",
    "nmf",
    "km",
    "etm",
    "nstm",
    "wete",
    "wlda",
    "dkm",
    "dkm_entropy",
    "no_ecr",
]


class CompareSettings(Section):
    models: list[Model] = Field(
        ["ecrtm", "lda", "nmf"],
        min_length=1,
        description="Any of ecrtm, ica, lda, nmf, km, etm, nstm, wete, wlda, and ECRTM's ablations "
        "dkm, dkm_entropy and no_ecr.",
    )
    topics: list[Annotated[int, Field(ge=2, le=MOST_TOPICS)]] | None = Field(
        None,
        min_length=1,
        description="Numbers of topics to try. Empty: train_ecrtm.topics, half of it and twice it.",
    )
    seeds: int = Field(3, ge=1, le=100, description="How many seeds. Tests need at least 2.")
    epsilons: list[Annotated[float, Field(ge=1e-4, le=1e4)]] | None = Field(
        None, description="Also run ECRTM with each of these values of ε, such as [0.1, 1]."
    )
    epochs: dict[Model, PositiveInt] | None = Field(
        None, description="Epochs by model, such as {etm: 200}. Empty: each model decides."
    )
    sample: int = Field(
        20_000, ge=100, description="A corpus with more passages than this is compared on a sample."
    )

    @field_validator("models", "topics", "epsilons", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = value.split(",")
        if isinstance(value, list):
            return [item.strip().lower() if isinstance(item, str) else item for item in value]
        return [value] if isinstance(value, int | float) else value

    @field_validator("seeds", mode="before")
    @classmethod
    def _a_count(cls, value: Any) -> Any:
        if isinstance(value, list) or "," in str(value):
            raise ValueError("Say how many seeds there are, such as 3")
        return value

    @field_validator("epochs", mode="before")
    @classmethod
    def _by_model(cls, value: Any) -> Any:
        if value is not None and (not isinstance(value, dict) or None in value.values()):
            raise ValueError("Write it as {etm: 200, wete: 50}, with a space after each colon")
        return value

    @field_validator("epochs")
    @classmethod
    def _trained_in_epochs(cls, epochs: dict[str, int] | None) -> dict[str, int] | None:
        if "ica" in (epochs or {}):
            raise ValueError("ica has no epochs")
        return epochs
