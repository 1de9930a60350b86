import datetime
import io
import sys
import zipfile

import openpyxl
import pytest
import xlsxwriter
from openpyxl.chart import BarChart
from openpyxl.styles import Font
from openpyxl.xml.constants import SHEET_DRAWING_NS

from smallfolk.library.reading.cutting import MAX_CHARS
from smallfolk.library.reading.number_formats import formatted
from tests.library.documents import saved, zipped

PEOPLE = "name,phone\nAl Roe,555-0101\nBo Lind,555-0102\n"


@pytest.mark.parametrize(
    "text",
    [
        *(PEOPLE.replace(",", separator) for separator in (",", ";", "\t", "|", ", ")),
        "sep=;\n" + PEOPLE.replace(",", ";"),
        "\ufeff" + PEOPLE.replace("\n", ",,\r\n,,,\r\n"),
        PEOPLE.replace("Bo Lind", '"Bo\nLind"'),
    ],
)
def test_a_csv_row_has_its_column_names_however_it_was_saved(said, text):
    assert said("a.csv", text) == ["name: Al Roe; phone: 555-0101", "name: Bo Lind; phone: 555-0102"]


def test_a_first_row_like_the_others_is_no_header(said):
    assert said("a.csv", PEOPLE.partition("\n")[2]) == ["Al Roe: 555-0101", "Bo Lind: 555-0102"]


def test_a_quotation_mark_that_is_never_closed_does_not_swallow_later_rows(said):
    assert said("a.tsv", 'part\tcount\n"nail\t3\nbolt\t="007"\n')[-1] == "part: bolt; count: 007"


def test_a_text_box_on_a_sheet_is_read(said):
    book = openpyxl.Workbook()
    book.active.add_chart(BarChart())
    with zipfile.ZipFile(io.BytesIO(saved(book))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    box = "<sp><txBody><p><r><t>Not audited.</t></r></p></txBody></sp>"
    parts["xl/drawings/drawing1.xml"] = f'<wsDr xmlns="{SHEET_DRAWING_NS}">{box}</wsDr>'
    assert said("a.xlsx", zipped(parts)) == ["Not audited."]


def test_a_title_above_the_header_is_the_caption(said):
    assert said("a.csv", "Staff list\n\n" + PEOPLE)[-1] == "Staff list: name: Bo Lind; phone: 555-0102"


def test_notes_above_the_header_of_a_statement_are_not_its_column_names(said):
    statement = "Account,12345\nPeriod,May\nDate,Payee,Out,In\n3 May,Baker,4.50,\n"
    assert said("a.csv", statement)[-1].endswith("Date: 3 May; Payee: Baker; Out: 4.50; In: –")


def test_every_row_of_a_long_table_has_its_caption_column_names_and_line(read):
    rows = "".join(f"| Chest {n} | {n} | {n * 7} |\n" for n in range(200))
    passages = read("a.md", f"Table 2: Prices\n\n| Item | Stock | Price |\n|-|-|-|\n{rows}")
    assert all(p.text.startswith("Table 2: Prices\nItem | Stock | Price\n") for p in passages)
    assert max(len(p.text) for p in passages) <= MAX_CHARS
    found = [(row.standalone, p.place_at(row.start)) for p in passages for row in p.statements()]
    assert found == [
        (f"Table 2: Prices: Item: Chest {n}; Stock: {n}; Price: {n * 7}", f"line {n + 5}") for n in range(200)
    ]


def test_merged_and_empty_cells_keep_their_places(said):
    html = """<table><caption>Fares</caption>
        <tr><th rowspan=2>Port<th colspan=2>2024<tr><th>Adult<th>Child
        <tr><td rowspan=2>Holm<td><td>4<tr><td colspan=2>free</table>"""
    assert said("a.html", html) == [
        "Fares: Port: Holm; 2024 Adult: –; 2024 Child: 4",
        "Fares: Port: Holm; 2024 Adult: free; 2024 Child: free",
    ]


def test_a_header_of_several_rows_and_a_row_that_names_a_group(said):
    table = "| In £ | Year | |\n|-|-|-|\n| | 2019 | 2018 |\n| Costs: | | |\n| Rent | 5,860 | — |"
    assert said("a.md", table)[-1] == "Costs: In £: Rent; Year 2019: 5,860; Year 2018: —"


def test_a_row_too_long_for_a_passage_becomes_a_list_under_its_first_cell(read):
    passages = read("a.csv", "name,story,age\nBo," + "It went on. " * 300 + ",41\n")
    assert max(len(p.text) for p in passages) <= MAX_CHARS
    assert passages[-1].statements()[-1].standalone == "name: Bo: age: 41"


def test_tables_above_and_beside_each_other_keep_their_own_columns(said):
    sheet = "Boat,Fare,,Dog,Age\nSkiff,4,,Juno,9\nYawl,6,,Rex,2\n\nCrew,Wage\nAna,30\nTeo,20\n"
    found = said("a.csv", sheet)
    assert {"Boat: Yawl; Fare: 6", "Dog: Rex; Age: 2", "Crew: Teo; Wage: 20"} < set(found)


def test_a_workbook_is_read_as_its_cells_are_shown(read):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Rents"
    for row in (
        ["Rents for May"],
        [],
        ["Street", "Rent", "Rise", "Due", "Secret"],
        ["Quay", 1234.5, 0.15, datetime.date(2024, 5, 3), "hidden"],
        [None, 800],
        ["Old", 1],
    ):
        sheet.append(row)
    sheet.merge_cells("A4:A5")
    sheet["B4"].number_format, sheet["C4"].number_format = '"£"#,##0.00', "0%"
    sheet["B5"].font = Font(strike=True)
    sheet["XFD1048576"].font = Font(bold=True)
    sheet.column_dimensions["E"].hidden = sheet.row_dimensions[6].hidden = True
    book.create_sheet("Drafts").append(["hidden"])
    book["Drafts"].sheet_state = "hidden"
    (passage,) = read("a.xlsx", saved(book))
    assert (
        passage.text
        == "Rents for May\nStreet | Rent | Rise | Due\nQuay | £1,234.50 | 15% | 2024-05-03\nQuay | – | – | –"
    )
    assert passage.place_at(passage.statements()[1].start) == "sheet Rents, row 5"


@pytest.mark.parametrize(
    ("number", "number_format", "shown"),
    [
        *((0.1 + 0.2, "General", "0.3"), (42, "00000", "00042"), (2.5, "0", "3"), (-5, "0.0", "-5.0")),
        *((-1500, "_($* #,##0_);_($* (#,##0)", "$(1,500)"), (-5, "0;[Red]0", "-5"), (0.125, "0.0%", "12.5%")),
        *((1500, "#,##0.00\\ [$€-407]", "1,500.00 €"), (2_500_000, '0.0,,"m"', "2.5m"), (1.5, "0.##", "1.5")),
        *((5550102, "000-0000", "555-0102"), (12000, "0.00E+00", "12000"), (1.5, "# ?/?", "1.5")),
    ],
)
def test_a_number_is_written_as_excel_shows_it(number, number_format, shown):
    assert formatted(number, number_format) == shown


def exported(*rows, then=lambda sheet: None):
    """As XlsxWriter saves it, with 0 as the result of every formula."""
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        then(sheet)
    return data.getvalue()


def without_results(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return saved(book)


BILL = [["Item", "Cost"], ["Tea", 4], ["Jam", '=VLOOKUP("Tea",A2:B2,2,FALSE)*2'], ["All", "=SUM(B2:B3)"]]


@pytest.mark.parametrize("make", [exported, without_results])
def test_formulas_that_were_saved_without_results_are_calculated(document, make):
    found = document("a.xlsx", make(*BILL))
    assert (found.passages[0].table.rows, found.problem) == (
        (("Tea", "4"), ("Jam", "8"), ("All", "12")),
        None,
    )
    assert document("a.xlsx", make(*BILL, ["Tip", "=MYMACRO()"])).problem.startswith("1 formula in it")


def test_formulas_that_cannot_be_calculated_are_named_and_not_read_as_0(document, monkeypatch):
    linked = document("a.xlsx", exported(*BILL, ["Tip", "=[1]Sheet1!A1"]))
    monkeypatch.setitem(sys.modules, "formualizer", None)
    for found in linked, document("a.xlsx", exported(*BILL)):
        assert ("All", "") in found.passages[0].table.rows
        assert "saved without results" in found.problem


def test_a_saved_result_stands(said):
    sheet = exported(*BILL[:2], then=lambda sheet: sheet.write_formula("B2", "=TODAY()", value=7))
    assert said("a.xlsx", sheet) == ["Item: Tea; Cost: 7"]


@pytest.mark.parametrize(("condition", "costs"), [("x > 5", ["4", "8"]), (None, ["8"])])
def test_only_a_filter_with_a_condition_brings_back_hidden_rows(document, condition, costs):
    def hide(sheet):
        sheet.autofilter("A1:B3")
        if condition:
            sheet.filter_column("B", condition)
        for number in (1, 3):
            sheet.set_row(number, options={"hidden": True})

    found = document("a.xlsx", exported(["Item", "Cost"], ["Tea", 4], ["Jam", 8], ["Old", 1], then=hide))
    assert [cost for _, cost in found.passages[0].table.rows] == costs
    assert found.problem.startswith(f"left out: {3 - len(costs)} hidden row")


@pytest.mark.parametrize("above", ["", "Club,Club,Club,Club,Club\n", "A,B,C,D,E\nx,1,2,3,4\n\n"])
def test_tables_of_words_side_by_side_are_apart(said, above):
    found = said("a.csv", above + "Room,Key,,Pet,Vet\nLoft,Ana,,Rex,Holt\nShed,Teo,,Juno,Varga\n")
    assert {"Room: Shed; Key: Teo", "Pet: Juno; Vet: Varga"} <= {
        each.removeprefix("Club: ") for each in found
    }


def test_figures_after_an_empty_column_stay_in_their_rows(said):
    sheet = "Shop,Jan,Feb,,Mar,Apr\nQuay,1,2,,3,4\nMill,5,6,,n/a,8\nPier,5,6,,7,9\n"
    assert said("a.csv", sheet)[0] == "Shop: Quay; Jan: 1; Feb: 2; Mar: 3; Apr: 4"
