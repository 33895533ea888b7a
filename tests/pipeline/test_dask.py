"""The sharded stages and a comparison on a real Dask scheduler with two worker processes."""

import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
from distributed import Client

from tests.support import (
    SMALL_RUN,
    bare_workspace,
    environment,
    free_port,
    planted_rows,
    python_module,
    run_in_process,
    write_csv,
)
from topicmill.core import shards
from topicmill.errors import InputError
from topicmill.pipeline.compare import Comparison
from topicmill.pipeline.graph import STAGES
from topicmill.settings.params import load_params
from topicmill.sources import reader
from topicmill.workspace.paths import METRICS
from topicmill.workspace.schemas import PASSAGES

pytestmark = pytest.mark.integration


@pytest.fixture
def cluster(tmp_path):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ("--host", "127.0.0.1", "--no-dashboard")
    scheduler = ("scheduler", "--port", port, "--dashboard-address", "127.0.0.1:0", *local)
    worker = ("worker", address, "--nthreads", 1, "--no-nanny", *local)
    with ExitStack() as stack:
        log = stack.enter_context((tmp_path / "dask.log").open("w"))
        for command in (scheduler, worker, worker):
            process = subprocess.Popen(
                python_module("dask", *command), env=environment(), stdout=log, stderr=log
            )
            stack.enter_context(process)
            stack.callback(process.kill)
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client


def kill_a_busy_worker(client, pids, killed):
    deadline = time.monotonic() + 120
    while not killed and time.monotonic() < deadline:
        for worker, tasks in client.processing().items():
            if tasks and not killed:
                os.kill(pids[worker], signal.SIGKILL)
                killed.append(worker)


@contextmanager
def losing_a_worker(client):
    killed = []
    killer = threading.Thread(
        target=kill_a_busy_worker, args=(client, client.run(os.getpid), killed)
    )
    killer.start()
    yield
    killer.join()
    assert len(killed) == len(client.nthreads()) == 1


def outputs(workspace):
    paths = [
        *workspace.root.glob("data/*/*.parquet"),
        *workspace.root.glob("models/*"),
        METRICS.path(workspace),
    ]
    return {path.name: path.read_bytes() for path in paths}


def test_a_cluster_gives_the_local_tables_though_a_worker_dies(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_SHARD_FILES", 1)
    monkeypatch.setattr(reader, "BATCH_ROWS", 100)
    for part in range(6):
        write_csv(tmp_path / "source" / f"{part}.csv", planted_rows(100, seed=part))
    local = run_in_process(bare_workspace(tmp_path / "local", tmp_path / "source"), STAGES[:-1])
    assert PASSAGES.count_shards(local) >= 6

    settings = [*SMALL_RUN, f"compute.scheduler={cluster.scheduler.address}"]
    root = bare_workspace(tmp_path / "shared", tmp_path / "source", settings)
    assert outputs(run_in_process(root, STAGES[:-1])) == outputs(local)

    root = bare_workspace(tmp_path / "disturbed", tmp_path / "source", settings)
    with losing_a_worker(cluster):
        assert outputs(run_in_process(root, STAGES[:-1])) == outputs(local)


def test_a_comparison_on_a_cluster_gives_the_local_tables_though_a_worker_dies(cluster, tmp_path):
    source = write_csv(tmp_path / "rows.csv", planted_rows(120))
    settings = [*SMALL_RUN, "train_ecrtm.epochs=20", "compare.models=ecrtm,lda", "compare.seeds=2"]
    stages = [stage for stage in STAGES[:-1] if stage != "fit_distributions"]
    workspace = run_in_process(bare_workspace(tmp_path / "w", source, settings), stages)

    def tables(scheduler):
        shutil.rmtree(workspace.cache / "compare", ignore_errors=True)
        comparison = Comparison(workspace, load_params(workspace.params))
        assert len(list(comparison.store.run([t for _, t in comparison.pending], scheduler))) == 14
        comparison.write([])
        return {path.name: path.read_bytes() for path in workspace.comparison.glob("*.parquet")}

    local = tables(None)
    with losing_a_worker(cluster):
        assert tables(cluster.scheduler.address) == local


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{port}", "nonsense://127.0.0.1:{port}"])
def test_an_unreachable_scheduler_is_explained(address, monkeypatch):
    monkeypatch.setattr(shards, "_CONNECT_SECONDS", 0.5)
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        list(shards.map_shards(abs, [1], address.format(port=free_port())))
