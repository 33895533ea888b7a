"""Which of a row's own columns become groups and means, and which rows a large page holds."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import planted_rows
from topicmill.model.corpus import Corpus
from topicmill.model.shelf import Shelf
from topicmill.report import library
from topicmill.report.columns import read_columns
from topicmill.settings.params import Params, override
from topicmill.sources.frames import as_source
from topicmill.sources.reader import SourceReader
from topicmill.text.identity import keys_of_passages, text_hashes


def ingested(*settings, **columns):
    rows = [
        row | {name: str(value(number)) for name, value in columns.items()}
        for number, row in enumerate(planted_rows(120))
    ]
    params = override(Params(), ("ingest.id_column=id", *settings))
    with as_source(pl.DataFrame(rows), params.ingest) as source:
        corpus = Corpus.read(SourceReader(source, Path()), Shelf())
    return SimpleNamespace(corpus=corpus, params=params, documents=corpus.rows, ratings=None)


def columns_of(results):
    found = read_columns(results)
    groupings = {values.name: values.to_list() for values in found.groupings if values.count()}
    return groupings, {values.name: values.to_list() for values in found.numbers}


def test_categories_and_quantities_are_told_from_ids_dates_and_names():
    results = ingested(
        "ingest.group_column=[Product, region]",
        product=lambda n: "ab"[n % 2],
        region=lambda n: ["North", "North", " north.", ""][n % 4],
        stars=lambda n: "N/A" if n == 7 else n % 5,
        customer=lambda n: f"Customer {n // 2}",
        ticket=lambda n: 5000 + n,
        phone=lambda n: 4155550100 + n % 40,
        postcode=lambda n: 10115 + n % 40,
        customerId=lambda n: n % 40,
        closed=lambda n: f"2024-03-0{1 + n % 3}",
    )
    groupings, numbers = columns_of(results)
    assert [*groupings] == ["product", "region", "product and region", "theme", "stars"]
    assert groupings["product and region"][:4] == ["a · North", "b · North", "a · North", None]
    assert [*numbers] == ["stars"] and numbers["stars"][5:9] == [0, 1, None, 3]


@pytest.mark.parametrize(
    ("header", "values"),
    [
        *((header, ["Qx", "Zy"]) for header in ("customer_name", "agent", "assignedTo", "Name")),
        ("agent_id", ["11", "12"]),
        ("c1", ["Priya Nair", "Tom Okafor", "Zoë Müller"]),
        ("team", ["Sarah", "Ahmed", "Xq"]),
        ("c1", ["Lee, Ann", "Haddad, Omar"]),
        ("c1", ["J. Qwertz", "Dr Xyzzy"]),
        ("c1", ["Smith", "Jones", "Kowalski"]),
        ("c1", ["maria.lopez", "john.smith"]),
        ("c1", ["王伟", "李秀英", "张敏"]),
        ("c1", ["a@example.org", "b@example.org"]),
    ],
)
def test_a_column_of_people_is_shown_only_if_a_setting_names_it(header, values):
    column = {header: lambda n: values[n % len(values)]}
    assert columns_of(ingested(**column))[0].keys() == {"theme"}
    for setting in ("group_column", "keep_columns"):
        assert header in columns_of(ingested(f"ingest.{setting}=[{header}]", **column))[0]


def test_other_columns_are_not_taken_for_people():
    columns = {
        "customer_type": ["New", "Returning"],
        "product_name": ["Credit Card", "Home Loan", "Savings"],
        "city": ["New York", "Leeds", "Paris", "Berlin"],
        "region": ["North", "South", "East", "West"],
        "place": ["Ward 1", "Ward 2", "Ward 12"],
        "doctor": ["1", "2", "3"],
        "verdict": ["Good", "Fair", "Poor"],
    }
    found = ingested(**{k: lambda n, v=v: v[n % len(v)] for k, v in columns.items()})
    assert [*columns_of(found)[0]] == ["theme", *columns]


def test_a_position_counts_the_texts_column_too():
    found = ingested("ingest.group_column=[3, 5]", blank=lambda n: "", agent=lambda n: "AB"[n % 2])
    assert "agent" in columns_of(found)[0]


def test_numbers_are_read_as_people_write_them():
    written = {
        "plain": ["1234.5", "-2", ".5"],
        "english": ["$1,234.50", "-2", "0.5"],
        "german": ["1.234,50 €", "−2", "0,5"],
        "french": ["1\u202f234,5", "-2 %", "0,50"],
    }
    results = ingested(**{k: lambda n, v=v: v[n % 3] for k, v in written.items()})
    found = {name: values[:3] for name, values in columns_of(results)[1].items()}
    assert found == {name: [1234.5, -2, 0.5] for name in written}


def test_without_text_only_the_columns_that_the_settings_name_are_shown():
    settings = ("report.include_text=false", "ingest.group_column=theme")
    results = ingested(*settings, agent=lambda n: "AB"[n % 2], pay=lambda n: n % 7)
    groupings, numbers = columns_of(results)
    assert ([*groupings], numbers) == (["theme"], {})


def test_a_change_in_another_column_is_a_change_of_the_corpus():
    def digest(**columns):
        return ingested(**columns).corpus.digest()

    first = digest(stars=lambda n: n % 5, region=lambda n: "North")
    assert first == digest(stars=lambda n: n % 5, region=lambda n: "North")
    assert first != digest(stars=lambda n: n % 5 + (n == 60), region=lambda n: "North")


def drawn_of(sizes, seed):
    texts = pl.Series(range(len(sizes))).cast(pl.String) + f" of draw {seed}"
    order = np.argsort(keys_of_passages(text_hashes(texts), 0))
    return np.sort(order[library.that_fit(sizes[order])])


@given(st.integers(0, 1000), st.sampled_from([10, 5000, 900_000]))
def test_a_sample_fits_and_is_everything_if_that_fits(seed, size):
    sizes = np.random.default_rng(seed).integers(1, size, 2000)
    drawn = drawn_of(sizes, seed)
    assert sizes[drawn].sum() <= library.MOST_BYTES and pl.Series(drawn).is_sorted()
    assert (len(drawn) == len(sizes)) == (sizes.sum() <= library.MOST_BYTES)


def test_a_sample_favours_neither_short_nor_early_documents():
    sizes = np.tile([100, 900], 100_000)
    drawn = drawn_of(sizes, 0)
    assert (sizes[drawn].mean(), drawn.mean()) == pytest.approx((500, 100_000), rel=0.02)
