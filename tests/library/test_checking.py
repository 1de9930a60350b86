import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk import run, step, workflow
from smallfolk.library.checking import Checked, check, claims, lead, quotes, supports
from smallfolk.library.checking.statements import statements
from smallfolk.library.helpers import catalogue, runtime
from smallfolk.testing import ScriptedModel

BRIDGE = (
    "The Velmora Bridge was completed in 1987. It was designed by Ilsa Brandt and spans 412 metres over\n"
    "the river Osk. A toll of three crowns was abolished in 2003. It is false that the bridge sways in wind."
)
SOUP = "# Soup\nIt is made in one pot, and takes little more than\nHalf an hour.\n\nAvoid:\n- salt\n- cream"


@workflow
async def checking(draft: str, sources: list[str]) -> list[Checked]:
    return await check(draft, sources)


def checked(draft, *sources, events=None):
    listener = (events if events is not None else []).append
    arguments = {"draft": draft, "sources": sources or [BRIDGE]}
    return run(checking, arguments, model=ScriptedModel(), listener=listener).result


@pytest.fixture
def credulous(monkeypatch):
    for module in (claims, quotes):
        monkeypatch.setattr(module, "entailment", lambda *_: 1.0)


@pytest.mark.parametrize(
    ("claim", "evidence", "passes"),
    [
        ("The fee is $120.", "The fee is $1,200.", False),
        ("The dose is 15 mg.", "The dose is 1.5 mg.", False),
        ("The fee is $1200.", "The fee is $1,200.00.", True),
        ("Give 2 months' notice.", "The notice period is two months.", True),
        ("Give 3 months' notice.", "The notice period is two months.", False),
        ("It pays 10000 a year.", "It pays 10 000/year.", True),
        ("It cost 4,000,000.", "It cost 4 million.", True),
        ("The dose is 5 mg.", "The dose is .5 mg.", False),
        ("Add 0.5 cups.", "Add 1/2 cup.", True),
        ("It is due on 5 March 2024.", "Due: 2024-03-05", True),
    ],
)
def test_a_number_must_be_in_the_evidence_whatever_the_model_says(credulous, claim, evidence, passes):
    assert supports(claim, evidence) is passes


def test_with_no_model_the_quote_stands_and_inventions_go():
    events = []
    kept = checked("The toll was abolished in 2003. Penguins nest on its towers.", events=events)
    assert [(one.text, one.paraphrased) for one in kept] == [
        ("A toll of three crowns was abolished in 2003.", False)
    ]
    assert [event.data["outcome"] for event in events if event.kind == "check"] == ["replaced", "dropped"]


def test_a_part_of_a_sentence_is_not_taken_for_a_copy():
    (kept,) = checked("the bridge sways in wind.")
    assert kept.text == "It is false that the bridge sways in wind."


def test_nothing_is_quoted_twice():
    first = "The Velmora Bridge was completed in 1987."
    kept = checked(f"{first} It was Brandt who designed it, over the Osk. {first}")
    assert [one.text[:15] for one in kept] == ["The Velmora Bri", "It was designed"]


def test_two_facts_from_one_quote_are_both_kept(credulous):
    draft = "Ilsa Brandt designed it. It spans 412 metres."
    assert " ".join(one.text for one in checked(f"{draft} {draft}")) == draft


def test_a_quote_never_joins_two_sources():
    kept = checked("Cats purr loudly and dogs bark.", "Cats purr loudly.", "Dogs bark.")
    assert [(one.part, one.quote) for one in kept] == [(0, "Cats purr loudly.")]


def test_an_item_is_shown_with_what_leads_to_its_list():
    assert [one.text for one in checked("Add cream.", SOUP)] == ["Avoid: cream"]


def test_other_languages_are_quoted():
    assert [one.text for one in checked("大桥建成于1987年。", "河水很深。大桥是1987年建成的。")] == [
        "大桥是1987年建成的。"
    ]


def test_statements_follow_lists_and_ignore_wrapped_lines():
    assert [SOUP[a:b].split()[0] for a, b in statements(SOUP)] == ["Soup", "It", "Avoid:", "salt", "cream"]
    assert lead(SOUP, 1)[0].text.startswith("It is made")


PIECES = st.sampled_from([*BRIDGE.split(" "), "\n", "\n\n", "- ", "# ", ":", "桥。", "?"])
TEXTS = st.lists(PIECES, max_size=60).map(" ".join)


@given(TEXTS, TEXTS)
def test_with_no_model_only_the_sources_words_are_shown(draft, source):
    for one in checked(draft, source):
        assert one.quote == source[one.start : one.end]
        assert one.text and all(word.rstrip(":") in source for word in one.text.split())


@pytest.mark.real
@pytest.mark.parametrize(
    ("evidence", "true", "false"),
    [
        ("The ferry was cancelled because of fog.", "Fog stopped the ferry.", "The ferry sailed in fog."),
        ("Okoro beat Lindqvist in the final.", "Lindqvist lost the final.", "Lindqvist won the final."),
        ("The mayor denied taking it.", "The mayor said he did not take it.", "The mayor took it."),
    ],
)
def test_the_model_tells_a_paraphrase_from_a_twist(evidence, true, false):
    assert (supports(true, evidence), supports(false, evidence)) == (True, False)


@pytest.mark.real
def test_a_paraphrase_may_take_its_subject_from_the_sentence_before():
    source = "Ilsa Brandt is an engineer. She won the Osk Prize for bridge design in 1990."
    (kept,) = checked("Brandt won the Osk Prize for bridge design in 1990.", source)
    assert (kept.paraphrased, kept.quote) == (True, source)
    (kept,) = checked("Novak won the Osk Prize for bridge design in 1990.", source)
    assert not kept.paraphrased


def test_a_helpers_notice_reaches_the_run_and_is_dropped_outside_one(monkeypatch):
    monkeypatch.delenv("SMALLFOLK_CHECKERS")
    monkeypatch.setattr(runtime, "PACKAGES", ["an_absent_package"])
    monkeypatch.setattr(runtime, "RETRY_SECONDS", 0)
    monkeypatch.setattr(catalogue.ENTAILMENT, "_model", None)
    monkeypatch.setattr(catalogue.ENTAILMENT, "_next_try", 0)

    @workflow
    async def checking() -> bool | None:
        return await step(supports)("It rains.", "It rains all day.")

    events = []
    assert supports("It rains.", "It rains all day.") is None
    assert run(checking, model="scripted", listener=events.append).result is None
    assert any("an_absent_package" in event.text for event in events if event.kind == "notice")
