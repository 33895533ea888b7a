import io

import polars as pl
import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf.generic import DecodedStreamObject, NameObject

from tests.corpus.test_sources import as_pdf
from topicmill.text.markup import hide_markup

MARKED = [
    "<!-- Help -> About <b>now</b> --> late parcel",
    "<!--[if gte mso 9]><xml><o:Zoom>Normal</o:Zoom></xml><![endif]-->late parcel",
    "<![if !supportLists]>late<![endif]> <!--[if !mso]><!-->parcel<!--<![endif]-->",
    "<STYLE><!-- p > a {color: red} --></STYLE><details open>late</details> parcel",
    "h2. late {code:java}parcel{code} [~accountid:5f00] [^log.txt] !a b.png|thumbnail!",
    "{panel:title=Note|borderStyle=solid}late parcel{panel}",
    "late{{cite web|title={{lang|en}}}} [[Parcel post|parcel]]<ref>Quill</ref>[[Category:Post]]",
    "[quote=ines]late[/quote] parcel",
    "<@U01AB> <!here> <#C01|general> late <https://example.com/a|parcel> :white_check_mark:",
    "3/13/24, 9:10\u202fPM - Ines Ormond: late\n[13.03.24, 09:10:11] Leo: parcel <Media omitted>",
    "```python\nlate parcel\n```",
]


def hidden(text):
    return hide_markup(pl.Series([text]))[0]


@pytest.mark.parametrize("text", MARKED)
def test_markup_leaves_only_the_words(text):
    assert pl.Series([hidden(text)]).str.extract_all(r"\w+")[0].to_list() == ["late", "parcel"]


@pytest.mark.parametrize(
    "text",
    [
        "if a<b and c>d",
        "Wow! Nice! at 10:30: late",
        "<!-- never closed",
        "{{order}} [urgent] a:b:c",
    ],
)
def test_what_only_resembles_markup_stays(text):
    assert hidden(text) == text


@given(st.lists(st.sampled_from([piece for text in MARKED for piece in text.split(" ")])))
def test_hiding_any_mix_of_markup_keeps_the_offsets(pieces):
    assert len(hidden(" ".join(pieces))) == len(" ".join(pieces))


def pdf_of(pages):
    writer = pypdf.PdfWriter()
    for lines in pages:
        page = writer.add_page(pypdf.PdfReader(io.BytesIO(as_pdf("x"))).pages[0])
        drawing = DecodedStreamObject()
        shown = " ".join(f"({line}) Tj T*" for line in lines or [])
        drawing.set_data(f"BT /F1 12 Tf 14 TL 10 200 Td {shown} ET".encode())
        page.replace_contents(drawing)
        if lines is None:
            drawing[NameObject("/Filter")] = NameObject("/Damaged")
    writer.write(content := io.BytesIO())
    return content.getvalue()


BODIES = ["The parcel is late", "The kettle leaks", "The app freezes", "The invoice is wrong"]


def test_a_pdfs_running_headers_and_footers_are_dropped(put, read):
    pages = [["Harbour Goods", body, f"Page {n} of 12"] for n, body in enumerate(BODIES, start=9)]
    assert read(put("a.pdf", pdf_of(pages)))["text"][0].split("\n") == BODIES
    alike = [[f"Parcel {number} is late"] for number in range(4)]
    assert read(put("b.pdf", pdf_of(alike)))["text"][0].count("is late") == 4


def test_a_bad_page_costs_only_itself(put, read, caplog):
    path = put("a.pdf", pdf_of([BODIES[:1], None, BODIES[1:2]]))
    assert read(path)["text"][0].split("\n") == BODIES[:2]
    assert "a.pdf: 1 page(s) are left out, such as page 2" in caplog.text
