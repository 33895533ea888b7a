"""The manual's links lead somewhere, its reference is current, and its examples work."""

import json
import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import duckdb
import polars as pl
import pytest
from ruamel.yaml import YAML

import topicmill
from docs.make_reference import pages
from topicmill.cli import _parser
from topicmill.model.curation.file import as_curation
from topicmill.model.names import as_names
from topicmill.report.dashboard import count_table
from topicmill.settings.params import Params, flattened, merged, override
from topicmill.store.schemas import TOPIC_COUNTS

CHECKOUT = Path(__file__).parents[1]
DOCS = sorted(CHECKOUT.glob("docs/**/*.md"))
MANUAL = {page: page.read_text(encoding="utf-8") for page in [CHECKOUT / "README.md", *DOCS]}
EVERYTHING = "\n".join(MANUAL.values())
# No model is downloaded or loaded.
QUICK = {"embed.sentences": None, "sentiment.teacher": None, "train_ica.solver": "fastica"}
QUICK |= {"train_ica.components": 2}


def blocks(language, text=EVERYTHING):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    changelog, broken = CHECKOUT / "CHANGELOG.md", []
    for page, text in (MANUAL | {changelog: changelog.read_text(encoding="utf-8")}).items():
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert not broken


def test_the_site_lists_every_page():
    listed = re.findall(r"(?m)([\w/-]+\.md)$", (CHECKOUT / "mkdocs.yml").read_text())
    found = {page.relative_to(CHECKOUT / "docs").as_posix() for page in DOCS}
    assert set(listed) == found | {"README.md", "CHANGELOG.md"}


def test_the_reference_is_current():
    stale = [path.name for path, text in pages().items() if MANUAL.get(path) != text]
    assert not stale, "Run `make reference`."


def test_the_benchmarks_named_exist_and_no_other_is_unused():
    code = {path.stem: path.read_text() for path in CHECKOUT.glob("benchmarks/[a-z]*.py")}
    named = set(re.findall(r"(?<![/(\w])benchmarks\.([a-z_]+)", EVERYTHING))
    assert named <= code.keys()
    for name in code.keys() - named:
        assert any(name in text for other, text in code.items() if other != name), name


def test_the_settings_named_exist():
    keys = flattened(Params().model_dump())
    sections = "|".join({key.split(".")[0] for key in keys})
    named = re.findall(rf"`((?:{sections})\.(?!(?:html|py)\b)\w+)", EVERYTHING)
    assert named and not set(named) - keys.keys()


def test_the_commands_take_these_options_and_settings():
    lines = "".join(blocks("sh")).replace("\\\n", "").splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("topicmill ")]
    parser = _parser()
    assert commands
    for words in commands:
        override(Params(), getattr(parser.parse_args(words[1:]), "set", []))


def test_the_yaml_is_settings_names_or_edits():
    for values in map(YAML(typ="safe").load, blocks("yaml")):
        if values.keys() <= Params.model_fields.keys():
            merged(Params(), values)
        else:
            (as_names if isinstance(next(iter(values)), int) else as_curation)(values)


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    """The names that the notebook leaves, with its `folder` and what its page was made of."""
    from topicmill.report import build

    folder = shutil.copytree(CHECKOUT / "examples", tmp_path_factory.mktemp("manual") / "examples")
    names, fit, draw = {"folder": folder}, topicmill.fit, build.build_report

    def quick_fit(*data, **columns):
        return fit(*data, **columns, settings=QUICK)

    def noting(results, *others):
        names["results"] = results
        return draw(results, *others)

    with pytest.MonkeyPatch.context() as patch, chdir(folder):
        patch.setattr(topicmill, "fit", quick_fit)
        patch.setattr(build, "build_report", noting)
        for cell in json.loads((folder / "topics.ipynb").read_text())["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), names)
    return names


def test_the_notebook_finds_that_the_wifi_got_worse(notebook):
    alerts = notebook["model"].changes["alerts"]
    assert ("rising", "Wifi") in [(alert["kind"], alert["name"]) for alert in alerts]
    assert "Wifi" in (notebook["folder"] / "topics.html").read_text(encoding="utf-8")


def test_the_dashboards_query_gives_the_models_counts(notebook, tmp_path):
    (release := tmp_path / "weekly/releases/current").mkdir(parents=True)
    TOPIC_COUNTS.write(release, count_table(notebook["results"]))
    [query] = blocks("sql")
    with chdir(tmp_path), duckdb.connect() as database:
        wifi = database.sql(query).pl().filter(topic_name="Wifi")
    model = notebook["model"]
    assert wifi["mentioned"].sum() == model.topics.filter(name="Wifi")["mentioned"].item()
    days = notebook["so_far"]["date"].str.to_date()
    last = model.assignments.filter(days >= wifi["period"][-1]).drop_nulls("topic_id")
    share = last.select(pl.col("topic_ids").list.contains(notebook["wifi"]).mean()).item()
    assert wifi["share"][-1] == pytest.approx(share)


def test_the_guides_python_runs(notebook, monkeypatch):
    # To train again would take longer than all the rest.
    monkeypatch.setattr(topicmill, "fit", lambda *_, **__: notebook["model"])
    monkeypatch.chdir(notebook["folder"].parent)
    for page in CHECKOUT.glob("docs/guides/*.md"):
        exec("".join(blocks("python", MANUAL[page])), {"model": notebook["model"]})
