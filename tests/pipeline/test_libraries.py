"""What our libraries would do to a user if they were left to themselves."""

import shutil
import sys
import threading
import time
from pathlib import Path

import pytest

import topicmill
from tests.support import call
from topicmill.core import shards
from topicmill.errors import InputError

pytestmark = pytest.mark.integration

WARNINGS = """
import logging, warnings
import numpy as np
from scipy import special
from sklearn.cluster import KMeans
from topicmill import DcovICA
from topicmill.pipeline.console import show_logs

show_logs()
KMeans(3).fit(np.zeros((5, 2)))
logging.getLogger("pypdf").warning("EOF marker not found")
# Compiled code warns as if from the module that called it.
ours = {"__name__": "topicmill.distributions", "special": special}
exec("with special.errstate(all='warn'): special.erfinv(2.0)", ours)
exec("__import__('warnings').warn('Error in function boost::math', RuntimeWarning)", ours)
DcovICA(max_iter=1, tol=0).fit(np.random.default_rng(0).laplace(size=(200, 3)))
"""


def test_only_our_own_warnings_reach_the_terminal():
    lines = call(sys.executable, "-c", WARNINGS).splitlines()
    shown = {line[:44] for line in lines if not line.startswith("ICA starts: ")}
    assert shown == {"warning: The ICA objective was still falling"}


def test_kernels_are_cached_though_neither_the_install_nor_home_can_be_written(tmp_path):
    site, ignored = tmp_path / "site", shutil.ignore_patterns("__pycache__")
    code = shutil.copytree(Path(topicmill.__file__).parent, site / "topicmill", ignore=ignored)
    # A file in a folder's place stops root too, whom permissions would not.
    for path in (code / "core/__pycache__", code / "evaluation/__pycache__", tmp_path / "home"):
        path.touch()
    program = "import numba, topicmill.evaluation.coherence"
    places = {"XDG_CACHE_HOME": tmp_path / "home/cache", "TMPDIR": tmp_path, "PYTHONPATH": site}
    call(sys.executable, "-c", program, **{name: str(path) for name, path in places.items()})
    assert list(tmp_path.glob("topicmill-kernels-*/evaluation_*"))


def test_a_dask_scheduler_with_no_workers_ends_the_run_also_when_they_leave(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(shards, "_CONNECT_SECONDS", 2)
    monkeypatch.setattr(shards, "_WORKER_SECONDS", 1)
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **local) as cluster:
        with pytest.raises(InputError, match="has no workers"):
            next(shards.map_shards(abs, [1], cluster.scheduler_address))
        cluster.scale(1)
        cluster.wait_for_workers(1, timeout=60)
        results = shards.map_shards(time.sleep, [0, *[0.5] * 50], cluster.scheduler_address)
        next(results)
        threading.Timer(0.1, cluster.scale, [0]).start()
        with pytest.raises(InputError, match="has no workers"):
            list(results)
