"""From a survey's answers, a document each, back to one row for each respondent."""

import polars as pl

from topicmill.model.corpus import Corpus
from topicmill.sources.surveys import QUESTION

_CELLS = pl.col("cells")
_FIRST_CELL = _CELLS.list.first().struct
_IS_ANSWER = (_FIRST_CELL.field("name") == QUESTION).fill_null(False)


def by_respondent(corpus: Corpus, topics: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """`topics` with its columns once for each question, and which rows come first.

    A row that is no answer, such as an unreadable one, stays a row of its own.
    """
    question = pl.col(QUESTION)
    rows = pl.concat(
        shard.select(
            "source_file",
            "source_row",
            question=pl.when(_IS_ANSWER).then(_FIRST_CELL.field("value")),
        )
        for shard in corpus.documents(with_text=False)
    )
    # A respondent's answers stand together. Two sheets of a file can have a row of one number.
    rows = rows.with_columns(run=pl.struct("source_file", "source_row").rle_id())
    firsts = rows.select((question == question.first().over("run")).fill_null(True)).to_series()
    respondents = firsts.cum_sum() - 1
    columns = []
    for name in rows[QUESTION].drop_nulls().unique(maintain_order=True):
        answers = (rows[QUESTION] == name).arg_true()
        places = answers.clear(int(firsts.sum())).scatter(respondents.gather(answers), answers)
        columns += [values.gather(places).alias(f"{name} {values.name}") for values in topics]
    return pl.DataFrame(columns) if columns else topics, firsts


def as_asked(answers: pl.DataFrame) -> pl.DataFrame:
    """With the cells that their respondents have in the source, under the names that they had."""
    name = pl.element().struct.field("name")
    restored = name.str.replace(rf"(?i)^({QUESTION}) \(2\)$", "${1}")
    own = _CELLS.list.slice(1).list.eval(pl.element().struct.with_fields(restored))
    return answers.with_columns(pl.when(_IS_ANSWER).then(own).otherwise(_CELLS).alias("cells"))
