"""Every section of params.yaml."""

import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from topicmill.settings.languages import language_code
from topicmill.settings.urls import without_secrets

MOST_TERMS = 200_000
MOST_TOPICS = 1000
MOST_COMPONENTS = 100
PATTERN_FIELD = re.compile(r"\{(\w*)\}")

Column = int | str
Contender = Literal[
    "ecrtm", "ica", "lda", "nmf", "km", "etm", "nstm", "wete", "wlda",
    "dkm", "dkm_entropy", "no_ecr",
]  # fmt: skip


class Section(BaseModel):
    """Give each field a default and a `description`, which becomes its comment in params.yaml."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,  # A refused value may be a password, and tracebacks are logged.
    )


class IngestSettings(Section):
    """Where the rows are, and how to read them."""

    # Columns that a table may lack, though they are set.
    optional_roles: ClassVar[tuple[str, ...]] = ()

    source: str | None = Field(
        None,
        description="A file, folder or glob, or a URL such as s3://bucket/exports/, "
        "sqlite:///tickets.db or postgresql://host/db. Empty: the sample.",
    )
    query: str | None = Field(
        None, description="For a database: a SELECT, or a table's name. Empty: its only table."
    )
    text_column: Column | list[Column] | None = Field(
        None,
        description="By name or by position from 1. A list, as [subject, body], is joined. "
        "Empty: the obvious one.",
    )
    questions: list[Column] | None = Field(
        None,
        description="In place of text_column: a survey's open questions, as [Q4, Q7]. Each answer "
        "is a document.",
    )
    id_column: Column | None = Field(None, description="Empty: ids are derived.")
    label_column: Column | None = Field(None, description="Known classes, for evaluation.")
    date_column: Column | None = Field(None, description="For shares over time.")
    group_column: Column | list[Column] | None = Field(
        None, description="For shares by group. Of a list, the first is the row's group."
    )
    weight_column: Column | None = Field(None, description="A survey's weights.")
    rating_column: Column | None = Field(
        None, description="Stars, a score from 0 to 10, or a scale in words."
    )
    rating_scale: list[int | float | str] | None = Field(
        None,
        description="The worst rating and the best, as [1, 5] or [5, 1], or every word from the "
        "worst to the best. Other values are no ratings. Empty: worked out.",
    )
    conversation_column: Column | None = Field(
        None, description="Rows that have the same id here are joined into one document."
    )
    speaker_column: Column | None = Field(
        None, description="Who wrote each row. Empty: the column that has the speakers."
    )
    speakers: list[str] | None = Field(
        None, description="Whose words count in a conversation, as [customer]. Empty: everyone's."
    )
    keep_columns: list[Column] | None = Field(
        None,
        description="The other columns to keep with each row, as [region, rating]. []: none. "
        "Empty: all.",
    )
    header: bool | None = Field(None, description="false: the table has no header row.")
    date_format: str | None = Field(
        None,
        description='day_first, month_first, or a pattern such as "%d/%m/%Y". '
        "Empty: worked out from the dates.",
    )
    path_pattern: str | None = Field(
        None,
        description='Takes label, group and date from file paths, as in "{date}-{group}.txt". '
        "Empty: a document's subfolder is its label.",
    )
    sheet: Column | None = Field(
        None,
        description="A workbook's sheet, by name or position. Empty: the longest, and all that "
        "have its columns.",
    )
    separator: str | None = Field(None, description="One character, or tab. Empty: detected.")
    encoding: str | None = Field(
        None, description="Empty: UTF-8, UTF-16 or Windows-1252, detected."
    )
    format: Literal["csv", "json", "jsonl", "lines", "text"] | None = Field(
        None,
        description="csv, json, jsonl, lines (a document per line) or text (a document per file). "
        "Empty: by file extension.",
    )

    @property
    def groups(self) -> list[Column]:
        named = self.group_column
        return named if isinstance(named, list) else [] if named is None else [named]

    @property
    def texts(self) -> list[Column]:
        named = self.questions or self.text_column
        return named if isinstance(named, list) else [] if named is None else [named]

    def column_for(self, role: str) -> Column | None:
        return next(iter(self.groups), None) if role == "group" else getattr(self, f"{role}_column")

    _source_without_secrets = field_validator("source")(without_secrets)

    @field_validator("keep_columns", "speakers", mode="before")
    @classmethod
    def _column_list(cls, value: Any) -> Any:
        if type(value) in (str, int, bool):
            return [name.strip() for name in str(value).split(",")]
        # As for a column such as `is_customer`.
        return [str(v) if type(v) is bool else v for v in value] if type(value) is list else value

    @field_validator("rating_scale")
    @classmethod
    def _distinct_steps(cls, steps: list[Any] | None) -> list[Any] | None:
        if steps and not 1 < len(steps) == len({*steps}):
            raise ValueError("Give the worst rating and the best, as [1, 5], or each word once")
        return steps or None

    @field_validator("questions", mode="before")
    @classmethod
    def _question_list(cls, value: Any) -> Any:
        return [value] if value and type(value) in (str, int) else value or None

    @model_validator(mode="after")
    def _answers_or_conversations(self) -> "IngestSettings":
        if self.questions and (self.speakers or self.conversation_column is not None):
            raise ValueError("questions cannot be set with conversation_column or speakers")
        return self

    @field_validator(
        *("text_column", "id_column", "label_column", "date_column", "group_column"),
        *("weight_column", "conversation_column", "speaker_column", "speakers"),
        "rating_column",
    )
    @classmethod
    def _blank_is_unset(cls, value: Any) -> Any:
        return None if value in ("", []) else value

    @field_validator("separator")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value in ("tab", r"\t"):
            return "\t"
        if value is not None and (len(value) != 1 or value in '"\r\n'):
            raise ValueError("Give one character, or the word tab")
        return value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            " ".encode(value or "utf-8")
        except LookupError as error:
            raise ValueError("Name an encoding, such as utf-8, cp1251 or gb18030") from error
        return value

    @field_validator("date_format")
    @classmethod
    def _date_pattern(cls, value: str | None) -> str | None:
        if value and value not in ("day_first", "month_first") and "%" not in value:
            raise ValueError("Write day_first, month_first, or a pattern such as %d/%m/%Y")
        return value

    @field_validator("path_pattern")
    @classmethod
    def _known_fields(cls, value: str | None) -> str | None:
        fields = PATTERN_FIELD.findall(value or "")
        if value and not (0 < len(fields) == len({"label", "group", "date"} & set(fields))):
            raise ValueError(
                "Use {label}, {group} or {date}, each at most once, and * for the rest"
            )
        return value


class ScoringSettings(IngestSettings):
    """For new documents, which often have no label yet."""

    optional_roles = ("id", "label", "date", "group", "weight", "rating", "conversation", "speaker")


class PreprocessSettings(Section):
    """Which words count."""

    language: str | list[str] = Field(
        "en",
        description="An ISO 639-1 code, which picks the stop words. none: no stop words. "
        "With a list, as [en, de], each row gets its own language's.",
    )
    drop_boilerplate: bool = Field(
        False,
        description="true: leave out quoted replies, signatures, footers, templates and "
        "placeholders.",
    )
    stop_words: list[str] = Field([], description="More words to leave out, as [acme, regards].")
    keep_words: list[str] = Field(
        [], description='Words and phrases that no filter removes, as [ai, "c++", "credit card"].'
    )
    lemmas: bool = Field(False, description="true: count words under their dictionary form.")
    phrases: bool = Field(False, description='true: find phrases, such as "credit card".')
    keep_codes: bool = Field(False, description="true: keep words with digits, such as 2FA.")
    min_length: int | None = Field(
        None, ge=1, description="The shortest word to keep. Empty: what suits the script."
    )
    max_terms: int = Field(
        10_000, ge=2, le=MOST_TERMS, description="The vocabulary's largest size."
    )
    min_documents: int | None = Field(
        None, ge=1, description="A term must be in this many documents. Empty: by corpus size."
    )
    max_document_share: float = Field(
        1.0, gt=0, le=1, description="Drop terms that are in more than this share of documents."
    )
    passage_words: int = Field(
        100, ge=10, description="Long documents are cut into passages of about this many words."
    )
    by_clause: bool | None = Field(
        None,
        description="true: find topics among the clauses of short texts. false: among whole "
        "texts. Empty: by clause if most texts have several subjects.",
    )
    held_out: float = Field(
        0.1, ge=0, le=0.9, description="The share of documents kept from training, for evaluation."
    )

    @property
    def languages(self) -> list[str]:
        return [self.language] if isinstance(self.language, str) else self.language

    @field_validator("language", mode="before")
    @classmethod
    def _known_language(cls, value: Any) -> str | list[str]:
        names = value.split(",") if isinstance(value, str) else value
        names = names if isinstance(names, list) and names else [names]
        # YAML 1.1 reads Norwegian's `no` as false.
        codes = list(dict.fromkeys(language_code("no" if n is False else str(n)) for n in names))
        return codes if len(codes) > 1 else codes[0]

    @field_validator("stop_words", "keep_words", mode="before")
    @classmethod
    def _word_list(cls, value: Any) -> Any:
        words = value.split(",") if isinstance(value, str) else value or []
        if not isinstance(words, list):
            return words
        return [text for word in words if (text := str(word).strip())]


class EmbedSettings(Section):
    """Word and sentence vectors."""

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
        description="For short texts: a sentence model, such as "
        "sentence-transformers/all-MiniLM-L6-v2. NAME, NAME@REVISION or a folder.",
    )
    static: bool = Field(
        False, description="true: sum that model's word vectors. Far faster, and less accurate."
    )


class SentimentSettings(Section):
    """Praise and complaints."""

    enabled: bool = Field(
        False, description="true: judge each mention as positive, negative or neutral."
    )
    teacher: str | None = Field(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        description="A classifier that labels a sample of English texts, once. NAME, "
        "NAME@REVISION or a folder. Empty: none, which is a little less accurate.",
    )


class EcrtmSettings(Section):
    """The topic model."""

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
    """The second model, which finds scales on which texts differ."""

    components: int = Field(
        12, ge=2, le=MOST_COMPONENTS, description="How many independent components to find."
    )
    preset: Literal["default", "paper"] = Field(
        "default", description="default, or paper for raw counts of whole documents."
    )
    weighting: Literal["counts", "tfidf", "log_tfidf", "balanced"] | None = Field(
        None,
        description="counts, tfidf, log_tfidf or balanced, to learn from counts even with a "
        "sentence model. Empty: the preset decides.",
    )
    solver: Literal["dcov", "fastica"] = Field(
        "dcov", description="dcov for distance covariance, or fastica, which is quicker."
    )


class EvaluateSettings(Section):
    """How the models are measured."""

    top_terms: int = Field(
        15, ge=2, le=100, description="How many of a topic's terms are listed and judged."
    )
    reference: str | None = Field(
        None, description="A second corpus to measure coherence against: a file, folder or glob."
    )
    reference_text_column: int | str | None = Field(
        None, description="Its text column. Empty: the obvious one."
    )

    _reference_without_secrets = field_validator("reference")(without_secrets)


class LanguageModelSettings(Section):
    """Names and summaries from a language model."""

    url: str | None = Field(
        None,
        description="An OpenAI-compatible server for names and summaries, as "
        "http://localhost:8080/v1. It is sent some of your texts, and any key in "
        "TOPICMILL_LLM_KEY. Empty: names are phrases.",
    )
    model: str | None = Field(None, description="The model's name, as that server knows it.")
    timeout: float = Field(60, gt=0, description="Seconds to wait for each answer.")

    @field_validator("url")
    @classmethod
    def _without_secrets(cls, value: str | None) -> str | None:
        if value and re.search(r"[@#]|\?(?!api-version=[\w.-]+$)", value):
            raise ValueError(
                "It may hold no password, and no query but api-version, since settings are "
                "committed and published. Put the key in the environment variable TOPICMILL_LLM_KEY"
            )
        if value and not re.fullmatch(r"https?://[^\s/]\S*", value):
            raise ValueError("Write it as http://localhost:8080/v1")
        return value or None

    @model_validator(mode="after")
    def _names_a_model(self) -> "LanguageModelSettings":
        if self.url and not self.model:
            raise ValueError("With a url, set language_model.model too")
        return self


class ReportSettings(Section):
    """The report."""

    title: str | None = Field(None, description="The report's heading. Empty: the source's name.")
    include_text: bool = Field(
        True, description="false: leave out all passages, document ids and file names."
    )
    mask_personal_data: bool = Field(
        True,
        description="Mask personal data, such as people's names, addresses and phones, in "
        "pages, names and messages. false: for public text, such as news.",
    )
    examples: int = Field(5, ge=1, le=20, description="How many passages to show for each topic.")
    period: Literal["day", "week", "month", "quarter", "year"] | None = Field(
        None,
        description="Of trends and topic_counts.parquet: day, week, month, quarter or year. "
        "Empty: by the span of the dates.",
    )


class CompareSettings(Section):
    """For `topicmill compare`."""

    models: list[Contender] = Field(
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
    epochs: dict[Contender, PositiveInt] | None = Field(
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


class DriftSettings(Section):
    """How large a change must be to raise an alert."""

    false_discovery_rate: float = Field(
        0.02, gt=0, lt=1, description="The share of alerts on shares that may be due to chance."
    )
    least_change: float = Field(
        0.01, ge=0, lt=1, description="A share must move this much: 0.01 is one point in 100."
    )
    least_ratio: float = Field(
        1.5, ge=1, description="A topic's share must also grow or shrink by this factor."
    )
    least_term_ratio: float = Field(
        3.0, ge=1, description="The same for the share of documents that hold a term."
    )


class GateSettings(Section):
    """When a refresh is refused."""

    document_loss: float = Field(
        0.3, ge=0, le=1, description="Refuse if more than this share of the documents is gone."
    )
    unreadable_jump: float = Field(
        0.25,
        ge=0,
        le=1,
        description="Refuse if the new rows' share of unreadable or blank ones is this much "
        "above the release's.",
    )
    known_words_fall: float = Field(
        0.5,
        ge=0,
        le=1,
        description="Refuse if the share of words that the release knows is lower by this "
        "fraction in the new documents.",
    )
    length_fall: float = Field(
        0.7,
        ge=0,
        le=1,
        description="Refuse a file whose new texts are shorter by this fraction than any earlier "
        "file's.",
    )
    template_share: float = Field(
        0.15,
        ge=0,
        le=1,
        description="Refuse a file if more than this share of its new texts follow new templates.",
    )
    least_diversity: float = Field(
        0.4,
        ge=0,
        le=1,
        description="Refuse if the distinct top terms are under this share of the most possible.",
    )
    largest_topic: float = Field(
        0.95, ge=0, le=1, description="Refuse if one topic takes more than this share of passages."
    )
    coherence_fall: float = Field(
        0.08, ge=0, description="Refuse if mean NPMI is this much below the release's."
    )
    fit_fall: float = Field(
        0.3, ge=0, description="Refuse if held-out fit is lower by this fraction of the release's."
    )


class RefreshSettings(Section):
    """Releases, and a source that holds only recent rows."""

    keep_releases: int = Field(10, ge=2, description="Older releases are deleted.")
    remember: int = Field(
        12,
        ge=0,
        description="If the source holds only recent documents: for how many refreshes a sample "
        "of the older ones still shapes the topics.",
    )
    stale_after_hours: float = Field(
        192, gt=0, description="Warn when no refresh has succeeded for this long."
    )


class ComputeSettings(Section):
    """A Dask cluster. These change no result."""

    scheduler: str | None = Field(
        None, description="Empty: this machine. Else a Dask scheduler, as tcp://HOST:8786."
    )
    bucket: str | None = Field(
        None,
        pattern=r"^\w+://[^@?]+$",
        description="For workers with no shared disk: where shards pass, as s3://BUCKET/FOLDER.",
    )

    @property
    def scheduler_with_disk(self) -> str | None:
        """For work whose files a worker must open itself."""
        return None if self.bucket else self.scheduler
