from datetime import date
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from smallfolk.library import date_in
from smallfolk.text import AmbiguousError, is_repeat, keywords, parse_date, parse_number
from smallfolk.text.values import NUMBER, decimal_mark

COUNTRIES = ["en", "de", "fr", "de_CH", "en_IN", "sv"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("$1,200", "1200"),
        ("1.234,5 €", "1234.5"),
        ("CHF 1’234.50", "1234.5"),
        ("1\u202f234", "1234"),
        ("12,34,567", "1234567"),
        ("0,125", "0.125"),
        (".5", "0.5"),
        ("(45)", "-45"),
        ("12.00-", "-12"),
        ("１２．５", "12.5"),
        ("−£3.50", "-3.5"),
        ("3/4", "0.75"),
        ("1½", "1.5"),
        ("2-1/2", "2.5"),
        ("4 million", "4000000"),
        ("15%", "15"),
        ("2e3", "2000"),
    ],
)
def test_a_number_is_read_as_people_write_it(text, value):
    assert parse_number(text) == Decimal(value)


@pytest.mark.parametrize("text", ["", "two", "6 km", "4 Mio", "1,2,3", "3 4", "1/0", "2 hours 30", "9" * 200])
def test_what_is_no_plain_number_is_refused(text):
    with pytest.raises(ValueError, match="a number"):
        parse_number(text)


@given(st.decimals(-(10**9), 10**9, places=3), st.sampled_from(COUNTRIES))
def test_any_number_is_read_back_in_the_way_of_its_country(number, locale):
    mark = format_decimal(0.5, locale=locale)[1]
    assert parse_number(format_decimal(number, locale=locale), decimal=mark) == number


@given(st.lists(st.decimals(-(10**7), 10**7, places=2), min_size=1, max_size=4), st.sampled_from(COUNTRIES))
def test_the_numbers_in_a_text_are_found_whole_and_show_their_decimal_mark(numbers, locale):
    text = " and ".join(format_decimal(number, "#,##0.00", locale=locale) for number in numbers)
    found = NUMBER.findall(f"It was {text}.")
    assert [parse_number(each) for each in found] == numbers
    assert decimal_mark(found) == format_decimal(0.5, locale=locale)[1]


@settings(deadline=None, max_examples=60)
@given(
    st.dates(date(1950, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["en", "en_GB", "de", "es", "fr", "it", "nl", "pt", "pl", "sv", "da", "ru", "tr"]),
    st.sampled_from(["long", "d MMM y", "dd.MM.y", "y/M/d"]),
)
def test_a_date_is_the_same_alone_and_in_a_heading(day, locale, form):
    written = format_date(day, form, locale)
    assert parse_date(written) == day
    assert date_in(f"Minutes, {written}") == day.isoformat()


@pytest.mark.parametrize(
    "text",
    ["2027-01-14", "2027/1/14", "14.01.27", "01/14/27", "Jan 14th, 2027", "14 janvier 2027", "2027年1月14日"],
)
def test_a_date_is_read_as_people_write_it(text):
    assert parse_date(text) == date(2027, 1, 14)


@pytest.mark.parametrize("text", ["January 2027", "14 January", "tomorrow", "31/02/2027", "2027"])
def test_no_part_of_a_date_is_made_up(text):
    with pytest.raises(ValueError, match="not a date"):
        parse_date(text)


def test_what_is_ambiguous_is_never_guessed():
    with pytest.raises(AmbiguousError, match=r"1\.200 or 1200|1200 or 1\.200"):
        parse_number("1,200")
    with pytest.raises(AmbiguousError, match="2027-04-03 or 2027-03-04"):
        parse_date("03/04/2027")
    assert parse_date("03/04/2027", day_first=True) == date(2027, 4, 3)
    assert parse_date("03/04/2027", day_first=False) == date(2027, 3, 4)


def test_keywords_are_stems_without_stop_words():
    assert keywords("What were the running costs of my website?") == ["run", "cost", "websit"]
    assert keywords("Die Kosten der Häuser", "de") == ["kost", "haus"]
    assert keywords("Some words", "xx") == ["some", "words"]


def test_a_repeat_has_the_same_words_and_always_the_same_numbers():
    earlier = ["The drug is safe for 12 children."]
    assert is_repeat("the drug is safe, for 12 children", earlier)
    assert not is_repeat("The drug is not safe for 12 children.", earlier)
    assert is_repeat("The drug is quite safe for 12 children.", earlier, 0.8)
    assert not is_repeat("The drug is safe for 13 children.", earlier, 0.8)
