"""`topicmill run` and DVC on one small workspace, with a real Prefect server."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.request import Request, urlopen

import polars as pl
import pytest

import topicmill
from tests.support import (
    SMALL_RUN,
    THEMES,
    as_options,
    call,
    environment,
    planted_rows,
    run_in_process,
    stored_documents,
    write_csv,
)
from topicmill.errors import InputError
from topicmill.pipeline.create import create_workspace
from topicmill.pipeline.graph import STAGES
from topicmill.store.paths import Workspace

pytestmark = pytest.mark.integration

ALWAYS = {"survey"}


def stages_run(dvc_output):
    return set(re.findall(r"Running stage '(\w+)'", dvc_output)) - ALWAYS


def stale(root):
    return set(json.loads(call("dvc", "status", "--json", cwd=root))) - ALWAYS


def tables(root):
    found = [*root.glob("data/**/*.parquet"), *root.glob("models/*"), *root.glob("reports/*.*")]
    return {path.relative_to(root): path.read_bytes() for path in found}


def press_ctrl_c(*command, **changes):
    """After the first stage. A terminal signals the whole process group."""
    with subprocess.Popen(
        command,
        env=environment(**changes),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any(line.startswith("ingest:") for line in process.stdout)
        os.killpg(process.pid, signal.SIGINT)
        return process.stdout.read()


def search(server, kind, **filters):
    headers = {"Content-Type": "application/json"}
    with urlopen(
        Request(f"{server}/{kind}/filter", json.dumps(filters).encode(), headers)
    ) as reply:
        return json.load(reply)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    # The name would break a command that took it unquoted, and a reader that took it as a glob.
    return write_csv(tmp_path_factory.mktemp("source") / "tickets [$(1)].csv", planted_rows(400))


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, source, prefect_server):
    root = tmp_path_factory.mktemp("first") / "my workspace"
    no_user = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    call("topicmill", "init", root, "--source", source, *as_options(SMALL_RUN), **no_user)
    assert call("git", "status", "--short", cwd=root) == "", "`init` commits, whoever git knows."
    output = call("topicmill", "run", root, PREFECT_API_URL=prefect_server, PYTHONHASHSEED="1")
    return root, output


@pytest.fixture
def root(first_run, tmp_path):
    return Path(shutil.copytree(first_run[0], tmp_path / "copy", symlinks=True))


def test_a_run_finds_the_themes_and_says_where_the_report_is(first_run):
    root, output = first_run
    topics = pl.read_parquet(root / "data/processed/topics.parquet")
    themes = [{term[:4] for term in terms[:5]} for terms in topics.filter(model="ecrtm")["terms"]]
    assert sorted(map(sorted, themes)) == [[theme] for theme in THEMES[:4]]
    assert topics["topic_id"].is_unique().all()
    assert all(name in output for name in topics.filter(model="ecrtm")["name"])
    assert output.splitlines()[-1] == f"Report: {root / 'reports/index.html'}"
    assert "\x1b" not in output
    metrics = json.loads((root / "reports/metrics.json").read_text())
    assert min(metrics["ecrtm"][name] for name in ("purity", "nmi", "accuracy", "macro_f1")) > 0.9
    assert {"c_v", "npmi", "td_strict", "td_distinct"} <= metrics["ica"].keys()


def test_each_stage_is_a_task_with_its_log(first_run, prefect_server):
    runs = search(prefect_server, "flow_runs")
    [run] = [run for run in runs if run["parameters"].get("root") == str(first_run[0])]
    tasks = search(prefect_server, "task_runs", flow_runs={"id": {"any_": [run["id"]]}})
    assert {task["name"]: task["state_type"] for task in tasks} == dict.fromkeys(
        STAGES, "COMPLETED"
    )
    for task in tasks:
        logs = search(prefect_server, "logs", logs={"task_run_id": {"any_": [task["id"]]}})
        assert any(log["message"].startswith("done in") for log in logs)


def test_dvc_alone_gives_the_same_bytes_and_leaves_a_run_nothing(first_run, source, tmp_path):
    root = create_workspace(tmp_path / "second", str(source), SMALL_RUN).root
    assert stages_run(call("dvc", "repro", cwd=root, PYTHONHASHSEED="2")) == set(STAGES) - ALWAYS
    expected = tables(first_run[0])
    assert tables(root).keys() == expected.keys()
    assert [name for name, content in tables(root).items() if content != expected[name]] == []
    output = call("topicmill", "run", root, PREFECT_HOME=str(tmp_path / "prefect"))
    assert re.findall(r"(\w+): up to date", output) == list(STAGES)
    assert not (tmp_path / "prefect").exists()


def test_the_embedded_server_gets_the_stages_that_ended_before_it_began(root, tmp_path):
    home = {"PREFECT_HOME": str(tmp_path / "prefect")}
    (root / "topic_names.yaml").write_text("0: Mine\n")
    call("topicmill", "run", root, **home)
    with closing(sqlite3.connect(tmp_path / "prefect" / "prefect.db")) as database:
        tasks = database.execute("select name, state_type from task_run").fetchall()
        logs = database.execute("select * from log where message like 'done in%'").fetchall()
    assert dict(tasks) == {"evaluate": "COMPLETED", "report": "COMPLETED"} and len(logs) == 2
    (root / "topic_names.yaml").write_text("0: Yours\n")
    output = press_ctrl_c("topicmill", "run", root, **home)
    assert output.splitlines()[-1] == "topicmill: interrupted"
    assert "Traceback" not in output


def test_an_experiment_on_ica_leaves_ecrtm_alone(root):
    call("git", "add", "dvc.lock", cwd=root)
    who = {
        f"GIT_{role}_{key}": "test" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
    }
    experiment = ("dvc", "exp", "run", "-S", "train_ica.components=2", "train_ecrtm", "train_ica")
    assert stages_run(call(*experiment, cwd=root, **who)) == {"preprocess", "train_ica"}
    assert pl.read_parquet(root / "models/ica_ids.parquet").height == 2


def test_metrics_plots_and_a_second_clone(root, tmp_path):
    assert "ecrtm.npmi" in call("dvc", "metrics", "show", cwd=root)
    call("dvc", "plots", "show", cwd=root)
    assert "training loss" in (root / "dvc_plots/index.html").read_text()
    call("dvc", "remote", "add", "--default", "store", tmp_path / "store", cwd=root)
    call("dvc", "push", cwd=root)
    call("git", "add", "--all", cwd=root)
    call("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Run", cwd=root)
    call("git", "clone", root, tmp_path / "clone")
    call("dvc", "pull", cwd=tmp_path / "clone")
    assert tables(tmp_path / "clone") == tables(root)
    assert stages_run(call("dvc", "repro", cwd=tmp_path / "clone")) == set()
    rows = topicmill.load(tmp_path / "clone").assignments
    assert rows.equals(pl.read_parquet(root / "data/processed/assignments.parquet"))


def test_a_stage_is_added_by_one_file_and_one_line_and_an_edit_reruns_only_its_own(
    root, tmp_path, prefect_server
):
    code = shutil.copytree(Path(topicmill.__file__).parent, tmp_path / "site" / "topicmill")
    guide = (Path(__file__).parents[2] / "docs/development.md").read_text()
    [example] = re.findall(r"```python\n(# tasks/count_rows.py.*?)```", guide, re.DOTALL)
    (code / "tasks/count_rows.py").write_text(example)
    graph = code / "pipeline/graph.py"
    graph.write_text(graph.read_text().replace('"report"', '"report", "count_rows"'))
    for name, line in {"model/plan.py": "# A comment.", "report/page.py": "EDITED = 1"}.items():
        with (code / name).open("a") as module:
            module.write(f"{line}\n")
    output = call(
        "topicmill", "run", root, PYTHONPATH=str(code.parent), PREFECT_API_URL=prefect_server
    )
    assert re.findall(r"(\w+): done", output) == ["report", "count_rows"]
    assert "topicmill stage count_rows" in (root / "dvc.yaml").read_text()
    assert pl.read_parquet(root / "data/processed/row_counts.parquet")["rows"].sum() == 400


def test_a_new_source_is_followed_without_topicmill_run(root, source, tmp_path):
    other = write_csv(tmp_path / "other.csv", planted_rows(10))
    params = root / "params.yaml"
    params.write_text(params.read_text().replace(str(source), str(other)))
    call("dvc", "repro", "ingest", cwd=root)
    assert stored_documents(Workspace(root)).height == 10
    assert "ingest" not in stale(root)
    write_csv(other, planted_rows(11))
    run_in_process(root, ["survey"])
    assert "ingest" in stale(root)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tickets [", "gone [", "gone ["),
        ("  topics: 4", "  topcis: 4", "Did you mean train_ecrtm.topics?"),
        ("  topics: 4", "  topics: 900", "train_ecrtm.topics"),
    ],
)
def test_bad_settings_give_one_message(root, prefect_server, old, new, message):
    params = root / "params.yaml"
    params.write_text(params.read_text().replace(old, new))
    output = call("topicmill", "run", root, status=2, PREFECT_API_URL=prefect_server)
    assert output.lower().count("error") == 1
    assert "Traceback" not in output
    assert message in output.splitlines()[-1]


def test_init_turns_off_dvcs_analytics_and_overwrites_nothing(root):
    assert "analytics = false" in (root / ".dvc/config").read_text()
    with pytest.raises(InputError, match="exists already"):
        create_workspace(root, None, [])
