"""Show how a source is read and tokenised, without making a workspace."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from topicmill.core.formats import FORMAT_VERSION
from topicmill.settings.params import Params
from topicmill.sources.reader import SourceReader
from topicmill.text.checks import language_warning, length_warning
from topicmill.text.preprocessing import Preprocessing

_SHOWN = 20
_SHOWN_TOKENS = 50
# Every row is read and counted. Only this much text is tokenised, so that the answer is quick.
_TOKENISED_CHARACTERS = 16_000_000
_POOR_COVERAGE = 0.7


def preview(params: Params, base_folder: Path) -> dict[str, Any]:
    reader = SourceReader(params.ingest, base_folder, quiet=True)
    shards: list[pl.DataFrame] = []
    rows = characters = 0
    for batch in reader.batches():
        rows += batch.num_rows
        if characters < _TOKENISED_CHARACTERS:
            shards.append(pl.DataFrame(batch))
            characters += int(shards[-1]["text"].str.len_chars().sum())
    sample = pl.concat(shards)
    with TemporaryDirectory() as cache:
        fitted = Preprocessing(
            lambda shard, columns: shards[shard].select(columns),
            len(shards),
            params.preprocess,
            params.seed,
            Path(cache),
            reader.vocabulary,
            topics=params.train_ecrtm.topics,
        )
        for _ in fitted.passages():
            pass
    status = fitted.status()
    first = sample.head(_SHOWN).with_columns(status=status["status"].head(_SHOWN))
    documents = first.with_columns(pl.col("date").cast(pl.String)).drop("split").to_dicts()
    for document, tokens in zip(documents, fitted.preprocessor.words(first["text"]), strict=True):
        document["tokens"] = tokens[:_SHOWN_TOKENS]

    has_text = ~status["status"].is_in(["empty", "unreadable"])
    warnings = [
        *reader.findings.warnings,
        not reader.vocabulary and language_warning(sample["text"], params.preprocess.language),
        length_warning(status["words"].filter(has_text).to_numpy()),
        fitted.vocabulary.is_empty() and "No word is left after the filters, so a run would stop.",
        _coverage_warning(fitted.preprocessor.vocabulary, params, base_folder),
    ]
    commonest = fitted.vocabulary.sort("count", descending=True, maintain_order=True)
    return {
        "format_version": FORMAT_VERSION,
        "rows": rows,
        "columns": reader.findings.columns,
        "all_columns": reader.findings.all_columns,
        "documents": documents,
        "examined_rows": sample.height,
        "statuses": dict(sorted(status["status"].value_counts().rows())),
        "terms": fitted.vocabulary.height,
        "common_terms": commonest["term"].head(_SHOWN).to_list(),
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
