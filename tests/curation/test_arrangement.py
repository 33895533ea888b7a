import numpy as np
import pytest

from topicmill.errors import InputError
from topicmill.model.curation.arrangement import Arranger
from topicmill.model.curation.file import Curation
from topicmill.model.registry import Arrangement, Descriptions, GuidedIds, Lineage, Registry


def event(since, kind, topic_id, *related):
    facts = {"kind": kind, "topic_id": topic_id, "related_ids": list(related)}
    return {"since": since, **facts, "moves": []}


# 1 gives a part to 6. Later 2 ends in 7 and 8, 3 goes into 0, and 4 retires.
EVENTS = [
    *(event("1", "new", 6, 1), event("1", "split", 1, 1, 6)),
    *(event("2", "new", 7, 2), event("2", "new", 8, 2), event("2", "split", 2, 7, 8)),
    *(event("2", "retired", 2), event("2", "merged", 3, 0), event("2", "retired", 4)),
]


def arranged(starts=(), named=(), **edits):
    ids = np.array([0, 1, 5, 6, 7, 8])
    guided = GuidedIds(10, [9, 10], {"Refunds": 9}, parts={"5": [5, 10]})
    lineages = {"ecrtm": Lineage(ids, 8, EVENTS), "ica": Lineage.first("ica", 2)}
    registry = Registry(lineages, guided, Descriptions(), Arrangement())
    result = Arranger(registry, dict(starts)).arrange(Curation(**edits), dict(named))
    return result, " ".join(notice["message"] for notice in result.notices)


def test_a_split_before_the_edit_is_no_part_of_it():
    result, told = arranged(merge=[[0, 1, "Refunds"]])
    assert (result.merged, told) == ({1: 0, 9: 0}, "")
    assert result.starts["merge 1"] == len(EVENTS)


def test_a_merge_and_a_heading_pass_to_the_parts_of_a_later_split():
    starts = {"merge 1": 0, "heading 1": 0}
    result, told = arranged(starts, merge=[[0, 1]], headings={"A": [1]})
    assert (result.merged, result.headings) == ({1: 0, 6: 0}, {0: "A"})
    assert "Topic 1 has split, and part of it went to 6. Topic 6 is in its merge." in told


def test_the_file_can_place_an_heir_itself():
    result, told = arranged({"merge 1": 0}, merge=[[0, 1], [6]])
    assert (result.merged, told) == ({1: 0}, "")


def test_what_leaves_a_hidden_topic_is_shown_unless_that_has_ended():
    result, told = arranged({"hide 1": 0}, hide=[1, 2])
    assert set(result.hidden) == {1, 7, 8}
    assert "Topic 6 is not hidden." in told
    assert "Topic 2 has ended, and its documents went to 7 and 8. Topic 7 is hidden." in told


def test_no_edit_passes_to_a_topic_that_was_there_before():
    result, told = arranged(hide=[3], merge=[[4, 5, 1]], named={3: "Mine"})
    assert (result.hidden, result.merged) == ([], {1: 5})
    assert "went to 0. Its entry under `hide` does nothing." in told
    assert "Topic 4 has retired." in told
    assert "Your name for it passes to no other topic." in told


def test_the_parts_of_the_users_split_keep_its_heading():
    assert arranged(headings={"A": [5]})[0].headings == {5: "A", 10: "A"}


def test_topics_with_one_name_are_one_unless_hidden():
    named = {0: "refunds ", 5: "Staff", 6: "Staff", 7: "Staff", 1: "Staff", 1000: "Staff"}
    result, told = arranged(named=named, merge=[[6, 8]], hide=[1])
    assert result.merged == {0: 9, 6: 5, 7: 5, 8: 5}
    assert result.hidden == [1]
    assert "Topic 0 is merged into 9, since both are “Refunds”." in told


def test_hiding_one_part_of_a_merge_hides_nothing():
    result, told = arranged(merge=[[0, 1]], hide=[1])
    assert (result.hidden, told) == ([], "Topic 1 is merged into 0, and so is not hidden.")


@pytest.mark.parametrize(("topic_id", "cause"), [(11, "The highest is 10"), (1000, "ICA")])
def test_an_id_that_never_existed_is_a_mistake(topic_id, cause):
    with pytest.raises(InputError, match=f"line 4: .* id {topic_id}.*{cause}"):
        arranged(hide=[topic_id], lines={topic_id: 4})
