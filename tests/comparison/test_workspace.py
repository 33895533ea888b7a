"""A comparison on a real workspace, without Prefect or DVC."""

import shutil
from functools import partial

import numpy as np
import polars as pl
import pytest

from tests.report.support import QUICK_RUN
from tests.support import bare_workspace, planted_rows, run_in_process, write_csv
from topicmill.cli import main
from topicmill.comparison import store
from topicmill.comparison.plan import make_plan
from topicmill.core.fingerprint import code_fingerprint, outline
from topicmill.errors import InputError
from topicmill.pipeline.compare import Comparison
from topicmill.pipeline.graph import STAGES
from topicmill.settings.params import Params, load_params, override
from topicmill.store import comparisons as tables
from topicmill.store.paths import Workspace
from topicmill.store.schemas import TOPICS, WORD_VECTORS

pytestmark = pytest.mark.integration

SETTINGS = (*QUICK_RUN, "train_ecrtm.epochs=20", "compare.models=ecrtm,nmf,km", "compare.seeds=2")


def start(workspace, *settings):
    return Comparison(workspace, override(load_params(workspace.params), settings))


def finish(comparison):
    results = comparison.store.run([trial for _, trial in comparison.pending], None)
    return comparison.write([result for result in results if isinstance(result, str)])


def table_bytes(workspace):
    return {path.name: path.read_bytes() for path in workspace.comparison.glob("*.parquet")}


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    source = write_csv(folder / "rows.csv", planted_rows(200))
    stages = [stage for stage in STAGES if stage not in ("fit_distributions", "report")]
    workspace = run_in_process(bare_workspace(folder / "workspace", source, SETTINGS), stages)
    return workspace, finish(start(workspace))


@pytest.fixture
def workspace(compared, tmp_path):
    return Workspace(shutil.copytree(compared[0].root, tmp_path / "copy", symlinks=True))


def test_suggests_the_planted_number_of_topics(compared):
    workspace, text = compared
    assert "Suggested for ECRTM: 4 topics." in text
    suggested = tables.SUMMARY.read(workspace.comparison).filter("suggested")
    assert suggested.select("model", "topics").unique().rows() == [("ecrtm", 4)]


def test_the_tables_hold_every_run(compared):
    folder = compared[0].comparison
    runs = tables.RUNS.read(folder)
    assert sorted(runs.select("model", "topics", "seed").rows()) == [
        (model, topics, seed)
        for model in ("ecrtm", "km", "nmf")
        for topics in (2, 4, 8)
        for seed in (1, 2)
    ]
    assert runs.filter(model="nmf", topics=4)["purity"].min() == 1
    assert runs.filter(model="km")["purity"].is_null().all()
    assert tables.RUN_TOPICS.read(folder).height == runs["topics"].sum()
    [mean] = tables.SUMMARY.read(folder).filter(model="ecrtm", topics=8, metric="c_v")["mean"]
    assert mean == pytest.approx(runs.filter(model="ecrtm", topics=8)["c_v"].mean())


def test_stability_is_given_for_the_compared_model_and_no_other(workspace):
    topics = TOPICS.read(workspace)
    stable = tables.read_stability(workspace)
    assert list(stable) == topics["topic_id"].to_list()
    assert min(stable[i][0] for i in topics.filter(model="ecrtm")["topic_id"]) > 0.5

    workspace.params.write_text(workspace.params.read_text().replace("epochs: 20", "epochs: 21"))
    run_in_process(workspace.root, ["train_ecrtm"])
    assert (
        list(tables.read_stability(workspace)) == topics.filter(model="ica")["topic_id"].to_list()
    )


def test_resumes_and_gives_the_same_tables(workspace):
    before = table_bytes(workspace)
    comparison = start(workspace)
    lost = [trial for name, trial in comparison.plan.trials if name == "ecrtm"][-3:]
    for trial in lost:
        comparison.store._path(trial).write_text("")
    interrupted = start(workspace).store.run(lost, None)
    next(interrupted)
    interrupted.close()

    resumed = start(workspace)
    assert [trial for _, trial in resumed.pending] == lost[1:]
    finish(resumed)
    assert table_bytes(workspace) == before


@pytest.mark.parametrize(
    ("setting", "redone"),
    [
        ("compute.scheduler=", set()),
        ("compare.epochs={nmf: 5}", {"nmf"}),
        ("train_ecrtm.ecr_weight=3", {"ecrtm"}),
        ("evaluate.top_terms=5", {"ecrtm", "nmf", "km", "ica"}),
        ("compare.sample=100", {"ecrtm", "nmf", "km", "ica"}),
    ],
)
def test_a_changed_setting_redoes_just_the_runs_that_it_affects(workspace, setting, redone):
    assert {name for name, _ in start(workspace, setting).pending} == redone


def test_nothing_is_reused_after_the_data_changes(workspace):
    vectors = WORD_VECTORS.read(workspace)
    WORD_VECTORS.write(workspace, vectors.with_columns(pl.col("vector").reverse()))
    comparison = start(workspace)
    assert comparison.pending == comparison.plan.trials


def test_nothing_is_reused_after_the_code_changes(workspace, monkeypatch):
    def edited(path):
        digest, *rest = outline(path)
        return digest + "edited" * (path.name == "classical.py"), *rest

    monkeypatch.setattr(store, "trial_fingerprint", store.trial_fingerprint.__wrapped__)
    assert not start(workspace).pending
    monkeypatch.setattr(store, "code_fingerprint", partial(code_fingerprint, read=edited))
    comparison = start(workspace)
    assert comparison.pending == comparison.plan.trials


def test_too_many_topics_are_left_out_with_the_reason(workspace):
    finish(start(workspace, "compare.topics=[4, 500]"))
    assert set(tables.RUNS.read(workspace.comparison)["topics"]) == {4}
    assert "not 500" in (workspace.comparison / "index.html").read_text()

    before = table_bytes(workspace)
    with pytest.raises(InputError, match="not 500"):
        finish(start(workspace, "compare.topics=500"))
    assert table_bytes(workspace) == before


def test_variants_reach_the_estimator(workspace):
    chosen = ("compare.models=ecrtm,no_ecr", "compare.epsilons=5", "compare.topics=8")
    finish(start(workspace, *chosen, "compare.seeds=1"))
    runs = tables.RUNS.read(workspace.comparison)
    assert runs["model"].to_list() == ["ecrtm", "no_ecr", "ecrtm ε=5"]
    assert runs["separation"].n_unique() == 3
    sizes = (
        tables.RUN_TOPICS.read(workspace.comparison)
        .drop("terms")
        .group_by("model")
        .sum()["cluster_size"]
    )
    np.testing.assert_allclose(sizes, 1)


def test_ablations_train_as_long_as_ecrtm_unless_told_otherwise():
    chosen = ["compare.models=ECRTM,no_ecr,DKM", "compare.epochs={ecrtm: 3, dkm: 5}"]
    grid = make_plan(override(Params(), chosen)).grid
    assert [grid[m, 50][0].options["epochs"] for m in ("ecrtm", "no_ecr", "dkm")] == [3, 3, 5]


def test_the_plan_keeps_cluster_sizes_to_their_number_of_topics():
    plan = make_plan(
        override(Params(), ["train_ecrtm.topics=2", "train_ecrtm.cluster_sizes=[1,3]"])
    )
    assert plan.grid["ecrtm", 2][0].options["cluster_sizes"] == [1, 3]
    assert "cluster_sizes" not in plan.grid["ecrtm", 4][0].options


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("compare.models=bert", "'ecrtm'"),
        ("compare.topics=[1]", "compare.topics"),
        ("compare.epochs={ica: 5}", "ica has no epochs"),
        ("compare.epochs={etm:200}", "a space after each colon"),
        ("compare.epochs=20", "{etm: 200"),
        ("compare.seeds=1,2,3", "how many seeds"),
        ("train_ecrtm.topics=9", "params.yaml"),
    ],
)
def test_the_command_refuses_bad_settings(workspace, capsys, setting, message):
    (workspace.root / ".dvc").mkdir(exist_ok=True)
    assert main(["compare", str(workspace.root), "--set", setting]) == 2
    assert message in capsys.readouterr().err
