import numpy as np
import pytest
from playwright.sync_api import expect

from tests.report.awkward import MARKUP
from topicmill.comparison.conclusions import suggest_topics, summarise
from topicmill.comparison.trial import Outcome
from topicmill.report.comparison import Findings, describe, render_comparison

GEOMETRY = {
    "separation": 0.5,
    "cluster_sizes": [0.25, 0.75],
    "word_points": [[0, 1], [1, 0], [1, 1]],
    "topic_points": [[0, 0], [1, 2]],
}
# LDA is clearly worse on C_V, clearly better on NMI, and level on diversity.
MEANS = {"ecrtm": (0.6, 0.3, 0.9), "lda": (0.3, 0.6, 0.9)}


def findings(counts, seeds, now=2):
    grid = {
        (model, topics): [
            {"c_v": c_v + noise, "nmi": nmi + noise, "td_strict": td + noise, "quality": topics}
            for noise in 0.01 * np.arange(seeds)
        ]
        for topics in counts
        for model, (c_v, nmi, td) in MEANS.items()
    }
    summaries = summarise(grid, "ecrtm")
    return Findings(
        summaries=summaries,
        reference="ecrtm",
        suggestion=suggest_topics(summaries, "ecrtm"),
        shown_topics=2,
        current_sizes={"ecrtm": now, "ica": 3},
        first_runs={
            cell: Outcome([[0, 1], [1, 2]], {}, 7, 1.0, GEOMETRY if cell[0] == "ecrtm" else None)
            for cell in grid
        },
        seconds=dict.fromkeys(grid, 1.0),
        terms=np.array([MARKUP, "b", "c"], dtype=object),
        stability=[{"model": "ecrtm", "topic_id": 0, "terms": [MARKUP], "stability": 0.25}],
        refusals=[],
        documents=100,
    )


def test_the_text_says_when_the_best_count_is_at_the_edge():
    assert "4 topics. That is the most that was tried" in describe(findings([2, 4], 3))
    assert "two or more" in describe(findings([2], 3))


def test_the_advice_names_the_setting_unless_it_is_set_already():
    assert "set train_ecrtm.topics to 4 in params.yaml" in describe(findings([2, 4], 3))
    assert describe(findings([2, 4], 3, now=4)).endswith("Keep your 4 topics.")


@pytest.mark.integration
@pytest.mark.parametrize(("counts", "seeds"), [([2, 4], 3), ([2], 1)])
def test_the_page_draws_and_gives_each_verdict_its_direction(open_page, tmp_path, counts, seeds):
    path = tmp_path / "index.html"
    path.write_text(render_comparison(findings(counts, seeds)), encoding="utf-8")
    page = open_page(path, width=390)
    page.locator(".chart.drawn").nth(page.locator(".chart").count() - 1).wait_for()
    setting = page.locator("h1 + #advice pre")
    expect(setting).to_be_in_viewport()
    expect(setting).to_have_text(
        "train_ecrtm: topics: 4" if seeds > 1 else "compare: topics: [2, 4]"
    )
    verdicts = page.locator("#verdicts tbody td").all_inner_texts()
    assert verdicts == (["C_V", "NMI", "Diversity"] if seeds > 1 else [])
    assert ("▲" in page.locator("table.scores").first.inner_text()) == (seeds > 1)
    assert MARKUP in page.locator("#stability").text_content()
    assert MARKUP in page.locator("#samples").text_content()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
