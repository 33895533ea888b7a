"""Classifiers of both families, with transformers as the oracle."""

import json

import numpy as np
import pytest
import torch

from topicmill.embeddings.classifiers import open_classifier
from topicmill.errors import InputError

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "my", "card", "##s", "lost", "fee"]
TEXTS = ["My cards", "lost fee 🙂 card", "fee my card", ""]


def saved(folder, family, task):
    """A random model whose tokenizer is only a list of pieces, as in many older models."""
    import transformers

    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(PIECES),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=16,
        initializer_range=0.3,
        id2label=dict(enumerate("abc")),
        **{"intermediate_size" if family == "Bert" else "hidden_dim": 24},
    )
    model = getattr(transformers, f"{family}For{task}Classification")(config).eval()
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(PIECES))
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    return lambda ids: model(torch.tensor([[2, *ids, 3]])).logits[0].softmax(-1).detach().numpy()


@pytest.mark.integration
@pytest.mark.parametrize("family", ["Bert", "DistilBert"])
def test_texts_get_the_probabilities_that_transformers_gives(tmp_path, family):
    oracle = saved(tmp_path, family, "Sequence")
    exact, quick = (open_classifier(str(tmp_path), int8=int8) for int8 in (False, True))
    expected = [oracle(ids) for ids in ([5, 6, 7], [8, 9, 1, 6], [9, 5, 6], [])]
    np.testing.assert_allclose(exact.of_texts(TEXTS), expected, atol=1e-5)
    np.testing.assert_allclose(quick.of_texts(TEXTS), expected, atol=0.03)
    assert np.array_equal(quick.of_texts(TEXTS)[2], quick.of_texts(TEXTS[2:3])[0])
    assert exact.labels == ["a", "b", "c"] and exact.of_texts([]).shape == (0, 3)


@pytest.mark.integration
@pytest.mark.parametrize("family", ["Bert", "DistilBert"])
def test_every_piece_is_labelled_in_its_place_however_long_the_text(tmp_path, family):
    oracle = saved(tmp_path, family, "Token")
    classifier = open_classifier(str(tmp_path), int8=False)
    short, long, empty = classifier.of_pieces(["🙂\ud83d  My cards", "lost fee my " * 20, ""])
    assert (short.starts.tolist(), short.ends.tolist()) == ([0, 1, 4, 7, 11], [1, 2, 6, 11, 12])
    assert short.words.tolist() == [0, 1, 2, 3, 3]
    np.testing.assert_allclose(short.probabilities, oracle([1, 1, 5, 6, 7])[1:-1], atol=1e-5)
    assert len(long.starts) == len(long.probabilities) == 60 and len(empty.probabilities) == 0
    # Windows of 14 pieces, of which 3 on either side are context.
    window = oracle(([8, 9, 5] * 20)[5:19])
    np.testing.assert_allclose(long.probabilities[8:16], window[4:12], atol=1e-5)


def test_a_model_that_is_no_classifier_is_bad_input(tiny_model):
    with pytest.raises(InputError, match=r"name model .* it has no 'classifier.bias'"):
        open_classifier(str(tiny_model), "name model")
    with pytest.raises(InputError, match="does not exist"):
        open_classifier(str(tiny_model / "elsewhere"))
