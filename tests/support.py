"""Small generated corpora, and the real programs, for tests of the whole pipeline."""

import csv
import os
import re
import socket
import subprocess
import sys
import sysconfig
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

THEMES = ("bank", "farm", "ship", "song", "star", "ward", "kiln", "moth")

# Small enough for a stage to take a moment, and large enough to find the planted themes.
SMALL_RUN = (
    "ingest.id_column=id",
    "ingest.text_column=text",
    "ingest.label_column=theme",
    "preprocess.language=en",
    "embed.sentences=",
    "train_ecrtm.topics=4",
    "train_ica.components=3",
)
# For tests that are not about ICA's solver.
QUICK_RUN = (*SMALL_RUN, "train_ica.solver=fastica")


def theme_words(theme, count=30):
    return [theme + "".join(end) for end in product("bdgkmnpr", "aeiou")][:count]


def planted_rows(count, themes=THEMES[:4], seed=0, length=25):
    """Documents that each take most words from one theme, whose name begins all its words."""
    rng = np.random.default_rng(seed)
    everything = [word for theme in themes for word in theme_words(theme)]
    odds = 1 / np.arange(3, 33)
    rows = []
    for number in range(count):
        theme = themes[number % len(themes)]
        words = [
            *rng.choice(theme_words(theme), length - length // 5, p=odds / odds.sum()),
            *rng.choice(everything, length // 5),
        ]
        text = " ".join(rng.permutation(words))
        rows.append({"id": f"{seed}-{number}", "text": text, "theme": theme})
    return rows


def write_csv(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def as_options(settings):
    return [word for setting in settings for word in ("--set", setting)]


def environment(**changes):
    """As in a shell where this Python's environment is activated."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return os.environ | {"PATH": path} | changes


def call(*command, cwd=None, status=0, **changes):
    """Run a program, check its exit status, and return its output and errors as one text."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=environment(**changes),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def run_in_process(root, stages=None):
    """Run stages without DVC or Prefect, for tests that are about neither."""
    from topicmill.pipeline.execute import run_by_name
    from topicmill.pipeline.graph import STAGES
    from topicmill.store.paths import Workspace

    workspace = Workspace.open(root)
    # Or the survey of each new workspace would parse all our code again.
    with patch("topicmill.tasks.survey.code_fingerprints", lambda _: _code_fingerprints()):
        for stage in stages or STAGES:
            run_by_name(workspace, stage)
    return workspace


@cache
def _code_fingerprints():
    from topicmill.pipeline.graph import code_fingerprints
    from topicmill.store.paths import Workspace

    with TemporaryDirectory() as folder:
        return code_fingerprints(Workspace(Path(folder)))


def stages_to(last):
    from topicmill.pipeline.graph import STAGES

    return STAGES[: STAGES.index(last) + 1]


def to_evaluate():
    """The stages behind the topics and assignments."""
    return [stage for stage in stages_to("evaluate") if stage != "fit_distributions"]


def stored_documents(workspace):
    """The rows that `ingest` stored, with their `text` and `cells`."""
    import polars as pl

    from topicmill.store.parts import open_corpus

    with open_corpus(workspace) as corpus:
        return pl.concat(corpus.documents())


def as_settings(assignments):
    """From KEY=VALUE, as `--set` takes them, to the mapping that `fit` takes."""
    from topicmill.settings.params import Params, flattened, override

    values = flattened(override(Params(), assignments).model_dump())
    return {key: values[key] for key in (each.partition("=")[0] for each in assignments)}


def fit_rows(rows, *assignments):
    """A model in memory, of rows such as `planted_rows` gives."""
    import polars as pl

    import topicmill

    return topicmill.fit(pl.DataFrame(rows), settings=as_settings([*QUICK_RUN, *assignments]))


def bare_workspace(root, source, settings=SMALL_RUN):
    """A workspace with settings alone, which is all that `run_in_process` needs."""
    from topicmill.settings.params import Params, override, render, with_source

    root.mkdir(parents=True, exist_ok=True)
    params = with_source(override(Params(), settings), str(source))
    (root / "params.yaml").write_text(render(params), encoding="utf-8")
    return root


def has_any(content, patterns):
    """In any case. On a page with plotly.js, one pattern for them all would take seconds."""
    content = content.lower()
    return any(re.search(pattern.lower().encode(), content) for pattern in patterns)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def python_module(*words):
    return [sys.executable, "-m", *map(str, words)]
