"""A model's topics as a notebook shows them: a table, with a bar for each."""

import polars as pl

from topicmill.report.page import render_part
from topicmill.settings.sections import ReportSettings
from topicmill.text.masking import phrase_masker


def render_topics(topics: pl.DataFrame, settings: ReportSettings) -> str:
    found = topics.filter(model="ecrtm").with_columns(
        pl.col("sure_documents").fill_null(pl.col("documents"))
    )
    total, shown = int(found["documents"].sum()), found.filter(~pl.col("hidden"))
    return render_part(
        "notebook.html",
        topics=shown.sort("sure_documents", descending=True, maintain_order=True).to_dicts(),
        total=max(total, 1),
        other=total - int(found["sure_documents"].sum()),
        mask=phrase_masker(settings.mask_personal_data),
    )
