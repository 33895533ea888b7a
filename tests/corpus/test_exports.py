"""Invented files in the shapes of real exports, each as `preview` reads it."""

from pathlib import Path

import pytest

from topicmill.errors import InputError
from topicmill.pipeline.preview import describe, preview
from topicmill.settings.params import Params, override

EXPORTS = Path(__file__).parent / "exports"
PARCEL = "The parcel arrived late and the cardboard box was soaked through"
REFUND = "My refund for the broken kettle never reached the bank account"
APP = "The mobile app freezes whenever the basket holds several items"


def shown(name, *settings):
    given = [f"ingest.source={EXPORTS / name}", *(f"ingest.{setting}" for setting in settings)]
    result = preview(override(Params(), given), EXPORTS, given)
    result["warnings"] = [line for line in result["warnings"] if line.startswith(name)]
    return result


def each(result, key):
    return [document[key] for document in result["documents"]]


@pytest.mark.parametrize(
    ("name", "settings", "unwanted"),
    [
        ("quoted_replies.csv", [], "regards ormond harbour confidential wrote agent"),
        ("jira.csv", ["text_column=Description"], "color noformat accountid thumbnail png width"),
        ("github_issues.json", [], "filing search reports paste version details open summary"),
        ("whatsapp.txt", [], "ines ormond leo vesk media omitted"),
        ("slack", [], "joined channel smiling face check mark ines example"),
        ("mixed_language.csv", [], "ist nicht und"),
    ],
)
def test_what_is_not_the_writers_is_not_counted(name, settings, unwanted):
    tokens = {token for tokens in each(shown(name, *settings), "tokens") for token in tokens}
    assert {"parcel", "soaked", "refund", "kettle"} <= tokens
    assert tokens.isdisjoint(unwanted.split())


def test_removed_posts_get_no_topic():
    statuses = each(shown("reddit.jsonl", "text_column=selftext"), "status")
    assert statuses == ["scored", "no_known_terms", "no_known_terms", "scored", "no_known_terms"]


def test_a_third_of_the_rows_are_said_to_be_german():
    assert "Language: 67% en, 33% de" in describe(shown("mixed_language.csv"))


@pytest.mark.parametrize(
    ("name", "settings", "rows", "first"),
    [
        (
            "zendesk.jsonl",
            {"text_column": "comments"},
            3,
            f"{PARCEL}\nPlease help\n\nEscalated\nwarehouse informed",
        ),
        ("jira_api.json", {"text_column": "fields.description.content"}, 3, f"{PARCEL}\n\nUrgent"),
        ("jira_api.json", {"text_column": "fields.description"}, 3, f"{PARCEL}\n\nUrgent"),
        ("nested.parquet", {}, 4, "The parcel arrived late; the box was soaked through"),
        ("single_quoted.csv", {}, 4, "The parcel arrived late; the box was soaked through"),
        ("qualtrics.csv", {"date_column": "StartDate"}, 6, PARCEL),
        ("export.zip", {}, 6, PARCEL),
        ("bytes_literal.csv", {}, 3, "Parcel late again\nrefund wanted\ncourier rude"),
    ],
)
def test_rows_and_texts(read, name, settings, rows, first):
    documents = read(EXPORTS / name, **settings)
    assert (documents.height, documents["text"][0]) == (rows, first)
    assert documents["problem"].is_null().all()


def test_a_chat_export_has_its_messages_and_no_lists(read, caplog):
    documents = read(EXPORTS / "slack")
    assert documents["source_file"].to_list() == ["support/2024-03-13.json"] * 4
    assert documents["text"][3] == APP
    assert "channels.json, users.json" in caplog.text


def test_a_cut_tweet_is_completed_or_the_fuller_column_named(read, caplog):
    whole = read(EXPORTS / "tweets_truncated.jsonl")
    assert whole["text"].str.ends_with("about compensation vouchers").all()
    cut = read(EXPORTS / "tweets_truncated.jsonl", text_column="text")
    assert "'extended_tweet.full_text' is fuller" in caplog.text
    assert cut["doc_id"].equals(whole["doc_id"])


@pytest.mark.parametrize("settings", [{}, {"date_column": "Timestamp"}])
def test_a_question_for_a_name_gets_no_warning(read, caplog, settings):
    assert read(EXPORTS / "google_forms.csv", **settings).height == 6
    assert "WARNING" not in caplog.text


def test_rows_with_an_extra_cell_do_not_displace_the_header():
    result = shown("scopus_extra_cell.csv")
    assert result["columns"] == {"text": "Abstract"}
    assert each(result, "source_row") == [2, 3, 4, 5, 6, 7]
    assert each(result, "text")[0] == PARCEL
    assert "8 cells for 7 columns" in each(result, "problem")[1]


@pytest.mark.parametrize("name", ["eml", "inbox.mbox"])
def test_mail_is_decoded(read, name):
    first, second = read(EXPORTS / name).to_dicts()
    assert first["text"].startswith(f"Order 0\n\n{PARCEL}\n")
    assert second["text"].startswith(
        f"Order 1\n\n{REFUND} despite repeated reminders from the café"
    )
    assert (str(first["date"]), str(second["date"])) == ("2024-03-13", "2024-03-14")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("wos_tagged.txt", "tagged records"),
        ("html_table.xls", "an HTML table"),
        ("one_odd_byte.csv", r"line 8 .* ingest\.encoding=cp1252 reads the rest"),
        ("glyph_codes.pdf", "its text is not words"),
    ],
)
def test_what_cannot_be_read_names_its_cause(read, name, cause):
    with pytest.raises(InputError, match=cause):
        read(EXPORTS / name)


def test_the_advised_encoding_reads_the_rest(read):
    documents = read(EXPORTS / "one_odd_byte.csv", encoding="cp1252")
    assert documents["text"].str.ends_with("café").to_list() == [True] * 6 + [False]


def test_python_bytes_are_named(read, caplog):
    assert read(EXPORTS / "bytes_literal.csv")["text"][1].startswith("The café’s kettle")
    assert "saved as Python bytes" in caplog.text


def test_garbled_accents_are_mended(read):
    assert read(EXPORTS / "mojibake.csv")["text"].to_list() == [
        "I don’t like the café and the waiter wasn’t polite",
        "The résumé upload doesn’t work and it’s urgent",
        "We couldn’t find the crème brûlée on the menu",
    ]
