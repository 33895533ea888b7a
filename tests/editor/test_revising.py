"""A user's YAML file keeps its comments and its other lines."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicmill.editor.revising import revised
from topicmill.model.curation.file import as_curation, read_curation
from topicmill.pipeline.prepare import template

FILE = """\
# Agreed on Monday
track:   # ours
  Parking:
    # from the survey
    - "No # spaces"   # the best
    - |
      Two
      lines
  No:
  'Fees': [dear]
merge: [[1, 2],   # both are billing
        [3, 4]]
hide: 7  # noise

headings:
  Money: [1, Fees]   # for finance
corrections: {"007": 3}
# The end"""
ANCHORED = (
    "# Top\ntrack:\n  - Fees  # one\n  - No\nhide: &both [1, 2]  # two\nheadings: {Money: *both}\n"
)


def revise(path, text, encoding="utf-8", **changes):
    path.write_bytes(text.encode(encoding))
    before = read_curation(path).edits
    after = as_curation(before | changes).edits
    path.write_bytes(revised(path.read_bytes(), before, after))
    assert read_curation(path).edits == after
    return path.read_bytes().decode(encoding)


def test_only_the_entries_that_change_are_touched(tmp_path):
    track = {
        "Parking": ["No # spaces", "Two\nlines\n", "404"],
        "No": [],
        "Fees": ["dear"],
        "Yes": [],
    }
    text = revise(tmp_path / "c.yaml", FILE, track=track, hide=[7, 8], split={3: 2})
    wanted = FILE.replace("  No:\n", '    - "404"\n  No:\n').replace(
        "[dear]\n", '[dear]\n  "Yes":\n'
    )
    wanted = wanted.replace("hide: 7", "hide: [7, 8]").replace("# The", "split:\n  3: 2\n# The")
    assert text == f"{wanted}\n"


def test_windows_line_ends_and_encodings_stay(tmp_path):
    for encoding in ("utf-8-sig", "utf-16"):
        text = revise(tmp_path / "c.yaml", "# Ü\r\nhide: [1]\r\n", encoding, hide=[2])
        assert text == "# Ü\r\nhide: [2]\r\n"


NAMES = st.text("ab #:'\"\\-[{&*é\u2028\x85😀", min_size=1).map(lambda name: f"x{name}x")


@pytest.mark.parametrize("text", [FILE, ANCHORED, template("curation.yaml"), "", "{hide: [1]} # a"])
@given(
    changes=st.fixed_dictionaries(
        {},
        optional={
            "hide": st.lists(st.integers(0, 9), max_size=2),
            "merge": st.sampled_from([[], [[3, 4]], [[1, 2, 5], [6, 7]]]),
            "headings": st.dictionaries(NAMES, st.just([5]), max_size=1),
            "corrections": st.dictionaries(st.sampled_from(["007", "1.10"]), st.just(2)),
            "track": st.dictionaries(NAMES | st.just("Parking"), st.lists(NAMES), max_size=1).map(
                lambda own: {"Fees": []} | own
            ),
        },
    )
)
def test_any_edit_reads_back_and_loses_no_comment(tmp_path_factory, text, changes):
    found = revise(tmp_path_factory.getbasetemp() / "c.yaml", text, **changes)
    assert all(comment in found for comment in re.findall(r"# (?!spaces).*", text))
