"""`fit`, `load` and `TopicModel`: a thin front over the model, the store and the report."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from topicmill.analysis.counts import mention_batch, score_batch, weight_rows
from topicmill.analysis.drivers import Evidence, fit_drivers
from topicmill.analysis.edition import Edition, make_edition
from topicmill.analysis.ratings import Ratings
from topicmill.core.atomic import write_text
from topicmill.core.garbage import collecting_seldom
from topicmill.core.progress import shown
from topicmill.errors import InputError
from topicmill.model import explanation
from topicmill.model.choices import choose
from topicmill.model.corpus import Corpus
from topicmill.model.curation.file import as_curation
from topicmill.model.explanation import Explanation
from topicmill.model.inputs import as_batches, mark_repeats
from topicmill.model.model import Past
from topicmill.model.names import as_names
from topicmill.model.pupils import taught
from topicmill.model.registry import MODELS
from topicmill.model.reviews.records import as_reviews
from topicmill.model.shelf import Shelf
from topicmill.model.verdicts import Verdicts
from topicmill.model.weighing import read_batch, weigh, weigh_batch, weights_in, with_verdicts
from topicmill.settings.params import Params, flattened, merged
from topicmill.sources.frames import as_source
from topicmill.sources.reader import SourceReader
from topicmill.store.opening import open_model, save_copy
from topicmill.store.schemas import ACCURACY, ASSIGNMENTS, DOCUMENT_TOPICS, MENTIONS

if TYPE_CHECKING:
    from topicmill.ecrtm import ECRTM
    from topicmill.ica import ICATopics
    from topicmill.text.preprocessor import Preprocessor

Texts = Iterable[str | None]
Ids = Iterable[object] | None
Column = str | int | None

logger = logging.getLogger(__name__)


class TopicModel:
    """Both estimators, with all that reading a text needs. Make one with `fit` or `load`.

    It never changes: `update` and `curate` give a new one.
    """

    def __init__(
        self,
        past: Past,
        params: Params,
        corpus: Callable[[], Corpus | None],
        answers: dict[str, str],
        release: str | None = None,
        edition: Edition | None = None,
    ) -> None:
        self._past, self._model, self._params, self._corpus = (
            past,
            past.model,
            params,
            cache(corpus),
        )
        self._answers, self._edition, self.release = answers, edition, release

    @classmethod
    def load(cls, folder: str | Path = ".") -> "TopicModel":
        """Read a release, a saved model, or a workspace's current release or else its last run."""
        return cls(*open_model(Path(folder).expanduser().resolve()))

    def save(self, folder: str | Path) -> None:
        """Write all that `load` needs, laid out as in a release.

        The folder must be new or empty. It gets no text, and a sentence model is named, not copied.
        """
        with _writing(folder) as root:
            save_copy(root, self._past, self._params)

    @property
    def topics(self) -> pl.DataFrame:
        """The rows of topics.parquet."""
        return self._past.topics

    @property
    def assignments(self) -> pl.DataFrame:
        """The rows of assignments.parquet, for the data that it was last given."""
        return pl.DataFrame(ASSIGNMENTS.conform(self.edition.assignments))

    @property
    def reviews(self) -> pl.DataFrame:
        """The rows of reviews.csv."""
        return self._model.lessons.reviews

    @property
    def accuracy(self) -> pl.DataFrame:
        """The rows of accuracy.parquet, for the data that it was last given."""
        return pl.DataFrame(ACCURACY.conform(self.edition.accuracy))

    @property
    def drivers(self) -> pl.DataFrame:
        """The rows of drivers.parquet, for the data that it was last given."""
        verdicts = self.edition.verdicts
        ratings = Ratings.of(verdicts.rows, self._params.ingest)
        return fit_drivers(Evidence.of(verdicts, ratings) if ratings else None)

    @property
    def changes(self) -> dict[str, Any]:
        """The content of changes.json: how it differs from the model that it came from."""
        return self.edition.changes

    @property
    def preprocessor(self) -> "Preprocessor":
        """The rules for words. Its `vocabulary` names the estimators' columns."""
        return self._model.preprocessor

    @property
    def ecrtm(self) -> "ECRTM":
        """The fitted topic model."""
        return self._model.topics.estimator

    @property
    def ica(self) -> "ICATopics":
        """The fitted ICA."""
        return self._model.ica.estimator

    def update(
        self, data: Any, *, full: bool = False, settings: Mapping[str, Any] | None = None
    ) -> "TopicModel":
        """What a refresh would give, if `data` were the source as it now is."""
        params = merged(self._params, settings or {})
        with shown():
            updated = self._next(self._read(data, params), params, {}, full)
            # What the gate would refuse in a workspace.
            if updated._documents < (1 - params.gate.document_loss) * self._documents:
                logger.warning(
                    "The model now has %s documents, against %s before: the data takes the place "
                    "of the old rows. To add rows, give the old ones with them.",
                    f"{updated._documents:,}",
                    f"{self._documents:,}",
                )
        return updated

    def curate(self, edits: Mapping[str, Any], data: Any = None) -> "TopicModel":
        """With these keys of curation.yaml, `names` or `reviews` in place of its own.

        The others stay. `reviews` maps a `doc_id` to all its topics. A saved model holds no rows,
        and needs them as `data`.
        """
        if not isinstance(edits, Mapping):
            raise InputError('Give the edits as a mapping, such as {"merge": [[3, 7]]}.')
        corpus = self._corpus() if data is None else self._read(data, self._params)
        if corpus is None:
            raise InputError(
                "This model's rows are not at hand. Give them, as in curate(edits, data)."
            )
        with shown():
            return self._next(replace(corpus, shelf=corpus.shelf.copy()), self._params, edits)

    def report(self, data: Any, path: str | Path) -> Path:
        """Write the page for these rows, with the topics as they are."""
        from topicmill.report.build import report_in_memory

        with shown():
            page = report_in_memory(
                self._read(data, self._params), self._past, self._params, self._edition
            )
        with _writing(path) as target:
            write_text(target, page)
        return target

    def score(self, texts: Texts, ids: Ids = None) -> pl.DataFrame:
        """Each text's topics, in the columns of assignments.parquet.

        Without `ids`, a text's `doc_id` is its position from 0. None and NaN are empty texts.
        """
        parts = map(self.assign, mark_repeats(as_batches(texts, ids)))
        return pl.concat(pl.DataFrame(ASSIGNMENTS.conform(part)) for part in parts)

    def mentions(self, texts: Texts, ids: Ids = None) -> pl.DataFrame:
        """The stretches that are each about one thing, in the columns of mentions.parquet."""
        parts = (mention_batch(self._model, b) for b in mark_repeats(as_batches(texts, ids)))
        return pl.concat(pl.DataFrame(MENTIONS.conform(part)) for part in parts)

    def weights(self, texts: Texts, ids: Ids = None) -> pl.DataFrame:
        """The mixtures and the signed profiles, in the columns of document_topics.parquet."""
        parts, first_row, registry = [], 0, self._model.registry
        for batch in mark_repeats(as_batches(texts, ids)):
            results = weigh_batch(self._model, batch)
            weights = {model: weights_in(results, registry, model) for model in MODELS}
            parts.append(
                DOCUMENT_TOPICS.conform(weight_rows(batch["doc_id"], first_row, weights, registry))
            )
            first_row += batch.height
        return pl.concat(map(pl.DataFrame, parts))

    def explain(self, text: str) -> Explanation:
        """One text's topics and ICA profile, each with the words behind it."""
        model, batch = self._model, next(mark_repeats(as_batches([text], None)))
        read = read_batch(model, batch)
        sample = model.sample(read.passages)
        results = taught(model, batch, read.passages, weigh(model, *read))
        return explanation.explain(
            model, sample, results, with_verdicts(batch, results, model.registry)
        )

    def assign(self, batch: pl.DataFrame) -> pl.DataFrame:
        """`score` for one batch that `mark_repeats` gave."""
        return score_batch(self._model, batch)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle, as for a Dask worker, has the model and not the rows."""
        past = replace(self._past, read_arrivals=_no_rows)
        return vars(self) | {
            "_past": past,
            "_corpus": type(None),
            "_edition": None,
            "edition": None,
        }

    def __repr__(self) -> str:
        topics = self.topics.filter(model="ecrtm")
        return f"<TopicModel: {topics.height} topics of {self._documents:,} documents>"

    def _repr_html_(self) -> str:
        from topicmill.report.notebook import render_topics

        corpus = None if self._params.ingest.weight_column is None else self._corpus()
        verdicts = Verdicts(self._model, corpus) if corpus else None
        return render_topics(self.topics, self._params, verdicts)

    @property
    def _documents(self) -> int:
        return int(self.topics.filter(model="ecrtm")["documents"].sum())

    def _read(self, data: Any, params: Params) -> Corpus:
        """Onto a copy of its own shelf, so that no text is tokenised, encoded or weighed again."""
        own = self._corpus()
        with as_source(data, params.ingest) as source:
            return Corpus.read(
                SourceReader(source, Path.cwd()), own.shelf.copy() if own else Shelf()
            )

    def _next(
        self, corpus: Corpus, params: Params, edits: Mapping[str, Any], full: bool = False
    ) -> "TopicModel":
        arranged, own = self._model.arrangement, dict(edits)
        names = as_names(own.pop("names") or {}) if "names" in own else arranged.names
        reviews = self.reviews
        if "reviews" in own:
            reviews = as_reviews(own.pop("reviews"), Verdicts(self._model, corpus))
        curation = replace(as_curation(arranged.edits | own), reviews=reviews)
        past = replace(self._past, full=full, edit_keys=curation.keys)
        home, answers = self._model.embedding.sentences.home, self._answers
        return _of(
            make_edition(corpus, params, curation, names, past, answers, home), params, answers
        )

    @cached_property
    def edition(self) -> Edition:
        """All the results for the data that it was last given."""
        if not self._edition and self._corpus() is None:
            raise InputError("This model's rows are not at hand. Use score(texts) or update(data).")
        return self._edition or self.curate({}).edition


def fit(
    data: Any,
    *,
    text_column: Column | list[str | int] = None,
    id_column: Column = None,
    date_column: Column = None,
    group_column: Column | list[str | int] = None,
    rating_column: Column = None,
    topics: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> TopicModel:
    """The model that `init` and `refresh` would give, with no folder, git, DVC or Prefect.

    `data` is a list of texts, a pandas or Polars frame, or a path. `settings` has the keys of
    params.yaml, nested or with dots.

    >>> model = fit(reviews, text_column="comment")  # doctest: +SKIP
    """
    columns = {"text": text_column, "id": id_column, "date": date_column, "group": group_column}
    columns["rating"] = rating_column
    given = {f"ingest.{role}_column": name for role, name in columns.items()} | {
        "train_ecrtm.topics": topics
    }
    given = flattened(settings or {}) | {
        key: value for key, value in given.items() if value is not None
    }
    params, home = merged(Params(), given), Path.cwd()
    with shown(), collecting_seldom():
        with as_source(data, params.ingest) as source:
            for role in columns.keys() - {"text"}:
                if columns[role] is not None and getattr(source, f"{role}_column") is None:
                    raise InputError(f"A list has no columns. For {role}_column, give a frame.")
            chosen = choose(params.model_copy(update={"ingest": source}), given, home)
            corpus = Corpus.read(SourceReader(chosen.ingest, home), Shelf())
        named = data if isinstance(data, str | Path) else "the data"
        params, answers = merged(chosen, {"ingest.source": str(named)}), dict[str, str]()
        return _of(
            make_edition(corpus, params, as_curation({}), {}, None, answers, home), params, answers
        )


def _of(edition: Edition, params: Params, answers: dict[str, str]) -> TopicModel:
    verdicts = edition.verdicts
    corpus = verdicts.corpus
    for kind, recipe in verdicts.recipes.items():
        corpus.shelf.keep_only(kind, [recipe])
    return TopicModel(
        edition.as_past("the last model"), params, lambda: replace(corpus), answers, edition=edition
    )


@contextmanager
def _writing(path: str | Path) -> Iterator[Path]:
    try:
        yield Path(path).expanduser()
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error


def _no_rows(_: object) -> pl.DataFrame:
    raise InputError("A pickled model can only score. To update one, keep it with `save`.")


load = TopicModel.load
