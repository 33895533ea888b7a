import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topicmill.operations import notify
from topicmill.store.paths import Workspace
from topicmill.text.masking import MASK, mask, mask_phrases, masker

PRIVATE = [
    *("+44 20 7946 0958", "+44 (0)20 7946 0958", "+14155550132", "+33 6 12 34 56 78"),
    *("(415) 555-0132", "(415)555-0132", "415-555-0132", "415.555.0132", "415 555 0132"),
    *("1-800-555-0199", "4155550132", "020 7946 0958", "07700 900123", "07700900123"),
    *("030/23125123", "030 / 23125123", "06 12 34 56 78", "06.12.34.56.78", "01-23-45-67-89"),
    *("0049 30 23125123", "612 345 678", "98765 43210", "(11) 91234-5678", "138 1234 5678"),
    *("13812345678", "8 (912) 345-67-89", "０９０－１２３４－５６７８", "415\u2011555\u20110132"),
    *("415&nbsp;555&nbsp;0132", "415-555-0132 415-555-0133", "078-05-1120"),
    *("4111 1111 1111 1111", "4111-1111-1111-1111", "4111111111111111", "3782 822463 10005"),
    *("378282246310005", "5555 5555\n5555 4444", "2223003122003222", "4111 1111 1111 1112"),
    *("DE89 3704 0044 0532 0130 00", "GB82WEST12345698765432", "nl91 abna 0417 1643 00"),
    *("BE68 5390 0754 7034", "FR14 2004 1010 0505 0001 3M02 606"),
    *("jo@example.com", "Jo.O'Neil+shop@mail.example.co.uk", "jürgen@müller.example"),
    *("jo%40example.com", "jo [at] example [dot] com"),
    *("07700\n900161", "07700  900164", "07700\r\n900 161", "447700900136", "415\n555 0132"),
    *("415-555-0132 x204", "yolbert@ example.com", "mirzap@hotmail,com", "jo @ example.co.uk"),
    *("jo@gmail", "jo@example,org", "203.0.113.7", "2001:db8::8a2e:370:7334", "fe80::1"),
    *("(07700)  900123", "020 7946\n0958", "06 12 34\n56 78", "jo@@example..com"),
]
PUBLIC = [
    *("2024-03-12", "12/03/2024", "03.12.2024", "3/1/24", "2024-03-12 10:30:15", "20240312"),
    *("2024-03-12T10:30:15+01:00", "01.03.2024 - 05.03.2024", "01/03/24 02/03/24", "12 March 2024"),
    *("2019-2020", "2019 2020 2021 2022", "09:00-17:00", "20240312103000", "1710239415"),
    *("order 4155550132", "Order no. 0123456789", "order #415-555-0132", "#2025550143", "48213377"),
    *("orders 4155550132 and 4155550133", "ORD-2024-001234", "INV-0123456789", "2024-001234"),
    *("112-1234567-1234567", "Bestellnummer: 0301234567", "tracking number 4111111111111111"),
    *("1Z999AA10123456784", "ISBN 978-3-16-148410-0", "$1,234,567.89", "1 250 000 000 euros"),
    *("3.14159265358979", "0.4111111111111111", "52.520008 13.404954", "10.0.19041.1234"),
    *("10 20 30 40 50", "call 2024-03-12", "card 1234.56", "@support", "left-pad@1.3.0"),
    *("call 911", "+12.5%", "(2019) 123-145"),
    *("version 10.2.0.1", "std::add", "2 @ 3.50", "meet @ home.Then", "5 minutes down the road"),
    *("my password is incorrect", "my password is not working", "password reset on 12/03/2024"),
    *("my PIN is blocked", "wrong PIN 3 times", "my name is spelled wrong", "Hi, Today it broke"),
    *("Dear Customer Service", "Thanks, that helped", "a 2 hour drive", "a flat 10% fee"),
    *("Harvey Weinstein Is Charged", "Best Buy", "delivered on 12 March", "I'm Sorry"),
    *("01-03-2024 10 people", "I reset my password on my iPhone", "password expired after 24hrs"),
]
# What stands between « and » goes, and nothing else does.
IN_CONTEXT = [
    *("call after 5 «07700 900162»", "Smith-«07700900163»", "mob«07700900140»"),
    *("order 48213377\n«07700 900162»", "write to «jo» at «gmail.com» please"),
    *("«jo dot smith» at «example dot com»", "from «198.51.100.23»:8080 today"),
    *("My password is «Tr0ub4dor&3» and it fails", "password: «sunshine»", "pw «hunter22», help"),
    *(
        'I changed my password to "«blue moon»" today',
        "my password is «sunshine».",
        "PIN is «4821»",
    ),
    *("the password I typed was «Summer2024!» but no", "Mein Passwort ist «Geheim99»"),
    *("I use ftp://jo:«s3cret»@10", "Send it to «12 High Street, Leeds LS1 4AB». Thanks"),
    *("I live at «221b baker street, london» and it never came", "«Flat 3, 14 Elm Grove» is mine"),
    *("«1600 N 5th Ave, Apt 4B, Springfield, IL 62704» is wrong", "my postcode is «sw1a 1aa»"),
    *("Ich wohne hier: «Hauptstraße 5, 10115 Berlin».", "«8 rue de la Paix, 75002 Paris»"),
    *(
        "«7 Mill Lane»\nPlease hurry",
        "«PO Box 123»",
        "I moved to «3 oak drive» in May",
        "Thank you Dr «Patel» for all",
        "My address is «4 Tanglewood».",
    ),
    *("left at «63 willow way» again", "now «29 beech grove»", "sent to «5 the green» again"),
    *("I live at «14b queensway»", "at «Rose Cottage, Mill Lane, Upper Slaughter GL54 2JF»"),
    *("«北京市朝阳区建国路88号3单元502室»", "住所は«東京都新宿区西新宿2-8-1»です"),
    *("주소는 «서울시 강남구 테헤란로 152»입니다", "txt «7700900123» pls"),
    *("it is «oh seven seven double oh, nine double oh, four five six» thanks", "one two three go"),
    *("my dob is «14/03/1985»", "born on «3rd of May 1961»", "NI number «QQ 12 34 56 C»"),
    *("up to 2 people close to me", "I went to 3 different places"),
    *("Hi «Sarah», it broke", "Dear Mr. «O'Neil»,\nit broke", "hi «tom», it broke"),
    *("Morning «Ana», it broke", "Morning Agenda", "Evening Hours. Open until nine"),
    *("Good morning «Ana» my card broke", "My name is «Jan van der Berg» and it broke"),
    *("my name is «priya patel» and it broke", "Hello, this is «Ann Lee» from Leeds"),
    *("It broke.\n\nKind regards,\n«Zoë Müller»\nSales", "It broke. Thanks, «Tom B.»"),
    *("It broke. cheers, «dave»", "Name: «Li Wei»\nPlan: Gold", "I'm «Omar Haddad», a customer"),
    "<p>Hi «Bo»,</p><p>it broke</p><p>Regards,<br>«Al Green»</p>",
    "Sehr geehrte Frau «Weber»,\nes ist kaputt.\nViele Grüße\n«Max Roth»",
]


def is_hidden(masked):
    return not re.search(r"[^\W_]", re.sub(r"&nbsp;|%40|\[at\]", "", masked))


@pytest.mark.parametrize("secret", PRIVATE)
@pytest.mark.parametrize(
    ("before", "after"),
    [("", ""), ("It is ", " and more."), ("请用", "谢谢"), ("On 2024-03-12 ", " 12/03/2024")],
)
def test_personal_data_goes_and_its_neighbours_stay(secret, before, after):
    masked = mask(before + secret + after)
    assert masked.startswith(before) and masked.endswith(after)
    assert is_hidden(masked[len(before) : len(before + secret)])


@pytest.mark.parametrize("text", PUBLIC)
def test_dates_amounts_and_order_numbers_stay(text):
    assert mask(text) == text
    assert mask(f"It was {text}, I think.") == f"It was {text}, I think."


@pytest.mark.parametrize(
    "words", ["call me on", "Tel.", "my account number is", "Kontonummer:", "phone #", "电话"]
)
def test_the_word_before_decides_for_a_plain_number(words):
    assert mask(f"{words} 48213377") == f"{words} {MASK * 8}"


@pytest.mark.parametrize("marked", IN_CONTEXT)
def test_a_detail_is_known_by_its_context(marked):
    pieces = re.split("[«»]", marked)
    masked = mask("".join(pieces))
    for number, piece in enumerate(pieces):
        own, masked = masked[: len(piece)], masked[len(piece) :]
        assert is_hidden(own) if number % 2 else own == piece


def test_a_card_is_found_among_other_numbers():
    assert mask("in 2024 4111 1111 1111 1111 12/27") == "in 2024 •••• •••• •••• •••• 12/27"
    assert "4111" not in mask("for my order 4111 1111 1111 1111")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from([*PRIVATE, *PUBLIC, *IN_CONTEXT, *" -./(+\n\0x٣²"]), max_size=6).map(
        "".join
    )
)
def test_a_character_stays_in_its_place_or_is_masked(text):
    assert all(new in (old, MASK) for old, new in zip(text, mask(text), strict=True))


@pytest.mark.parametrize(
    "name",
    [
        *("Golden Globes, Best, Oscars", "Best, Oscars, Film", "Hello, Dolly, Broadway"),
        *("thanks, staff, nurse", "hi, card, lost", "password, reset win10x"),
        "Topic 3 (Cheers, Boston, sitcom) is new.",
    ],
)
def test_phrases_are_not_masked_for_standing_beside_each_other(name):
    assert mask(name) != name == mask_phrases(name)


def test_a_phrase_that_is_personal_in_itself_is_masked():
    assert mask_phrases("card, jo@example.com, Hi Sarah") == "card, ••@•••••••••••, Hi •••••"


@pytest.mark.parametrize("secret", ["Hi Sarah", "12 High Street", "203.0.113.7", "07700  900164"])
def test_a_notification_is_masked(tmp_path, monkeypatch, secret):
    sent = []
    monkeypatch.setenv(notify.URLS_VARIABLE, "any://receiver")
    monkeypatch.setattr(notify, "_send", lambda _, message: sent.append(message["body"]))
    (tmp_path / "params.yaml").write_text("seed: 0\n")
    outbox = notify.Outbox(Workspace(tmp_path))
    outbox.post("key", "warning", "1 alert", f"Topic 3 (parcel, {secret}, late) is new.")
    outbox.deliver()
    [body] = sent
    assert "parcel" in body and secret.split()[-1] not in body


def test_it_can_be_turned_off():
    assert masker(False)("jo@example.com") == "jo@example.com"
    assert masker(True)("jo@example.com") == "••@•••••••••••"
