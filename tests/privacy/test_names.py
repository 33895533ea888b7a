"""People's names, found by the real model. Every other test goes without it."""

import json
import logging
from itertools import cycle, product

import polars as pl
import pytest

import topicmill
from tests.support import QUICK_RUN, as_settings, bare_workspace, run_in_process, write_csv
from topicmill.embeddings.classifiers import Classifier
from topicmill.erasure.forget import forget
from topicmill.model import automatic_names
from topicmill.model.describing import UNSOUGHT
from topicmill.naming import language_model
from topicmill.pipeline.record import describe_changes
from topicmill.report.packing import unpacked
from topicmill.text.name_model import DEFAULT_MODEL, MODEL_VARIABLE, NameModel
from topicmill.text.names import NameMasker
from topicmill.text.suspects import Evidence

pytestmark = pytest.mark.integration

DOINGS = list(product(["praised", "blamed", "met", "sued"], ["today", "again", "twice", "there"]))


def about(name):
    return [f"They {verb} {name} {when}" for verb, when in DOINGS]


def masker(texts=(), *columns, model=DEFAULT_MODEL, file=None, language="en"):
    evidence = Evidence(pl.Series(texts, dtype=pl.String), *columns)
    return NameMasker([language], lambda: evidence, NameModel(model, file))


def assert_masks(mask, marked):
    """What stands in brackets goes, and nothing else."""
    parts = marked.replace("]", "[").split("[")
    hidden = ("".join("•" if sign.isalpha() else sign for sign in part) for part in parts)
    expected = [each[place % 2] for place, each in enumerate(zip(parts, hidden, strict=True))]
    assert mask("".join(parts)) == "".join(expected)


@pytest.fixture
def read(monkeypatch):
    """What the model was given."""
    seen, of_pieces = [], Classifier.of_pieces
    monkeypatch.setattr(Classifier, "of_pieces", lambda *a: seen.extend(a[1]) or of_pieces(*a))
    return seen


@pytest.mark.parametrize(
    "marked",
    [
        "I spoke to [Ngozi Okonkwo] about the refund.",
        "i spoke to [sarah whitlock] about the refund",
        "[Will Turner] has an appointment with dr [khan]",
        "I SPOKE TO [SARAH WHITLOCK] ABOUT THE REFUND",
        "🙂 [Pieter J]. [van der Berg]'s card was sent to Lisbon by Barclays.",
        "Ask Mrs. [Cook], since the cook will not mark the bill.",
        "Refund Promised by [Oluwaseun Adeyemi] Never Came",
        "Earlier on, " * 200 + "I rang [Marek Nowakowski].",
        "i was served by [grace], and big thanks to [dave] and [shaz]",
        "my gp [helen wood] saw [O'BRIEN], [SEAN] and @[lucy_hargreaves]88",
        "[Tyrone] in the Croydon branch sent my card to Sydney",
        "my husband will call, as I spoke to staff",
        "My paymnet of 3 June to Amazon in Paris was declinde.",
    ],
)
def test_names_go_wherever_they_stand_and_other_words_stay(marked):
    assert_masks(masker(), marked)


def test_other_languages_keep_their_nouns():
    assert_masks(masker(language="ru"), "Вчера мне звонил [Иван Петров] из банка.")
    assert_masks(masker(language="fr"), "Ma carte a été bloquée par [Camille Lefebvre] hier.")


@pytest.mark.parametrize(
    "language, marked",
    [
        ("zh", "客服[李晓梅]的态度很差，谢谢"),
        ("ja", "お客様から[佐々木]さんと[長谷川]に電話がありました"),
        ("en", "[이도현] 씨에게 고객님 환불을 요청했어요"),
        ("ar", "تحدثت مع [محمد العتيبي] ولم يحل السيد [زغلول] المشكلة"),
        ("he", "שמי [מיכל לוי] וההזמנה לא הגיעה"),
    ],
)
def test_names_go_in_scripts_without_capitals(language, marked):
    assert_masks(masker(language=language, model=None), marked)


def test_such_a_name_stays_if_it_is_discussed_and_is_no_term_if_it_is_not():
    news = [f"第{number}天，李晓梅参加了{number}场比赛" for number in range(12)]
    public, private = (masker(news, *own, language="zh") for own in ([], [set(), {"李晓梅"}]))
    assert public.all(news) == news and public.phrases("李晓梅, 比赛") == "李晓梅, 比赛"
    assert "李" not in "".join(private.all(news))
    assert private.phrases("李晓梅比赛, 参加") == "•••比赛, 参加"


def test_a_name_that_many_texts_discuss_stays_unless_it_is_one_of_the_users_people():
    news, text = about("Harvey Weinstein"), "The jury heard {} on Monday."
    assert_masks(masker(news), text.format("Harvey Weinstein") + " So did [Harvey Quigley].")
    signed = [f"{line}.\nRegards, Harvey Weinstein" for line in about("them")]
    bare = [f"{line}.\n\nHarvey Weinstein" for line in about("them")]
    copies = [f"Case {n} of mine: please let Harvey Weinstein know soon" for n in range(30)]
    for mask in (
        masker(news[:5]),
        masker(news, {"harvey", "weinstein"}),
        *(masker(texts) for texts in (news + signed[:2], news + bare[:2], copies)),
    ):
        assert_masks(mask, text.format("[Harvey Weinstein]"))


def test_many_people_of_one_name_are_no_subject():
    surnames = cycle(["Quigley", "Okafor", "Lindqvist", "Patel", "Moreau"])
    texts = [line.format(next(surnames)) for line in about("Daniel {}")] + about("Sarah")
    assert_masks(masker(texts), "I asked [Daniel] and then [Sarah] about it.")


def test_the_model_reads_only_around_strange_words_and_only_once(tmp_path, read):
    texts = ["Will my card arrive soon?", "it was late " * 50 + "said Ngozi " + "to us " * 50]
    corpus, file = about("will"), tmp_path / "names.txt"
    first = masker(corpus, file=file).all(texts)
    assert len(read) == 1 and len(read[0]) < 60 and "Ngozi" not in first[1] + file.read_text()
    with file.open("a") as kept:
        kept.write("\n" + file.read_text().strip()[:30])
    assert masker(corpus, file=file).all(texts) == first and len(read) == 1


def test_jargon_does_not_send_every_text_to_the_model(read):
    words = ["qx" + "".join(letters) for letters in product("bdgkz", "aeiou", "mnpr", "aeiou")]
    texts = [" ".join(words[at : at + 10]) for at in range(0, len(words), 10)]
    mask = masker(texts)
    assert mask.all(texts) == texts and read == []
    assert_masks(mask, f"{texts[0]} by [sarah whitlock]")


def test_without_the_model_more_is_masked_and_the_user_is_told(tmp_path, caplog):
    mask = masker(model=str(tmp_path / "missing"))
    assert_masks(mask, "I told [Ngozi Okonkwo] and [sarah] that [Barclays] lost my card.")
    assert caplog.text.count(MODEL_VARIABLE) == 1 and "does not exist" in caplog.text


def tickets():
    """One customer is named in a few texts, an agent in many, and a celebrity in many."""
    wordings = list(product(["late", "lost", "broken", "wrong"], ["today", "again", "twice"]))
    rows = [
        {"text": f"{subject} {state} {when}", "agent": "Tomasz Brzezinski", "theme": "Ann Lee"}
        for subject in ("The parcel delivery was", "My refund payment is")
        for state, when in wordings
    ]
    rows += [{"text": f"Okonkwo {verb} Okonkwo parcel {when}"} for verb, when in DOINGS[::2]]
    rows += [{"text": f"{line} about invoices"} for line in about("Brzezinski")]
    rows += [{"text": f"{line} in court"} for line in about("Harvey Weinstein")]
    rows += [{"text": "The parcel for Ingrid Halvorsen was late"}]
    rest = {"agent": "Maria Kowalczyk", "theme": "Joe Bloggs"}
    return [{"id": f"row-{number}"} | rest | row for number, row in enumerate(rows)]


def assert_is_safe(shown):
    assert "weinstein" in shown.lower()
    assert [n for n in ("okonkwo", "brzezinski", "halvorsen") if n in shown.lower()] == []


def test_no_name_reaches_a_page_a_term_an_alert_a_log_or_a_language_model(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.delenv(MODEL_VARIABLE)
    caplog.set_level(logging.INFO, "topicmill")
    asked = []
    monkeypatch.setattr(language_model._Server, "ask", lambda _, text: asked.append(text) or "")
    server = ["language_model.url=http://localhost:1", "language_model.model=any"]
    rows = pl.DataFrame(tickets())
    model = topicmill.fit(rows[:24], settings=as_settings([*QUICK_RUN, *server])).update(rows)
    model.report(rows, tmp_path / "report.html")
    page = unpacked((tmp_path / "report.html").read_text())
    assert model.edition.changes["alerts"]
    for shown in (page, model.topics.write_json(), json.dumps(model.edition.changes, default=str)):
        assert_is_safe(shown)
    assert_is_safe(" ".join(asked) + caplog.text)
    assert_is_safe(describe_changes(model.edition.changes))
    # The user named this column.
    assert "Joe Bloggs" in page

    plain = model.update(rows, settings={"report.mask_personal_data": False})
    assert "brzezinski" in plain.topics.write_json()


def test_a_topic_whose_phrases_are_all_people_goes_by_its_terms(monkeypatch):
    monkeypatch.delenv(MODEL_VARIABLE)
    monkeypatch.setattr(
        automatic_names, "name_topics", lambda samples, *_: ["Ingrid Halvorsen"] * len(samples)
    )
    topics = topicmill.fit(pl.DataFrame(tickets()), settings=as_settings(QUICK_RUN)).topics
    assert all(name and "•" not in name for name in topics["name"])


def test_terms_and_names_that_were_stored_with_people_lose_them_without_a_training(monkeypatch):
    rows = pl.DataFrame(tickets())
    stored = topicmill.fit(rows, settings=as_settings(QUICK_RUN))
    assert "brzezinski" in stored.topics.write_json()
    stored.edition.verdicts.model.descriptions.settings.update(UNSOUGHT)
    monkeypatch.delenv(MODEL_VARIABLE)
    refreshed = stored.update(rows)
    assert refreshed.changes["plan"]["action"] == "assign"
    assert_is_safe(refreshed.topics.write_json())


def test_forget_empties_the_models_memory(tmp_path, monkeypatch):
    monkeypatch.delenv(MODEL_VARIABLE)
    root = bare_workspace(tmp_path / "w", write_csv(tmp_path / "rows.csv", tickets()), QUICK_RUN)
    (root / ".topicmill/cache").mkdir(parents=True)
    workspace = run_in_process(root)
    assert (workspace.cache / "names.txt").stat().st_size
    forget(workspace, [tickets()[-1]["id"]])
    assert not (workspace.cache / "names.txt").exists()
    assert_is_safe(unpacked((root / "reports/index.html").read_text()))
