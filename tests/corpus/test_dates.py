from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicmill.errors import InputError
from topicmill.sources.dates import DateReader


def dated(*dates):
    return "text,date\n" + "".join(f'some words,"{day}"\n' for day in dates)


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-25",
        "2024/3/25",
        "2024.03.25",
        "20240325",
        "2024年3月25日",
        "2024-03-25T23:30:00-05:00",
        "2024-03-25 08:00:00.123Z",
        "25.03.2024",
        "25/3/24 14:00",
        "3/25/2024 2:05 PM",
        "March 25th, 2024",
        "25-Mar-24",
        "25. März 2024",
        "25 de marzo de 2024",
        "Mon, 25 Mar 2024 10:00:00 +0100",
        "Mon Mar 25 10:00:00 +0000 2024",
        "Mon Mar 25 2024 10:00:00 GMT+0100 (CET)",
        "Mar 25, 2024 10:00 AM GMT+1",
        "25 mars 2024 à 10h30",
        "202403251030",
        "20240325T103000Z",
        "2024-W13-1",
        "45376",
        "1711360800",
        "1711360800000",
    ],
)
def test_common_spellings(written):
    assert DateReader(None, list).read(written, "here") == date(2024, 3, 25)


@pytest.mark.parametrize("written", ["2024", "2024-01", "Jan 2024", "01/2024", "2024-Q1"])
def test_a_period_is_its_first_day(written):
    assert DateReader(None, list).read(written, "here") == date(2024, 1, 1)


def test_six_digits_are_not_a_month_of_a_far_year():
    assert DateReader(None, list).read("202403", "here") == date(2024, 3, 1)
    with pytest.raises(ValueError, match="250304"):
        DateReader(None, list).read("250304", "here")


@given(st.dates(date(1000, 1, 1)), st.sampled_from(["%d/%m/%Y", "%m-%d-%Y", "%d %B %Y", "%Y%m%d"]))
def test_a_written_date_is_read_back(day, pattern):
    settling = [("later", date(2024, 3, 25).strftime(pattern))]
    assert DateReader(None, lambda: settling).read(day.strftime(pattern), "here") == day


def test_a_later_file_settles_the_order(put, read):
    put("in/a.csv", dated("03/04/2024"))
    put("in/b.csv", dated("25/04/2024"))
    assert read("in", date_column="date")["date"][0] == date(2024, 4, 3)


def test_an_ambiguous_date_asks_for_a_format(put, read):
    path = put("a.csv", dated("05/05/2024", "03/04/2024"))
    with pytest.raises(InputError, match=r"row 3.*03/04/2024.*ingest\.date_format"):
        read(path, date_column="date")
    for given_format, month in ("day_first", 4), ("month_first", 3), ("%d/%m/%Y", 4):
        assert read(path, date_column="date", date_format=given_format)["date"][1].month == month


def test_mixed_orders_are_refused(put, read):
    with pytest.raises(InputError, match="mix two orders"):
        read(put("a.csv", dated("25/04/2024", "04/26/2024")), date_column="date")


def test_a_few_bad_dates_warn_and_many_stop_the_run(put, read, caplog):
    documents = read(put("a.csv", dated("2024-01-02", "2024-02-30", "n/a")), date_column="date")
    assert documents["date"].to_list() == [date(2024, 1, 2), None, None]
    assert "a.csv, row 3: '2024-02-30' is no date" in caplog.text
    with pytest.raises(InputError, match="Most dates cannot be read"):
        read(put("b.csv", dated("soon", "later")), date_column="date")
