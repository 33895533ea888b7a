"""Digests of files, of values, and of the code that a module imports."""

import ast
import hashlib
import json
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# A module's digest, the modules of ours that it may import, and the data folders that it names.
Outline = tuple[str, list[str], list[str]]
# They convert old files and change no result, yet import every estimator.
_NO_RESULTS = ("topicmill.store.migration.model", "topicmill.store.migration.rows")
_DATA_FOLDERS = ("data", "templates")


def file_digest(path: Path, algorithm: str = "md5") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def value_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def outline(path: Path) -> Outline:
    """Comments, docstrings and layout leave it as it is."""
    return _outline(path.read_bytes())


@cache
def _outline(source: bytes) -> Outline:
    tree = ast.parse(source)
    imported, strings = [], set()
    for node in ast.walk(tree):
        match node:
            case ast.ImportFrom(module=str(module)):
                imported += [module, *(f"{module}.{alias.name}" for alias in node.names)]
            case ast.Import():
                imported += [alias.name for alias in node.names]
            case ast.Constant(value=str(text)):
                strings.add(text.partition("/")[0])
            case ast.Module() | ast.ClassDef() | ast.FunctionDef() if ast.get_docstring(node):
                del node.body[0]
    ours = [name for name in imported if name.startswith("topicmill.")]
    return value_digest(ast.unparse(tree)), ours, sorted(strings.intersection(_DATA_FOLDERS))


def code_fingerprint(module: str, read: Callable[[Path], Outline] = outline) -> str:
    """Of the module and all of ours that it imports, however indirectly. Nothing is imported."""
    digests: dict[str, object] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in digests and (path := _source(name)):
            digest, imported, folders = read(path)
            data = sorted(file for folder in folders for file in path.parent.glob(f"{folder}/*"))
            digests[name] = [digest, *map(file_digest, data)]
            waiting += [each for each in imported if not each.startswith(_NO_RESULTS)]
    return value_digest(digests)


# Each stage asks about thousands of names, and mostly the same ones.
@cache
def _source(name: str) -> Path | None:
    """None for a name that is imported from a module, and is no module itself."""
    _, package, *rest = name.split(".")
    spec = find_spec(f"topicmill.{package}")
    if spec is None or spec.origin is None:
        return None
    path = Path(spec.origin)
    if rest:
        path = path.parent.joinpath(*rest)
        path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return path if path.is_file() else None
