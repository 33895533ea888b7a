import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicmill.core.archive import read_archive, write_archive
from topicmill.errors import InputError
from topicmill.model.names import automatic_name, read_names
from topicmill.model.registry import fresh_ids
from topicmill.pipeline.prepare import check
from topicmill.store.paths import TOPIC_NAMES, Workspace
from topicmill.store.tables import declare

PEOPLE = declare("people", id=pa.int32(), name=pa.string(), nullable=("name",))


def test_a_table_has_its_declared_schema_and_a_version(tmp_path):
    PEOPLE.write(tmp_path, {"name": ["a", None], "id": [1, 2]})
    assert pq.read_schema(PEOPLE.path(tmp_path)).equals(PEOPLE.schema)
    assert pq.read_metadata(PEOPLE.path(tmp_path)).metadata[b"topicmill.format_version"] == b"3"
    assert PEOPLE.read(tmp_path).rows() == [(1, "a"), (2, None)]


@pytest.mark.parametrize(
    "rows",
    [
        {"id": [1]},
        {"id": [1], "name": ["a"], "age": [3]},
        {"id": [None], "name": ["a"]},
        {"id": [1.5], "name": ["a"]},
    ],
)
def test_rows_that_break_the_schema_leave_the_old_table_whole(tmp_path, rows):
    PEOPLE.write(tmp_path, {"id": [7], "name": ["old"]})
    with pytest.raises(ValueError):
        PEOPLE.write(tmp_path, rows)
    assert PEOPLE.read(tmp_path).rows() == [(7, "old")]
    assert [path.name for path in tmp_path.iterdir()] == ["people.parquet"]


@pytest.mark.parametrize("shards", [1, 3])
def test_a_shard_that_cannot_be_written_leaves_the_old_table_whole(tmp_path, monkeypatch, shards):
    def fill_the_disk(*_):
        raise OSError("No space left on device")

    PEOPLE.write(tmp_path, {"id": [7], "name": ["old"]})
    monkeypatch.setattr(pq.ParquetWriter, "write_table", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        PEOPLE.write_all(tmp_path, [{"id": [1], "name": ["new"]}] * shards)
    assert PEOPLE.read(tmp_path).rows() == [(7, "old")]


@given(st.lists(st.booleans(), max_size=30), st.integers(1, 8), st.sampled_from([None, ["name"]]))
def test_some_rows_are_those_of_the_whole_table(tmp_path_factory, is_wanted, group_rows, columns):
    folder, ids = tmp_path_factory.getbasetemp(), list(range(len(is_wanted)))
    PEOPLE.write(folder, {"id": ids, "name": [str(n) if n % 3 else None for n in ids]}, group_rows)
    rows = np.flatnonzero(is_wanted)
    assert PEOPLE.read_rows(folder, columns, rows).equals(PEOPLE.read(folder, columns)[rows])


@pytest.mark.parametrize("count", [0, 3, 10])
def test_a_frame_that_is_written_in_slices_comes_back_whole(tmp_path, monkeypatch, count):
    monkeypatch.setattr("topicmill.store.tables._ROWS_AT_ONCE", 3)
    rows = pl.DataFrame({"id": range(10), "name": [None] * 3 + [*"abcdefg"]})[:count]
    PEOPLE.write(tmp_path, rows)
    assert PEOPLE.read(tmp_path).equals(rows)


def test_only_the_row_groups_with_the_wanted_rows_are_read(tmp_path):
    PEOPLE.write(tmp_path, {"id": range(30), "name": [*map(str, range(30))]}, 10)
    path = PEOPLE.path(tmp_path)
    column, content = pq.read_metadata(path).row_group(1).column(0), bytearray(path.read_bytes())
    content[column.dictionary_page_offset + column.total_compressed_size - 1] ^= 1
    path.write_bytes(content)
    assert PEOPLE.read_rows(tmp_path, ["id"], np.array([9, 20]))["id"].to_list() == [9, 20]
    with pytest.raises(InputError, match=r"people\.parquet is damaged"):
        PEOPLE.read_rows(tmp_path, ["id"], np.array([10]))


def test_a_table_from_a_later_version_is_refused(tmp_path):
    schema = PEOPLE.schema.with_metadata({"topicmill.format_version": "99"})
    pq.write_table(schema.empty_table(), PEOPLE.path(tmp_path))
    with pytest.raises(InputError, match="Upgrade topicmill"):
        PEOPLE.read(tmp_path)


def test_a_damaged_table_is_named(tmp_path):
    PEOPLE.path(tmp_path).write_bytes(b"PAR1 and no more")
    with pytest.raises(InputError, match=r"people\.parquet is damaged"):
        PEOPLE.read(tmp_path)


def test_an_archive_returns_what_was_stored_and_refuses_the_rest(tmp_path):
    path = tmp_path / "model.npz"
    write_archive(path, "toy", {"size": 2}, {"weights": np.eye(2)})
    header, arrays = read_archive(path, "toy")
    assert header == {"size": 2}
    np.testing.assert_array_equal(arrays["weights"], np.eye(2))
    with pytest.raises(InputError, match="not a saved other"):
        read_archive(path, "other")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged"):
        read_archive(path, "toy")


@given(st.integers(-1, 5000), st.integers(-1, 5000), st.integers(1, 1500))
def test_the_two_models_never_share_an_id(after_ecrtm, after_ica, count):
    ecrtm, ica = fresh_ids("ecrtm", count, after_ecrtm), fresh_ids("ica", count, after_ica)
    assert len({*ecrtm, *ica}) == 2 * count
    assert min(ecrtm) > after_ecrtm and min(ica) > after_ica


def test_users_names_stay_as_typed(tmp_path):
    path = TOPIC_NAMES.path(tmp_path)
    path.write_text("3: 1.10\n'4': No\n5:\n", encoding="utf-8")
    assert read_names(path) == {3: "1.10", 4: "No"}
    path.write_text("billing: 3\n", encoding="utf-8")
    with pytest.raises(InputError, match="'billing' is not a topic id"):
        read_names(path)


def test_a_slip_in_the_names_is_found_before_any_stage(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.params.write_text("seed: 0\n", encoding="utf-8")
    (tmp_path / ".dvc").mkdir()
    TOPIC_NAMES.path(workspace).write_text("3: Cards: lost\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"topic_names\.yaml is not valid YAML"):
        check(workspace)


@pytest.mark.parametrize(
    ("terms", "name"),
    [
        ("tariff tariffs duty duties wool", "tariff, duty, wool"),
        ("war warrant ware peace", "war, warrant, ware"),
        ("tax taxes car card", "tax, car, card"),
        ("treaties treaty ratified ratify senate", "treaties, ratified, senate"),
    ],
)
def test_a_name_skips_a_second_form_of_a_word(terms, name):
    assert automatic_name(terms.split()) == name
