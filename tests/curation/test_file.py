import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicmill.errors import InputError
from topicmill.model.curation.file import Curation, read_curation
from topicmill.pipeline.prepare import template


def read(folder, text, encoding="utf-8"):
    (path := folder / "curation.yaml").write_text(text, encoding=encoding)
    return read_curation(path)


def test_the_template_holds_no_edit_and_its_example_holds_all(tmp_path):
    assert read(tmp_path, template("curation.yaml")) == Curation()
    example = "\n".join(line[2:] for line in template("curation.yaml").splitlines()[2:])
    assert read(tmp_path, example).edits == {
        "track": {
            "Installation appointments": [
                "The technician never came",
                "Nobody showed up to install it",
            ]
        },
        "merge": [[12, 4, 14]],
        "split": {3: 2},
        "hide": [7],
        "headings": {"Billing": [12, 0]},
        "corrections": {"250635": 12},
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_stay_as_they_were_typed(tmp_path, encoding):
    text = (
        "hide: [No, 404, 7]\r\ntrack:\r\n  No:\r\n  404: yes\r\n  1.10: [null, 'null']\r\n"
        "headings: {Größe: 1.10, off: []}\r\ncorrections: {007: No}\r\nmerge:\r\n"
    )
    assert read(tmp_path, text, encoding).edits == {
        "track": {"No": [], "404": ["yes"], "1.10": ["null"]},
        "hide": ["No", "404", 7],
        "headings": {"Größe": ["1.10"], "off": []},
        "corrections": {"007": "No"},
    }


def test_tracked_topics_may_be_a_list(tmp_path):
    found = read(tmp_path, "track:\n- Refunds\n- Delays: [late again]\n")
    assert found.track == {"Refunds": [], "Delays": ["late again"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hide: [1]\nmerg: [[1, 2]]", "line 2: `merg` is not a key. Did you mean `merge`"),
        ("merge:\n- [1, 2]\n- [3, 2]", "line 3: Topic 2 is already in a merge, on line 2"),
        ("headings:\n  A: [1]\n  B: [1]", "line 3: Topic 1 is already in a heading, on line 2"),
        ("merge: [1, 2]", "line 1: Each merge is a list of its own"),
        ("split:\n  3: 1", "line 2: A topic is split into 2 to 20 parts, not `1`"),
        ("split: [3]", r"line 1: In `split`, write it as  split: \{3: 2\}"),
        ("hide: [1]\nhide: [2]", "line 2: `hide` is already on line 1"),
        ("track: [Refunds]\nhide: [Refund]", "line 2: .* Did you mean `Refunds`"),
        ("hide: [-1]", "line 1: `-1` is neither an id nor the name of a tracked topic"),
        ("track:\n  A:\n  - Subject: late", "line 3: .*Put text with a colon in quotes"),
        ("corrections:\n  a: [1, 2]", "line 2: One value belongs here"),
        ("track: {' ': []}", "line 1: The name is empty"),
        ("- 1", "line 1: The file must hold lines"),
        ("hide: [1\nmerge: []", "(?s)not valid YAML.*line 2"),
        pytest.param("#" * 2_000_001, "limit of 2 MB", id="large"),
    ],
)
def test_a_mistake_has_its_line_and_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


_TEXT = st.text(st.characters(categories=("L", "N", "P", "S")), min_size=1, max_size=12)


@given(st.dictionaries(_TEXT, st.lists(_TEXT, max_size=3), min_size=1, max_size=4))
def test_any_quoted_name_comes_back(tmp_path_factory, track):
    edits = {"track": track, "hide": [*track]}
    text = json.dumps(edits, ensure_ascii=False)
    assert read(tmp_path_factory.mktemp("file"), text).edits == edits
