import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from topicmill.embeddings import bert
from topicmill.embeddings.bert import Bert
from topicmill.embeddings.sentences import (
    DEFAULT_MODEL,
    MULTILINGUAL_MODEL,
    embed_sentences,
    open_model,
)
from topicmill.errors import InputError

TEXTS = [
    "My card has not arrived.",
    "",
    "  Größere Gebühren für Überweisungen?\n",
    "香港的抗议 🙂 [SEP] </s>",
    "lost card " * 300,
    *(f"fee {'my lost card ' * n}" for n in range(8)),
]


def without_the_extra(monkeypatch):
    for module in ("sentence_transformers", "transformers"):
        monkeypatch.setitem(sys.modules, module, None)


def oracle(folder, texts):
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(str(folder), device="cpu")
    return encoder.encode(texts, batch_size=1, normalize_embeddings=True)


def set_pooling(folder, mode):
    settings = {"word_embedding_dimension": 16, "pooling_mode": mode}
    (folder / "1_Pooling/config.json").write_text(json.dumps(settings))


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "prefix"),
    [(DEFAULT_MODEL, ""), (MULTILINGUAL_MODEL, ""), ("intfloat/e5-small-v2", "query: ")],
)
def test_real_models_match_sentence_transformers_without_it(name, prefix, monkeypatch):
    model = open_model(name)
    expected = oracle(model.folder, [prefix + text for text in TEXTS])
    without_the_extra(monkeypatch)
    vectors = embed_sentences(TEXTS, model.pinned)
    np.testing.assert_allclose(vectors, expected, atol=2e-6)
    for row in (0, 3, 11):
        assert np.array_equal(model.encode([TEXTS[row]])[0], vectors[row])
    assert np.array_equal(model.encode(TEXTS[:4:-1]), vectors[:4:-1])


@pytest.mark.integration
@pytest.mark.parametrize("name", [DEFAULT_MODEL, "intfloat/e5-small-v2"])
def test_rounded_vectors_are_near_the_exact_ones_and_alike_in_any_batch(name, monkeypatch):
    monkeypatch.setattr(bert, "has_quick_bfloat16", lambda: True)
    folder, texts = open_model(name).folder, [*TEXTS[:4], *TEXTS[5:8]] * 2
    network = Bert(folder, rounded=True)
    exact, rounded = Bert(folder)(texts), network(texts)
    errors = np.linalg.norm(rounded - exact, axis=1) / np.linalg.norm(exact, axis=1)
    assert 0 < errors.max() < 0.03
    assert np.array_equal(network(texts[2:3])[0], rounded[2])


@pytest.mark.integration
@pytest.mark.parametrize("mode", ["cls", "max", "weightedmean"])
def test_pooling_follows_the_model_even_where_that_takes_the_extra(tiny_model, mode):
    set_pooling(tiny_model, mode)
    vectors = embed_sentences(TEXTS, str(tiny_model))
    np.testing.assert_allclose(vectors, oracle(tiny_model, TEXTS), atol=1e-5)
    assert np.array_equal(embed_sentences(TEXTS[5:6], str(tiny_model))[0], vectors[5])


def test_a_model_that_needs_the_extra_says_why(tiny_model, monkeypatch):
    set_pooling(tiny_model, "lasttoken")
    without_the_extra(monkeypatch)
    with pytest.raises(InputError, match=r"pooling is lasttoken.*`sentences` extra"):
        embed_sentences(["card"], str(tiny_model))


def test_a_vector_does_not_depend_on_its_batch(tiny_model):
    model = open_model("tiny", base=tiny_model.parent)
    texts = [*TEXTS, "half a pair \ud83d"]
    alone = np.concatenate([model.encode([text]) for text in texts])
    assert np.array_equal(model.encode(texts * 20), np.tile(alone, (20, 1)))
    assert model.encode([]).shape == (0, 16)


def test_encoding_leaves_torch_its_threads(tiny_model):
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        Bert(tiny_model)(TEXTS)
        with ThreadPoolExecutor(1) as later:
            assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)


def test_nor_on_a_machine_that_rounds_by_row(tiny_model, monkeypatch):
    exact = Bert._dense
    monkeypatch.setattr(
        Bert, "_dense", lambda *given: exact(*given) + 1e-5 * torch.arange(len(given[2]))[:, None]
    )
    network = Bert(tiny_model)
    assert np.array_equal(network(TEXTS)[6], network([TEXTS[6]])[0])


def test_e5_gets_its_prefix_unless_told_otherwise(tiny_model):
    plain = embed_sentences(["card", "query: card"], str(tiny_model))
    e5 = str(tiny_model.rename(tiny_model.with_name("e5-small-v2")))
    assert np.array_equal(embed_sentences(["card"], e5)[0], plain[1])
    assert np.array_equal(embed_sentences(["card"], e5, prefix="")[0], plain[0])


@pytest.mark.parametrize(
    ("file", "content", "prefix"),
    [
        ("README.md", "---\nlicense: mit\n---\n\n# E5-small-v2\n", "query: "),
        ("config.json", '{"_name_or_path": "intfloat/multilingual-e5-base"}', "query: "),
        ("README.md", "# Tiny\n## Beside e5-small-v2\n", ""),
    ],
)
def test_a_folder_of_any_name_is_known_by_its_files(tiny_model, file, content, prefix):
    (tiny_model / file).write_text(content)
    assert open_model(str(tiny_model)).prefix == prefix


def test_a_damaged_or_missing_folder_is_bad_input(tiny_model):
    (tiny_model / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="could not be loaded"):
        embed_sentences(["card"], str(tiny_model))
    with pytest.raises(InputError, match="does not exist"):
        open_model("./elsewhere", base=tiny_model)
