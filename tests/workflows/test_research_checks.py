"""What the fact checkers keep, mark and take out."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk.library import missing_figures
from smallfolk.library.checking import quotes
from smallfolk.testing import Odds, ScriptedModel
from smallfolk.text import words
from smallfolk.workflows.research import drafts, judging, verifying
from tests.workflows.research_team import BRANDT, WHO, ask, folder_of, task_of, team, write_documents

CLUB = "The club had 1,100 members in 2019. It had 1,250 members in 2020."
DOGS = "Dogs are not allowed in the hall."


@pytest.fixture
def docs(tmp_path):
    return write_documents(tmp_path)


@pytest.fixture
def helpers(monkeypatch):
    """Sets what the entailment model and the reranker say of any text."""

    def say(entailment=0.0, contradiction=0.0, relevance=5.0):
        monkeypatch.setattr(quotes, "entailment", lambda *_: entailment)
        monkeypatch.setattr(quotes, "contradiction", lambda *_: contradiction)
        monkeypatch.setattr(judging, "rerank", lambda *_: [relevance])

    say()
    return say


def test_each_statement_gets_the_quotes_that_hold_its_words(docs, helpers):
    said = "Ilsa Brandt designed it, and it was completed in 1987. Divers replaced 12 bearings."
    report = ask(WHO, docs, model=team(said)).result
    assert report.answer == said.replace("1987.", "1987. [1]") + " [2]" and report.sure
    assert [claim.quote.split()[-1] for claim in report.claims] == ["1987.", "Osk.", "2015."]


def test_a_long_sentence_that_shares_one_word_by_chance_is_no_quote(tmp_path, helpers):
    text = (
        "Searches go to the archive. Inside a workflow, use the loader, so a resumed run gets equal agents."
    )
    report = ask("Where?", folder_of(tmp_path, notes=text), model=team("Searches use the archive.")).result
    assert [claim.quote for claim in report.claims] == ["Searches go to the archive."]


@pytest.mark.parametrize(
    "asked",
    ["- Duration (how long is the care? 6 weeks? 8 weeks?)", "- Is it 6 weeks?\n- The doctor's name"],
)
def test_a_question_bears_out_no_figure(tmp_path, helpers, asked):
    docs = folder_of(tmp_path, leave=f"New staff may take parental leave.\n\nThe note must say:\n{asked}")
    report = ask("How long?", docs, model=team("New staff may take 6 weeks of parental leave.")).result
    assert report.signals.verdicts == ["not verified"] and not report.sure


def test_a_question_is_quoted_with_its_answer(tmp_path, helpers):
    docs = folder_of(tmp_path, faq="Can staff carry over 5 days? Yes. Ask by mail.")
    report = ask("How many?", docs, model=team("Staff can carry over 5 days.")).result
    assert report.sure and [claim.quote for claim in report.claims] == [
        "Can staff carry over 5 days?",
        "Yes.",
    ]


def test_an_answer_that_needs_no_quote_still_shows_where_it_comes_from(docs, helpers):
    report = ask(WHO, docs, model=team("## Ilsa Brandt")).result
    assert report.answered and not (report.claims or report.nearest)
    assert "Ilsa Brandt" in report.closest[0].quote and report.closest[0].name in report.report


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        (
            "1. Salt corroded the cables.\n2. Divers came.",
            "1. Salt corroded the cables. [1]\n2. Divers came. [1]",
        ),
        (
            "## Repairs\n\nThese were made:\n- **Bearings**",
            "## Repairs\n\nThese were made:\n- **Bearings** [1]",
        ),
        (
            "| What | When |\n|---|---|\n| Bearings | 2015 |",
            "| What | When |\n|---|---|\n| Bearings | 2015 [1] |",
        ),
        (
            "| What | Note |\n|-|-|\n| Toll | It was $900. |\n| Cables | Salt. Winter roads. |",
            "| What | Note |\n|-|-|\n| Cables | Salt. Winter roads. [1] |",
        ),
        ("Divers came. Run:\n```sh\nfix pier\n```", "Divers came. [1] Run:\n```sh\nfix pier\n```"),
        ("**Step 7:** Divers came.", "**Step 7:** Divers came. [1]"),
        ("Yes, divers came.", "Yes, divers came. [1]"),
        ("- It cost $900. Divers came.\n- It took 45 days.", "- Divers came. [1]"),
        (
            "Divers came.\n\nIt cost $900.\n\nSalt corroded it [4].",
            "Divers came. [1]\n\nSalt corroded it. [1]",
        ),
    ],
)
def test_the_form_of_an_answer_is_kept(docs, helpers, said, shown):
    assert ask("What was repaired?", docs, model=team(said)).result.answer == shown


@given(st.text("ab1 .,:|-*#`\n"))
def test_a_draft_is_put_together_as_it_was_written(draft):
    said = [one.model_copy(update={"verdict": "needs no source"}) for one in drafts.split(draft)]
    assert drafts.Citations().cite(said)[0] == (draft.strip() if words(draft) else "")


def test_a_row_is_checked_with_its_columns(docs, helpers):
    model = ScriptedModel(team("| Part | Replaced in |\n|---|---|\n| Bearings | 2015 |"))
    ask("What was repaired?", docs, model=model)
    assert any("Sentence: Part: Bearings; Replaced in: 2015\n" in request.text for request in model.requests)


def test_a_letter_keeps_its_greetings_and_the_users_own_figure(docs, helpers, monkeypatch):
    monkeypatch.setattr(quotes, "entailment", lambda claim, *_: float(claim == BRANDT))
    letter = f"Dear mayor,\n\nI ask for $1,400.\n{BRANDT}\n\nBest regards,\n[Your name]"
    model = team(letter, kind="writing", courtesy="courtesy")
    report = ask("Write to the mayor for $1400, and name the designer", docs, model=model).result
    assert report.answer == letter.replace(BRANDT, f"{BRANDT} [1]")


def test_a_letters_own_claim_is_marked_and_cites_nothing(docs, helpers):
    model = team("Dear mayor,\n\nI have rowed under that bridge for years.", kind="writing")
    report = ask("Write to the mayor", docs, model=model).result
    assert report.answer.endswith("for years. [?]") and not report.claims
    assert "[?] marks" in report.report


def test_a_quoted_row_is_shown_as_it_stands(tmp_path, helpers):
    docs = folder_of(tmp_path, fares="| Route | Fare |\n|-|-|\n| Skerry | 6 |\n| Holm | 9 |")
    assert "“Skerry | 6”" in ask("Fare?", docs, model=team("The Skerry fare is 6.")).result.report


def test_a_statement_that_fails_is_written_again_once(docs, helpers):
    model = ScriptedModel(team("It was completed in 1802.", rewrite="It was completed in 1987."))
    assert ask(WHO, docs, model=model).result.answer == "It was completed in 1987. [1]"
    (rewrite,) = (request for request in model.requests if task_of(request) == "rewrite")
    assert rewrite.agent == "brief writer" and "do not give 1802" in rewrite.text


def test_an_invented_figure_is_taken_out_in_the_open_whatever_the_models_say(docs, helpers):
    helpers(entailment=1.0)
    events = []
    report = ask(WHO, docs, model=team(f"{BRANDT} It cost $4,170."), events=events).result
    assert (report.answer, report.sure) == (f"{BRANDT} [1]", False)
    assert "Taken out: 1 statement" in report.report and "4,170" not in report.model_dump_json()
    assert any(event.kind == "check" and "4,170" in event.text for event in events)


def test_with_nothing_left_there_is_no_answer(docs, helpers):
    report = ask(WHO, docs, model=team("It cost $4,170.")).result
    assert not report.answered and report.closest and "Taken out" in report.report


@pytest.mark.parametrize("said", ["| |", "- ...", "---"])
def test_a_draft_without_a_word_is_no_answer(docs, helpers, said):
    report = ask(WHO, docs, model=team(said)).result
    assert (report.answered, report.answer) == (False, "The sources do not answer this.")


@pytest.mark.parametrize(
    ("judged", "contradiction", "answer"),
    [
        ("contradicted", 1.0, "The sources do not answer this."),
        ("contradicted", None, "The sources do not answer this."),
        ("contradicted", 0.0, "Dogs are allowed. [1] [?]"),
        ("supported", 1.0, "Dogs are allowed. [1] [?]"),
        ("unknown", 0.0, "Dogs are allowed. [1] [?]"),
    ],
)
def test_shared_words_are_no_support_and_no_helper_takes_a_statement_out_alone(
    tmp_path, helpers, judged, contradiction, answer
):
    helpers(contradiction=contradiction)
    report = ask(
        "Dogs?",
        folder_of(tmp_path, hall=DOGS),
        model=team("Dogs are allowed.", judge=judged, is_true="yes" if judged == "supported" else "no"),
    ).result
    assert (report.answer, report.sure) == (answer, False)
    assert not any(claim.verified for claim in report.claims)


def test_of_quotes_with_the_same_words_the_one_that_bears_a_statement_out_is_taken(
    tmp_path, helpers, monkeypatch
):
    monkeypatch.setattr(quotes, "entailment", lambda _, premise: float("stay" in premise))
    docs = folder_of(tmp_path, hall="Dogs wait outside the hall if they bark. Dogs stay outside the hall.")
    report = ask("Dogs?", docs, model=team("Dogs must wait outside the hall.", is_true="no")).result
    assert [(claim.quote, claim.verified) for claim in report.claims] == [
        ("Dogs stay outside the hall.", True)
    ]


@pytest.mark.parametrize(("has_answer", "answered"), [("no", False), ("yes", True)])
def test_an_answer_from_elsewhere_stands_only_if_the_documents_have_one(docs, helpers, has_answer, answered):
    model = team("It was designed by Napoleon Bonaparte.", has_answer=has_answer)
    assert ask(WHO, docs, model=model).result.answered == answered


@pytest.mark.parametrize(
    ("said", "verified"),
    [
        ("Road salt corroded the cables in winter.", True),
        ("Road salt corroded the cables, as did sea spray, acid rain, pigeons and sheer neglect.", False),
    ],
)
def test_what_a_statement_adds_to_its_quotes_must_be_stated_and_not_just_true(docs, helpers, said, verified):
    helpers(entailment=0, contradiction=0)
    report = ask("What harmed the bridge?", docs, model=team(said, is_true="yes", is_stated="no")).result
    assert {claim.verified for claim in report.claims} == {verified} and report.sure == verified


def test_a_denial_that_its_quote_bears_out_stands_though_the_model_calls_it_wrong(tmp_path, helpers):
    helpers(entailment=1.0)
    model = team("Dogs are not allowed.", is_right="no", denial="negative")
    report = ask("May I bring my dog?", folder_of(tmp_path, hall=DOGS), model=model).result
    assert (report.answer, report.sure) == ("Dogs are not allowed. [1]", False)


@pytest.mark.parametrize(
    ("given", "worked"), [("It serves 4. It serves 2.", "4 + 2 = 6"), ("It serves 4.", "")]
)
def test_small_numbers_add_up_only_if_the_sources_give_them(given, worked):
    assert verifying.worked_out("4 + 2", given) == worked


def test_a_guess_after_a_refusal_is_no_answer(docs, helpers):
    said = "Nothing is said of its painter. Napoleon Bonaparte likely painted it."
    model = team(said, is_right="no", is_true="no", denial="negative")
    assert not ask("Who painted the bridge?", docs, model=model).result.answered


def test_a_name_that_its_quotes_lack_is_marked(docs, helpers):
    report = ask(WHO, docs, model=team("It was designed by Napoleon Bonaparte.")).result
    assert report.answer.endswith("[?]") and "could not be verified" in report.report and report.doubtful


def test_an_answer_is_not_sure_if_it_is_beside_the_point_or_the_model_wavers(docs, helpers):
    assert ask(WHO, docs, model=team()).result.sure
    wavering = ask(WHO, docs, model=team(is_right=Odds(yes=0.2, no=0.8))).result
    helpers(relevance=-5)
    for report in (wavering, ask(WHO, docs, model=team()).result):
        assert (report.answer, report.sure) == (f"{BRANDT} [1]", False) and "Not sure" in report.report


@pytest.mark.parametrize(
    ("said", "replies", "answer"),
    [
        ("Nothing is said of paint.", {"answers": "missing"}, "Nothing is said of paint."),
        ("Nothing is said of 77 painters.", {"answers": "missing"}, "The sources do not answer this."),
        ("Napoleon painted it.", {"answers": "missing"}, "The sources do not answer this."),
        (BRANDT, {"is_right": "no"}, "The sources do not answer this."),
    ],
)
def test_the_model_declines_or_disowns_a_near_miss(docs, helpers, said, replies, answer):
    report = ask("Who painted the bridge?", docs, model=team(said, **replies)).result
    assert (report.answered, report.answer, report.claims) == (False, answer, [])


@pytest.mark.parametrize("odds", [0.05, 0.3, 0.7])
@pytest.mark.parametrize(("said", "is_answer"), [(BRANDT, True), ("Nothing is said of the bridge.", False)])
def test_a_possible_refusal_is_judged_by_its_sentence_alone(docs, helpers, said, is_answer, odds):
    helpers(entailment=1.0)
    report = ask(WHO, docs, model=team(said, answers=Odds(answer=odds, missing=1 - odds))).result
    assert (report.answered, report.sure) == (is_answer, is_answer and odds > verifying.UNLIKELY)


def test_a_denied_premise_is_an_answer(docs, helpers):
    said = "They give no toll. The toll was abolished in 2003."
    report = ask(
        "Why is the toll so high?", docs, model=team(said, answers="missing", denial="negative")
    ).result
    assert report.answered and "abolished in 2003. [1]" in report.answer and not report.sure


def test_a_refusal_in_several_sentences_is_no_answer_and_gets_no_quote(docs, helpers):
    helpers(entailment=1.0)
    said = "The bridge's paint is not mentioned. Nothing is said of its painter."
    model = team(said, answers="missing", absence="missing")
    report = ask("Who painted the bridge?", docs, model=model).result
    assert (report.answered, report.answer, report.claims) == (False, said, [])


def test_a_figure_in_a_wish_of_the_writers_is_not_taken_on_trust(docs, helpers):
    said = "I would like to see the 12 bearings."
    report = ask("Ask for a visit", docs, model=team(said, kind="writing", courtesy="courtesy")).result
    assert report.answer == f"{said} [1] [?]" and "twelve bearings" in report.claims[0].quote


def test_each_side_of_a_comparison_gets_its_own_line_as_a_quote(tmp_path, helpers):
    docs = folder_of(tmp_path, crepes="# Crepes\n\nFrom 2021-03-14.\n\n- 3 eggs", bread="# Bread\n\n- 2 eggs")
    report = ask("Eggs?", docs, model=team("Bread takes 2 eggs, and crepes take 3 eggs.")).result
    assert sorted(claim.quote[-6:] for claim in report.claims) == ["2 eggs", "3 eggs"]


def test_a_quote_comes_with_the_sentence_before_if_only_both_bear_it_out(tmp_path, helpers, monkeypatch):
    first, second = "Every member is insured.", "This policy pays 400 crowns."
    monkeypatch.setattr(quotes, "entailment", lambda _, premise: float(f"{first} {second}" in premise))
    docs = folder_of(tmp_path, club=f"Hats are blue. {first} {second}")
    report = ask("What is paid?", docs, model=team("The policy pays 400 crowns.", is_true="no")).result
    assert report.sure and [claim.quote for claim in report.claims] == [first, second]


def test_a_figure_from_a_table_of_thousands_is_kept(tmp_path, helpers):
    docs = folder_of(tmp_path, accounts="In thousands of dollars, the revenue was 64,798.")
    report = ask("Revenue?", docs, model=team("The revenue was $64,798,000.")).result
    assert (report.answer, report.sure) == ("The revenue was $64,798,000. [1]", False)
    assert report.formula == "64798 * 1000 = 64,798,000"


@pytest.mark.parametrize(
    ("said", "is_kept"),
    [
        ("It is $2,400, since $200 * 12 = $2,400.", True),
        ("Over 12 months, it is $2,400.", True),
        ("Over 52 months, it is $2,400.", False),
    ],
)
def test_a_statement_may_name_the_constants_of_its_own_formula(tmp_path, helpers, said, is_kept):
    docs = folder_of(tmp_path, perks="The desk allowance is $200 a month.")
    report = ask("How much is it a year?", docs, model=team(said, formula="200 * 12")).result
    assert (report.answer == f"{said} [1]", report.answered) == (is_kept, is_kept)


def test_a_formula_that_is_far_from_an_invented_figure_does_not_replace_it(tmp_path, helpers):
    model = ScriptedModel(team("It has 9,000 fans.", formula="1250 - 1100"))
    assert not ask("How many fans?", folder_of(tmp_path, club=CLUB), model=model).result.answered
    assert not any("The calculator gives" in request.text for request in model.requests)


def test_a_vague_sentence_beside_an_invented_figure_is_no_answer(tmp_path, helpers):
    helpers(entailment=0, contradiction=0)
    model = team("The club has many fans. It has 9,000 of them.", is_true="no")
    assert not ask("How many fans?", folder_of(tmp_path, club=CLUB), model=model).result.answered


@pytest.mark.parametrize(("denial", "answered"), [("negative", True), ("affirmative", False)])
def test_an_answer_that_its_writer_disowns_stands_only_as_a_denial(tmp_path, helpers, denial, answered):
    helpers(entailment=0, contradiction=0)
    model = team("The club did not shrink. It has more members.", is_true="no", is_right="no", denial=denial)
    assert ask("Why did it shrink?", folder_of(tmp_path, club=CLUB), model=model).result.answered == answered


def test_the_writer_is_told_the_language_of_a_request_on_english_documents(docs, helpers):
    model = ScriptedModel(team())
    ask("¿Quién diseñó el puente de Velmora para la ciudad?", docs, model=model)
    assert any(request.text.endswith("The request is in Spanish.") for request in model.requests)


def test_an_answer_in_another_language_can_be_sure(tmp_path, helpers):
    helpers(entailment=None, contradiction=None)
    docs = folder_of(tmp_path, haus="Die Kündigungsfrist für die Wohnung beträgt drei Monate zum Monatsende.")
    said = "Sie müssen Ihre Wohnung mit einer Frist von 3 Monaten kündigen."
    model = ScriptedModel(team(said))
    report = ask("Wie lang ist die Kündigungsfrist?", docs, model=model).result
    assert any(request.text.endswith("The request is in German.") for request in model.requests)
    assert (report.answer, report.sure) == (f"{said} [1]", True)


@pytest.mark.parametrize(
    ("said", "formula", "shown"),
    [
        ("It grew by 150 members.", "1,250 - 1,100", "150"),
        ("It grew by 13.6%.", "(1250 - 1100) / 1100 * 100", "13.64"),
    ],
)
def test_the_calculator_bears_out_a_figure(tmp_path, helpers, said, formula, shown):
    report = ask("Did it grow?", folder_of(tmp_path, club=CLUB), model=team(said, formula=formula)).result
    assert (report.answer, report.formula) == (f"{said} [1]", f"{formula} = {shown}")
    assert " ".join(claim.quote for claim in report.claims) == CLUB


def test_a_calculation_is_done_before_the_answer_is_written(tmp_path, helpers):
    def write(request):
        return f"It had {request.text.partition('/ 2 = ')[2][:5]} members on average."

    table = "| Year | Members |\n|---|---|\n| 2019 | 1,100 |\n| 2020 | 1,250 |"
    model = team(write, arithmetic="calculate", calculate="1100, 1250\nFormula: (1100 + 1250) / 2")
    report = ask("What was the average?", folder_of(tmp_path, club=table), model=model).result
    assert report.answer == "It had 1,175 members on average. [1]"
    assert report.formula == "(1100 + 1250) / 2 = 1,175" and not report.sure


def test_a_wrong_sum_goes_back_to_the_writer_with_the_right_one(tmp_path, helpers):
    def rewrite(request):
        return f"It grew by {request.text.partition('1100 = ')[2][:3]} members."

    model = team("It grew by 160 members.", formula="1250 - 1100", rewrite=rewrite)
    report = ask("Did it grow?", folder_of(tmp_path, club=CLUB), model=model).result
    assert report.answer == "It grew by 150 members. [1]"


@pytest.mark.parametrize("formula", ["1300 - 1100", "100 + 100", "200", "1100 / 0", "1100 +"])
def test_a_formula_that_is_not_sound_bears_out_nothing(tmp_path, helpers, formula):
    model = team("It grew by 200 members.", formula=formula)
    assert not ask("Did it grow?", folder_of(tmp_path, club=CLUB), model=model).result.answered


@pytest.mark.parametrize(
    ("claim", "evidence", "missing"),
    [
        ("$1400", "1,400.00 dollars", []),
        ("1.400,5 €", "1 400.5", []),
        ("24 hours, on the 3rd", "twenty-four hours, on the third", []),
        ("9", "Es gibt in dieser Stadt insgesamt neun große Brücken.", []),
        ("23", "这座城市一共有二十三座桥。", []),
        ("1 1/2 cups", "1½ cups", []),
        ("5 January 2024", "2024-01-05", []),
        ("1.4 million, or 4.2 million", "1,400,000. In millions: 4.2", []),
        ("30 April 2027", "From 2026-06-01 to 2027-04-30", []),
        ("January 19, 2024", "2024-01-05: we next meet on 19 January.", []),
        ("2026-06-30", "From 2026-06-01 to 2027-04-30", ["2026-06-30"]),
        ("1 April 2027", "From 2026-06-01 to 2027-04-30", ["1 April 2027"]),
        ("1,575", "$12.50 and $3.25", ["1,575"]),
        ("125", "12.5", ["125"]),
        ("10", "often", ["10"]),
    ],
)
def test_a_figure_is_found_however_it_is_written(claim, evidence, missing):
    assert [figure.text for figure in missing_figures(claim, evidence)] == missing


@given(st.text("0123456789.,' ½٣²a\n"))
def test_a_text_gives_its_own_figures(text):
    assert not missing_figures(text, f"Before. {text} After.")


@pytest.mark.real
@pytest.mark.parametrize(
    ("said", "sure"),
    [
        ("Dogs are allowed in the hall.", False),
        ("Based on the documents, dogs are allowed in the hall.", False),
        ("No, dogs may not come into the hall.", True),
    ],
)
def test_the_real_helper_models_check_a_model_that_stands_by_anything(tmp_path, said, sure):
    report = ask("Are dogs allowed in the hall?", folder_of(tmp_path, hall=DOGS), model=team(said)).result
    assert report.answer.startswith(said) and report.sure == sure
