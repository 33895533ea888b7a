"""The files of a BERT, DistilBERT or MPNet model from Hugging Face, read under BERT's names."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import BertWordPieceTokenizer, Tokenizer

_TYPES = {"F32": np.float32, "F16": np.float16, "BF16": np.uint16}
_SETTING_NAMES = {
    "activation": "hidden_act",
    "n_heads": "num_attention_heads",
    "n_layers": "num_hidden_layers",
}
_WEIGHT_NAMES = {
    r"^(distil)?bert\.": "",
    r"^transformer\.": "encoder.",
    r"q_lin|attn\.q": "self.query",
    r"k_lin|attn\.k": "self.key",
    r"v_lin|attn\.v": "self.value",
    r"out_lin|attn\.o": "output.dense",
    r"sa_layer_norm|attention\.LayerNorm": "attention.output.LayerNorm",
    r"ffn\.lin1": "intermediate.dense",
    r"ffn\.lin2": "output.dense",
    r"output_layer_norm": "output.LayerNorm",
    r"gamma$": "weight",
    r"beta$": "bias",
}
_PLAIN = {
    "model_type": ("bert", "distilbert", "mpnet"),
    "hidden_act": ("gelu",),
    "position_embedding_type": ("absolute",),
    "is_decoder": (False,),
}


class Unsupported(Exception):
    """The model needs something that the runner lacks."""


def read_settings(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def read_config(folder: Path) -> dict[str, Any]:
    given = read_settings(folder / "config.json")
    config = {_SETTING_NAMES.get(key, key): value for key, value in given.items()}
    for key, values in _PLAIN.items():
        if config.get(key, values[0]) not in values:
            raise Unsupported(f"its {key} is {config[key]}")
    for file in ("config.json", "model.safetensors"):
        if not (folder / file).exists():
            raise Unsupported(f"it has no {file}")
    return config


def read_weights(folder: Path) -> dict[str, np.ndarray]:
    """Mapped, where safetensors would copy: most of a model is word vectors that no text needs."""
    file = np.asarray(np.memmap(folder / "model.safetensors", mode="r"))
    start = 8 + int.from_bytes(file[:8].tobytes(), "little")
    if start > len(file):
        raise ValueError("model.safetensors is damaged")
    weights = {}
    for name, entry in json.loads(file[8:start].tobytes()).items():
        if entry.get("dtype") in _TYPES:
            for theirs, ours in _WEIGHT_NAMES.items():
                name = re.sub(theirs, ours, name)
            values = file[start:][slice(*entry["data_offsets"])].view(_TYPES[entry["dtype"]])
            if entry["dtype"] == "BF16":  # The upper half of a float32.
                values = (values.astype(np.uint32) << 16).view(np.float32)
            weights[name] = values.reshape(entry["shape"])
    if "embeddings.LayerNorm.weight" not in weights:
        raise Unsupported("its weights have other names")
    return weights


def read_tokenizer(folder: Path, positions: int) -> Tokenizer:
    own = read_settings(folder / "sentence_bert_config.json")
    given = read_settings(folder / "tokenizer_config.json")
    if (folder / "tokenizer.json").exists():
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    elif (folder / "vocab.txt").exists() and re.fullmatch(
        r"(Distil)?BertTokenizer(Fast)?", given.get("tokenizer_class") or "BertTokenizer"
    ):
        pieces = BertWordPieceTokenizer(
            str(folder / "vocab.txt"),
            handle_chinese_chars=given.get("tokenize_chinese_chars", True),
            strip_accents=given.get("strip_accents"),
            lowercase=given.get("do_lower_case", True),
        )
        tokenizer = Tokenizer.from_str(pieces.to_str())
    else:
        raise Unsupported("it has no tokenizer.json")
    lowers = getattr(tokenizer.normalizer, "lowercase", None)
    overruled = lowers is not None and given.get("do_lower_case", lowers) != lowers
    if overruled or (own.get("do_lower_case") and not lowers):
        raise Unsupported("its settings overrule its tokenizer")
    limit = own.get("max_seq_length") or given.get("model_max_length") or positions
    tokenizer.no_padding()
    tokenizer.enable_truncation(
        int(min(limit, positions)), direction=given.get("truncation_side", "right")
    )
    return tokenizer
