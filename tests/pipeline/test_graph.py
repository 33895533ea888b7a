"""The stages' declarations, and what follows from them."""

import shutil
import sys
from functools import cache
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support import call
from topicmill.core.fingerprint import code_fingerprint, outline
from topicmill.pipeline.graph import STAGES, declared, diagram, dvc_entry, module_of
from topicmill.pipeline.prepare import prepare, update_graph
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params, load_params
from topicmill.store.paths import METRICS, REPORT, Workspace

CHECKOUT = Path(__file__).parents[2]
ENTRIES = {name: dvc_entry(name) for name in STAGES}
OUTLINE = cache(outline)


def test_the_committed_graph_and_diagram_follow_from_the_declarations():
    assert YAML(typ="safe").load(CHECKOUT / "dvc.yaml")["stages"] == ENTRIES, "Run `make graph`."
    assert f"```mermaid\n{diagram()}\n```" in (CHECKOUT / "docs/guides/pipeline.md").read_text()


def test_tasks_holds_the_stages_and_nothing_else():
    assert {path.stem for path in CHECKOUT.glob("tasks/*.py")} == {"__init__", *STAGES}


def test_each_stage_comes_after_those_that_it_needs():
    written = [file.place for name in STAGES for file in declared(name).writes]
    for name in reversed(STAGES):
        later = written[written.index(declared(name).writes[0].place) :]
        assert not {file.place for file in declared(name).reads} & set(later)


def test_a_stage_gets_only_what_it_declared(tmp_path):
    def run(work):
        Stage(work, settings=("seed",), writes=(REPORT,)).run(Workspace(tmp_path), Params())

    run(lambda workspace, params: (REPORT.path(workspace), params.seed))
    with pytest.raises(LookupError, match="must declare"):
        run(lambda workspace, params: METRICS.path(workspace))
    with pytest.raises(AttributeError):
        run(lambda workspace, params: params.embed)


def test_comments_docstrings_and_layout_leave_a_fingerprint_alone(tmp_path):
    def digest(code):
        (tmp_path / "module.py").write_text(code)
        return outline(tmp_path / "module.py")

    plain = digest("def f(x): return x + 1")
    assert digest('"""A."""\n# B.\ndef f(x):\n    """C."""\n    return (x\n + 1)') == plain
    assert digest("def f(x): return x + 2") != plain


@pytest.mark.parametrize(
    ("module", "stale", "fresh"),
    [
        ("ica/solver.py", "train_ica", "ingest"),
        ("sources/dates.py", "ingest", None),
        ("report/page.py", "report", "evaluate"),
        ("distributions/fitting.py", "fit_distributions", "train_ica"),
    ],
)
def test_an_edit_changes_the_fingerprints_of_only_the_stages_that_use_it(module, stale, fresh):
    def edited(path):
        digest, *rest = OUTLINE(path)
        return (digest + "edited" * path.match(module), *rest)

    def differs(stage):
        return len({code_fingerprint(module_of(stage), read) for read in (OUTLINE, edited)}) > 1

    assert differs(stale) and not (fresh and differs(fresh))


@pytest.mark.integration
@pytest.mark.parametrize("stage", ["ingest", "train_ica", "report"])
def test_a_fingerprint_covers_the_modules_that_python_really_loads(stage):
    script = f"""
import sys, {module_of(stage)}
from pathlib import Path
loaded = {{Path(m.__file__) for n, m in sys.modules.items() if n.startswith("topicmill.")}}
# The package itself loads these, and they change no result.
loaded -= {{Path(m.__file__) for m in (topicmill.core.kernel_cache, topicmill.core.garbage)}}
from topicmill.core.fingerprint import code_fingerprint, outline
code_fingerprint({module_of(stage)!r}, lambda path: loaded.discard(path) or outline(path))
print(*(path for path in loaded if path.name != "__init__.py"))
"""
    assert call(sys.executable, "-c", script).strip() == ""


@pytest.mark.integration
def test_dvc_finds_each_stage_of_the_checkout_once(tmp_path):
    for name in ("src", "tasks", "flows"):
        shutil.copytree(CHECKOUT / name, tmp_path / name, symlinks=True)
    for name in ("dvc.yaml", "params.yaml", ".dvcignore"):
        shutil.copy(CHECKOUT / name, tmp_path)
    call("dvc", "init", "--no-scm", cwd=tmp_path)
    listed = call("dvc", "stage", "list", "--all", "--name-only", cwd=tmp_path)
    assert listed.split() == list(STAGES)


def test_an_older_workspace_gets_the_installed_graph_and_keeps_its_own_stages(tmp_path):
    (tmp_path / ".dvc").mkdir()
    (tmp_path / "params.yaml").write_text("seed: 5  # mine\n")
    (tmp_path / "dvc.yaml").write_text(
        "stages:\n  fetch: {cmd: a}\n  ingest: {cmd: old}\n  export:\n    cmd: b  # mine\n"
    )
    prepare(Workspace(tmp_path))
    assert update_graph(Workspace(tmp_path)) and not update_graph(Workspace(tmp_path))
    stages = YAML(typ="safe").load(tmp_path / "dvc.yaml")["stages"]
    assert [*stages.items()] == [
        ("fetch", {"cmd": "a"}),
        *ENTRIES.items(),
        ("export", {"cmd": "b"}),
    ]
    assert "cmd: b  # mine" in (tmp_path / "dvc.yaml").read_text()
    assert "seed: 5  # mine" in (tmp_path / "params.yaml").read_text()
    assert YAML(typ="safe").load(tmp_path / "params.yaml").keys() == Params.model_fields.keys()
    assert load_params(tmp_path / "params.yaml") == Params(seed=5)


def test_help_imports_neither_prefect_nor_torch():
    script = "from topicmill.cli import main; main(['--help'])"
    output = call(sys.executable, "-X", "importtime", "-c", script)
    imported = {line.split("|")[-1].strip() for line in output.splitlines()}
    assert "argparse" in imported
    assert not imported & {"prefect", "torch", "polars", "numpy"}


def test_settings_that_lack_a_key_get_all_that_dvc_will_look_for(tmp_path):
    (tmp_path / "params.yaml").write_text("report: {title: Ours}\n")
    (tmp_path / ".dvc").mkdir()
    prepare(Workspace(tmp_path))
    values = YAML(typ="safe").load(tmp_path / "params.yaml")
    for key in {key for name in STAGES for key in declared(name).settings}:
        section, _, name = key.partition(".")
        assert name in values[section] if name else section in values
