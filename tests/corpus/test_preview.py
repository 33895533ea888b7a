import json

import pytest

from topicmill.cli import main
from topicmill.pipeline import preview as task
from topicmill.settings.params import Params, override


def preview(source, *settings):
    params = override(Params(), [f"ingest.source={source}", *settings])
    return task.preview(params, source.parent, settings)


def test_the_json_shows_how_rows_are_read(put, capsys):
    rows = "".join(f"{n};Payment failed {n};2024-03-01\n" for n in range(30))
    path = put("a.csv", f"n;Comment;when\n{rows}30;;\n")
    main(["preview", str(path), "--set", "ingest.date_column=when", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert (result["rows"], len(result["documents"])) == (31, 20)
    assert result["columns"] == {"text": "Comment", "date": "when"}
    assert result["statuses"] == {"empty": 1, "scored": 30}
    first = {key: result["documents"][0][key] for key in ("text", "label", "date", "tokens")}
    assert first == {
        "text": "Payment failed 0",
        "label": None,
        "date": "2024-03-01",
        "tokens": ["payment", "failed"],
    }


def test_ratings_without_any_text_are_shown_as_empty_rows(put):
    assert preview(put("a.csv", "comment,stars\n,5\n,4\n"))["statuses"] == {"empty": 2}


def test_warnings(put):
    put("vectors.txt", "street 0.1 0.2\nampel 0.3 0.4\n")
    path = put("a.txt", "Die Ampel ist zu kurz\nEs ist dort zu laut\nWir sind für die Bahn\n")
    settings = "embed.source=vectors.txt", "embed.sentences=", "preprocess.language=en"
    shown = task.describe(preview(path, *settings))
    for warning in "very short", "preprocess.language to de", "Poor vector coverage":
        assert warning in shown


def test_a_large_source_is_counted_whole_and_tokenised_in_part(put, monkeypatch):
    monkeypatch.setattr("topicmill.sources.reader.BATCH_ROWS", 10)
    monkeypatch.setattr("topicmill.model.first_look._TOKENISED_CHARACTERS", 50)
    result = preview(put("a.txt", "card \x1b[2J fee\n" * 25))
    assert (result["rows"], result["examined_rows"]) == (25, 10)
    assert "of the first 10 rows" in task.describe(result)
    assert "\x1b" not in task.describe(result)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "settings", "rows", "term"),
    [
        ("tables/app_reviews_utf16.csv", [], 10_000, "money"),
        ("tables/tv_series_semicolon.csv", [], 900, "family"),
        ("tables/speaker_reviews.xlsx", [], 3150, "echo"),
        ("tables/speaker_reviews_cp1252_no_header.csv", ["ingest.header=false"], 3150, "echo"),
        ("tables/citizen_comments_de.csv", ["preprocess.language=de"], 697, "straße"),
        (
            "tables/headlines_zh_no_header.tsv",
            ["ingest.header=false", "preprocess.language=zh"],
            10_000,
            "基金",
        ),
        ("paper/agnews", [], 12_500, "reuters"),
    ],
)
def test_real_files(shared, name, settings, rows, term):
    result = preview(shared / "data" / name, *settings)
    assert result["rows"] == rows
    assert "unreadable" not in result["statuses"]
    assert term in result["common_terms"]
    assert [warning for warning in result["warnings"] if "very short" not in warning] == []
