import csv
import io
import json
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from smallfolk.batch.rows import read_rows
from smallfolk.batch.scoring import Scorer, interval
from smallfolk.errors import UsageError
from smallfolk.library import read_passages
from smallfolk.runs.loading import load_workflow
from smallfolk.text import parse_number


@pytest.fixture
def read(flows):
    workflow = load_workflow(f"{flows}:kinds")

    def read(text, name="rows.csv", encoding="utf-8", **flags):
        (path := flows.parent / name).write_bytes(text.encode(encoding))
        return read_rows(workflow, path, flags)

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('text,size\n"Café, noir",2\nTea,\n', "utf-8"),
        ('text,size\r\n"Café, noir",2\r\nTea\r\n', "utf-8-sig"),
        ("TEXT\tSize\nCafé, noir\t2\n\n\t\nTea\t\n", "utf-16"),
        ("My drinks;\n\n Text ; Size ;\nCafé, noir;2.0;\nTea;;\n", "utf-8"),
        ("```csv\ntext;size\nCafé, noir;２\nTea;\n```\n", "utf-8"),
        ('Text\n\nid,text,size\n1,"Café, noir",2\n2,Tea,\n', "utf-8"),
        ("Text, size\nMade on Monday\nid;text;size\n1;Café, noir;2\n2;Tea;1\n", "utf-8"),
        ("sep=|\ntext|--size\nCafé, noir|2\ntext|--size\nTea|", "utf-8"),
        ('{"Text": "Café, noir", "size": "2"}\r\n\r\n{"text": "Tea", "size": null}', "utf-8-sig"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, text, encoding):
    found = [(row.arguments["text"], row.arguments["size"]) for row in read(text, encoding=encoding)]
    assert found == [("Café, noir", 2), ("Tea", 1)]


def test_cells_become_the_parameters_types(read):
    first, second = read('text;share;on;tone;tags\n12;0,25;YES;Warm;red\nx;1;no;dry;["a", "b"]\n')
    assert first.arguments == {
        "text": "12",
        "size": 1,
        "share": 0.25,
        "on": True,
        "tone": "warm",
        "tags": ["red"],
    }
    assert second.arguments["tags"] == ["a", "b"]


def test_a_list_of_one_column_keeps_its_commas_and_quotes(read):
    found = read('text\nRed, or blue?\n"Hello" is a word\n"Quoted, whole"\n')
    assert [row.arguments["text"] for row in found] == ["Red, or blue?", '"Hello" is a word', "Quoted, whole"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Text\n\nid,text\n1,a\n2,b\n", ["a", "b"]),
        ("Text,\n,\nid,text\n1,a\n", ["a"]),
        ("Text\n\ntext\na\nb\n", ["a", "b"]),
        ("text\nSound, text\nb\nc\n", ["Sound, text", "b", "c"]),
    ],
)
def test_a_title_that_is_also_a_columns_name_is_no_header(read, text, found):
    assert [row.arguments["text"] for row in read(text)] == found


def test_a_files_numbers_settle_its_decimal_mark(read):
    found = read("text;size;share\na;1.000;0,125\nb;1 234;1,200\n")
    assert [(row.arguments["size"], row.arguments["share"]) for row in found] == [(1000, 0.125), (1234, 1.2)]
    assert read('text,size,share\na,"1,000",1.200\n')[0].arguments["size"] == 1000
    assert "may mean 1.000 or 1000" in read("text;size\na;1.000\n")[0].problem
    assert "share is '15%'" in read("text,share\na,15%\n")[0].problem
    assert "share is 'NaN'" in read("text,share\na,NaN\n")[0].problem


@pytest.fixture
def workbook(flows):
    def read(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save("rows.xlsx")
        return read_rows(load_workflow(f"{flows}:kinds"), Path("rows.xlsx"), {})

    return read


def test_rows_come_from_a_workbook(workbook):
    table = [["Text"], [], [None, "Text", "Size", "On"], [None, 12, 2.0, True], [], [7, date(2027, 1, 14)]]
    found = workbook(
        notes=[["Read me"]], hidden=[["text"], ["old"]], rows=[*table, [0, "x", 1, False, "note"]]
    )
    assert [(row.line, *map(row.arguments.get, ("text", "size", "on"))) for row in found] == [
        (4, "12", 2, True),
        (6, "2027-01-14", 1, False),
        (7, "x", 1, False),
    ]


def test_a_formula_that_was_saved_with_no_result_is_calculated(workbook):
    pytest.importorskip("formualizer")
    assert workbook(rows=[["text", "size"], ["a", "=2*3"]])[0].arguments["size"] == 6


def test_a_workbook_that_cannot_be_used_says_why(workbook, read):
    with pytest.raises(UsageError, match='sheets "may" and "june"'):
        workbook(may=[["text"], ["a"]], june=[["text"], ["b"]])
    with pytest.raises(UsageError, match="is damaged"):
        read("text\na\n", "rows.xlsx")


def test_expected_numbers_are_read_as_their_file_writes_them(cli, flows):
    pairs = {
        "0.125": "0,125",
        "1234.5": "1.234,5",
        "1234": "1 234",
        "1200": "1.200",
        "3/4": "3",
        "1": "1 234",
    }
    Path("rows.csv").write_text("text;gold\n" + "".join(f"{said};{gold}\n" for said, gold in pairs.items()))
    done = cli("batch", f"{flows}:kinds", "rows.csv", "--expect", "gold", "--model", "scripted", "--json")
    assert [line["correct"] for line in json.loads(done.stdout)["results"]] == [True] * 4 + [False] * 2


def test_a_cell_comes_before_a_flag(read):
    assert [row.arguments["size"] for row in read("text,size\na,2\nb,\n", size=7)] == [2, 7]


def test_a_bad_row_costs_only_itself_and_names_its_line(read):
    found = read('text,size\n"two\nlines",1\na,many\nb,c,1\n,3\n"open,1\nlast,4\n')
    assert [(row.line, bool(row.problem)) for row in found] == [
        (2, False), (4, True), (5, True), (6, True), (7, True), (8, False),
    ]  # fmt: skip
    assert "size is 'many'" in found[1].problem
    assert "3 cells" in found[2].problem


def test_bad_json_lines_are_rows_too(read):
    found = read('{"text": "a"}\n{"text": \n[1]\n' + "[" * 5000 + '\n{"text": "b"}\n', "rows.jsonl")
    assert [bool(row.problem) for row in found] == [False, True, True, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "is empty"),
        ("text\n", "no rows"),
        ("a,b\n1,2\n", "no header that names"),
        ("size\n1\n", 'no column "text"'),
        ("text,Text\na,b\n", "two columns"),
        ('[\n {"text": "a"}]', "one JSON list"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


_cell = st.text('ab ,;|"\n', min_size=1, max_size=8).map(str.strip).filter(bool)


@given(st.lists(st.tuples(_cell, st.integers(0, 99)), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_is_read_back(read, table, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("text", "size"), *table])
    assert [(row.arguments["text"], row.arguments["size"]) for row in read(text.getvalue())] == table


@given(
    st.lists(st.decimals(-(10**6), 10**6, places=2), min_size=1, max_size=5),
    st.sampled_from(["en", "de", "fr", "de_CH"]),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([[], [["Costs, by month"], []]]),
)
def test_a_batch_and_the_library_find_the_same_values_however_a_table_was_saved(
    read, flows, amounts, locale, separator, encoding, title
):
    rows = [("Café", format_decimal(amount, "#,##0.00", locale=locale)) for amount in amounts]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([*title, ("text", "share"), *rows])
    found = read(text.getvalue(), encoding=encoding)
    assert [row.arguments["share"] for row in found] == list(map(float, amounts))
    table = read_passages(flows.parent / "rows.csv")[-1].table
    assert table.columns == ("text", "share")
    assert [parse_number(amount) for _, amount in table.rows] == amounts


@given(st.lists(st.text(min_size=1), min_size=1, max_size=5))
def test_json_lines_are_read_back(read, texts):
    found = read("\n".join(json.dumps({"text": text}) for text in texts))
    assert [row.arguments["text"] for row in found] == texts


@pytest.mark.parametrize(
    ("answer", "expected", "right"),
    [
        ("18", 18.0, True),
        ("$1,200.50", "1200.5", True),
        ("2.5", "2,5", True),
        ("180", "18", False),
        ("3/4", "3", False),
        ("3", "3/4", False),
        ("3/4 of it", "0.75", True),
        ("1½ cups", 1.5, True),
        ("It is 1 234 km.", "1234", True),
        ("1.234,5", 1234.5, True),
        ("4 million", "4", False),
        ("4 million", "4,000,000", True),
        ("At 3:45.", "3", False),
        ("On 3/4/2027", "3/4/2027", True),
        ("5 + 7 = 12", "12", True),
        ("It is 12. Yes, 12.0 apples.", "12", True),
        (0.00001, "0.00001", True),
        ("It is 18.", "18", True),
        ("-18", "18", False),
        ("0.5", "5", False),
        ("It was Bert Bolin.", "bert bolin", True),
        ("首都是北京。", "北京", True),
        ("Parisian", "Paris", False),
        ("(B) a lever", "b", True),
        ("A lever", "A", False),
        ("Yes, and no.", "no", False),
        ("Rome", ["Roma", "Rome"], True),
        (None, "None", False),
    ],
)
def test_scoring(answer, expected, right):
    assert Scorer([expected]).verdict(answer, expected) == ("right" if right else "wrong")


@pytest.mark.parametrize(
    ("answer", "expected", "verdict"),
    [
        ("15, not 12", "12", "unclear"),
        ("12 ist falsch, es sind 15", 12, "unclear"),
        ("12 or 15", "12", "unclear"),
        ("12 + 3 = 15", "12", "unclear"),
        ("1,2,3", "2", "unclear"),
        ("15 kg, not 12 kg", "12 kg", "unclear"),
        ("Rome, not Paris", "Paris", "unclear"),
        ("York", "New York", "wrong"),
        ("It is New York.", "New York", "right"),
        ("Paris, since 987, and no other", "Paris", "right"),
        ("Rome, or Roma", ["Rome", "Roma"], "right"),
    ],
)
def test_an_answer_with_a_second_value_is_not_right(answer, expected, verdict):
    column = ["Rome", "Paris", "York", "987", "no", expected]
    assert Scorer(column).verdict(answer, expected) == verdict


@given(st.integers(0, 10**6), st.integers(0, 10**6), st.text("abc ,;", max_size=10))
def test_no_answer_is_right_for_two_different_numbers(first, second, between):
    answer = f"{first} a{between}a {second}"
    assert (Scorer().verdict(answer, first) == "right") == (first == second)


def test_the_interval_is_wilsons():
    assert interval(8, 10) == pytest.approx((0.490, 0.943), abs=0.001)
