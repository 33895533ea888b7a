"""The sharded stages and a comparison on a real Dask scheduler with two worker processes."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from distributed import Client
from s3fs import S3FileSystem

from benchmarks.servers import s3_client, seaweedfs
from tests.support import (
    QUICK_RUN,
    bare_workspace,
    environment,
    free_port,
    planted_rows,
    python_module,
    run_in_process,
    to_evaluate,
    write_csv,
)
from topicmill.core import shards
from topicmill.core.workers import _Parcel
from topicmill.embeddings.sentences import DEFAULT_MODEL
from topicmill.errors import InputError, PassingError
from topicmill.model import parts
from topicmill.pipeline.compare import Comparison
from topicmill.settings.params import load_params
from topicmill.sources import reader
from topicmill.store.paths import METRICS

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Starts a process of Dask's, which lasts until the module's end."""
    with ExitStack() as stack:
        log = stack.enter_context((tmp_path_factory.mktemp("dask") / "log").open("w"))

        def start(*words):
            command = python_module("dask", *words, "--host", "127.0.0.1", "--no-dashboard")
            process = subprocess.Popen(command, env=environment(), stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)

        yield start


@pytest.fixture(scope="module")
def client(start):
    start("scheduler", "--port", port := free_port(), "--dashboard-address", "127.0.0.1:0")
    with Client(f"tcp://127.0.0.1:{port}", timeout=120, set_as_default=False) as client:
        yield client


@pytest.fixture
def cluster(start, client):
    """With a new worker for each that an earlier test killed."""
    for _ in range(2 - len(client.nthreads())):
        start("worker", client.scheduler.address, "--nthreads", 1, "--no-nanny")
    client.wait_for_workers(2, timeout=120)
    return client


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(reader, "BATCH_ROWS", 100)
    monkeypatch.setattr(parts, "PART_ROWS", 100)


def kill_a_busy_worker(client, pids, killed):
    deadline = time.monotonic() + 120
    while not killed and time.monotonic() < deadline:
        for worker, tasks in client.processing().items():
            if tasks and not killed:
                os.kill(pids[worker], signal.SIGKILL)
                killed.append(worker)
        time.sleep(0.005)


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
        *workspace.root.glob("data/**/*.parquet"),
        *workspace.root.glob("models/*"),
        METRICS.path(workspace),
    ]
    return {path.relative_to(workspace.root): path.read_bytes() for path in paths}


def test_a_cluster_gives_the_local_tables_though_a_worker_dies(
    cluster, small_parts, tmp_path, monkeypatch
):
    monkeypatch.setattr(reader, "_SHARD_FILES", 1)
    for part in range(6):
        write_csv(tmp_path / "source" / f"{part}.csv", planted_rows(100, seed=part))
    settings = [*QUICK_RUN, "preprocess.phrases=true"]
    root = bare_workspace(tmp_path / "local", tmp_path / "source", settings)
    local = run_in_process(root, to_evaluate())
    assert len(list(local.root.glob("data/store/results/*"))) == 6

    settings.append(f"compute.scheduler={cluster.scheduler.address}")
    root = bare_workspace(tmp_path / "disturbed", tmp_path / "source", settings)
    with losing_a_worker(cluster):
        assert outputs(run_in_process(root, to_evaluate())) == outputs(local)


def forbid(folder):
    """From now on this process can open nothing in the folder, as on another machine."""

    def check(event, arguments):
        if event == "open" and str(arguments[0]).startswith(folder):
            raise PermissionError(arguments[0])

    sys.addaudithook(check)
    # Arrow opens files without Python's knowledge, but a table is looked for first.
    is_file = Path.is_file
    Path.is_file = lambda path: not str(path).startswith(folder) and is_file(path)


@pytest.mark.skipif(not shutil.which("weed"), reason="SeaweedFS is not installed")
def test_workers_need_only_a_bucket_though_one_dies(cluster, small_parts, tmp_path, monkeypatch):
    source = write_csv(tmp_path / "private" / "rows.csv", planted_rows(600))
    settings = [*QUICK_RUN, f"embed.sentences={DEFAULT_MODEL}", "embed.static=true"]
    local = run_in_process(bare_workspace(tmp_path / "local", source, settings), to_evaluate())
    with seaweedfs() as server:
        cluster.run(lambda variables: os.environ.update(variables), server.environment)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        S3FileSystem.clear_instance_cache()
        cluster.run(forbid, str(source.parent))
        settings.append(f"compute.scheduler={cluster.scheduler.address}")

        def run(name, *more):
            root = bare_workspace(source.parent / name, source, [*settings, *more])
            return run_in_process(root, to_evaluate())

        with pytest.raises(InputError, match="could not be used at s3://exports/shards"):
            monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
            run("refused", "compute.bucket=s3://exports/shards")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", server.environment["AWS_SECRET_ACCESS_KEY"])
        S3FileSystem.clear_instance_cache()
        with losing_a_worker(cluster):
            assert outputs(run("far", "compute.bucket=s3://exports/shards")) == outputs(local)
        # SeaweedFS lists an empty folder as an object.
        assert set(s3_client(server).find("exports/shards")) <= {"exports/shards"}


def test_a_parcel_that_was_changed_in_the_bucket_is_not_opened(tmp_path):
    parcel = _Parcel.of([1, 2], f"file://{tmp_path}")
    assert parcel.open() == [1, 2]
    next(tmp_path.iterdir()).write_bytes(pickle.dumps([3]))
    with pytest.raises(PassingError, match="changed"):
        parcel.open()


def test_a_comparison_on_a_cluster_gives_the_local_tables_though_a_worker_dies(cluster, tmp_path):
    source = write_csv(tmp_path / "rows.csv", planted_rows(120))
    settings = [*QUICK_RUN, "train_ecrtm.epochs=20", "compare.models=ecrtm,lda", "compare.seeds=2"]
    workspace = run_in_process(bare_workspace(tmp_path / "w", source, settings), to_evaluate())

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
