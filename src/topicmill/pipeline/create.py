"""`topicmill init`: a folder with settings, the graph, git and DVC."""

import logging
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from topicmill.core.atomic import write_text
from topicmill.errors import InputError, TopicmillError
from topicmill.model.choices import choose
from topicmill.pipeline.listings import outside_inputs
from topicmill.pipeline.prepare import add_edit_files, template, update_graph
from topicmill.settings.params import Params, override, render, with_source
from topicmill.settings.urls import scheme_of, split_archive
from topicmill.sources.databases import sqlite_parts
from topicmill.store.paths import GRAPH, Workspace

logger = logging.getLogger(__name__)

_FIRST_COMMIT = (
    ".dvc",
    ".dvcignore",
    ".gitignore",
    "curation.yaml",
    "dvc.yaml",
    "params.yaml",
    "reviews.csv",
    "topic_names.yaml",
)


def create_workspace(
    folder: Path,
    source: str | None,
    assignments: Sequence[str],
    say: Callable[[str], None] = logger.info,
) -> Workspace:
    """`say` gets a line for each setting that was fitted to the data."""
    workspace = Workspace(folder.expanduser().resolve())
    params = override(Params(), assignments)
    params = _anchor_paths(with_source(params, source) if source else params, workspace)
    outside_inputs(workspace, params)
    if workspace.root.is_file():
        raise InputError(f"{workspace.root} is a file. Name a folder for the workspace.")
    for path in (workspace.params, GRAPH.path(workspace)):
        if path.exists():
            raise InputError(f"{path} exists already. Edit it, or name another folder.")

    params = choose(params, assignments, workspace.root, say)
    workspace.root.mkdir(parents=True, exist_ok=True)
    _call(workspace, "git", "init", "--quiet")
    if not (workspace.root / ".dvc").exists():
        _call(workspace, sys.executable, "-m", "dvc", "init", "--quiet")
    with (workspace.root / ".dvc" / "config").open("r+", encoding="utf-8") as config:
        if not config.read():
            config.write("[core]\n    analytics = false\n    check_update = false\n")
    for name in ("gitignore", "dvcignore"):
        with (workspace.root / f".{name}").open("a", encoding="utf-8") as rules:
            rules.write(("\n" if rules.tell() else "") + template(name))
    write_text(workspace.params, render(params))
    add_edit_files(workspace)
    update_graph(workspace)
    _commit(workspace)
    return workspace


def _anchor_paths(params: Params, workspace: Workspace) -> Params:
    """Paths are typed relative to the current folder, and stored relative to the workspace."""

    def anchored(typed: str) -> str:
        inner, pattern = split_archive(typed)
        if inner and inner != typed:
            return f"zip://{pattern}::{anchored(inner)}"
        if parts := sqlite_parts(typed):
            return parts[0] + anchored(parts[1]) + parts[2]
        if scheme_of(typed):
            return typed
        path = Path(typed).expanduser().resolve()
        inside = path.is_relative_to(workspace.root)
        return str(path.relative_to(workspace.root) if inside else path)

    values = params.model_dump()
    for section, key in (("ingest", "source"), ("evaluate", "reference")):
        if values[section][key]:
            values[section][key] = anchored(values[section][key])
    if params.embed.source != "corpus" and Path(params.embed.source).expanduser().is_file():
        values["embed"]["source"] = anchored(params.embed.source)
    if params.embed.sentences and Path(params.embed.sentences).expanduser().is_dir():
        values["embed"]["sentences"] = anchored(params.embed.sentences)
    if params.sentiment.teacher and Path(params.sentiment.teacher).expanduser().is_dir():
        values["sentiment"]["teacher"] = anchored(params.sentiment.teacher)
    return Params.model_validate(values)


def _commit(workspace: Workspace) -> None:
    """`dvc exp` needs a commit, also on a machine where git knows no user."""
    _call(workspace, "git", "add", "--", *_FIRST_COMMIT)
    known = subprocess.run(
        ["git", "var", "GIT_COMMITTER_IDENT"], cwd=workspace.root, capture_output=True
    )
    author = ["-c", "user.name=topicmill", "-c", "user.email="] if known.returncode else []
    message = "Set up a topicmill workspace"
    _call(workspace, "git", *author, "commit", "--quiet", "-m", message, "--", *_FIRST_COMMIT)


def _call(workspace: Workspace, *command: str) -> None:
    done = subprocess.run(command, cwd=workspace.root, capture_output=True, text=True)
    if done.returncode:
        raise TopicmillError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
