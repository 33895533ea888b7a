"""Just enough of ONNX's file format for one graph. The onnx package takes 0.7 s to import.

The numbers are those of the fields in onnx.proto.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

# A message in pieces, so that large weights are copied only once.
Message = list[bytes | memoryview]


class Graph(Message):
    pass


TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int64": 7, "bool": 9}
MATRICES = "sequence of float32"
# The field and the kind of each type of attribute.
_ATTRIBUTES = {float: (2, 1), int: (3, 2), Graph: (6, 5), list: (8, 7)}
_IR_VERSION = 8


def node(
    kind: str, inputs: Iterable[str], output: str, domain: str = "", **attributes: object
) -> Message:
    listed = [(5, _attribute(name, value)) for name, value in attributes.items()]
    return _message(*((1, name) for name in inputs), (2, output), (4, kind), *listed, (7, domain))


def constant(name: str, values: np.ndarray) -> Message:
    content = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).data.cast("B")
    sizes = ((1, size) for size in values.shape)
    return _message(*sizes, (2, TYPES[values.dtype.name]), (8, name), (9, [content]))


def graph(
    nodes: list[Message],
    constants: list[Message],
    inputs: Mapping[str, str],
    outputs: Mapping[str, str],
) -> Graph:
    """Its inputs and outputs are such as "int64", of any shape, "one int64" or `MATRICES`."""
    ends = (
        (number, _message((1, name), (2, _type(kind))))
        for number, own in ((11, inputs), (12, outputs))
        for name, kind in own.items()
    )
    parts = [*((1, each) for each in nodes), (2, "graph"), *((5, each) for each in constants)]
    return Graph(_message(*parts, *ends))


def model(main: Graph, opsets: Mapping[str, int]) -> bytes:
    imports = ((8, _message((1, domain), (2, version))) for domain, version in opsets.items())
    return b"".join(_message((1, _IR_VERSION), (7, main), *imports))


def _type(kind: str) -> Message:
    if kind == MATRICES:
        return _message((4, _message((1, _type("float32")))))
    shape = [(2, Message())] if kind.startswith("one ") else []
    return _message((1, _message((1, TYPES[kind.removeprefix("one ")]), *shape)))


def _attribute(name: str, value: Any) -> Message:
    field, kind = _ATTRIBUTES[type(value)]
    values = value if type(value) is list else [value]
    return _message((1, name), *((field, each) for each in values), (20, kind))


def _message(*fields: tuple[int, object]) -> Message:
    pieces: Message = []
    for number, value in fields:
        if isinstance(value, int):
            pieces.append(_varint(number << 3) + _varint(value))
        elif isinstance(value, float):
            pieces.append(_varint(number << 3 | 5) + np.array(value, "<f4").tobytes())
        else:
            content = value if isinstance(value, list) else [str(value).encode()]
            pieces += [_varint(number << 3 | 2) + _varint(sum(map(len, content))), *content]
    return pieces


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
