import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.preprocessing import normalize

from topicmill.core.archive import read_archive, write_archive
from topicmill.ecrtm import ECRTM, SURE_CONFIDENCE, confidence


def sentences_for(labels, cone=0):
    """Theme 4 is in no training set. A large `cone` makes all cosines nearly 1."""
    return np.eye(32)[labels] + np.random.default_rng(0).normal(cone, 0.08, (len(labels), 32))


@pytest.fixture(scope="module")
def fitted(planted):
    counts, labels = planted(240)
    sentences = sentences_for(labels)
    return ECRTM(4, random_state=0).fit(counts, sentence_embeddings=sentences), counts, sentences


@pytest.mark.parametrize("cone", [0, 0.5])
def test_is_sure_of_new_rows_of_a_topic_and_not_of_strays(planted, cone):
    counts, labels = planted(300, length=8)
    sentences = sentences_for(np.r_[labels, [4] * 60], cone)
    model = ECRTM(4, random_state=0).fit(counts[:240], sentence_embeddings=sentences[:240])
    assert (model.confidence(counts[240:], sentences[240:300]) >= SURE_CONFIDENCE).mean() > 0.9
    strays = np.random.default_rng(0).poisson(0.1, (60, 60))
    assert (model.confidence(strays, sentences[300:]) >= SURE_CONFIDENCE).mean() < 0.2


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_counts_alone_tell_one_theme_from_a_blend_of_all(planted, preset):
    counts, _ = planted(120)
    model = ECRTM(4, preset=preset, epochs=80, batch_size=40, random_state=0).fit(counts)
    assert (model.confidence(planted(40, seed=1)[0]) >= SURE_CONFIDENCE).mean() > 0.9
    assert model.confidence(np.zeros((1, 60))) == 0
    blends = np.random.default_rng(0).poisson(0.5, (40, 60))
    assert model.confidence(blends).mean() < model.confidence(counts).mean() - 0.2
    assert model.confidence(counts[:0]).shape == (0,)


def test_matches_a_plain_calculation(fitted, planted):
    model, counts, _ = fitted
    stored, sentences = model._exemplars, normalize(np.random.default_rng(0).normal(size=(240, 32)))
    words = normalize(np.log1p(counts.toarray()) * stored.idf @ stored.words)
    offsets = normalize((sentences - stored.sentence_mean) @ stored.sentence_axes)
    points, expected = normalize(np.hstack([0.4 * words, offsets])), []
    for point, topic in zip(points, model.transform(counts, sentences).argmax(1), strict=True):
        centre = stored.points[stored.topics == topic].mean(axis=0)
        neighbours = np.argsort(-stored.points @ np.rint(127 * point), kind="stable")[1:11]
        cosine = max(point @ centre / np.linalg.norm(centre), 0)
        expected.append(cosine * np.mean(stored.topics[neighbours] == topic))
    np.testing.assert_allclose(model.confidence(counts, sentences), expected, atol=0.01)


@given(rows=st.lists(st.integers(0, 239), min_size=1, max_size=30))
def test_does_not_depend_on_its_batch(fitted, rows):
    model, counts, sentences = fitted
    whole = model.confidence(counts, sentences)
    np.testing.assert_array_equal(model.confidence(counts[rows], sentences[rows]), whole[rows])


def test_survives_saving_and_another_vocabulary(fitted, tmp_path):
    model, counts, sentences = fitted
    model.save(tmp_path / "model")
    loaded, expected = ECRTM.load(tmp_path / "model"), model.confidence(counts, sentences)
    np.testing.assert_array_equal(loaded.confidence(counts, sentences), expected)
    order = np.random.default_rng(0).permutation(60)
    widened = sparse.hstack([counts[:, order], np.ones((240, 1))])
    found = loaded.reindex_terms(np.append(order, -1)).confidence(widened, sentences)
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_an_older_file_gives_weights_until_a_warm_fit_stores_a_sample(
    fitted, tmp_path, monkeypatch
):
    model, counts, sentences = fitted
    model.save(path := tmp_path / "model")
    header, arrays = read_archive(path, "ECRTM")
    for name in ("guide_weight", "sharpness", "borrowed_weight"):
        del header["recipe"][name]
    write_archive(path, "ECRTM", header, {k: a for k, a in arrays.items() if "exemplars" not in k})
    older = ECRTM.load(path)
    weights = model.transform(counts, sentences).max(axis=1)
    np.testing.assert_array_equal(older.confidence(counts, sentences), weights)

    monkeypatch.setattr(confidence, "_EXEMPLARS", 100)
    warm = older.reindex_terms(np.arange(60)).fit(counts, sentence_embeddings=sentences)
    assert len(warm._exemplars.points) == 100
    assert (warm.confidence(counts, sentences) >= SURE_CONFIDENCE).mean() > 0.9
