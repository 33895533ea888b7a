"""The text of passages as the sentence model and the namer read it, in training and in scoring."""

from collections.abc import Mapping

import polars as pl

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
