"""Values under their hashes, beside a dict that is told the same."""

from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicmill.model import parts
from topicmill.model.corpus import compact
from topicmill.model.parts import Parts, without
from topicmill.model.shelf import Shelf
from topicmill.store.parts import EVERYTHING, Store
from topicmill.store.paths import Workspace

# Some are too large for a signed number, and too close together for a float.
HASHES = [*range(1, 13), *range(2**64 - 12, 2**64)]
STEPS = st.lists(
    st.tuples(
        st.sampled_from(["add", "add", "work a", "work b", "keep", "drop"]),
        st.lists(st.sampled_from(HASHES), unique=True, max_size=12),
    ),
    min_size=4,
    max_size=12,
)


def series(hashes):
    return pl.Series("hash", list(hashes), pl.UInt64)


def texts(hashes):
    facts = dict.fromkeys(("characters", "bytes", "opening_words"), 0)
    return series(hashes).to_frame().with_columns(text=pl.format("text {}", "hash"), **facts)


def worked_out(hashes, recipe):
    """A table of the kind `maps` that tells whose rows it has, and by which recipe."""
    return pl.DataFrame({"x": [float(HASHES.index(h)) for h in hashes], "y": float(ord(recipe))})


def hashes_in(shelf, part):
    return shelf.read("texts", part)["hash"].to_list()


def assert_holds(shelf, stored, expected):
    def read(piece):
        return shelf.read("texts", piece.part, ["text"], piece.rows)

    asked = [*HASHES[::-1], *HASHES[:3]]
    found = stored.take(series(asked), read, pl.DataFrame(schema={"text": pl.String}))
    assert found["text"].to_list() == [expected.get(each) for each in asked]
    assert stored.lacks(series(asked)).tolist() == [each not in expected for each in asked]


def worked_on(shelf):
    """Each hash and recipe. Every table must go row for row with its part."""
    pairs = set()
    for name in shelf.names("maps"):
        part, recipe = name.split("-")
        assert shelf.read("maps", name).rows() == worked_out(hashes_in(shelf, part), recipe).rows()
        pairs |= {(each, recipe) for each in hashes_in(shelf, part)}
    return pairs


@contextmanager
def small_parts(kind):
    with TemporaryDirectory() as folder, patch.multiple(parts, PART_ROWS=5, _MOST_SMALL=1):
        yield Shelf() if kind == "memory" else Store(Workspace(Path(folder)), EVERYTHING)


@pytest.mark.parametrize("kind", ["memory", "disk"])
@given(steps=STEPS)
def test_parts_behave_as_a_dict_and_carry_their_tables(kind, steps):
    with small_parts(kind) as shelf:
        stored, expected, done = Parts(shelf, "texts"), {}, set()
        for step, hashes in steps:
            if step == "add":
                for some in hashes[:3], hashes:
                    stored.add(texts(some).filter(stored.lacks(series(some))))
                stored.flush()
                expected |= {each: f"text {each}" for each in hashes}
            elif step.startswith("work"):
                for part, *_ in stored.pieces(series(hashes)):
                    own, recipe = hashes_in(shelf, part), step[-1]
                    shelf.write("maps", f"{part}-{recipe}", worked_out(own, recipe))
                    shelf.write("terms", f"{part}-{recipe}", pl.DataFrame({"term": [part]}))
                    done |= {(each, recipe) for each in own}
            else:
                wanted = hashes if step == "keep" else [h for h in HASHES if h not in hashes[:2]]
                keep(stored, wanted, ["maps"], ["terms"])
                expected = {each: text for each, text in expected.items() if each in wanted}
                done = {pair for pair in done if pair[0] in wanted}
            assert_holds(shelf, stored, expected)
        assert_holds(shelf, Parts(shelf, "texts"), expected)
        every = [hashes_in(shelf, part) for part in shelf.names("texts")]
        assert all(own == sorted(own) for own in every)
        assert sorted(each for own in every for each in own) == sorted(expected)
        assert worked_on(shelf) == done
        for name in shelf.names("terms"):
            part = shelf.read("terms", name).item()
            assert name.startswith(part) and shelf.has("texts", part)


def keep(stored, wanted, *kinds):
    stored.compact(without(stored.hashes, series(wanted)), *kinds)


def fill(shelf, *groups):
    stored = Parts(shelf, "texts")
    for hashes in groups:
        stored.add(texts(hashes))
        stored.flush()
    return stored


@pytest.mark.parametrize("first", [400, 1])
def test_the_parts_of_many_small_refreshes_are_joined(first):
    stored = fill(shelf := Shelf(), range(1000, 1000 + first), *([n] for n in range(1, 41)))
    keep(stored, range(2000))
    assert len(shelf.names("texts")) <= 2
    assert sum(len(hashes_in(shelf, part)) for part in shelf.names("texts")) == 40 + first


def test_a_compaction_that_was_killed_at_any_step_loses_nothing():
    class Dying(Shelf):
        steps = float("inf")

        def step(self):
            self.steps -= 1
            if self.steps == -1:
                raise KeyboardInterrupt

        def write(self, *table):
            self.step()
            super().write(*table)

        def delete(self, *table):
            self.step()
            super().delete(*table)

    wanted = HASHES[::2]
    expected = {each: f"text {each}" for each in wanted}
    for steps in count():
        stored = fill(shelf := Dying(), HASHES[:8], HASHES[8:16], HASHES[16:])
        for part in shelf.names("texts"):
            shelf.write("maps", f"{part}-a", worked_out(hashes_in(shelf, part), "a"))
        shelf.steps = steps
        with suppress(KeyboardInterrupt):
            keep(stored, wanted, ["maps"])
            break
        keep(stored := Parts(shelf, "texts"), wanted, ["maps"])
        assert_holds(shelf, stored, expected)
        assert sum(len(hashes_in(shelf, part)) for part in shelf.names("texts")) == len(wanted)
        worked_on(shelf)
    assert steps > 5


def test_older_rows_are_read_only_while_some_text_is_spare():
    def rows(hashes):
        return pl.DataFrame({"text_hash": series(hashes), "cells_hash": series(hashes)})

    fill(shelf := Shelf(), HASHES[:4])
    compact(shelf, kept := iter([rows(HASHES[:3]), rows(HASHES[3:4]), rows([])]))
    assert len([*kept]) == 1 and [*Parts(shelf, "texts").hashes] == HASHES[:4]
    compact(shelf, [rows(HASHES[:2]), rows(HASHES[3:4])])
    assert [*Parts(shelf, "texts").hashes] == [*HASHES[:2], HASHES[3]]


def test_a_copy_of_a_store_changes_no_file(tmp_path):
    fill(store := Store(Workspace(tmp_path), EVERYTHING), HASHES[:4])
    files = set(tmp_path.rglob("*"))
    keep(fill(copy := store.copy(), HASHES[4:8]), HASHES[2:])
    assert set(tmp_path.rglob("*")) == files
    assert not Parts(copy, "texts").lacks(series(HASHES[2:8])).any()
