"""Fill numba's and Python's caches, by taking a small corpus through every stage."""

from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import bare_workspace, planted_rows, run_in_process, write_csv

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        source = write_csv(Path(folder, "rows.csv"), planted_rows(200))
        run_in_process(bare_workspace(Path(folder, "workspace"), source))
    for module in ("dvc.repo", "prefect.server.api.server", "topicmill.flows.tasks"):
        import_module(module)
