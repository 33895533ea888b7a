"""Bringing a workspace into step with its settings and the installed version before a run."""

from importlib.resources import files

from ruamel.yaml import YAML

from topicmill.core.atomic import write_text
from topicmill.core.fingerprint import file_digest, value_digest
from topicmill.errors import InputError
from topicmill.model.curation.file import read_curation
from topicmill.model.names import read_names
from topicmill.pipeline.graph import STAGES, code_fingerprints, diagram, dvc_entry
from topicmill.pipeline.listings import outside_inputs
from topicmill.settings.params import Params, dump_yaml, load_params, read_yaml, render
from topicmill.store.migration import migrate
from topicmill.store.paths import CURATION, GRAPH, REVIEWS, TOPIC_NAMES, Workspace
from topicmill.store.reviews import read_reviews

_GRAPH_HEADER = "# topicmill writes its own stages here, and leaves any that you add alone.\n"
# Some stages depend on these single keys.
_SINGLE_KEYS = (
    ("report", "include_text"),
    ("report", "mask_personal_data"),
    ("report", "period"),
    ("preprocess", "held_out"),
    ("refresh", "remember"),
)


def template(name: str) -> str:
    return (files("topicmill.pipeline") / "templates" / name).read_text(encoding="utf-8")


def check(workspace: Workspace) -> Params:
    """Read the settings and see that the inputs are there. This changes nothing."""
    params = load_params(workspace.params)
    outside_inputs(workspace, params)
    # Or a slip in these would show only after the training.
    read_names(TOPIC_NAMES.path(workspace))
    read_curation(CURATION.path(workspace))
    read_reviews(REVIEWS.path(workspace))
    if not (workspace.root / ".dvc").is_dir():
        raise InputError(
            f"{workspace.root} has no .dvc folder. Make a workspace with `topicmill init DIR`."
        )
    return params


def prepare(workspace: Workspace) -> Params:
    check(workspace)
    migrate(workspace)
    _update_params(workspace)
    add_edit_files(workspace)
    return load_params(workspace.params)


def add_edit_files(workspace: Workspace) -> None:
    """DVC refuses a stage whose input is absent."""
    for file in (TOPIC_NAMES, CURATION, REVIEWS):
        if not file.path(workspace).exists():
            write_text(file.path(workspace), template(file.name))


def update_graph(workspace: Workspace) -> bool:
    """Put the declared stages in dvc.yaml, and say whether that changed it."""
    path, note = GRAPH.path(workspace), workspace.cache / "graph"
    code = code_fingerprints(workspace)
    # Reading the declarations imports every stage, which a run with no work should be spared.
    if (
        path.exists()
        and note.exists()
        and note.read_text() == value_digest([code, file_digest(path)])
    ):
        return False
    graph = (read_yaml(path, "rt") if path.exists() else None) or YAML().load("stages: {}")
    entries, old = {name: dvc_entry(name) for name in STAGES}, graph.get("stages") or {}
    if changed := any(old.get(name) != entry for name, entry in entries.items()):
        first = next((place for place, name in enumerate(old) if name in entries), 0)
        others = [(name, entry) for name, entry in old.items() if name not in entries]
        graph["stages"] = dict([*others[:first], *entries.items(), *others[first:]])
        write_text(path, _GRAPH_HEADER + dump_yaml(graph).removeprefix(_GRAPH_HEADER))
    write_text(note, value_digest([code, file_digest(path)]))
    return changed


def _update_params(workspace: Workspace) -> None:
    """DVC refuses to run a stage whose section is absent, as a newer version's would be."""
    values, defaults = read_yaml(workspace.params), Params().model_dump()
    missing = [name for name in defaults if name not in values]
    has_keys = all(key in (values.get(section) or {}) for section, key in _SINGLE_KEYS)
    if missing or not has_keys:
        values, commented = read_yaml(workspace.params, "rt"), YAML().load(render(Params()))
        values.update({name: commented[name] for name in missing})
        for section, key in _SINGLE_KEYS:
            values[section] = values[section] or {}
            values[section].setdefault(key, defaults[section][key])
        write_text(workspace.params, dump_yaml(values))


if __name__ == "__main__":
    update_graph(Workspace.open("."))
    print(diagram())
