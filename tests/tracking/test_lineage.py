import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from topicmill.changes.matching import Event, match, match_components, topic_similarity

BLOCKS = np.kron(np.eye(8), np.ones(10))


def topics(*groups):
    """Each topic owns some blocks of terms, and the unowned terms are shared out evenly."""
    owned = np.array([BLOCKS[list(group)].sum(axis=0) for group in groups]) + 1e-3
    return owned / owned.sum(axis=0)


def follow(old, new):
    matching = match(topic_similarity(topics(*old), topics(*new), np.ones(80)))
    ids = np.where(matching.parents >= 0, matching.parents, 100 + np.arange(len(new)))
    return ids.tolist(), matching.events(np.arange(len(old)), ids)


@given(st.permutations(range(8)))
def test_renumbered_topics_get_their_ids_back(order):
    assert follow([[k] for k in range(8)], [[k] for k in order]) == (list(order), [])


def test_an_unrelated_topic_is_a_birth_and_a_retirement():
    ids, events = follow([[0], [1], [2]], [[0], [5], [2]])
    assert ids == [0, 101, 2]
    assert events == [Event("new", 101, []), Event("retired", 1, [])]


def test_the_larger_part_of_a_split_keeps_the_id():
    ids, events = follow([[0, 1, 2], [3], [4]], [[2], [0, 1], [3], [4]])
    assert ids == [100, 0, 1, 2]
    assert events == [Event("new", 100, [0]), Event("split", 0, [100, 0])]


def test_the_larger_part_of_a_merge_keeps_the_id():
    ids, events = follow([[2], [0, 1], [3], [4]], [[0, 1, 2], [3], [4]])
    assert ids == [1, 2, 3]
    assert events == [Event("merged", 0, [1])]


def test_nothing_is_kept_without_shared_terms():
    old, new = np.zeros((3, 0)), np.zeros((2, 0))
    assert match(topic_similarity(old, new, np.zeros(0))).parents.tolist() == [-1, -1]
    assert match_components(old, new)[0].parents.tolist() == [-1, -1]


@given(st.integers(0, 10_000), st.integers(2, 12), st.integers(2, 12))
def test_every_id_that_begins_or_ends_is_recorded_once(seed, n_old, n_new):
    matching = match(np.random.default_rng(seed).random((n_old, n_new)) ** 3)
    ids = np.where(matching.parents >= 0, matching.parents, 100 + np.arange(n_new))
    events = matching.events(np.arange(n_old), ids)
    assert len(set(ids)) == n_new
    assert [e.topic_id for e in events if e.kind == "new"] == ids[ids >= 100].tolist()
    ended = [e.topic_id for e in events if e.kind in ("retired", "merged")]
    assert ended == sorted(set(range(n_old)) - set(ids))


@given(st.integers(0, 10_000))
def test_components_get_back_their_order_and_sign_and_a_new_one_fills_the_gap(seed):
    random = np.random.default_rng(seed)
    old = random.laplace(size=(5, 400))
    new = old + 0.2 * random.normal(size=old.shape)
    new[2] = random.laplace(size=400)
    new = (new * random.choice([-1, 1], (5, 1)))[random.permutation(5)]
    matching, order, signs = match_components(old, new)
    assert matching.parents.tolist() == [0, 1, -1, 3, 4]
    restored = new[order] * signs[:, None]
    assert all(np.corrcoef(old[k], restored[k])[0, 1] > 0.9 for k in (0, 1, 3, 4))
