"""The stages, and dvc.yaml and a diagram made from their declarations."""

from functools import cache
from importlib import import_module
from typing import Any

from topicmill.core.fingerprint import code_fingerprint, outline
from topicmill.pipeline.stage import Stage
from topicmill.store.memo import remembered
from topicmill.store.paths import SURVEY, Workspace, code_of

# The modules in tasks/, each after those that it needs.
STAGES = (
    *("survey", "ingest", "preprocess", "embed", "train_ecrtm", "train_ica"),
    *("fit_distributions", "assign", "evaluate", "report"),
)
# What the store's tokens and results come from, apart from the texts and the model.
_STORE_MODULE = "topicmill.model.verdicts"


def module_of(name: str) -> str:
    return f"topicmill.tasks.{name}"


def declared(name: str) -> Stage:
    stage: Stage = import_module(module_of(name)).STAGE
    return stage


def code_fingerprints(workspace: Workspace) -> dict[str, str]:
    with remembered(workspace.cache / "code.json", outline) as read:
        read = cache(read)
        found = {name: code_fingerprint(module_of(name), read) for name in STAGES}
        return found | {"store": code_fingerprint(_STORE_MODULE, read)}


def dvc_entry(name: str) -> dict[str, Any]:
    stage = declared(name)
    # Constant, because DVC would run a ${setting} in it as shell code.
    entry: dict[str, Any] = {"cmd": f"topicmill stage {name}"}
    entry["always_changed"], entry["params"] = stage.always, list(stage.settings)
    entry["deps"] = [file.place for file in stage.reads] + [code_of(name).place] * (
        not stage.always
    )
    for file in stage.writes:
        listed = {file.place: dict(file.options)} if file.options else file.place
        entry.setdefault(file.role, []).append(listed)
    return {key: value for key, value in entry.items() if value}


def diagram() -> str:
    """In Mermaid, without the arrows that a longer way implies."""
    writers = {file.place: name for name in STAGES for file in declared(name).writes}
    lines, before = ["flowchart LR"], dict[str, set[str]]()
    for name in STAGES:
        places = [file.place for file in declared(name).reads]
        needs = {writers.get(SURVEY.place if p.startswith(SURVEY.place) else p, "") for p in places}
        implied = set().union(*(before.get(need, ()) for need in needs))
        before[name] = needs | implied
        lines += [f"  {need} --> {name}" for need in STAGES if need in needs - implied]
    return "\n".join(lines)
