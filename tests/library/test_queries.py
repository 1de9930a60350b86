from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from smallfolk import UsageError
from smallfolk.library import Library, queries
from smallfolk.library.reading import formats, read_bytes

CLEAN = "Date,Payee,Amount\n2024-01-31,Rent,1200.50\n2024-02-03,Café,7.40\n2024-02-25,Books,-30\n"
FEBRUARY = "SELECT sum(amount) FROM {} WHERE month = 2"


def query(folder, sql, without=()):
    with Library.of([folder]) as library:
        library.update()
        (tables,) = library.tables()
        with library.dataset(tables, without) as dataset:
            return dataset.run(sql.format(dataset.name))


def saved(folder, text, name="bank.csv", encoding="utf-8"):
    (folder / name).write_text(text, encoding)
    return folder


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        ("My account\n\n" + CLEAN.upper().replace("\n2024-02-25", "\n,,\n2024-02-25"), "utf-8-sig"),
        (
            "Date;Payee;Amount\n31.01.2024;Rent;1.200,50 €\n03.02.2024;Café;7,40 €\n25.02.2024;B;-30 €",
            "cp1252",
        ),
        ('Date,Payee,Amount\n1/31/2024,Rent,"$1,200.50"\n2/3/2024,Café,$7.40\n2/25/2024,B,($30)', "utf-8"),
        (
            "Date,Payee,Amount\n31 Jan 2024,R,1200.5 kr\n3 Feb 2024 9:30,C,7.4 kr\n25 Feb 2024,B,-30 kr",
            "utf-8",
        ),
    ],
)
def test_a_table_gives_the_same_totals_however_it_was_saved(tmp_path, text, encoding):
    found = query(saved(tmp_path, text, encoding=encoding), "SELECT month, sum(amount) FROM {} GROUP BY 1")
    assert (found.rows, found.doubts) == ([[1, 1200.5], [2, -22.6]], [])


@settings(max_examples=25)
@given(st.lists(st.integers(-(10**8), 10**8), min_size=2, max_size=20), st.sampled_from([",.", ".,", " ,"]))
def test_amounts_add_up_with_any_separators(cents, marks):
    amounts = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    text = "Item;Note;Amount\n" + "".join(f"a;b;{amount}\n" for amount in amounts)
    with queries.Dataset(read_bytes(text.encode(), formats.CSV, source="t.csv").tables) as dataset:
        assert dataset.run("SELECT sum(amount) FROM t").rows == [[pytest.approx(sum(cents) / 100)]]


def test_the_evidence_is_the_rows_used_with_their_places(tmp_path):
    found = query(saved(tmp_path, CLEAN), FEBRUARY)
    (sample,) = found.samples
    assert (found.rows_used, found.rows_total) == (2, 3)
    assert [(row.text, sample.place_at(row.start)) for row in sample.statements()] == [
        ("2024-02-03 | Café | 7.40", "line 3"),
        ("2024-02-25 | Books | -30", "line 4"),
    ]


def test_a_long_result_is_cut_and_says_so(tmp_path):
    found = query(saved(tmp_path, CLEAN + "2024-03-01,Tea,2\n" * 99), "SELECT amount FROM {}")
    assert (len(found.rows), found.rows_used) == (60, 102) and "first 60 rows" in found.doubts[0]


def test_files_with_the_same_columns_are_one_table_and_a_copy_counts_once(tmp_path):
    saved(tmp_path, "Date,Payee,Amount\n25/01/2024,Rent,5\n", "jan.csv")
    for name in ("feb.csv", "feb (1).csv"):  # Only January shows that the day comes first.
        saved(tmp_path, "date,payee,amount\n03/02/2024,Tea,2\n04/02/2024,Jam,4\n", name)
    assert query(tmp_path, FEBRUARY).rows == [[6]]
    assert query(tmp_path, "SELECT sum(amount) FROM {} WHERE source_file = 'jan.csv'").rows == [[5]]


def test_sheets_add_up_what_is_stored_and_not_what_is_shown(tmp_path):
    book = Workbook()
    for month in (1, 2):
        sheet = book.create_sheet(f"Month {month}")
        for row in [["Date", "Payee", "Amount"], *([date(2024, month, day), "Tea", 0.4] for day in (1, 2))]:
            sheet.append(row)
            sheet.cell(sheet.max_row, 3).number_format = "0"
    book.save(tmp_path / "year.xlsx")
    assert query(tmp_path, "SELECT sum(amount) FROM {}").rows == [[1.6]]


def test_a_table_inside_a_document_is_queried_too(tmp_path):
    saved(tmp_path, "# Trip\n\n| Item | Cost |\n|-|-|\n| Bus | $4 |\n| Inn | $1,050 |\n", "trip.md")
    assert query(tmp_path, "SELECT sum(cost) FROM {}").rows == [[1054]]


@pytest.mark.parametrize(
    ("text", "cost", "total"),
    [
        ("Das sind die Kosten unserer Reise, die wir noch bezahlen müssen.", "1.200", 1204),
        ("These are the costs of our trip, which we still have to pay.", "1.200", 5.2),
        ("Estos son los gastos de nuestro viaje, que todavía tenemos que pagar.", "1,200", 4),
    ],
)
def test_a_documents_language_settles_its_decimal_mark(tmp_path, text, cost, total):
    saved(tmp_path, f"{text}\n\n| Item | Cost |\n|-|-|\n| Bus | 4 |\n| Inn | {cost} |\n", "trip.md")
    result = query(tmp_path, "SELECT sum(cost) FROM {}")
    assert (result.rows, bool(result.doubts)) == ([[total]], total == 4)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (
            CLEAN + "2024-02-26,Tip,about ten\n",
            '1 value that cannot be read as one number, such as "about ten"',
        ),
        ("Date,Payee,Amount\n01/02/2024,A,1\n02/03/2024,B,2\n", "2 values that cannot be read as one date"),
        ("Date;Payee;Amount\n2024-02-01;A;1.200\n2024-02-02;B;5\n", 'one number, such as "1.200"'),
    ],
)
def test_a_value_that_cannot_be_read_is_counted_and_named(tmp_path, text, named):
    assert named in " ".join(query(saved(tmp_path, text), FEBRUARY).doubts)


def test_totals_and_subtotals_are_found_by_their_sums(tmp_path):
    rows = "a,1\nb,4\nFirst half,5\nc,13\nd,17\nSecond half,30\nAll,35\n"
    (table,) = read_bytes(f"Item,Cost\n{rows}".encode(), formats.CSV, source="t.csv").tables
    totals = list(table.outline.totals.values())
    assert totals == ["First half", "Second half", "All"]
    assert query(saved(tmp_path, f"Item,Cost\n{rows}"), "SELECT sum(cost) FROM {}", totals).rows == [[35]]


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("DELETE FROM {}", "not authorized"),
        ("ATTACH 'other.db' AS other", "not authorized"),
        ("VACUUM INTO 'other.db'", "authoriz"),
        ("PRAGMA database_list", "not authorized"),
        ("SELECT load_extension('x') FROM {}", "not authorized|no such function"),
        ("SELECT * FROM passages", "no such table"),
        ("SELECT 1 FROM {0}; DROP TABLE {0}", "one statement"),
        ("SELECT 42", "does not read the table"),
        ("SELECT zeroblob(999999999) || 'x' FROM {}", "too big"),
        (
            "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT count(*) FROM n, {}",
            "took over",
        ),
    ],
)
def test_a_query_can_only_read_its_table_within_limits(tmp_path, monkeypatch, sql, reason):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(queries, "MAX_SECONDS", 0.2)
    with pytest.raises(UsageError, match=reason):
        query(saved(tmp_path, CLEAN), sql)
    assert [file.name for file in tmp_path.iterdir()] == ["bank.csv"]
