"""A sentence-transformers model of the BERT family, run by torch alone.

A matrix product rounds differently as its shape changes. So the texts' tokens are laid end to end
and cut into blocks of one shape, and a text's vector does not depend on the texts beside it.
"""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import safe_open
from tokenizers import Tokenizer
from torch.nn import functional

# Multiples of the tile sizes of BLAS libraries, so that no row falls to an edge case.
_BLOCKS = {torch.float32: 192, torch.bfloat16: 384}
_JOB_TOKENS = 1536
_ATTENTION_PARTS = ("query", "key", "value")
_POOLINGS = {
    "mean": lambda tokens: tokens.mean(dim=0),
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.amax(dim=0),
}
_THREAD_SETTING = Lock()


class Unsupported(Exception):
    """The model needs something that only sentence-transformers has."""


def _settings(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


class _Group(NamedTuple):
    """Texts of one length that lie side by side."""

    tokens: slice
    texts: int

    def of(self, rows: torch.Tensor) -> torch.Tensor:
        """Texts × tokens × size, as a view."""
        return rows[self.tokens].unflatten(0, (self.texts, -1))


def _groups(runs: list[list[int]]) -> list[_Group]:
    groups, start = [], 0
    for length, alike in groupby(runs, len):
        texts = len(list(alike))
        groups.append(_Group(slice(start, start := start + length * texts), texts))
    return groups


def _packed(runs: list[list[int]], most: int) -> list[list[list[int]]]:
    """In order, in lists of at most so many tokens, or else of one run."""
    jobs: list[list[list[int]]] = []
    room = -1
    for run in runs:
        if len(run) > room:
            jobs.append([])
            room = most
        jobs[-1].append(run)
        room -= len(run)
    return jobs


@contextmanager
def _lone_threads() -> Iterator[ThreadPoolExecutor]:
    """As many as torch would use. A job for each is far quicker than sharing each small product."""
    with _THREAD_SETTING:
        threads = torch.get_num_threads()
        try:
            with ThreadPoolExecutor(threads, "bert", torch.set_num_threads, (1,)) as pool:
                yield pool
        finally:
            torch.set_num_threads(threads)


def has_quick_bfloat16() -> bool:
    """Intel's matrix units. Without them it is little quicker than float32, or far slower."""
    can_tell = hasattr(torch.cpu, "get_capabilities")
    return can_tell and bool(torch.cpu.get_capabilities().get("amx_bf16"))


class Bert:
    def __init__(self, folder: Path, rounded: bool = False) -> None:
        """If `rounded`, the layers work in bfloat16 where that is quicker."""
        self._type = torch.bfloat16 if rounded and has_quick_bfloat16() else torch.float32
        self._block, self._config = _BLOCKS[self._type], _settings(folder / "config.json")
        self._pool = _POOLINGS[_pooling(folder)]
        _check(folder, self._config)
        self.tokenizer = _tokenizer(folder, self._config["max_position_embeddings"])
        with safe_open(folder / "model.safetensors", "pt") as file:
            names = file.keys()
            self._weights = {name.removeprefix("bert."): file.get_tensor(name) for name in names}
        if "embeddings.LayerNorm.weight" not in self._weights:
            raise Unsupported("its weights have other names")
        for name, weight in self._weights.items():
            # Products are quicker with inputs × outputs. Word vectors stay mapped from the file.
            if name.startswith("encoder"):
                self._weights[name] = weight.to(self._type).t().contiguous()
            elif "word_embeddings" not in name:
                self._weights[name] = weight.float()
        for name in [name for name in self._weights if ".self.query." in name]:
            parts = [self._weights.pop(name.replace("query", part)) for part in _ATTENTION_PARTS]
            self._weights[name.replace("self.query", "self")] = torch.cat(parts, dim=-1)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Pooled vectors, texts × size."""
        return self.of_pieces([self.tokenizer.encode(text.strip()).ids for text in texts])

    def of_pieces(self, runs: list[list[int]]) -> np.ndarray:
        order = np.argsort([len(run) for run in runs], kind="stable")
        with _lone_threads() as pool:
            most = _JOB_TOKENS if pool.submit(lambda: self._rows_are_alike).result() else 0
            jobs = _packed([runs[place] for place in order], most)
            return torch.cat(list(pool.map(self._forward, jobs))).numpy()[np.argsort(order)]

    @cached_property
    def _rows_are_alike(self) -> bool:
        """Whether this machine rounds alike everywhere in a block."""
        alone, copies = (self._forward([[1, 2, 3]] * n, layers=1) for n in (1, self._block // 3))
        return bool((copies == alone).all())

    @torch.inference_mode()
    def _forward(self, runs: list[list[int]], layers: int | None = None) -> torch.Tensor:
        groups = _groups(runs)
        padding = [0] * (-groups[-1].tokens.stop % self._block)
        tokens = torch.tensor([token for run in runs for token in run] + padding)
        places = torch.tensor([place for run in runs for place in range(len(run))] + padding)
        states = self._weights["embeddings.word_embeddings.weight"][tokens].float()
        states += self._weights["embeddings.token_type_embeddings.weight"][0]
        states += self._weights["embeddings.position_embeddings.weight"][places]
        states = self._norm("embeddings", states).to(self._type)
        for number in range(layers or self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._attend(layer, states, groups)
            for block, context in zip(
                states.split(self._block), attended.split(self._block), strict=True
            ):
                block.copy_(self._feed_forward(layer, block, context))
        texts = (text for group in groups for text in group.of(states).float())
        return torch.stack([self._pool(text) for text in texts])

    def _attend(self, layer: str, states: torch.Tensor, groups: list[_Group]) -> torch.Tensor:
        parts = torch.cat(
            [self._dense(f"{layer}.attention.self", b) for b in states.split(self._block)]
        )
        attended = torch.zeros_like(states)
        heads = self._config["num_attention_heads"]
        for group in groups:
            query, key, value = group.of(parts).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(query, key, value)
            group.of(attended).copy_(mixed.transpose(1, 2).flatten(2))
        return attended

    def _feed_forward(self, layer: str, block: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        mixed = self._dense(f"{layer}.attention.output.dense", context)
        block = self._norm(f"{layer}.attention.output", mixed + block)
        wide = functional.gelu(self._dense(f"{layer}.intermediate.dense", block))
        return self._norm(f"{layer}.output", self._dense(f"{layer}.output.dense", wide) + block)

    def _dense(self, name: str, block: torch.Tensor) -> torch.Tensor:
        return torch.addmm(self._weights[f"{name}.bias"], block, self._weights[f"{name}.weight"])

    def _norm(self, name: str, states: torch.Tensor) -> torch.Tensor:
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return functional.layer_norm(states, scale.shape, scale, shift, epsilon)


def _check(folder: Path, config: dict[str, Any]) -> None:
    plain = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
    for key, value in plain.items():
        if config.get(key, value) != value:
            raise Unsupported(f"its {key} is {config[key]}")
    for file in ("config.json", "tokenizer.json", "model.safetensors"):
        if not (folder / file).exists():
            raise Unsupported(f"it has no {file}")
    own = _settings(folder / "config_sentence_transformers.json")
    if own.get("default_prompt_name") or own.get("truncate_dim") or config.get("is_decoder"):
        raise Unsupported("it has a prompt or other settings of its own")


def _pooling(folder: Path) -> str:
    modules = _settings(folder / "modules.json")
    steps = [module["type"].rpartition(".")[2] for module in modules]
    if steps not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        raise Unsupported(f"its steps are {', '.join(steps) or 'not listed in modules.json'}")
    config = _settings(folder / modules[1]["path"] / "config.json")
    # Older versions wrote a flag for each mode, such as pooling_mode_cls_token.
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = [flag.removeprefix("pooling_mode_").partition("_token")[0] for flag in flags]
    mode = str(config.get("pooling_mode") or " and ".join(modes))
    if mode not in _POOLINGS:
        raise Unsupported(f"its pooling is {mode or 'not given'}")
    return mode


def _tokenizer(folder: Path, positions: int) -> Tokenizer:
    own = _settings(folder / "sentence_bert_config.json")
    given = _settings(folder / "tokenizer_config.json")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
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
