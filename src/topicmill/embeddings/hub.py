"""Fetching a model from Hugging Face, at a known commit."""

import logging
import re
import time
from pathlib import Path, PurePosixPath

from topicmill.core.progress import track
from topicmill.errors import InputError, PassingError

logger = logging.getLogger(__name__)

_WAITS = (1.0, 3.0, 8.0)
_TIMEOUT_SECONDS = 10
_SETTINGS = (".json", ".txt", ".model", ".codes", ".jinja")
_WEIGHTS = re.compile(r"(?:pytorch_)?model(?:-\d+-of-\d+)?\.(?:safetensors|bin)")


def fetch(model: str, kind: str = "sentence model") -> tuple[str, Path]:
    """The full name of `NAME` or `NAME@REVISION`, and its folder, which is named by its commit.

    One that is here already is used without asking the hub, which may take long to fail.
    """
    from huggingface_hub import constants

    name, _, revision = model.partition("@")
    revision = revision or "main"
    # As in sentence-transformers, whose own models go by their short names.
    names = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    kept = next(((each, path) for each in names if (path := _downloaded(each, revision))), None)
    # A model that came without modules.json may have been fetched for another purpose.
    if kept and ((kept[1] / "modules.json").exists() or _mark(kept[1]).exists()):
        return kept
    waits = [] if kept else list(_WAITS)
    while True:
        try:
            return _download_first(names, revision, kind)
        except (InputError, PassingError) as error:
            if kept:
                logger.warning("The hub is not available. Using %s@%s.", kept[0], kept[1].name)
                return kept
            if not waits or isinstance(error, InputError) or constants.HF_HUB_OFFLINE:
                raise
            time.sleep(waits.pop(0))


def _downloaded(name: str, revision: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    for file in ("modules.json", "config.json"):
        try:
            found = try_to_load_from_cache(name, file, revision=revision)
        except ValueError:
            return None
        if isinstance(found, str):
            folder = Path(found).parent
            files = [*folder.iterdir(), *folder.glob("0_*/*")]
            whole = any(_WEIGHTS.fullmatch(path.name) and path.exists() for path in files)
            return folder if whole else None
    return None


def _download_first(names: list[str], revision: str, kind: str) -> tuple[str, Path]:
    name = names[0]
    try:
        return name, _download(name, revision, kind)
    except InputError:
        raise
    # The hub's client raises the errors of whichever HTTP library its version uses.
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status not in (400, 401, 403, 404, 410) and not isinstance(error, ValueError):
            reason = f"status {status}" if status else str(error).partition("\n")[0].rstrip(".")
            raise PassingError(
                f"The {kind} {name} could not be downloaded ({reason}). "
                "Try again, or name a folder that holds the model."
            ) from error
        if len(names) > 1:
            return _download_first(names[1:], revision, kind)
        wanted = name if revision == "main" else f"{name}@{revision}"
        raise InputError(
            f"The {kind} {wanted} is not a folder, and Hugging Face has no such model or "
            "refuses it. Check the spelling. A private model needs HF_TOKEN."
        ) from error


def _download(name: str, revision: str, kind: str) -> Path:
    from huggingface_hub import hf_hub_download, model_info
    from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()
    info = model_info(name, revision=revision, timeout=_TIMEOUT_SECONDS)
    files = _needed([file.rfilename for file in info.siblings or []])
    marker = next((file for file in ("modules.json", "config.json") if file in files), None)
    if marker is None or not _WEIGHTS.fullmatch(PurePosixPath(files[-1]).name):
        raise InputError(f"{name} is not a {kind}: it lacks settings or PyTorch weights.")
    # Asking by revision makes the client remember the commit, for a day with no network.
    folder = Path(hf_hub_download(name, marker, revision=revision)).parent
    missing = [file for file in files if not (folder / file).exists()]
    if missing:
        logger.info("Downloading the %s %s", kind, name)
    for file in track(missing, "model files", len(missing)):
        hf_hub_download(name, file, revision=folder.name)
    if marker != "modules.json":
        _mark(folder).parent.mkdir(parents=True, exist_ok=True)
        _mark(folder).touch()
    return folder


def _mark(folder: Path) -> Path:
    """Where the hub's client itself notes that a commit has no modules.json."""
    return folder.parents[1] / ".no_exist" / folder.name / "modules.json"


def _needed(files: list[str]) -> list[str]:
    """One form of the weights, and no code. The main weights come last, to mark a whole model."""
    paths = [PurePosixPath(f) for f in files if not f.startswith(("onnx/", "openvino/"))]
    weights = [path for path in paths if _WEIGHTS.fullmatch(path.name)]
    safe = {path.parent for path in weights if path.suffix == ".safetensors"}
    weights = [path for path in weights if path.suffix != ".bin" or path.parent not in safe]
    weights.sort(key=lambda path: path.parent.parts, reverse=True)
    # In a copy of the folder, only the card tells which model it is.
    settings = [path for path in paths if path.suffix in _SETTINGS or str(path) == "README.md"]
    return [str(path) for path in [*settings, *weights]]
