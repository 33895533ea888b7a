"""Show how a source is read and tokenised, without making a workspace.

It counts every row, and tokenises about the first 16 million characters. It warns of very short
texts, a language that does not match, and pretrained vectors that cover under 70% of the terms.

The JSON has `rows`, `columns`, `all_columns`, `unread`, `examined_rows`, `statuses`, `terms`,
`common_terms`, `languages`, `left_out`, `warnings` and `documents`: the first 20, each with
`doc_id`, `text`, `label`, `date`, `group`, `source_file`, `source_row`, `problem`, `status` and up
to 50 `tokens`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from topicmill.core.formats import FORMAT_VERSION
from topicmill.model.choices import Choice, Chooser
from topicmill.settings.params import Params
from topicmill.text.boilerplate import Boilerplate, LeftOut
from topicmill.text.checks import language_warning, length_warning
from topicmill.text.mix import describe_mix

_SHOWN = 20
_SHOWN_TOKENS = 50
_POOR_COVERAGE = 0.7


def preview(params: Params, base_folder: Path, assignments: Sequence[str] = ()) -> dict[str, Any]:
    """The source under the settings that `init` would choose, given these `--set` options."""
    chooser = Chooser(params, assignments)
    reader, read = chooser.read(base_folder, count_all=True)
    fitted, sample = chooser.fit(read), pl.concat(read.shards)
    params, boilerplate = chooser.params, fitted.preprocessor.boilerplate or Boilerplate()
    status = fitted.rows
    first = (
        sample.drop("cells")
        .head(_SHOWN)
        .with_columns(*status["status", "label", "group"].head(_SHOWN))
    )
    documents = first.with_columns(pl.col("date").cast(pl.String)).drop("split").to_dicts()
    for document, tokens in zip(documents, fitted.preprocessor.words(first["text"]), strict=True):
        document["tokens"] = tokens[:_SHOWN_TOKENS]

    has_text = ~status["status"].is_in(["empty", "unreadable"])
    warnings = [
        *reader.findings.warnings,
        *chooser.warnings,
        language_warning(chooser.mix, params.preprocess.languages),
        not params.embed.sentences and length_warning(status["words"].filter(has_text).to_numpy()),
        _coverage_warning(fitted.preprocessor.vocabulary, params, base_folder),
    ]
    commonest = fitted.vocabulary.sort("count", descending=True, maintain_order=True)
    return {
        "format_version": FORMAT_VERSION,
        "rows": read.rows,
        "columns": reader.findings.columns,
        "all_columns": reader.findings.all_columns,
        "unread": reader.findings.unread,
        "documents": documents,
        "examined_rows": sample.height,
        "statuses": dict(sorted(status["status"].value_counts().rows())),
        "terms": fitted.vocabulary.height,
        "common_terms": commonest["term"].head(_SHOWN).to_list(),
        "languages": chooser.mix,
        "left_out": [item._asdict() for item in boilerplate.left_out],
        "left_out_among": boilerplate.examined,
        "choices": [choice._asdict() for choice in chooser.choices.values()],
        "warnings": [warning for warning in warnings if warning],
    }


def _coverage_warning(terms: list[str], params: Params, base_folder: Path) -> str | None:
    settings = params.embed
    if settings.source == "corpus" or not terms:
        return None
    from topicmill.embeddings.files import read_vectors

    vectors = read_vectors(
        settings.source, terms, file=settings.file, dimensions=settings.dimensions, base=base_folder
    )
    if (covered := float(np.mean(~np.isnan(vectors[:, 0])))) >= _POOR_COVERAGE:
        return None
    return (
        f"Poor vector coverage: {settings.source} has vectors for {covered:.0%} of the terms. "
        "Choose vectors in the text's language, or set embed.source to corpus."
    )


def describe(result: dict[str, Any]) -> str:
    """The preview as text for a terminal."""
    partial = result["examined_rows"] < result["rows"]
    scope = f" (of the first {result['examined_rows']:,} rows)" if partial else ""
    chosen = ", ".join(f"{role} = {name}" for role, name in result["columns"].items())
    statuses = ", ".join(f"{count:,} {name}" for name, count in result["statuses"].items())
    lines = [f"Rows:     {result['rows']:,}"]
    if chosen:
        lines += [f"Columns:  {', '.join(result['all_columns'])}", f"Chosen:   {chosen}"]
    lines += [
        f"Statuses: {statuses}{scope}",
        f"Terms:    {result['terms']:,}{scope}, such as {', '.join(result['common_terms'][:12])}",
    ]
    if result["languages"]:
        lines.append(f"Language: {describe_mix(result['languages'])}")
    left_out = [LeftOut(**item) for item in result["left_out"]]
    lines += [f"Left out: {s}" for s in Boilerplate(left_out, result["left_out_among"]).describe()]
    if result["choices"]:
        lines += ["", "init would choose:", *(f"  {Choice(**c)}" for c in result["choices"])]
    for document in result["documents"][:5]:
        facts = [f"{key} {document[key]}" for key in ("label", "date", "group") if document[key]]
        lines += [
            "",
            "  ".join([document["doc_id"], document["status"], *facts]),
            f"  text:   {_shorten(document['problem'] or document['text'])}",
            f"  tokens: {_shorten(' | '.join(document['tokens']))}",
        ]
    if result["warnings"]:
        lines += ["", *(f"Warning: {warning}" for warning in result["warnings"])]
    # A file's control characters must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _shorten(text: str, width: int = 88) -> str:
    text = " ".join(text[: 10 * width].split())
    return text if len(text) <= width else text[: width - 1] + "…"
