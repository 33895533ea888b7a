"""A model's topics as a notebook shows them: a table, with a bar for each."""

import polars as pl

from topicmill.model.verdicts import Verdicts
from topicmill.report.page import render_part
from topicmill.report.shares import Shares
from topicmill.settings.params import Params
from topicmill.text.masking import phrase_masker


def render_topics(topics: pl.DataFrame, params: Params, verdicts: Verdicts | None) -> str:
    """Shares by a survey's weights need the `verdicts` on its rows."""
    found = topics.filter(model="ecrtm")
    found = found.with_columns(pl.coalesce("mentioned", "sure_documents", "documents"))
    total = int(found["documents"].sum())
    other = total - int(found.select(pl.coalesce("sure_documents", "documents").sum()).item())
    found = found.with_columns(share=pl.col("mentioned") / max(total, 1))
    other_share, weighted = other / max(total, 1), False
    hidden = found.filter("hidden")["mentioned"].sum()
    if verdicts:
        shares = Shares.of(topics, verdicts.rows, verdicts.passages)
        found, other_share, weighted = shares.topics, shares.unsure_share, shares.weighted
        other, hidden = shares.unsure, shares.hidden
    shown = found.filter(~pl.col("hidden")).sort("general", -pl.col("share"), maintain_order=True)
    return render_part(
        "notebook.html",
        topics=shown.to_dicts(),
        total=total,
        other=other,
        hidden=hidden,
        judged=found["positive"].count() > 0,
        other_share=other_share,
        weighted=weighted,
        has_weights=params.ingest.weight_column is not None,
        mask=phrase_masker(params.report.mask_personal_data),
    )
