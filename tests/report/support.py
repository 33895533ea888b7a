"""Models and pages that are made in memory."""

import html

import polars as pl

import topicmill
from tests.support import SMALL_RUN
from topicmill.model.tails import distribution_table
from topicmill.report.packing import unpacked
from topicmill.report.results import Results
from topicmill.settings.params import Params, override
from topicmill.store.parts import find_corpus

QUICK_RUN = (*SMALL_RUN, "train_ica.solver=fastica")


def as_mapping(settings):
    """`--set` options, as `fit` and `update` take them."""
    values = override(Params(), settings).model_dump()
    keys = (setting.partition("=")[0].split(".") for setting in settings)
    return {f"{section}.{name}": values[section][name] for section, name in keys}


def fitted(data, *settings, base=QUICK_RUN):
    """`data` is a list of rows, a frame or a path."""
    data = pl.DataFrame(data, infer_schema_length=None) if isinstance(data, list) else data
    return topicmill.fit(data, settings=as_mapping((*base, *settings)))


def results_of(model):
    edition, params = model.edition, model._params
    tails = distribution_table(edition.verdicts.model.ica, params.seed)
    return Results(edition.verdicts, edition.topics, edition.changes, tails, params)


def documents_of(workspace):
    return pl.concat(find_corpus(workspace, workspace).documents())


def content_of(page):
    """Without its scripts' code, as unescaped text and markup."""
    return html.unescape(unpacked(page[page.index("<main") : page.index("</main>")]))
