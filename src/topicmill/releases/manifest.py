"""manifest.json: what a release was made from, and how it measured up.

It has the hashes of the inputs, the settings, the seed, the versions of topicmill and its
libraries, the gate's findings, and the SHA-256 of every file.
"""

import json
import os
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from topicmill import __version__
from topicmill.core.fingerprint import file_digest
from topicmill.releases.gate import Check
from topicmill.settings.params import Params
from topicmill.store import stored
from topicmill.store.paths import SENTENCE_MODEL, SOURCE_LISTING, Workspace

_MOST_FILES = 100
_LIBRARIES = (
    *("dvc", "numba", "numpy", "onnxruntime", "polars", "py3langid", "pyarrow", "regex"),
    *("scikit-learn", "scipy", "simplemma", "stopwordsiso", "tokenizers", "torch"),
)


def describe_run(
    workspace: Workspace, params: Params, folder: Path, checks: list[Check]
) -> dict[str, Any]:
    """The part of the manifest that is for people and audits. `folder` is the assembled release."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    pin = stored.load(SENTENCE_MODEL.path(workspace))
    return {
        "seed": params.seed,
        "settings": params.model_dump(mode="json"),
        "sentence_model": pin if pin["name"] else None,
        "source_md5": source_md5(workspace),
        "versions": {"topicmill": __version__, "python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
        "machine": {
            "platform": platform.platform(),
            "cores": os.cpu_count(),
            "threads": {k: v for k, v in sorted(os.environ.items()) if k.endswith("_THREADS")},
        },
        "gate": [asdict(check) | {"files": check.files[:_MOST_FILES]} for check in checks],
        "sha256": {p.relative_to(folder).as_posix(): file_digest(p, "sha256") for p in files},
    }


def source_md5(workspace: Workspace) -> str | None:
    """A single file's own, or else that of the listing."""
    path = SOURCE_LISTING.path(workspace)
    return json.loads(path.read_bytes()).get(".") or file_digest(path)
