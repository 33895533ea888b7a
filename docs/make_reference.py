"""Writes docs/reference/ from the code: `python -m docs.make_reference`.

Docstrings are read from the source, so that no estimator is imported.
"""

import argparse
import ast
import json
import re
import textwrap
from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

import topicmill
from topicmill.cli import _parser
from topicmill.pipeline.graph import STAGES
from topicmill.settings.params import Params

FOLDER = Path(__file__).parent / "reference"
_PACKAGE = Path(__file__).parents[1] / "src/topicmill"
_NOTICE = "<!-- `make reference` writes this page. Change the code or docs/make_reference.py. -->"
_TYPES = {"int": "integer", "float": "number", "double": "number", "string": "text"}
_TYPES |= {"bool": "boolean", "date": "date", "timestamp": "time", "list": "list"}

_NOT_PUBLIC = ("assign", "edition", "naming")

Blocks = Iterator[str]


@cache
def _source(module: str) -> str:
    return (_PACKAGE / f"{module.replace('.', '/')}.py").read_text(encoding="utf-8")


@cache
def _find(module: str, name: str = "") -> ast.AST:
    if not name:
        return ast.parse(_source(module))
    return next(node for node in _find(module).body if getattr(node, "name", "") == name)


def _details(module: str) -> str:
    """A module's docstring, without the first paragraph, which is for its developers."""
    return ast.get_docstring(_find(module)).partition("\n\n")[2]


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in lines)


def _sections(titles: dict[str, str]) -> Blocks:
    for title, modules in titles.items():
        yield f"## {title}"
        yield from map(_details, modules.split())


def commands() -> Blocks:
    parser = _parser()
    yield from ("# Commands", parser.epilog)
    yield (
        "`--set` reads numbers, `true`, `false`, `null` and `[lists]` as such, and all else as "
        "text. Progress goes to standard error, and `PYTHONWARNINGS=default` adds other "
        "libraries' warnings."
    )
    [subparsers] = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    for name, command in subparsers.choices.items():
        shown = [a for a in command._actions if a.dest != "help" and a.help != argparse.SUPPRESS]
        usage = " ".join(command.format_usage().split()[1:]).replace(" [-h]", "")
        purpose = command.description
        yield from (f"## {name}", f"{purpose[0].upper()}{purpose[1:]}.", f"```text\n{usage}\n```")
        rows = [[f"`{[*a.option_strings, a.metavar][0]}`", a.help] for a in shown if a.help]
        if rows:
            yield _table(["Argument", "Meaning"], rows)
    yield from _sections(
        {
            "What init chooses": "model.choices",
            "What preview shows": "pipeline.preview",
            "What forget erases": "erasure.forget",
            "The HTTP API": "api.app",
            "Environment variables": "cli",
        }
    )
    rows = [[f"`{s}`", ast.get_docstring(_find(f"tasks.{s}")).partition("\n")[0]] for s in STAGES]
    yield from ("## Stages", _table(["Stage", "Does"], rows))


def settings() -> Blocks:
    def table(model: type[BaseModel], prefix: str = "") -> str:
        rows = []
        for name, field in model.model_fields.items():
            if field.description:
                default = "" if field.default is None else f"`{json.dumps(field.default)}`"
                limits = [f"At most {m.le:,}." for m in field.metadata if getattr(m, "le", 0) > 1]
                rows.append([f"`{prefix}{name}`", default, " ".join([field.description, *limits])])
        return _table(["Setting", "Default", "Meaning"], rows)

    yield "# Settings"
    yield (
        "These are the keys of a workspace's `params.yaml`, in which relative paths start from the "
        "workspace. `init` [fits some of them to your data](commands.md#what-init-chooses)."
    )
    yield table(Params)
    for name, section in Params():
        if isinstance(section, BaseModel):
            yield from (f"## {name}", section.__doc__, table(type(section), f"{name}."))
    yield from ("## Asking a language model", _details("naming.language_model"))


def _declared(module: str, level: str) -> Blocks:
    """The tables that have `#:` comments, with a line `- column, column: meaning` for each."""
    for comment, name in re.findall(r"(?m)((?:^#:.*\n)+)(\w+) = declare", _source(module)):
        table = getattr(import_module(f"topicmill.{module}"), name)
        about, *entries = re.split(r"(?m)^#: - ", comment)
        rows, left = [], set(table.schema.names)
        for entry in entries:
            listed, _, meaning = _unwrapped(entry).partition(": ")
            fields = [table.schema.field(column) for column in listed.split(", ")]
            left -= {field.name for field in fields}
            types = dict.fromkeys(_TYPES[re.match("[a-z]+", str(f.type))[0]] for f in fields)
            rows.append([", ".join(f"`{f.name}`" for f in fields), ", ".join(types), meaning])
        if left:
            raise SystemExit(f"Describe {sorted(left)} in the comment above {name} in {module}.")
        yield from (f"{level} {table.name}", _unwrapped(about))
        yield _table(["Column", "Type", "Meaning"], rows)


def _unwrapped(comment: str) -> str:
    return " ".join(comment.replace("#:", "").split())


def tables() -> Blocks:
    yield "# Tables"
    yield "A release has these files, and the last run's are in `data/processed/` and `reports/`."
    yield _details("store.schemas")
    yield from _declared("store.schemas", "##")
    yield from _sections(
        {
            "changes.json": "analysis.changes",
            "metrics.json": "evaluation.quality",
            "manifest.json": "releases.manifest",
            "A release's other files": "store.release",
            "Export": "pipeline.exported_topics",
            "CSV and Excel": "store.exports",
        }
    )
    yield from ("## Comparisons", "`topicmill compare` writes these to `reports/compare/`.")
    yield from _declared("store.comparisons", "###")


def input_() -> Blocks:
    yield "# Input"
    yield from _sections(
        {
            "Formats": "sources.kinds",
            "Columns that are picked": "sources.obvious",
            "Headers and damaged rows": "sources.headers sources.delimited",
            "Workbooks": "sources.sheets",
            "Cells": "sources.cells",
            "Dates": "sources.dates",
            "Ids": "sources.reader",
            "Surveys": "sources.surveys",
            "Conversations": "sources.conversations",
            "Databases and buckets": "sources.databases sources.remote",
            "The sample, and count matrices": "sources.prepared",
            "Words": "text.preprocessor",
            "Boilerplate": "text.repeats",
            "Limits": "sources.limits",
        }
    )


def monitoring() -> Blocks:
    yield "# Monitoring"
    yield from _sections(
        {
            "The gate": "releases.gate releases.intake releases.floods",
            "Status": "operations.status",
            "Damage": "releases.recovery",
            "What is deleted": "pipeline.dvc_cache",
            "Notifications": "operations.notify",
            "Prefect": "flows.announce",
        }
    )
    calls = (n for n in ast.walk(_find("operations.metrics")) if isinstance(n, ast.Call))
    gauges = sorted((c for c in calls if ast.unparse(c.func) == "gauge"), key=lambda c: c.lineno)
    rows = [
        [f"`topicmill_{name.value}`", "".join(f"`{a.value}`" for a in label), meaning.value]
        for name, meaning, _, *label in (gauge.args for gauge in gauges)
    ]
    yield "## Prometheus"
    yield "The gauges of `operations/topicmill.prom` all have the labels `workspace` and `folder`."
    yield _table(["Gauge", "Label", "Meaning"], rows)


def _arguments(node: ast.FunctionDef | ast.ClassDef) -> str:
    """Without types. An estimator's are its fields."""
    if isinstance(node, ast.ClassDef):
        fields = (field for field in node.body if isinstance(field, ast.AnnAssign) and field.value)
        named = [f"{field.target.id}={ast.unparse(field.value)}" for field in fields]
        return ", ".join(field for field in named if field[0] != "_")
    arguments = deepcopy(node.args)
    for each in ast.walk(arguments):
        if isinstance(each, ast.arg):
            each.annotation = None
    return re.sub(r"^(self|cls)(, )?", "", ast.unparse(arguments))


def _prose(node: ast.AST) -> str:
    """A docstring in NumPy's style as Markdown, without its examples."""
    text = re.split(r"\n\n(?:Examples\n|>>>)", ast.get_docstring(node) or "")[0]
    text = re.sub(r"(?m)^(\w+)\n-+$", r"**\1**\n", text)
    return re.sub(r"(?m)^((?:\w+(?: \(.\))?,\s)*\w+) : ", lambda m: f"- **{m[1]}**: ", text)


def _described(module: str, names: str) -> Blocks:
    for name in names.split():
        node, rows = _find(module, name), []
        yield f"### {name}"
        if not module.startswith(("baselines", "model")):
            home = "topicmill" if name in topicmill.__all__ else f"topicmill.{module}"
            if arguments := _arguments(node):
                yield f"```text\n{textwrap.fill(f'{home}.{name}({arguments})', 90)}\n```"
        yield _prose(node)
        for method in node.body if isinstance(node, ast.ClassDef) else ():
            own = getattr(method, "name", "_")
            if own[0] != "_" and own not in _NOT_PUBLIC and ast.get_docstring(method):
                if not any("property" in ast.unparse(d) for d in method.decorator_list):
                    own += f"({_arguments(method)})"
                rows.append([f"`{own}`", " ".join(_prose(method).split())])
        if rows:
            yield _table(["Member", "Meaning"], rows)


def python() -> Blocks:
    yield "# Python"
    yield (
        "These names keep working in later versions. `topicmill.load` is `TopicModel.load`. The "
        "other models are in `topicmill.baselines`, and the errors in `topicmill.errors`."
    )
    public = {
        "Fitting and scoring": {
            "topic_model": "fit TopicModel",
            "model.explanation": "Explanation",
        },
        "Estimators": {
            "ecrtm.estimator": "ECRTM",
            "ica.topics": "ICATopics",
            "ica.solver": "DcovICA",
        },
        "Other models": {
            "baselines._base": "BaselineModel MixtureBaseline",
            "baselines.classical": "LDA NMF WordClusters",
            **{f"baselines.{name.lower()}": name for name in ("ETM", "NSTM", "WeTe", "WLDA")},
        },
        "Vectors": {
            "embeddings.glove": "train_glove",
            "embeddings.fill": "fill_missing",
            "embeddings.sentences": "embed_sentences",
        },
        "Components": {
            "ica.semantics": "poles salient_terms",
            "ica.independence": "distance_correlation_matrix permutation_test rank_objective "
            "distance_statistics",
        },
        "Distributions": {
            "distributions.fitting": "fit_distributions",
            "distributions.families": "distribution",
            "distributions.goodness": "energy_test probability_plot",
            "distributions.outliers": "limits",
        },
        "Prefect flows": {"flows.run": "run_flow", "flows.refresh": "refresh_flow"},
        "Errors": {"errors": "TopicmillError InputError GateRefusal PassingError"},
    }
    for title, modules in public.items():
        yield f"## {title}"
        for module, names in modules.items():
            yield from _described(module, names)


def pages() -> dict[Path, str]:
    return {
        FOLDER / f"{page.__name__.rstrip('_')}.md": "\n\n".join([_NOTICE, *page()]) + "\n"
        for page in (commands, settings, tables, input_, monitoring, python)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
