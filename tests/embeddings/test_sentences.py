import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from topicmill.embeddings import graph, network
from topicmill.embeddings.checkpoint import read_weights
from topicmill.embeddings.pooling import PooledNetwork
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
    assert np.array_equal(model.encode([TEXTS[5]] * 9 + TEXTS[:1])[8:], vectors[[5, 0]])

    quick = replace(model, int8=True)
    rounded = quick.encode(TEXTS)
    assert 0.995 < (rounded * expected).sum(axis=1).mean() < 0.99999
    assert np.array_equal(quick.encode(["fee for a card", TEXTS[6]] * 9)[-1], rounded[6])


@pytest.mark.integration
@pytest.mark.parametrize("mode", ["cls", "max", "weightedmean"])
def test_pooling_follows_the_model_even_where_that_takes_the_extra(tiny_model, mode):
    set_pooling(tiny_model, mode)
    vectors = embed_sentences(TEXTS, str(tiny_model))
    np.testing.assert_allclose(vectors, oracle(tiny_model, TEXTS), atol=1e-5)
    assert np.array_equal(embed_sentences(TEXTS[5:6], str(tiny_model))[0], vectors[5])


@pytest.mark.integration
def test_mpnet_matches_sentence_transformers_without_it(tiny_model, monkeypatch):
    from transformers import MPNetConfig, MPNetModel

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = MPNetConfig(vocab_size=64, num_hidden_layers=2, initializer_range=0.5, **sizes)
    # To MPNet, the id that this tokenizer has for [CLS] is padding.
    tokenizer = json.loads((tiny_model / "tokenizer.json").read_text())
    tokenizer["post_processor"]["special_tokens"]["[CLS]"]["ids"] = [0]
    del tokenizer["model"]["vocab"]["[CLS]"]
    (tiny_model / "tokenizer.json").write_text(json.dumps(tokenizer))
    (tiny_model / "sentence_bert_config.json").write_text('{"max_seq_length": 200}')
    MPNetModel(config).save_pretrained(tiny_model)
    expected = oracle(tiny_model, TEXTS)
    without_the_extra(monkeypatch)
    np.testing.assert_allclose(embed_sentences(TEXTS, str(tiny_model)), expected, atol=1e-4)


def test_a_model_that_needs_the_extra_says_why(tiny_model, monkeypatch):
    set_pooling(tiny_model, "lasttoken")
    without_the_extra(monkeypatch)
    with pytest.raises(InputError, match=r"pooling is lasttoken.*`sentences` extra"):
        embed_sentences(["card"], str(tiny_model))


@pytest.mark.parametrize("int8", [False, True])
def test_a_vector_does_not_depend_on_its_batch(tiny_model, int8):
    model = replace(open_model("tiny", base=tiny_model.parent), int8=int8)
    texts = [*TEXTS, "half a pair \ud83d", "card", "my", "lost fee", "my card"]
    alone = np.concatenate([model.encode([text]) for text in texts])
    assert np.array_equal(model.encode(texts * 20), np.tile(alone, (20, 1)))
    assert model.encode([]).shape == (0, 16)


def test_nor_on_a_machine_that_rounds_by_row(tiny_model, monkeypatch):
    def uneven(*model):
        run = graph.compile_layers(*model)
        return lambda tokens, groups: run(tokens, groups) + 1e-5 * np.arange(len(tokens))[:, None]

    monkeypatch.setattr(network, "compile_layers", uneven)
    pooled = PooledNetwork(tiny_model)
    assert np.array_equal(pooled(["fee", "card"])[1], pooled(["card"])[0])


def test_a_processor_without_vnni_gets_the_same_vectors_from_unsigned_weights(
    tiny_model, monkeypatch
):
    usual, exact = PooledNetwork(tiny_model, int8=True)(TEXTS), PooledNetwork(tiny_model)(TEXTS)
    monkeypatch.setattr(graph, "signed_products_overflow", lambda: True)
    assert np.array_equal(PooledNetwork(tiny_model, int8=True)(TEXTS), usual)
    assert 0 < np.abs(usual - exact).max() < 0.05


def test_encoding_needs_no_torch_and_sends_no_telemetry(tiny_model):
    program = f"""
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def watch(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print(os.environ["ORT_DISABLE_TELEMETRY"])
sys.addaudithook(watch)
from topicmill.embeddings.sentences import embed_sentences
print(embed_sentences(["card"], {str(tiny_model)!r}).shape, "torch" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == "1\n(1, 16) False\n"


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


def test_weights_in_bfloat16_are_read_as_torch_reads_them(tiny_model):
    from safetensors.torch import load_file, save_file

    file, name = tiny_model / "model.safetensors", "embeddings.word_embeddings.weight"
    halved = {key: values.bfloat16() for key, values in load_file(file).items()}
    save_file(halved, file)
    assert np.array_equal(read_weights(tiny_model)[name], halved[name].float().numpy())
