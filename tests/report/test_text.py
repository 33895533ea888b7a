import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup
from scipy import sparse, stats

from topicmill.report.page import for_plotly
from topicmill.report.passages import EXCERPT_CHARACTERS, Passage, choose, excerpt
from topicmill.report.terms import distinctive_terms, keyness

WORDS = ["ant", "bee", "caterpillar", "蜻蜓", "<e>"]


def spans(text):
    return [(*found.span(), WORDS.index(found[0])) for found in re.finditer(r"\S+", text)]


def passage(text, doc_row):
    return Passage(doc_row, text, {term for _, _, term in spans(text)})


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=60), st.integers(1, 9))
def test_an_excerpt_is_whole_words_of_the_text_with_exactly_the_terms_marked(words, times):
    whole = " ".join(words * times)
    pieces = excerpt(whole, spans(whole), {1, 3})
    shown = "".join(text for text, _ in pieces).strip("… ")
    assert f" {shown} " in f" {whole} " and len(shown) <= EXCERPT_CHARACTERS
    marked = [text for text, is_marked in pieces if is_marked]
    assert marked == [word for word in shown.split() if word in ("bee", "蜻蜓")]


def test_an_excerpt_goes_where_the_terms_are():
    whole = "bee " + "ant " * 300 + "bee bee bee " + "ant " * 300
    pieces = excerpt(whole, spans(whole), {1})
    assert sum(is_marked for _, is_marked in pieces) == 3
    assert (pieces[0][0], pieces[-1][0]) == ("… ", " …")


def test_examples_differ_and_come_from_different_documents_first():
    texts = [("ant bee", 0), ("bee ant bee", 1), ("caterpillar", 0), ("蜻蜓", 2)]
    chosen = choose([passage(*pair) for pair in texts], {0, 1, 2}, 5)
    assert [example.text for example in chosen] == ["ant bee", "蜻蜓", "caterpillar"]


COUNTS = np.array([[90, 40, 5, 0, 50], [2, 3, 60, 30, 50], [1, 2, 1, 0, 200]])


def test_keyness_is_the_poisson_g_test_of_a_topic_against_the_rest():
    table = keyness(sparse.csr_array(COUNTS))
    assert table.height == 5
    for topic, term, count, total, lift, evidence in table.rows():
        part = COUNTS[topic].sum() / COUNTS.sum()
        expected = np.array([part, 1 - part]) * total
        test = stats.power_divergence([count, total - count], expected, lambda_="log-likelihood")
        assert (evidence, lift) == pytest.approx((test.statistic, count / expected[0]))
        assert count == COUNTS[topic, term]


def test_distinctive_terms_add_to_the_top_terms():
    table = keyness(sparse.csr_array(COUNTS))
    assert [[*terms] for terms in distinctive_terms(table, [[0], [2], []])] == [[1], [3], []]


def test_a_figures_text_is_escaped_and_its_numbers_are_json():
    figure = {"text": np.array(["<b>&"]), "name": Markup("<br>"), "y": np.array([np.nan, 1 / 3])}
    assert for_plotly(figure) == {"text": ["&lt;b&gt;&amp;"], "name": "<br>", "y": [None, 0.3333]}
