"""BERT's layers as an ONNX graph, from embedded tokens to their states: tokens × size.

Texts follow one another, unpadded. Only attention takes them apart, in groups of one length.

In int8, each token has a scale of its own and sums of integers are exact. ONNX Runtime's own
quantiser has one scale for a whole batch, which makes a text's vector depend on its neighbours.
"""

import os
from collections.abc import Callable
from functools import cache
from itertools import count
from typing import Any

import numpy as np

# ONNX Runtime reports to its makers unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from topicmill.embeddings import onnx_file

Run = Callable[..., np.ndarray]

_EXTENSIONS = "com.microsoft"
_LEAST_GELU = -0.17
_ZERO, _GELU_ZERO = np.uint8(128), np.uint8(24)
_ONE = np.float32(1)


class _Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx_file.Message] = []
        self._constants: list[onnx_file.Message] = []
        self._names = (f"value {number}" for number in count())

    def __call__(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and give the name of its output. An input is a name or a constant."""
        name = next(self._names)
        named = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(onnx_file.node(kind, named, name, **attributes))
        return name

    def _constant(self, values: Any) -> str:
        name = next(self._names)
        self._constants.append(onnx_file.constant(name, np.asarray(values)))
        return name

    def stacked(self, body: Callable[[str], str], table: str) -> str:
        """The matrices that `body` makes of each row of a table, one below the other."""
        outer, self._nodes = self._nodes, []
        step, goes_on, before = (next(self._names) for _ in range(3))
        after = self("SequenceInsert", before, body(self("Gather", table, step)))
        given = {step: "one int64", goes_on: "one bool", before: onnx_file.MATRICES}
        made = {self("Identity", goes_on): "one bool", after: onnx_file.MATRICES}
        loop, self._nodes = onnx_file.graph(self._nodes, [], given, made), outer
        steps = self("Gather", self("Shape", table), 0)
        found = self("Loop", steps, True, self("SequenceEmpty"), body=loop)
        return self("ConcatFromSequence", found, axis=0)

    def compiled(self, output: str, *tables: str) -> Run:
        """From `input` and these tables of integers to `output`. Threads can share it."""
        inputs = {"input": "float32"} | dict.fromkeys(tables, "int64")
        graph = onnx_file.graph(self._nodes, self._constants, inputs, {output: "float32"})
        model = onnx_file.model(graph, {"": 17, _EXTENSIONS: 1})
        self._constants.clear()
        options = onnxruntime.SessionOptions()
        # A job for each thread is quicker than sharing each small product, and survives a fork.
        options.intra_op_num_threads = 1
        # Its fusion of a sum with its normalisation is several times slower than the two apart.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return lambda *values: session.run(None, dict(zip(inputs, values, strict=True)))[0]


@cache
def signed_products_overflow() -> bool:
    """Without VNNI, x86 adds products of unsigned and signed bytes in 16 bits, which saturate."""
    node, weights = _Graph(), np.full((64, 64), 127, np.int8)
    codes = node("Cast", "input", to=onnx_file.TYPES["uint8"])
    run = node.compiled(
        node("MatMulIntegerToFloat", codes, weights, _ONE, _ONE, domain=_EXTENSIONS)
    )
    return bool((run(np.full((8, 64), 255, np.float32)) != 64 * 255 * 127).any())


class _Layers:
    """`groups` has a row for each run of texts of one length: its start, end and that length."""

    def __init__(self, config: dict[str, Any], weights: dict[str, np.ndarray], int8: bool) -> None:
        self.node, self._config, self._weights, self._int8 = _Graph(), config, weights, int8
        node = self.node
        self._size = len(self._weight("embeddings.LayerNorm.bias"))
        self.first = self._norm("embeddings", "input")
        self._by_distance = weights.get("encoder.relative_attention_bias.weight")
        if self._by_distance is not None:
            self._bands = node("Identity", _distance_bands(config["max_position_embeddings"]))
        rows = node("Shape", self.first, end=1)
        self._zeros = {zero: node("Expand", zero, rows) for zero in (_ZERO, _GELU_ZERO)}

    def layer(self, name: str, states: str) -> str:
        node = self.node
        mixed = self._dense(f"{name}.attention.output", self._attend(name, states))
        states = self._norm(f"{name}.attention.output", node("Add", mixed, states))
        wide = node("Gelu", self._dense(f"{name}.intermediate", states), domain=_EXTENSIONS)
        narrow = self._dense(f"{name}.output", wide, after_gelu=True)
        return self._norm(f"{name}.output", node("Add", narrow, states))

    def _attend(self, name: str, states: str) -> str:
        node, rows = self.node, self._operand(states)
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        products = [self._product(rows, part) for part in parts]

        def within(group: str) -> str:
            start, end, length = (node("Gather", group, [column]) for column in range(3))
            shape = node("Concat", [-1], length, [self._size], axis=0)
            attended = node(
                "MultiHeadAttention",
                *(node("Reshape", node("Slice", own, start, end), shape) for own in products),
                np.concatenate([self._weight(f"{part}.bias") for part in parts]),
                *self._distance_bias(length),
                num_heads=self._config["num_attention_heads"],
                domain=_EXTENSIONS,
            )
            return node("Reshape", attended, [-1, self._size])

        return node.stacked(within, "groups")

    def _distance_bias(self, length: str) -> list[str]:
        """For MPNet: no mask, and what each head adds to a pair of tokens by their distance."""
        if self._by_distance is None:
            return []
        node, table = self.node, np.asarray(self._by_distance.T[None], np.float32)
        bands = node("Slice", self._bands, [0, 0], node("Concat", length, length, axis=0))
        return ["", node("Gather", table, bands, axis=2)]

    def _dense(self, name: str, states: str, after_gelu: bool = False) -> str:
        product = self._product(self._operand(states, after_gelu), f"{name}.dense")
        return self.node("Add", product, self._weight(f"{name}.dense.bias"))

    def _operand(self, states: str, after_gelu: bool = False) -> tuple[Any, ...]:
        """The states, or else their bytes, each row's step and the byte that stands for zero."""
        if not self._int8:
            return (states,)
        node = self.node
        # GELU is hardly ever negative, so nearly all the bytes can go to its positive side.
        zero = _GELU_ZERO if after_gelu else _ZERO
        largest = node("ReduceMax", states if after_gelu else node("Abs", states), axes=[1])
        least_step = np.float32(-_LEAST_GELU / zero if after_gelu else 1e-12)
        steps = node("Max", node("Div", largest, np.float32(255 - zero)), least_step)
        listed = node("Reshape", steps, [-1])
        return node("QuantizeLinear", states, listed, self._zeros[zero], axis=0), steps, zero

    def _product(self, operand: tuple[Any, ...], name: str) -> str:
        node, weight = self.node, self._weight(f"{name}.weight")
        if not self._int8:
            return node("MatMul", operand[0], weight.T)
        codes, steps, zero = operand
        scales = np.maximum(np.abs(weight).max(axis=1), 1e-12) / 127
        whole, shift = np.rint(weight / scales[:, None]).astype(np.int8).T, []
        if signed_products_overflow():
            # Unsigned weights give the same sums, more slowly.
            whole, shift = whole.view(np.uint8) ^ _ZERO, [np.full(len(scales), _ZERO)]
        inputs = codes, whole, _ONE, scales, zero, *shift
        return node("Mul", node("MatMulIntegerToFloat", *inputs, domain=_EXTENSIONS), steps)

    def _norm(self, name: str, states: str) -> str:
        scale, shift = (self._weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = float(self._config.get("layer_norm_eps", 1e-12))
        return self.node("LayerNormalization", states, scale, shift, epsilon=epsilon)

    def _weight(self, name: str) -> np.ndarray:
        return np.asarray(self._weights[name], np.float32)


def _distance_bands(positions: int) -> np.ndarray:
    """Sixteen each way: one for each distance up to 8, and then two for each doubling."""
    ahead = np.arange(positions) - np.arange(positions)[:, None]
    starts = [*range(1, 9), 12, 16, 23, 32, 46, 64, 91]
    return np.asarray(16 * (ahead > 0) + np.searchsorted(starts, abs(ahead), "right"), np.int64)


def compile_layers(config: dict[str, Any], weights: dict[str, np.ndarray], int8: bool) -> Run:
    layers = _Layers(config, weights, int8)
    states = layers.first
    for number in range(config["num_hidden_layers"]):
        states = layers.layer(f"encoder.layer.{number}", states)
    return layers.node.compiled(states, "groups")
