"""The built wheel, installed away from the checkout, on a real corpus."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest

from tests.support import call, python_module

pytestmark = pytest.mark.integration

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    for name in ("src", "flows", "tasks"):
        clutter = shutil.ignore_patterns("__pycache__", "*.egg-info")
        shutil.copytree(CHECKOUT / name, folder / name, symlinks=True, ignore=clutter)
    for name in ("pyproject.toml", "README.md", "dvc.yaml"):
        shutil.copy(CHECKOUT / name, folder)
    call(*python_module("build", "--wheel"), cwd=folder, PYTHONPATH="")
    [built] = folder.glob("dist/*.whl")
    return built


def test_the_wheel_holds_every_source_file_under_one_name(wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    sources = {
        Path(folder, name).relative_to(CHECKOUT / "src").as_posix()
        for folder, _, names in os.walk(CHECKOUT / "src/topicmill", followlinks=True)
        for name in names
        if "__pycache__" not in folder
    }
    assert packed == sources


def lend_compiled_kernels(site):
    """They take a minute to compile. numba knows their source by its size and time."""
    for kernel in (CHECKOUT / "src").glob("topicmill/*/__pycache__/*.nb[ic]"):
        copy = site / kernel.relative_to(CHECKOUT / "src")
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(kernel, copy)
        module = kernel.name.partition(".")[0] + ".py"
        if (source := kernel.parent.with_name(module)).exists():
            shutil.copystat(source, copy.parent.with_name(module))


def test_the_wheel_runs_on_banking77(wheel, shared, tmp_path, prefect_server):
    site, root = tmp_path / "site", tmp_path / "workspace"
    call(*python_module("pip", "install", "--no-deps", "--target", site, wheel))
    lend_compiled_kernels(site)
    installed = {"PYTHONPATH": str(site), "PREFECT_API_URL": prefect_server}
    command = [sys.executable, site / "bin/topicmill"]
    source = shared / "data/banking77/train.csv"
    call(*command, "init", root, "--source", source, "--set", "embed.sentences=", **installed)
    call(*command, "run", root, **installed)
    where = call(
        sys.executable, "-c", "import topicmill.tasks as t; print(t.__file__)", **installed
    )
    assert where.startswith(str(site))
    assignments = pl.read_parquet(root / "data/processed/assignments.parquet")
    assert assignments.height == 10_003
    assert assignments["topic_id"].null_count() < 200
    topics = pl.read_parquet(root / "data/processed/topics.parquet").filter(model="ecrtm")
    assert any({"exchange", "rate"} <= set(terms) for terms in topics["terms"])
