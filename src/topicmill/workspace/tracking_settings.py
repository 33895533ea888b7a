"""The sections of params.yaml that steer refreshes."""

from pydantic import Field

from topicmill.section import Section


class DriftSettings(Section):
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
    keep_releases: int = Field(10, ge=2, description="Older releases are deleted.")
    stale_after_hours: float = Field(
        192, gt=0, description="Warn when no refresh has succeeded for this long."
    )
