from itertools import product

import numpy as np
import pytest

from topicmill.embeddings.sentences import SentenceModel, open_model
from topicmill.embeddings.vector_cache import VectorCache

TEXTS = [" ".join(words) for words in product(["card", "lost", "fee", "my"], repeat=4)]


@pytest.fixture
def model(tiny_model):
    return open_model(str(tiny_model))


def test_only_new_texts_are_encoded(model, tmp_path):
    VectorCache(tmp_path, model).encode(TEXTS[:200])
    cache, texts = VectorCache(tmp_path, model), TEXTS[::-1] * 2
    assert np.array_equal(cache.encode(texts), model.encode(texts))
    assert cache.n_encoded == 56
    assert cache.encode([]).shape == (0, 16)


def test_another_prefix_or_changed_files_share_nothing(model, tiny_model, tmp_path):
    first = VectorCache(tmp_path, model).encode(TEXTS[:3])
    prefixed = open_model(str(tiny_model), prefix="query: ")
    assert not np.allclose(VectorCache(tmp_path, prefixed).encode(TEXTS[:3]), first)
    (tiny_model / "sentence_bert_config.json").write_text('{"max_seq_length": 3}')
    cache = VectorCache(tmp_path, open_model(str(tiny_model)))
    assert not np.allclose(cache.encode(TEXTS[:3]), first)
    cache.keep_only(TEXTS)
    assert len(list(tmp_path.glob("*.sqlite"))) == 1


def test_dropped_texts_leave_no_trace(model, tmp_path):
    cache = VectorCache(tmp_path, model)
    vectors = cache.encode(TEXTS)
    assert cache.keep_only(iter(TEXTS[:10])) == 246
    stored = next(tmp_path.glob("*.sqlite")).read_bytes()
    assert [vector.tobytes() in stored for vector in vectors] == [True] * 10 + [False] * 246


def test_an_interrupted_run_keeps_its_work(model, tmp_path, monkeypatch):
    encode = SentenceModel.encode
    monkeypatch.setattr("topicmill.embeddings.vector_cache.BATCH", 100)

    def interrupted(self, texts):
        if len(texts) < 100:
            raise KeyboardInterrupt
        return encode(self, texts)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SentenceModel, "encode", interrupted)
        VectorCache(tmp_path, model).encode(TEXTS)
    cache = VectorCache(tmp_path, model)
    cache.encode(TEXTS)
    assert cache.n_encoded == len(TEXTS) - 200


def test_damage_never_changes_a_result(model, tmp_path):
    cache, rng = VectorCache(tmp_path, model), np.random.default_rng(0)
    expected = cache.encode(TEXTS)
    path = next(tmp_path.glob("*.sqlite"))
    whole = path.read_bytes()
    damaged = [b"", b"not a database" * 99, whole[: len(whole) // 2]]
    for place in [*range(16, 112, 6), *range(16300, 16400, 12), *rng.integers(len(whole), size=20)]:
        damaged.append(whole[:place] + rng.bytes(6) + whole[place + 6 :])
    for content in damaged:
        path.write_bytes(content)
        assert np.array_equal(cache.encode(TEXTS), expected)
