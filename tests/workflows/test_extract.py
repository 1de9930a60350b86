import csv
import json
from datetime import date
from decimal import Decimal
from typing import Literal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from smallfolk import ArgumentError, resume, run
from smallfolk.errors import ModelError
from smallfolk.testing import Odds, ScriptedModel
from smallfolk.text import Spelling
from smallfolk.workflows.extract import extract
from smallfolk.workflows.extract.excerpts import occurrences
from smallfolk.workflows.extract.values import number_in

BILLS = {
    "a.txt": "Fenwick & Daughters\nDate: 25/03/2024\nItems 15.90\nTotal £5.90\nPaid in full.",
    "b.txt": "=Oslo Rep\nDate: 03/04/2024\nTotal 1.234,50 €\nNothing has been paid.",
}
FIELDS = ["shop: who sold it", "day (Date): when", "total (number): the sum", "paid (yes/no): it is paid"]
RIGHT = {
    "Fenwick": {"shop": "fenwick & daughters.", "day": "25/03/2024", "total": "5.90", "tip": "null"},
    "Oslo": {"shop": "=Oslo Rep", "day": "Date: 03/04/2024", "total": "1.234,50 €"},
}
RIGHT["Fenwick"]["judged"], RIGHT["Oslo"]["judged"] = "yes", "no"


@pytest.fixture
def bills(tmp_path):
    for name, text in BILLS.items():
        (tmp_path / name).write_text(text, "utf-8")
    return tmp_path


def answering(answers, **options):
    """For the first of these words that a prompt has, the value of each key that a reply needs."""

    def reply(request):
        known = next((known for word, known in answers.items() if word in request.messages[-1].content), {})
        if request.options:
            return known["judged"]
        return {key: known.get(key) for key in request.schema["properties"]}

    return ScriptedModel(reply, **options)


@pytest.fixture
def cell(tmp_path):
    """The one cell of a table."""

    def cell(text, field, answers):
        (path := tmp_path / "note.md").write_text(text, "utf-8")
        table = run(extract, {"paths": [path], "field": [field]}, model=answering(answers)).result
        return next(iter(table.rows[0].cells.values()))

    return cell


def values(table):
    return [[cell.value for cell in row.cells.values()] for row in table.rows]


def test_right_answers_are_copied_and_parsed(bills):
    table = run(extract, {"paths": [bills], "field": [*FIELDS, "tip"]}, model=answering(RIGHT)).result
    assert values(table) == [
        ["Fenwick & Daughters", "2024-03-25", 5.9, True, None],
        ["=Oslo Rep", "2024-04-03", 1234.5, False, None],
    ]
    total = table.rows[0].cells["total"]
    assert (total.quote, total.place, total.sure) == ("Total £5.90", "line 4", True)
    assert "| 5.90 |" in table.to_markdown()
    assert table.rows[1].cells["total"].sure
    assert "as the other documents" in table.rows[1].cells["day"].note


def test_an_invented_value_never_fills_a_cell(bills):
    invented = {"Date": {"shop": "Harrods", "day": "1 May 2020", "total": "90", "quote": "Total 90"}}
    table = run(extract, {"paths": [bills], "field": FIELDS[:3]}, model=answering(invented)).result
    assert values(table) == [[None] * 3] * 2
    assert '"Harrods"' in table.to_markdown()


def test_a_right_value_in_other_words_is_kept_with_its_quote_and_doubted(cell):
    found = cell("Merci beaucoup.", "language", {"Merci": {"language": "French", "quote": "Merci"}})
    assert (found.value, found.quote, found.sure) == ("French", "Merci beaucoup.", False)


@pytest.mark.parametrize(
    ("kind", "odds", "value", "sure"),
    [
        ("yes/no", Odds(no=0.95, yes=0.05), False, True),
        ("yes/no", Odds(no=0.4, yes=0.6), True, False),
        ("stew|cake", Odds(stew=0.95, none=0.05), "stew", True),
        ("stew|cake", Odds(stew=0.1, none=0.9), None, False),
    ],
)
def test_a_judgement_is_sure_only_if_the_model_finds_it_likely(cell, kind, odds, value, sure):
    found = cell("Boil the rice. Fry the meat.", f"dish ({kind}): the meat", {"Boil": {"judged": odds}})
    assert (found.value, found.sure, found.quote) == (value, sure, "" if value is None else "Fry the meat.")


def test_a_small_number_is_not_borne_out_by_a_chance_match(cell):
    found = cell("Take 1/4 onion.\n\n4. Stir.", "servings (number)", {"onion": {"servings": "4"}})
    assert found.value is None
    assert '"4"' in found.note


def test_two_fields_with_one_value_from_one_place_are_both_doubted(bills):
    model = answering({"Fenwick": {"day": "25/03/2024", "due": "25/03/2024", "total": "5.90"}})
    arguments = {"paths": [bills / "a.txt"], "field": ["day (date)", "due (date)", "total (number)"]}
    cells = run(extract, arguments, model=model).result.rows[0].cells
    assert [cell.sure for cell in cells.values()] == [False, False, True]


def test_no_value_is_cut(cell):
    items = [f"{n} g of spice number {n}" for n in range(60)]
    text = "\n".join(f"- {item}" for item in items)
    found = cell(text, "needs (list): the ingredients", {"spice": {"needs": items}})
    assert (found.value, found.sure) == (items, True)
    sentence = " and ".join(items[:30])
    assert cell(sentence, "step", {"spice": {"step": sentence}}).value == sentence


def test_an_item_that_is_not_in_the_document_is_named(cell):
    found = cell("Take eggs and milk.", "needs (list)", {"eggs": {"needs": ["Eggs", "gold"]}})
    assert (found.value, found.sure) == (["eggs", "gold"], False)
    assert '"gold"' in found.note


def test_a_list_from_parts_of_a_document_says_so(cell):
    text = "\n\n".join(f"# Day {n}\n\n{'Ann came by again. ' * 30}" for n in range(30))
    assert "Only parts" in cell(text, "guests (list)", {"Ann": {"guests": ["Ann"]}}).note


@pytest.mark.parametrize(
    ("written", "said", "restated", "minutes", "sure"),
    [
        ("4 hours", "4 hours", None, 240, True),
        ("4 hours or so", "4", None, 240, True),
        ("25 min", "25 min", None, 25, True),
        ("(min) 25", "25", None, 25, True),
        ("1 hr and 30 mins", "1 hr and 30 mins", None, 90, True),
        ("1½ HOURS", "1½ hours", None, 90, True),
        ("4 Stunden", "4 Stunden", "4 hours", 240, True),
        ("1 hour (60 min)", "1 hour (60 min)", None, 60, True),
        ("two hours", "two hours", "2 hours", 120, False),
        ("1 hour to 90 minutes", "1 hour to 90 minutes", None, None, False),
        ("3 songs", "3 songs", "3 songs", None, False),
    ],
)
def test_a_field_that_names_a_unit_gets_its_value_in_that_unit(cell, written, said, restated, minutes, sure):
    answers = {
        "unit of measurement": {"unit": "minutes"},
        "in digits": {"rewritten": restated},
        "Cook": {"time": said},
    }
    found = cell(f"Cook time: {written}", "time (number): the time in minutes", answers)
    assert (found.value, found.sure) == (minutes, sure)


def test_a_unit_that_the_field_does_not_name_is_not_used(cell):
    answers = {"unit of measurement": {"unit": "minutes"}, "Cook": {"time": "4 hours"}}
    assert cell("Cook: 4 hours", "time (number): how long", answers).value == 4


def test_a_unit_may_be_named_in_any_language(cell):
    answers = {
        "unit of measurement": {"unit": "Gramm"},
        "Translate": {"English": "grams"},
        "Mehl": {"Menge": "1,5 kg"},
    }
    assert cell("1,5 kg Mehl", "Menge (number): in Gramm", answers).value == 1500


@pytest.mark.parametrize(("words", "restated"), [("4 Mio", "4000000"), ("1,200", "1200")])
def test_a_number_that_takes_language_to_read_is_restated_and_doubted(cell, words, restated):
    found = cell(
        f"Sum {words}", "sum (number)", {"in digits": {"rewritten": restated}, "Sum": {"sum": words}}
    )
    assert (found.value, found.sure) == (int(restated), False)


def test_a_title_in_front_matter_is_seen(cell):
    text = "---\ntitle: Red Dahl\nauthor: Bo Lind\n---\nBoil it."
    assert cell(text, "title", {"Red Dahl": {"title": "Red Dahl"}}).sure
    assert cell(text, "author", {"Bo Lind": {"author": "Bo Lind"}}).place == "line 3"


def test_each_mail_is_a_row_in_the_mailboxs_order(tmp_path):
    mail = "From a@b.c Mon Jan  1 10:00:00 2024\nSubject: Order {0}\nFrom: a@b.c\n\nIt costs {0}.50.\n\n"
    (tmp_path / "in.mbox").write_text("".join(map(mail.format, range(1, 12))))
    answers = {f"costs {n}.": {"cost": f"{n}.50"} for n in range(1, 12)}
    model = answering(answers, latency=lambda request: 0.02 * ("costs 1." in request.text))
    events = []
    arguments = {"paths": [tmp_path / "in.mbox"], "field": ["cost (number)"]}
    table = run(extract, arguments, model=model, listener=events.append).result
    assert values(table) == [[n + 0.5] for n in range(1, 12)]
    assert table.rows[9].name == "in.mbox, message 10"
    placed = {event.data["position"]: event.text for event in events if event.kind == "row"}
    assert placed == dict(enumerate(row.name for row in table.rows))


@pytest.mark.parametrize(("dates", "day"), [(None, None), ("month-first", "2024-03-04")])
def test_an_ambiguous_date_is_not_guessed(bills, dates, day):
    arguments = {"paths": [bills / "b.txt"], "field": FIELDS[1:2], "dates": dates}
    cell = run(extract, arguments, model=answering(RIGHT)).result.rows[0].cells["day"]
    assert cell.value == day
    assert ("2024-04-03 or 2024-03-04" in cell.note) is (day is None)


@pytest.mark.parametrize("steerable", [True, False])
def test_a_model_that_talks_nonsense_fills_no_copied_cell(bills, steerable):
    for file in list(bills.iterdir()):  # A made-up "a" would be the title of a.txt.
        file.rename(file.with_stem(f"bill{file.stem}"))
    fields = [*FIELDS[:3], 'a "größe" {x} (list)', "_model_config", "kind (bill|none)"]
    model = ScriptedModel(steerable=steerable)
    table = run(extract, {"paths": [bills], "field": fields}, model=model, seed=1).result
    assert [row[:5] for row in values(table)] == [[None] * 5] * 2


def test_a_pydantic_model_gives_the_fields(bills):
    class Bill(BaseModel):
        day: date | None = Field(description="when")
        total: float = Field(description="the sum")
        paid: Literal["yes", "no"] = Field(description="is it paid")

    table = run(extract, {"paths": [bills / "a.txt"], "field": Bill}, model=answering(RIGHT)).result
    assert values(table) == [["2024-03-25", 5.9, "yes"]]


def test_a_long_document_is_searched_and_a_broken_one_costs_only_its_row(tmp_path):
    clauses = [f"# Clause {n}\n\n{'The parties shall act in good faith. ' * 20}" for n in range(60)]
    clauses.insert(41, "# Deposit\n\nThe deposit is $450.")
    (tmp_path / "lease.md").write_text("\n\n".join(clauses))
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.4 and no more")
    model = answering({"$450": {"deposit": "$450"}})
    broken, lease = run(
        extract, {"paths": [tmp_path], "field": ["deposit (number): the deposit"]}, model=model
    ).result.rows
    assert lease.cells["deposit"].value == 450
    assert len(model.requests[-1].text) < 6000
    assert broken.problem


def test_it_resumes_without_asking_again(bills, cli):
    right = answering(RIGHT)._script
    failing = ScriptedModel(lambda request: ModelError("gone") if "Oslo" in request.text else right(request))
    with pytest.raises(ModelError):
        run(extract, {"paths": [bills], "field": FIELDS[2:3]}, model=failing)
    model = answering(RIGHT)
    run_id = json.loads(cli("runs", "list", "--json").stdout)[0]["run_id"]
    assert values(resume(run_id, model=model).result) == [[5.9], [1234.5]]
    assert len(failing.requests) + len(model.requests) == 3


def test_the_command_writes_spreadsheets(bills, tmp_path_factory, cli, monkeypatch):
    monkeypatch.setattr("smallfolk.models.scripted.ScriptedModel", lambda: answering(RIGHT))
    out, flags = tmp_path_factory.mktemp("out"), [part for field in FIELDS for part in ("--field", field)]
    for name in ("t.csv", "t.xlsx"):
        done = cli("extract", *bills.iterdir(), *flags, "--model", "scripted", "--output", out / name)
        assert done.returncode == 0, done.stderr
    rows = {row["source"]: row for row in csv.DictReader((out / "t.csv").read_text("utf-8-sig").splitlines())}
    assert (rows["b.txt"]["shop"], rows["b.txt"]["day"]) == ("'=Oslo Rep", "2024-04-03")
    assert rows["a.txt"]["total"] == "5.90"
    assert openpyxl.load_workbook(out / "t.xlsx").active["D2"].number_format == "0.00"
    sheet = {row[0]: row for row in openpyxl.load_workbook(out / "t.xlsx").active.values}
    assert (sheet["a.txt"][2].date(), sheet["a.txt"][3]) == (date(2024, 3, 25), 5.9)


@pytest.mark.parametrize(
    ("field", "problem"),
    [([], "needed"), (["a (money)"], "use text, number"), (["a", "A"], "another column"), ([": x"], "NAME")],
)
def test_a_wrong_field_is_refused_before_the_run(bills, field, problem):
    with pytest.raises(ArgumentError, match=problem):
        run(extract, {"paths": [bills], "field": field}, model="scripted")


@pytest.mark.parametrize(
    ("words", "unit", "number"),
    [
        *(
            ("RM5.90", "", "5.9"),
            ("-RM 5.90", "", "-5.9"),
            ("4 million euros", "", "4e6"),
            ("(45)", "", "-45"),
        ),
        *(("2-1/2 pounds", "gram", "1133.98"), ("60cl milk", "liter", "0.6"), ("£5.90", "pound", "5.9")),
        *(("1kg/2.2lb", "gram", "1000"), ("1 can (29 ounces)", "ounce", "29")),
        *(("212 °F", "degree_Celsius", "100"), ("212 degrees Fahrenheit", "degree_Celsius", "100")),
        *(("6 ft 2 in", "centimeter", "187.96"), ("100 square feet", "meter ** 2", "9.2903")),
    ],
)
def test_a_number_is_read_with_its_unit_around_it(words, unit, number):
    assert number_in(words, Spelling("."), unit, any_word=True) == Decimal(number)


@settings(deadline=None)
@given(st.integers(0, 500), st.integers(0, 59), st.sampled_from(["{} hours {} minutes", "{}h {}min"]))
def test_hours_and_minutes_add_up(hours, minutes, form):
    assert number_in(form.format(hours, minutes), Spelling(), "minute") == 60 * hours + minutes


@given(st.from_regex(r"[1-9]\d{0,3}\.\d\d", fullmatch=True), st.sampled_from(["1", "7,", "3."]))
def test_a_number_is_never_found_inside_another(number, before):
    assert not occurrences(number, f"Sum {before}{number} and {number}5")
    assert [found[0] for found in occurrences(number, f"Sum:{number}.")] == [number]


@pytest.mark.real
def test_a_real_model_fills_cells_only_with_the_documents_words(bills):
    fields = ["shop: the name of the shop", "total (number): the total"]
    cells = run(extract, {"paths": [bills / "a.txt"], "field": fields}, model="smol").result.rows[0].cells
    filled = [cell for cell in cells.values() if cell.value is not None]
    assert filled
    assert all(cell.quote in f"title: a\n{BILLS['a.txt']}" for cell in filled)
    assert all((cell.digits or cell.value) in cell.quote for cell in filled if cell.sure)


def test_of_two_places_the_quote_is_chosen_by_stems_in_the_documents_language(cell):
    text = (
        "Die Wohnung wird von den Mietern am Ende der Woche gereinigt, und zwar für 40 Euro.\n\n"
        "Für die Versicherungen zahlen die Mieter in jedem Monat noch einmal 40 Euro."
    )
    found = cell(text, "Versicherung: ihr Preis", {"Wohnung": {"Versicherung": "40 Euro"}})
    assert found.quote.startswith("Für die Versicherungen")
