"""Refreshes as users make them, with the real stages, inside this process."""

import shutil

import numpy as np
import polars as pl
import pytest

from benchmarks.refresh_support import InProcess, refresh
from tests.support import THEMES, planted_rows, write_csv
from tests.tracking.support import ids_by_theme
from topicmill import ECRTM, ICATopics
from topicmill.errors import GateRefusal, InputError, TopicmillError
from topicmill.tracking import releases
from topicmill.workspace.params import load_params, override, render
from topicmill.workspace.schemas import TOPICS

pytestmark = pytest.mark.integration


def add(workspace, number, count=120, **options):
    write_csv(
        workspace.root / "inbox" / f"{number}.csv", planted_rows(count, seed=number, **options)
    )


def change(workspace, *settings):
    workspace.params.write_text(render(override(load_params(workspace.params), settings)))


def names(workspace):
    return dict(TOPICS.read(workspace.current_release)["topic_id", "name"].rows())


def changes(workspace):
    return releases.current(workspace).changes


def test_the_same_documents_in_another_file_and_order_train_nothing(released):
    assert (refresh(released).outcome, refresh(released).stages) == ("unchanged", [])
    (released.root / "inbox" / "0.csv").unlink()
    write_csv(released.root / "inbox" / "export.csv", planted_rows(400)[::-1])
    run = refresh(released)
    assert (run.outcome, run.stages) == ("unchanged", ["ingest"])
    assert len(releases.kept(released)) == 1


def test_ids_and_names_last_through_added_changed_and_removed_documents(released, caplog):
    before = ids_by_theme(released.current_release)
    released.topic_names.write_text(f"{before['ship']}: Shipping\n")
    rows = planted_rows(400)[7:]
    rows[0]["text"] += " shipba"
    write_csv(released.root / "inbox" / "0.csv", rows)
    add(released, 1)
    with caplog.at_level("INFO", "topicmill"):
        refresh(released)

    assert caplog.text.count("Continuing from release 000001") == 3
    assert ids_by_theme(released.current_release) == before
    assert names(released)[before["ship"]] == "Shipping"
    assert changes(released)["alerts"] == []
    assert changes(released)["documents"] == {
        "total": 513,
        "added": 120,
        "changed": 1,
        "removed": 7,
        "compared_now": 121,
        "compared_before": 400,
    }
    assert refresh(released).outcome == "unchanged"


def test_a_full_retraining_with_another_seed_keeps_ids_order_and_signs(released):
    first = releases.current(released).root
    change(released, "seed=3")
    refresh(released, full=True)
    assert ids_by_theme(released.current_release) == ids_by_theme(first)
    old, new = (TOPICS.read(f).filter(model="ica") for f in (first, released.current_release))
    assert old["topic_id"].to_list() == new["topic_id"].to_list()
    old, new = (ICATopics.load(f / "models/ica.npz") for f in (first, released.current_release))
    assert (np.diag(np.corrcoef(old.components_, new.components_), 3) > 0.5).all()


def test_a_new_name_or_one_models_setting_leaves_the_rest_untrained(released, caplog):
    released.topic_names.write_text("0: Mine\n77: Slip\n")
    assert refresh(released).stages == ["evaluate", "report"]
    assert "names ids that no topic has: 77." in caplog.text
    assert names(released)[0] == "Mine"
    change(released, "train_ica.components=2")
    assert refresh(released).stages == ["train_ica", "fit_distributions", "evaluate", "report"]
    assert changes(released)["lineage"]["ecrtm"] == {"kept": 4, "events": []}


def test_a_new_theme_is_reported_and_its_id_is_not_used_again_after_a_rollback(released):
    before = ids_by_theme(released.current_release)
    change(released, "train_ecrtm.topics=5")
    add(released, 1, 250, themes=THEMES[:5])
    refresh(released)
    assert ids_by_theme(released.current_release) == before | {"star": 4}
    alert = changes(released)["alerts"][0]
    assert (alert["kind"], alert["topic_id"]) == ("new", 4)
    assert alert["share_now"] == pytest.approx(0.2, abs=0.02)
    assert ["star" in example["text"] for example in alert["examples"]] == [True] * 3

    assert releases.roll_back(released).name == "000001"
    shutil.rmtree(released.releases / "000002")
    change(released, "report.include_text=false")
    assert refresh(released).release == "000003"
    assert ids_by_theme(released.current_release) == before | {"star": 5}
    assert changes(released)["alerts"][0]["examples"] == []


def test_a_source_that_holds_only_the_latest_documents_is_compared_with_what_it_held(released):
    (released.root / "inbox" / "0.csv").unlink()
    add(released, 1, 360, themes=THEMES[1:4])
    refresh(released, force=True)
    falling = [a for a in changes(released)["alerts"] if a["kind"] == "falling"]
    assert any(alert["terms"][0].startswith("bank") for alert in falling)


def shuffled_characters(workspace):
    random, rows = np.random.default_rng(0), planted_rows(100, seed=1)
    for row in rows:
        row["text"] = "".join(random.permutation(list(row["text"])))
    write_csv(workspace.root / "inbox" / "1.csv", rows)


def most_missing(workspace):
    write_csv(workspace.root / "inbox" / "0.csv", planted_rows(400)[:40])


def blank_texts(workspace):
    write_csv(
        workspace.root / "inbox" / "1.csv", [r | {"text": ""} for r in planted_rows(20, seed=1)]
    )


def word_salad(workspace):
    random, rows = np.random.default_rng(0), planted_rows(600, seed=1)
    words = " ".join(row["text"] for row in rows).split()
    for row, salad in zip(rows, random.permutation(words).reshape(600, -1), strict=True):
        row["text"] = " ".join(salad)
    write_csv(workspace.root / "inbox" / "1.csv", rows)


@pytest.mark.parametrize(
    ("spoil", "limit"),
    [
        (shuffled_characters, "known_words_fall"),
        (most_missing, "document_loss"),
        (blank_texts, "unreadable_jump"),
        (word_salad, "coherence_fall.\n.*gate.fit_fall"),
    ],
)
def test_the_gate_refuses(released, spoil, limit):
    spoil(released)
    with pytest.raises(GateRefusal, match=f"gate.{limit}"):
        refresh(released)
    assert [release.name for release in releases.kept(released)] == ["000001"]


def test_a_setting_or_the_flag_overrides_the_gate(released):
    blank_texts(released)
    change(released, "gate.unreadable_jump=1", "gate.largest_topic=0.1")
    with pytest.raises(GateRefusal, match="collapsed"):
        refresh(released)
    run = refresh(released, force=True)
    assert (run.outcome, run.stages) == ("published", [])
    failed = [c["name"] for c in releases.current(released).manifest["gate"] if not c["passed"]]
    assert failed == ["largest_topic"]


def test_the_gate_refuses_a_model_that_diverged(released, monkeypatch):
    def diverge(model, *args, **options):
        model.word_embeddings_[0, 0] = model.components_[0, 0] = np.nan

    monkeypatch.setattr(ECRTM, "fit", diverge)
    add(released, 1)
    with pytest.raises(GateRefusal, match="non-finite"):
        refresh(released)


def test_names_edited_during_a_refresh_stop_publication(released, monkeypatch):
    def edit_first(runner, name, work):
        released.topic_names.write_text("0: Second thoughts\n")
        work()

    released.topic_names.write_text("0: Mine\n")
    monkeypatch.setattr(InProcess, "step", edit_first)
    with pytest.raises(TopicmillError, match="changed during the refresh"):
        refresh(released)
    assert sorted(p.name for p in released.releases.iterdir()) == [
        "000001",
        "current",
        "ledger.json",
    ]


def test_files_that_dvc_left_half_written_are_mended(released):
    lock = released.root / "dvc.lock"
    lock.write_bytes(lock.read_bytes()[:-3] + b"\n  - {")
    claims = released.root / ".dvc/tmp/rwlock"
    claims.parent.mkdir(exist_ok=True)
    claims.write_text('{"write": {"mod')
    (released.baseline / "embed/release.dvc").write_text("outs:\n- md5: 12")
    assert refresh(released).outcome == "unchanged"
    assert not claims.exists()


def test_retention_keeps_the_releases_that_a_rollback_needs(released):
    change(released, "refresh.keep_releases=2")
    for name in ("A", "B"):
        released.topic_names.write_text(f"0: {name}\n")
        refresh(released)
    assert releases.roll_back(released).name == "000002"
    with pytest.raises(InputError, match="000001 is not kept"):
        releases.roll_back(released)
    refresh(released)
    assert [release.name for release in releases.kept(released)] == ["000002", "000004"]
    files = [path for path in released.current_release.rglob("*") if path.is_file()]
    assert files and not any(path.stat().st_mode & 0o222 for path in files)
    assert pl.read_parquet(released.current_release / "assignments.parquet").height == 400
