"""Requests about a whole table or a whole folder."""

import re

import pytest

from smallfolk import resume
from smallfolk.errors import ModelError
from smallfolk.runs.journal import Journal
from smallfolk.testing import Odds, ScriptedModel
from smallfolk.workflows.research import investigation, querying, reading
from tests.workflows.research_team import ask, folder_of, task_of, team

SPEND = "What amount did I spend in February?"
RIGHT = "SELECT sum(amount) FROM bank WHERE month = 2"
CUMIN = "Which of my recipes use cumin?"


@pytest.fixture(autouse=True)
def slow(monkeypatch):
    monkeypatch.setattr(investigation, "MOST_SPEEDUP", 1)


@pytest.fixture
def bank(tmp_path):
    rows = "".join(f"2024-0{1 + n % 2}-{1 + n % 28:02},Shop {n},2.5\n" for n in range(400))
    (tmp_path / "bank.csv").write_text(f"Date,Payee,Amount\n{rows},Total,1000\n", "utf-8")
    return tmp_path


def analyst(write, *queries, **replies):
    """It writes one of `queries` for each way of asking, and the last for the rest."""

    def sql(request):
        way = next(at for at, way in enumerate(querying.WAYS) if way in request.text)
        lead = "" if way == 1 else "I add them up.\n"
        return f"{lead}```sql\n{queries[min(way, len(queries) - 1)]};"

    return team(write, **{"table": "bank", "is_total": "yes", "sql": sql} | replies)


def test_a_total_comes_from_every_row_and_shows_its_query(bank):
    report = ask(SPEND, bank, model=analyst("You spent 500.", RIGHT)).result
    assert (report.answer, report.sure, report.query.rows) == ("You spent 500. [1]", True, [[500]])
    assert "used 200 of the 400 rows in bank.csv" in report.report and "totals: Total" in report.report
    assert "## Query\n\n    SELECT SUM(amount)" in report.report
    assert [claim.place for claim in report.claims] == ["line 3", "line 5", "line 7"]


def test_queries_that_differ_are_settled_by_a_third_and_are_not_sure(bank):
    model = analyst("You spent 500.", "SELECT max(amount) FROM bank", RIGHT)
    report = ask(SPEND, bank, model=model).result
    assert (report.query.rows, report.answered, report.sure) == ([[500]], True, False)


def test_a_figure_that_is_not_in_the_result_is_taken_out(bank):
    report = ask(SPEND, bank, model=analyst("You spent 2.5.", RIGHT)).result
    assert not report.answered and "2.5" not in report.answer


def test_if_no_query_runs_the_rows_that_were_read_do_not_pass_for_the_table(bank):
    report = ask(SPEND, bank, model=analyst("You spent 2.5.", "SELECT nothing FROM bank")).result
    assert not report.sure and not report.query and "only some rows were read" in report.report


@pytest.mark.parametrize(("needs", "rows"), [("calculate", [[54]]), ("look up", None)])
def test_a_small_table_in_a_text_is_queried_only_for_a_calculation(tmp_path, needs, rows):
    folder_of(tmp_path, bank="| Item | Amount |\n|-|-|\n| Inn | $50 |\n" + "| Bus | $0.50 |\n" * 8)
    model = analyst("The inn was $50.", "SELECT sum(amount) FROM bank", arithmetic=needs)
    query = ask("What is the amount?", tmp_path, model=model).result.query
    assert (query and query.rows) == rows


def recipes(folder, count):
    (folder / "recipes").mkdir()
    folder_of(folder, diary="I bought cumin on Monday.")
    spices = {f"dish{n:02}": "salt" if n % 3 else "cumin" for n in range(count)}
    folder_of(folder / "recipes", **{name: f"One of my recipes.\n\nAdd {it}." for name, it in spices.items()})
    return folder


def surveyor(write, **replies):
    usual = {
        "extent": "every",
        "across": "filter",
        "test": "This recipe uses cumin. Keyword: cumin.",
        "files": "the folder recipes",
        "holds": lambda request: "yes" if "Add cumin" in request.text else "no",
    }
    return team(write, **usual | replies)


def test_every_document_is_asked_and_code_counts_the_findings(tmp_path):
    model = ScriptedModel(surveyor("3 recipes use cumin."))
    report = ask(CUMIN, recipes(tmp_path, 7), model=model).result
    assert re.findall(r"- (\w+): Add cumin. \[\d\]", report.answer) == ["dish00", "dish03", "dish06"]
    assert report.answer.endswith("Read 7 of 7 documents.")
    assert "True for 3 of 7" in next(one.text for one in model.requests if task_of(one) == "write")


def test_a_list_of_things_that_are_no_files_is_answered_from_passages(tmp_path):
    model = ScriptedModel(surveyor("Add cumin.", thing=' spice"', one_each=Odds(yes=0.9, no=0.1)))
    report = ask(CUMIN, recipes(tmp_path, 7), model=model).result
    asked = next(one.text for one in model.requests if task_of(one) == "one_each")
    assert re.search(r"Files: .*recipes/dish\d+\.md.* Thing: spice\.", asked)
    assert report.answer == "Add cumin. [1]" and "holds" not in map(task_of, model.requests)


def test_each_document_gives_a_value_and_the_calculator_checks_their_sum(tmp_path):
    (tmp_path / "recipes").mkdir()
    folder_of(tmp_path / "recipes", **{f"dish{n}": f"One of my recipes. It serves {n}." for n in (2, 4, 5)})

    def write(request):
        return (
            "They serve 11."
            if "Answered by 3 of 3" in request.text
            else re.search(r"It serves \d", request.text)[0]
        )

    get = "One recipe. How many does this recipe serve? Keyword: serves."
    model = surveyor(write, across="total", get=get, formula="2 + 4 + 5")
    report = ask("How many do my recipes serve in all?", tmp_path, model=model).result
    assert report.answer.startswith("They serve 11.\n\n- dish2: It serves 2 [1]")
    assert report.formula == "2 + 4 + 5 = 11"


def test_a_document_that_has_the_word_and_a_doubtful_no_is_named(tmp_path):
    model = surveyor("One does.", holds=lambda r: "yes" if "dish00" in r.text else Odds(no=0.8, yes=0.2))
    report = ask(CUMIN, recipes(tmp_path, 7), model=model).result
    assert "Not counted, though they mention “cumin”: dish03; dish06." in report.remarks


@pytest.mark.parametrize(("holds", "is_counted"), [("no", True), (Odds(no=0.8, yes=0.2), False)])
def test_only_a_clear_no_from_every_document_counts_as_none(tmp_path, holds, is_counted):
    report = ask(CUMIN, recipes(tmp_path, 7), model=surveyor("None uses cumin.", holds=holds)).result
    assert ("Read 7 of 7" in report.answer) == is_counted
    assert ("closest passages were read" in report.report) != is_counted


def test_a_large_scope_is_narrowed_by_search_and_never_passes_for_the_whole(tmp_path):
    report = ask(CUMIN, recipes(tmp_path, 90), model=surveyor("These use cumin.")).result
    assert report.answer.count("Add cumin") == 30 and not report.sure
    assert re.search(r"Read [3-6]\d of 90 documents. There are too many", report.answer)


def test_of_a_long_document_the_lines_on_the_subject_are_read(tmp_path):
    long = "Stir my recipes well.\n\n" * 200
    folder_of(recipes(tmp_path, 2) / "recipes", dish01=f"{long}Add cumin.\n\n{long}")
    report = ask(CUMIN, tmp_path, model=surveyor("2 recipes use cumin.")).result
    assert "- dish01: Add cumin. [2]" in report.answer and "parts nearest to “cumin”" in report.answer


def test_each_mail_of_a_mailbox_is_a_document(tmp_path):
    mail = "From a@b.test Mon Jan  1 10:00:00 2024\nFrom: a@b.test\nSubject: Dish {}\n\nRecipes. Add {}.\n\n"
    (tmp_path / "in.mbox").write_text("".join(map(mail.format, "ABC", ["cumin", "salt", "cumin"])), "utf-8")
    report = ask(CUMIN, tmp_path, model=surveyor("These use cumin.")).result
    assert report.answer.count("Add cumin") == 2 and report.answer.endswith("Read 3 of 3 documents.")


def test_a_stopped_survey_reads_no_document_again(tmp_path):
    right = surveyor("3 recipes use cumin.")
    with pytest.raises(ModelError):
        ask(
            CUMIN,
            recipes(tmp_path, 7),
            model=lambda r: ModelError("Down.") if task_of(r) == "write" else right(r),
        )
    with Journal() as journal:
        rest, stopped = ScriptedModel(right), journal.runs()[0].id
    assert resume(stopped, model=rest).result.answered
    assert "holds" not in map(task_of, rest.requests)


def test_a_long_document_is_summed_up_section_by_section(tmp_path):
    plots = "".join(
        f"## Plot {n}\n\n{'The leeks in this plot are watered daily. ' * 8}\n\n" for n in range(99)
    )
    model = ScriptedModel(
        team("- The leeks are watered.\n- It is daily.", kind="summary", notes="- All is well.")
    )
    report = ask("Summarise my notes", folder_of(tmp_path, plots=plots), model=model).result
    read = [one.text.partition(reading.END)[0] for one in model.requests if task_of(one) == "notes"]
    assert len(read) > 2 and sorted(map(int, re.findall(r"Plot (\d+)", "".join(read)))) == list(range(99))
    assert report.answered and report.claims[0].quote == "The leeks in this plot are watered daily."


def test_a_catch_up_has_every_document_in_order_and_checks_each_against_itself(tmp_path):
    def points(request):
        number = re.search(r"We bought (\d+) chairs", request.text)[1]
        return f"- We bought {number} chairs.\n- We sold 77 desks."

    minutes = {
        f"2024-0{n}-05": f"We bought {n}0 chairs.\n\n{'The meeting talked on. ' * 150}" for n in range(1, 8)
    }
    model = team(kind="summary", form=" none.", notes=points)
    report = ask("Catch me up on the meetings", folder_of(tmp_path, **minutes), model=model).result
    sections = [f"**2024-0{n}-05**\n- We bought {n}0 chairs. [{n}]" for n in range(1, 8)]
    assert report.answer == "\n\n".join([*sections, "Read 7 of 7 documents."])
    assert "Taken out: 7 statements" in report.report and not report.sure


@pytest.mark.real
def test_on_a_real_model_a_run_on_a_table_ends_with_its_evidence(bank):
    report = ask(SPEND, bank, model="smol", depth="quick").result
    assert {claim.name for claim in report.claims + report.closest} == {"bank.csv"}


def test_a_guess_in_the_question_for_each_is_no_evidence(tmp_path):
    model = surveyor("It takes 41 spoons.", test="This recipe takes 41 spoons of cumin. Keyword: cumin.")
    report = ask(CUMIN, recipes(tmp_path, 7), model=model).result
    assert not report.answered and "41 spoons" not in report.answer
