"""Just enough of ONNX's file format for one graph. The onnx package takes 0.7 s to import.

The numbers are those of the fields in onnx.proto.
"""

from collections.abc import Iterable, Mapping

import numpy as np

# A message in pieces, so that large weights are copied only once.
Message = list[bytes | memoryview]

TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int64": 7}
_INTEGER, _FLOAT, _INTEGERS = 2, 1, 7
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


def model(
    nodes: list[Message], constants: list[Message], ends: tuple[str, str], opsets: Mapping[str, int]
) -> bytes:
    """`ends` name its input and output, which are floats of any shape."""
    floats = _message((1, _message((1, TYPES["float32"]))))
    first, last = (_message((1, name), (2, floats)) for name in ends)
    parts = [*((1, each) for each in nodes), (2, "graph"), *((5, each) for each in constants)]
    imports = ((8, _message((1, domain), (2, version))) for domain, version in opsets.items())
    graph = _message(*parts, (11, first), (12, last))
    return b"".join(_message((1, _IR_VERSION), (7, graph), *imports))


def _attribute(name: str, value: object) -> Message:
    if isinstance(value, list):
        return _message((1, name), *((8, each) for each in value), (20, _INTEGERS))
    is_float = isinstance(value, float)
    return _message(
        (1, name), (2 if is_float else 3, value), (20, _FLOAT if is_float else _INTEGER)
    )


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
