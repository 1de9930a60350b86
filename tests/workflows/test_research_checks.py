"""What the fact checkers make of an answer."""

import re

import pytest

from smallfolk.library.helpers.scoring import Answer as Span
from smallfolk.testing import Odds
from smallfolk.workflows.research import answering, checking, evidence, planning
from tests.workflows.research_team import WHO, ask, folder_of, saying, write_documents

DECLINED = "No clear answer was found in the sources."
BRANDT = "Ilsa Brandt designed the Velmora Bridge."
LONG = "Ilsa Brandt designed the Velmora Bridge " + " and ".join(["for the city of Osk"] * 5)


@pytest.fixture
def docs(tmp_path):
    return write_documents(tmp_path)


@pytest.fixture
def helpers(monkeypatch):
    """Sets what the reader finds, and what the entailment model and the reranker say of any text."""

    def set_to(said, score, entailed, relevance=5.0):
        def read(question, text, listener):
            return Span(text=said, start=text.index(said), end=text.index(said) + len(said), score=score)

        monkeypatch.setattr(answering, "read_answer", read)
        monkeypatch.setattr(checking, "entailment", lambda *_: entailed)
        monkeypatch.setattr(checking, "contradiction", lambda *_: 1 - entailed)
        monkeypatch.setattr(evidence, "rerank", lambda query, texts, listener: [relevance] * len(texts))

    return set_to


@pytest.mark.parametrize("invented", ["Napoleon", "Ilsa Brandt and Napoleon", "It was completed in 1802"])
def test_an_invented_answer_is_never_shown(docs, invented):
    events = []
    report = ask(WHO, docs, model=saying(invented), events=events).result
    assert not report.sure and not re.search("Napoleon|1802", report.model_dump_json())
    assert any(event.kind == "check" and invented in event.text for event in events)


def test_an_invented_number_is_not_shown_though_the_entailment_model_passes_it(docs, helpers):
    helpers("1987", 2, entailed=0.99)
    report = ask("When was it completed?", docs, model=saying("It was completed in 1802.")).result
    assert (report.answer, report.sure) == ("1987", False)


@pytest.mark.parametrize(
    ("certainty", "reader", "entailed", "shown", "sure"),
    [
        (0.6, ("Ilsa Brandt", 9), 0.9, BRANDT, True),
        (0.6, ("Ilsa Brandt", 9), 0.7, BRANDT, False),
        (0.6, ("Ilsa Brandt", -9), 0.1, BRANDT, False),
        (0.6, ("Osk", 9), 0.1, BRANDT, False),
        (0.6, ("Osk", -9), 0.1, DECLINED, False),
        (0.99, ("Osk", 9), 0.9, BRANDT, False),
        (0.99, ("Osk", -9), 0.1, BRANDT, False),
    ],
)
def test_the_helper_models_weigh_an_answer_that_the_model_holds_to(
    docs, helpers, certainty, reader, entailed, shown, sure
):
    helpers(*reader, entailed)
    model = saying(BRANDT, certainty=certainty)
    report = ask(WHO, docs, model=model).result
    assert (report.answer, report.sure) == (shown, sure)
    assert "Ilsa Brandt" in report.report
    assert ("another answer: “Osk”" in report.report) == (reader == ("Osk", 9))
    choice = ask("Who designed the Velmora Bridge, Ilsa Brandt or Tomas Weill?", docs, model=model).result
    assert not choice.sure


@pytest.mark.parametrize(
    ("score", "yields", "shown"),
    [(14, True, "Ilsa Brandt"), (14, False, "The city of Osk"), (9, True, "The city of Osk")],
)
def test_the_reader_prevails_only_if_it_is_firm_and_the_model_does_not_rule_it_out(
    docs, helpers, score, yields, shown
):
    helpers("Ilsa Brandt", score, entailed=0.9)
    report = ask(WHO, docs, model=saying("The city of Osk", yields=yields)).result
    assert (report.answer, report.sure) == (shown, False)
    assert ("“The city of Osk”" if shown == "Ilsa Brandt" else "“Ilsa Brandt”") in report.method


def test_a_part_of_the_reader_s_answer_is_not_sure(docs, helpers):
    helpers("Ilsa Brandt", 9, entailed=0.99)
    assert not ask(WHO, docs, model=saying("Brandt designed the Velmora Bridge.")).result.sure


def test_the_reader_is_not_heard_against_an_explanation(docs, helpers):
    helpers("Divers", 14, entailed=0.9)
    why = "Salt from the winter roads corroded the cables."
    assert ask("Why the repairs?", docs, model=saying(why, yields=True)).result.answer == why


@pytest.mark.parametrize(
    ("said", "entailed", "sure"),
    [("The fare to Holm is 7.", 0.99, True), ("The fare to Holm is 7.", 0.6, False), ("7", 0.99, False)],
)
def test_the_reader_is_not_heard_against_a_row(tmp_path, helpers, said, entailed, sure):
    helpers("4", 14, entailed)
    docs = folder_of(tmp_path, fares="| Route | Fare |\n|---|---|\n| Holm | 7 |\n| Holm Sound | 4 |\n")
    report = ask("What is the fare to Holm?", docs, model=saying(said, yields=True)).result
    assert (report.answer, report.sure) == (said, sure)


@pytest.mark.parametrize(("entailed", "answered"), [(0.1, False), (0.7, True)])
def test_an_answer_from_a_poor_match_needs_entailment(docs, helpers, entailed, answered):
    helpers("Ilsa Brandt", 4, entailed, relevance=-8.0)
    assert ask(WHO, docs, model=saying(BRANDT, certainty=0.6)).result.answered == answered


@pytest.mark.parametrize(("entailed", "answered"), [(0.7, False), (0.9, True)])
def test_a_model_that_finds_no_answer_is_believed_unless_both_helpers_back_it(
    docs, helpers, entailed, answered
):
    helpers("Ilsa Brandt", 4, entailed)
    assert ask(WHO, docs, model=saying(BRANDT, certainty=0.02)).result.answered == answered


@pytest.mark.parametrize(
    ("said", "shortened", "shown"),
    [
        (LONG, "Brandt", "Brandt"),
        (LONG, LONG, "Ilsa Brandt"),
        ("The famous Ilsa Brandt designed it.", "Brandt", "Brandt"),
        ("The famous Ilsa Brandt designed it.", "Napoleon", "Ilsa Brandt"),
    ],
)
def test_an_answer_that_is_long_or_embellished_is_cut_down(docs, helpers, said, shortened, shown):
    helpers("Ilsa Brandt", 4, entailed=0.6)
    report = ask(WHO, docs, model=saying(said, wordings={planning.SHORTEN: shortened})).result
    assert report.answer == shown and "famous" not in report.report


def test_the_reader_s_words_may_stand_at_the_very_end_of_the_evidence(docs, monkeypatch):
    def read(question, text, listener):
        return Span(text="", start=len(text) - 1, end=len(text), score=-20)

    monkeypatch.setattr(answering, "read_answer", read)
    assert ask(WHO, docs, model=saying(BRANDT)).result.answer == BRANDT


@pytest.mark.parametrize(
    ("odds", "entailed", "shown", "sure"),
    [
        (Odds(Yes=0.6, No=0.4), 0.95, "Yes", True),
        (Odds(Yes=0.4, No=0.6), 0.05, "No", True),
        (Odds(Yes=0.4, No=0.6), 0.5, "No", False),
        (Odds(Yes=0.4, No=0.6), 0.9, "No", False),
        (Odds(Yes=0.4, No=0.6), 0.97, "Yes", False),
        (Odds(Yes=0.01, No=0.99), 0.97, "No", False),
    ],
)
def test_the_entailment_model_decides_a_yes_or_no_only_where_the_model_wavers(
    docs, helpers, odds, entailed, shown, sure
):
    helpers("toll", 0, entailed)
    model = saying(odds, need="yes or no", wordings={planning.AFFIRM: "Yes, there is a toll."})
    report = ask("Is there a toll?", docs, model=model).result
    assert (report.answer, report.sure) == (shown, sure)
    assert ("entailment model reads" in report.method) == (odds["No"] > 0.5 and entailed >= 0.9)


@pytest.mark.parametrize(("contradicted", "is_denied"), [(0.99, True), (0.5, False)])
def test_a_denial_must_also_contradict_the_premise(docs, helpers, monkeypatch, contradicted, is_denied):
    helpers("Osk", -9, entailed=0.99)
    monkeypatch.setattr(checking, "contradiction", lambda *_: contradicted)
    model = saying(BRANDT, certainty=0.6, wordings={planning.DENY: "There is no set designer."})
    report = ask(WHO, docs, model=model).result
    assert (report.answer != BRANDT, "denies" in report.method) == (is_denied, is_denied)


@pytest.mark.real
@pytest.mark.parametrize(("said", "sure"), [("No", True), ("Yes", False)])
def test_the_real_entailment_model_checks_a_yes_or_no(tmp_path, said, sure):
    statement = {planning.AFFIRM: "Yes, there is a toll on the Velmora Bridge."}
    docs = folder_of(tmp_path, bridge="Drivers cross the Velmora Bridge free of any toll.")
    model = saying(said, need="yes or no", wordings=statement)
    report = ask("Is there a toll on the Velmora Bridge?", docs, model=model).result
    assert (report.answer, report.sure) == (said, sure)


@pytest.mark.real
@pytest.mark.parametrize(
    ("first", "answered"),
    [("The club does not give out a fixed number of lockers.", True), ("Lockers are in the cellar.", False)],
)
def test_a_source_that_denies_the_premise_is_the_answer(tmp_path, first, answered):
    docs = folder_of(tmp_path, club=f"{first} Bags may be left at the desk for 2 hours.")
    denial = {planning.DENY: "There is no set number of lockers."}
    model = saying("You get 3 lockers.", certainty=0.6, wordings=denial)
    report = ask("How many lockers does the club give me?", docs, model=model).result
    assert (report.answer, report.sure) == (first if answered else DECLINED, False)
