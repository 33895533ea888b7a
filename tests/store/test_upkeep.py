"""What stays in data/store, and what a damaged file there does."""

import shutil

import polars as pl
import pytest

import topicmill
from tests.support import (
    QUICK_RUN,
    bare_workspace,
    planted_rows,
    run_in_process,
    to_evaluate,
    write_csv,
)
from topicmill.errors import InputError
from topicmill.store.parts import Store
from topicmill.store.paths import STORE, Workspace
from topicmill.store.schemas import ASSIGNMENTS

ROWS = planted_rows(160)
LEAVING = {"id": "quokka-id", "text": "bankba bankbe wombat", "theme": "numbat"}
KINDS = ["rows", "texts", "cells", "tokens", "terms", "results"]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    root = tmp_path_factory.mktemp("first")
    write_csv(root / "inbox/a.csv", [*ROWS, LEAVING])
    return run_in_process(bare_workspace(root, "inbox", QUICK_RUN), to_evaluate())


@pytest.fixture
def workspace(first_run, tmp_path):
    return Workspace(shutil.copytree(first_run.root, tmp_path / "copy"))


def files(workspace, kind="*"):
    return sorted((workspace.root / STORE).glob(f"{kind}/*"))


def traces(workspace):
    tables = (str(pl.read_parquet(path).rows()) for path in files(workspace))
    return {word for table in tables for word in ("quokka", "wombat", "numbat") if word in table}


def test_a_text_stays_while_a_kept_release_has_it_and_no_longer(workspace):
    write_csv(workspace.root / "inbox/a.csv", ROWS)
    run_in_process(workspace.root, ["survey"])
    release = shutil.copytree(workspace.root / "data/processed", workspace.releases / "000001")
    run_in_process(workspace.root, ["ingest"])
    assert traces(workspace) == {"quokka", "wombat", "numbat"}
    shutil.rmtree(release)
    run_in_process(workspace.root, ["ingest"])
    assert traces(workspace) == set()
    assert [pl.read_parquet(path).height for path in files(workspace, "results")] == [len(ROWS)]


def test_what_a_killed_stage_began_to_write_goes(workspace):
    left = [workspace.root / STORE / kind / ".a.partial" for kind in ("texts", "tokens")]
    for path in left:
        path.write_bytes(b"half")
    run_in_process(workspace.root, ["ingest"])
    assert not any(path.exists() for path in left)


def cut_short(content):
    return content[: len(content) // 2]


def with_a_flipped_bit(content):
    place = len(content) // 4
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_is_named_and_a_deleted_one_is_made_again(workspace, kind):
    [path] = files(workspace, kind)
    whole, assigned = path.read_bytes(), ASSIGNMENTS.read(workspace)
    for damaged in b"", cut_short(whole), with_a_flipped_bit(whole):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=f"{path.name} is damaged. Delete it"):
            Store(workspace).read(kind, path.stem)
    path.unlink()
    run_in_process(workspace.root, ["ingest", "preprocess", "assign", "evaluate"])
    assert path.read_bytes() == whole
    assert ASSIGNMENTS.read(workspace).equals(assigned)


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_gives_the_right_rows_or_none_without_a_file(workspace, kind):
    [path] = files(workspace, kind)
    path.unlink()
    model = topicmill.load(workspace.root)
    if kind in ("rows", "texts", "cells"):
        with pytest.raises(InputError, match="rows are not at hand"):
            model.curate({})
    else:
        assert model.assignments.equals(ASSIGNMENTS.read(workspace))


def test_a_stage_does_not_take_lost_texts_for_empty_ones(workspace):
    write_csv(workspace.root / "inbox/b.csv", planted_rows(20, seed=1))
    [path] = files(workspace, "texts")
    run_in_process(workspace.root, ["survey", "ingest"])
    path.unlink()
    with pytest.raises(InputError, match="topicmill run"):
        run_in_process(workspace.root, ["preprocess"])
