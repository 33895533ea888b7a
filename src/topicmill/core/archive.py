"""A fitted model as one file of plain arrays and JSON: no pickle, and the same bytes every time."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from topicmill.core.formats import FORMAT_VERSION, require_known_version
from topicmill.errors import InputError

_HEADER = "header.json"


def plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """NumPy scalars and arrays as the Python values that JSON can hold."""
    return {name: np.asarray(value).tolist() for name, value in values.items()}


def plain_params(params: dict[str, Any]) -> dict[str, Any]:
    """An estimator's settings for a header. A seed is kept, and a generator is not."""
    seed = params["random_state"]
    return plain(params | {"random_state": seed if isinstance(seed, int | np.integer) else None})


def write_archive(
    path: str | Path, kind: str, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write an .npz file. Unlike `np.savez`, this leaves the time of writing out."""
    stamped = {"kind": kind, "format_version": FORMAT_VERSION, "content": header}
    _write(path, json.dumps(stamped, sort_keys=True).encode(), arrays)


def rewrite_archive(source: Path, target: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Other arrays under the same header, and so in the same format."""
    with zipfile.ZipFile(source) as archive:
        _write(target, archive.read(_HEADER), arrays)


def _write(path: str | Path, header: bytes, arrays: Mapping[str, np.ndarray]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for name, array in sorted(arrays.items()):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def kind_of(path: str | Path) -> str:
    with zipfile.ZipFile(path) as archive:
        return str(json.loads(archive.read(_HEADER))["kind"])


def read_archive(path: str | Path, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the header and arrays that `write_archive` stored for a model of this kind."""
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
            stamped = json.loads(archive[_HEADER])
            arrays = {name: archive[name] for name in archive.files if name != _HEADER}
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a saved {kind} model.") from error
    if stamped["kind"] != kind:
        raise InputError(f"{path} holds a saved {stamped['kind']}, not a saved {kind}.")
    require_known_version(stamped["format_version"], path)
    return stamped["content"], arrays
