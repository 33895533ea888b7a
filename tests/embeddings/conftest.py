import json

import pytest
import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = ["[UNK]", "[CLS]", "query", ":", "card", "lost", "fee", "my"]


@pytest.fixture
def tiny_model(tmp_path):
    """The folder of a one-layer sentence model with random weights."""
    folder, size = tmp_path / "tiny", 16
    (folder / "1_Pooling").mkdir(parents=True)
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A", special_tokens=[("[CLS]", 1)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))

    layer = "encoder.layer.0"
    tables = {"word": len(WORDS), "position": 32, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": (n, size) for name, n in tables.items()}
    for part in ("query", "key", "value"):
        shapes[f"{layer}.attention.self.{part}.weight"] = (size, size)
    for part in ("attention.output", "intermediate", "output"):
        shapes[f"{layer}.{part}.dense.weight"] = (size, size)
    for part in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes[f"{part}.LayerNorm.weight"] = (size,)
    shapes |= {n.replace("weight", "bias"): (size,) for n in shapes if "_embeddings" not in n}
    random = torch.Generator().manual_seed(0)
    weights = {name: torch.randn(shape, generator=random) / 2 for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")

    settings = {
        "config.json": {
            "model_type": "bert",
            "vocab_size": len(WORDS),
            "hidden_size": size,
            "intermediate_size": size,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "max_position_embeddings": 32,
        },
        "modules.json": [
            {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for n, (path, kind) in enumerate([("", "Transformer"), ("1_Pooling", "Pooling")])
        ],
        "sentence_bert_config.json": {"max_seq_length": 8},
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "pad_token": "[UNK]",
        },
        "1_Pooling/config.json": {"word_embedding_dimension": size, "pooling_mode": "mean"},
    }
    for name, content in settings.items():
        (folder / name).write_text(json.dumps(content))
    return folder
