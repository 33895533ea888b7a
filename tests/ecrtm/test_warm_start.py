import numpy as np
import pytest
from scipy import sparse

from topicmill import ECRTM
from topicmill.errors import InputError
from topicmill.evaluation.diversity import top_terms


@pytest.fixture(scope="module")
def story(planted):
    """Five themes. A model with a topic to spare has seen the documents and terms of four."""
    counts, labels = planted(500, n_themes=5)
    old = counts[labels < 4][:, :60]
    return ECRTM(5, random_state=0).fit(old), old, counts, labels


def test_reindexing_follows_the_terms_and_leaves_the_original_alone(story):
    model, old, _, _ = story
    order = np.random.default_rng(0).permutation(60)
    moved = model.reindex_terms(np.append(order, -1))
    widened = sparse.hstack([old[:, order], np.ones((400, 1))])
    np.testing.assert_allclose(moved.transform(widened), model.transform(old), atol=1e-5)
    np.testing.assert_allclose(moved.components_[:, :60], model.components_[:, order], atol=1e-6)
    assert moved.warm_start
    assert not model.warm_start


def test_more_of_the_same_keeps_every_topic(story, planted):
    model, old, _, _ = story
    more = sparse.vstack([old, planted(60, seed=1)[0]])
    warm = model.reindex_terms(np.arange(60)).fit(more, is_new=np.arange(460) >= 400)
    assert warm.reseeded_topics_ == []
    assert (warm.transform(old).argmax(1) == model.transform(old).argmax(1)).mean() > 0.9
    assert len(warm.history_) < len(model.history_) / 3


def test_a_new_theme_with_new_terms_takes_the_spare_topic(story, tmp_path):
    model, _, counts, labels = story
    counts = counts.toarray()
    counts[labels < 4, 60:] = 0
    model.save(tmp_path / "model")
    warm = ECRTM.load(tmp_path / "model").reindex_terms(np.r_[:60, [-1] * 15])
    main = warm.fit_transform(counts, is_new=labels == 4).argmax(axis=1)
    [topic] = warm.reseeded_topics_
    np.testing.assert_array_equal(main == topic, labels == 4)
    assert set(top_terms(warm.components_, 15)[topic]) == set(range(60, 75))
    assert len(set(zip(labels, main, strict=True))) == 5


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("is_new", [None, np.ones(60, bool), np.zeros(60, bool)])
def test_continues_without_a_contrast_of_old_and_new(planted, preset, is_new):
    counts, _ = planted(60)
    model = ECRTM(4, preset=preset, epochs=20, warm_start=True, random_state=0).fit(counts)
    first_loss = model.history_[0]["loss"]
    assert model.fit(counts, is_new=is_new).history_[0]["loss"] < first_loss
    assert model.reseeded_topics_ == []


@pytest.mark.parametrize("n_topics", [4, 6])
def test_another_number_of_topics_merges_or_splits_one(story, n_topics):
    model, old, _, _ = story
    warm = model.reindex_terms(np.arange(60)).set_params(n_components=n_topics).fit(old)
    before, after = (each.transform(old).argmax(axis=1) for each in (model, warm))
    assert len(warm.reseeded_topics_) == (n_topics == 6)
    routes = np.unique([before, after], axis=1, return_counts=True)[1]
    assert np.sort(routes)[-max(n_topics, 5) :].sum() > 0.95 * len(before)


def test_refusals(story):
    model, old, _, _ = story
    with pytest.raises(InputError, match="from -1 to 59"):
        model.reindex_terms([0, 60])
    with pytest.raises(InputError, match="no term of the old one"):
        model.reindex_terms([-1, -1])
    with pytest.raises(InputError, match="keep the model's default preset"):
        model.reindex_terms(np.arange(60)).set_params(preset="paper").fit(old)
    with pytest.raises(InputError, match="keep the model's 5 topics"):
        ECRTM(5, preset="paper", epochs=1, warm_start=True).fit(old).set_params(n_components=6).fit(
            old
        )
    with pytest.raises(InputError, match="-1, 0 or 1 for each of the 400"):
        model.reindex_terms(np.arange(60)).fit(old, hold=np.full(400, 2))
    with pytest.raises(InputError, match="400 booleans"):
        model.reindex_terms(np.arange(60)).fit(old, is_new=[1, 2])
