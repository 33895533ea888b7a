"""The text of passages as the sentence model and the namer read it, in training and in scoring."""

from collections.abc import Mapping

import polars as pl

from topicmill.text.masking import Masker, mask_span
from topicmill.text.preprocessor import Preprocessor
from topicmill.workspace.paths import Workspace
from topicmill.workspace.reading import document_texts


def wording(
    preprocessor: Preprocessor, documents: Mapping[int, str], passages: pl.DataFrame
) -> list[str]:
    """One text for each `doc_row`, `start` and `end`. `documents` has whole texts by `doc_row`."""
    spans = passages.select("doc_row", "start", "end").iter_rows()
    return preprocessor.own_text([documents[row][start:end] for row, start, end in spans])


def read_wording(
    workspace: Workspace, preprocessor: Preprocessor, passages: pl.DataFrame
) -> list[str]:
    return wording(preprocessor, document_texts(workspace, passages["doc_row"]), passages)


def masked_wording(
    workspace: Workspace, preprocessor: Preprocessor, passages: pl.DataFrame, mask: Masker
) -> list[str]:
    """Boilerplate is known by its own spelling, so it is taken out before the masking."""
    documents = document_texts(workspace, passages["doc_row"])
    spans = passages.select("doc_row", "start", "end").iter_rows()
    texts = []
    for own, (row, start, end) in zip(
        wording(preprocessor, documents, passages), spans, strict=True
    ):
        is_whole = own == documents[row][start:end]
        texts.append(mask_span(documents[row], start, end, mask) if is_whole else mask(own))
    return texts
