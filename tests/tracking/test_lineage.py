import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from topicmill.ica.profiles import leanings
from topicmill.model import component_ids
from topicmill.model.component_ids import at_poles
from topicmill.model.matching import Event, correlations, match, topic_similarity
from topicmill.model.memory import still_remembered
from topicmill.settings.sections import PreprocessSettings
from topicmill.text.vocabulary import Earlier, choose_terms
from topicmill.text.words import WordRules

NO_FOUNDERS = pl.DataFrame(schema=dict.fromkeys(["component", "pole", "place"], pl.Int64))


def match_components(old, new, counts, origin):
    scores = leanings(old, counts), leanings(new, counts)
    return component_ids.match_components(*scores, correlations(old, new), origin)


def follow(last, origin=None, by_terms=None):
    """From old × new counts of passages, to the new topics' ids and the events."""
    last = np.array(last, dtype=float)
    origin = last if origin is None else np.array(origin)
    tallies = (np.pad(counts, ((0, 0), (0, 1))) for counts in (last, origin))
    matching = match(*tallies, 0 * last if by_terms is None else np.array(by_terms))
    ids = np.where(matching.parents >= 0, matching.parents, 100 + np.arange(last.shape[1]))
    return ids.tolist(), matching.events(np.arange(len(last)), ids)


@given(st.permutations(range(8)))
def test_renumbered_topics_get_their_ids_back(order):
    assert follow((1 + 90 * np.eye(8))[:, order]) == (list(order), [])


def test_like_terms_do_not_keep_an_id_whose_documents_left():
    ids, events = follow([[140, 0], [140, 0]], by_terms=np.eye(2))
    assert ids[1] == 101
    assert [event.kind for event in events] == ["new", "merged"]


def test_the_larger_part_of_a_split_keeps_the_id():
    ids, events = follow([[30, 70, 0], [0, 0, 50]])
    assert ids == [100, 0, 1]
    assert events == [Event("new", 100, [0]), Event("split", 0, [100, 0])]
    assert [(move["to_id"], move["share"]) for move in events[1].moves] == [(100, 0.3), (0, 0.7)]


def test_the_larger_part_of_a_merge_keeps_the_id():
    assert follow([[40, 0], [60, 5], [0, 50]]) == ([1, 2], [Event("merged", 0, [1])])


def test_a_scattered_topic_retires_and_says_where_most_of_it_went():
    [event] = follow([[10] * 8, *(100 * np.eye(8))])[1]
    assert event == Event("retired", 0, []) and len(event.moves) == 3


def test_small_steps_that_add_up_end_an_id():
    last = [[90, 10], [0, 100]]
    assert follow(last, origin=[[50, 50], [0, 100]])[0] == [0, 1]
    assert follow(last, origin=[[39, 61], [0, 100]])[0] == [100, 1]


def test_a_small_topic_does_not_put_its_id_on_part_of_a_large_one():
    assert follow([[20, 0, 0], [330, 330, 340]])[0] == [100, 101, 102]


def test_a_topic_without_documents_is_followed_by_its_terms():
    assert follow([[50, 0], [0, 0]], by_terms=[[1, 0], [0, 0.9]])[0] == [0, 1]
    assert follow([[50, 0], [0, 0]], by_terms=[[1, 0], [0, 0.2]])[0] == [0, 101]
    assert not topic_similarity(np.zeros((3, 0)), np.zeros((2, 0)), np.zeros(0)).any()


@given(st.integers(0, 10_000), st.integers(2, 12), st.integers(2, 12))
def test_every_id_that_begins_or_ends_is_recorded_once(seed, n_old, n_new):
    last, origin = (100 * np.random.default_rng(seed).random((2, n_old, n_new)) ** 8).round()
    ids, events = follow(last, (last + origin / 2).round())
    assert len(set(ids)) == n_new
    assert [e.topic_id for e in events if e.kind == "new"] == [i for i in ids if i >= 100]
    ended = [e.topic_id for e in events if e.kind in ("retired", "merged")]
    assert ended == sorted(set(range(n_old)) - set(ids))
    assert all(last[i, j] >= 0.4 * last[i].sum() for j, i in enumerate(ids) if i < 100)


def themed(random, n_themes=12):
    """Components that each set one theme against another, and documents on those themes."""
    themes = np.kron(np.eye(n_themes), np.ones(20))
    counts = sparse.csr_array(random.poisson(0.02 + np.repeat(themes, 30, axis=0)))
    return themes[::2] - themes[1::2], counts


@given(st.integers(0, 10_000))
def test_components_get_back_their_order_and_sign_and_a_new_one_fills_the_gap(seed):
    components, counts = themed(random := np.random.default_rng(seed))
    old, new = components[:5], components[[0, 1, 5, 3, 4]] + 0.1 * random.normal(size=(5, 240))
    new = (new * random.choice([-1, 1], (5, 1)))[random.permutation(5)]
    matching, order, signs = match_components(old, new, counts, NO_FOUNDERS)
    assert matching.parents.tolist() == [0, 1, -1, 3, 4]
    restored = new[order] * signs[:, None]
    assert all(np.corrcoef(old[k], restored[k])[0, 1] > 0.9 for k in (0, 1, 3, 4))


def test_documents_fix_the_sign_where_unused_terms_would_swap_it():
    old, counts = themed(random := np.random.default_rng(0))
    unused = 5 * random.normal(size=(6, 100))
    counts = sparse.hstack([counts, sparse.csr_array((counts.shape[0], 100))], format="csr")
    old, new = np.hstack([old, unused]), np.hstack([old, -unused])
    assert np.corrcoef(old[0], new[0])[0, 1] < -0.5
    matching, _, signs = match_components(old, new, counts, NO_FOUNDERS)
    assert (matching.parents.tolist(), signs.tolist()) == ([*range(6)], [1] * 6)


def test_a_component_whose_founders_changed_sides_loses_its_id():
    components, counts = themed(np.random.default_rng(0))
    found, poles, places = at_poles(leanings(components, counts))
    origin = pl.DataFrame([found, np.where(found == 2, -poles, poles), places])
    matching = match_components(components, components, counts, origin)[0]
    assert matching.parents.tolist() == [0, 1, -1, 3, 4, 5]


def witnesses(texts):
    keys = np.random.default_rng(0).integers(0, 2**63, len(texts), dtype=np.uint64)
    return pl.DataFrame({"key": keys, "text_hash": texts}).with_columns(
        age=0, anchor=pl.col("text_hash") < 10
    )


def test_a_window_is_remembered_and_fades_but_for_the_anchors():
    before, sizes = pl.Series(range(1000)), []
    rows = witnesses(before)
    for month in range(1, 7):
        now = pl.Series(range(1000 * month, 1000 * (month + 1)))
        rows, before = still_remembered(rows, before, now, 4), now
        assert still_remembered(rows, now, now, 4).equals(rows)
        sizes.append(rows.height)
    np.testing.assert_allclose(sizes[:4], 1000 * 0.75 ** np.arange(4), rtol=0.1)
    assert sizes[4:] == [10, 10]
    assert still_remembered(rows, now, now, 0).is_empty()


def test_deleted_documents_are_not_remembered():
    before = pl.Series(range(1000))
    for now in (range(500, 1000), range(100, 1500)):
        assert still_remembered(witnesses(before), before, pl.Series(now), 12).is_empty()


def test_an_earlier_term_outlasts_a_higher_threshold_but_not_a_users():
    counts = pl.DataFrame({"term": ["common", "new", "old"], "count": [3000, 2, 2]})
    counts = counts.with_columns(documents="count")
    earlier = Earlier(pl.Series(["old", "gone"]), pl.Series([], dtype=pl.List(pl.String)))

    def chosen(**settings):
        carried = earlier.carried(WordRules(), phrases=False)
        return choose_terms(counts, 3000, PreprocessSettings(**settings), [], 0, carried)["term"]

    assert chosen().to_list() == ["common", "old"]
    assert chosen(min_documents=3).to_list() == ["common"]
