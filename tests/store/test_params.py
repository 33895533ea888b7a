from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from topicmill.errors import InputError
from topicmill.settings.params import Params, load_params, override, render, with_source

CHECKOUT = Path(__file__).parents[2]


def load(tmp_path, content):
    path = tmp_path / "params.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_params(path)


def test_the_checkout_lists_every_key():
    assert YAML(typ="safe").load(CHECKOUT / "params.yaml") == Params().model_dump(mode="json")


def test_every_key_has_a_comment():
    lines = render(Params()).splitlines()
    keys = [n for n, line in enumerate(lines) if line[:2] == "  " and line[2] != "#"]
    assert keys
    assert [lines[n] for n in keys if not lines[n - 1].startswith("  # ")] == []


@given(st.text(min_size=1) | st.sampled_from(["null", "no", "True", "007", "${x}", "a: #b", "~"]))
def test_any_source_survives_the_file(source):
    written = YAML(typ="safe").load(render(with_source(Params(), source)))
    assert written["ingest"]["source"] == source


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("train_ecrtm: {topcis: 3}", "topcis is not a setting. Did you mean train_ecrtm.topics?"),
        ("topics: 3", "Did you mean train_ecrtm.topics?"),
        ("train_icaa: {components: 3}", "Did you mean train_ica?"),
        ("train_ica: {components: many}", "train_ica.components cannot be 'many'"),
        ("train_ecrtm: {topics: 100000}", "less than or equal to 1000"),
        ("ingest: data.csv", "ingest is a section"),
        ("seed: 1\nseed: 2", "not valid YAML"),
        ("ingest:\n\tsource: x", "line 2"),
        ("- a list", "key: value"),
        ("format_version: 99", "Upgrade topicmill"),
        ("ingest: {source: Grüne.csv}".encode("cp1252"), "UTF-8"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    with pytest.raises(InputError) as caught:
        load(tmp_path, content)
    assert message in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = "ingest:\r\n  source: Grüne.csv\r\nembed:\r\n"
    assert load(tmp_path, text.encode(encoding)) == with_source(Params(), "Grüne.csv")


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("source", "*.csv", "*.csv"),
        ("source", "2020", "2020"),
        ("source", "a=b #1.csv", "a=b #1.csv"),
        ("source", "", None),
        ("id_column", "2", 2),
        ("id_column", "007", "007"),
        ("header", "False", False),
    ],
)
def test_set_reads_values_as_they_were_meant(key, typed, value):
    assert getattr(override(Params(), [f"ingest.{key}={typed}"]).ingest, key) == value


def test_set_needs_a_value():
    with pytest.raises(InputError, match="KEY=VALUE"):
        override(Params(), ["seed"])
