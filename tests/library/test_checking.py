import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk import Agent, run, workflow
from smallfolk.errors import ModelError
from smallfolk.library import Passage
from smallfolk.library.checking import Checked, check, lead, verdict
from smallfolk.library.checking.answers import MOST_WORDS, clipped, find_answers
from smallfolk.library.checking.judge import CASES
from smallfolk.library.checking.rules import objection
from smallfolk.library.checking.small import SmallModel
from smallfolk.library.checking.wording import in_context, is_english, statements
from smallfolk.testing import ScriptedModel

BRIDGE = (
    "The Velmora Bridge was completed in 1987. It was designed by Ilsa Brandt and spans 412 metres over\n"
    "the river Osk. A toll of three crowns was abolished in 2003. It is false that the bridge sways in wind."
)


@workflow
async def checking(draft: str, sources: list[str], judged: bool = False) -> list[Checked]:
    return await check(draft, sources, judge=Agent("judge") if judged else None)


def checked(draft, *sources, model=None, events=None):
    arguments = {"draft": draft, "sources": sources or [BRIDGE], "judged": model is not None}
    listener = (events if events is not None else []).append
    return run(checking, arguments, model=model or ScriptedModel(), listener=listener).result


@pytest.mark.parametrize(
    ("claim", "quote", "reason"),
    [
        ("The fee is $120.", "The fee is $1,200.", "numbers"),
        ("The fee is €90.", "The fee is $90.", "numbers"),
        ("The dose is 5 g.", "The dose is 5 mg.", "numbers"),
        ("The fund lost 3 billion.", "The fund lost 3 million.", "numbers"),
        ("The low was 4 degrees.", "The low was -4 degrees.", "numbers"),
        ("The trial had 30 patients.", "The trial had up to 30 patients.", "numbers"),
        ("Sales rose from 9 to 4.", "Sales rose from 4 to 9.", "numbers"),
        (
            "The lake covers 70 km (21 mi).",
            "The lake covers 70 km (43 mi), the bay 34 km (21 mi).",
            "numbers",
        ),
        ("Novak designed the bridge.", "Brandt designed the bridge.", "Novak"),
        ("The bridge is in Oslo.", "The bridge is in Bergen.", "Oslo"),
        ("The drug is safe.", "The drug isn’t safe.", "negations"),
        ("The drug is not safe.", "The drug is safe.", "negations"),
        ("The mayor took the bribe.", "The mayor denied taking the bribe.", "negations"),
        ("The drug causes rashes.", "The drug may cause rashes.", "doubt"),
        ("The firm opened a plant.", "The firm plans to open a plant.", "plan"),
        ("Refunds are given.", "Refunds are given if the seal is whole.", "condition"),
        ("The vote was rigged.", "The loser said the vote was rigged.", "who says"),
        (
            "The firm broke the rules.",
            "A paper reported on Friday that the firm broke the rules.",
            "who says",
        ),
        ("The soup has lentils, leeks and bacon.", "The soup has lentils and leeks.", "bacon"),
        ("The cars run on diesel.", "Many of the cars run on diesel.", "many"),
        ("Dust is the main cause of the smog.", "Dust is a cause of the smog.", "main"),
        (
            "After a wet week in the hills, the old mill by the river was flooded by the new dam.",
            "After a wet week in the hills, the new dam was flooded, as was the old mill by the river.",
            "rearranges",
        ),
        ("Die Brücke ist sicher.", "Die Brücke ist nicht sicher.", "English"),
    ],
)
def test_code_refuses_a_paraphrase_that_differs(claim, quote, reason):
    assert reason in objection(claim, quote)


@pytest.mark.parametrize(
    ("claim", "quote"),
    [
        ("The toll was 3 crowns.", "A toll of three crowns was charged."),
        ("Rents rose 5% to $1200.", "Last spring, rents rose by 5 per cent, to $1,200."),
        ("Müller's team did not win.", "The team of Muller didn't win."),
        ("The hall seats over 900.", "The old hall seats more than 900."),
    ],
)
def test_another_spelling_is_no_difference(claim, quote):
    assert objection(claim, quote) is None


def test_with_no_checker_the_quote_stands_and_inventions_go():
    events = []
    kept = checked("The toll was abolished in 2003. Penguins nest on its towers.", events=events)
    assert [(one.text, one.paraphrased) for one in kept] == [
        ("A toll of three crowns was abolished in 2003.", False)
    ]
    assert [event.data["outcome"] for event in events if event.kind == "check"] == ["replaced", "dropped"]


def test_a_part_of_a_sentence_is_not_taken_for_a_copy():
    (kept,) = checked("the bridge sways in wind.")
    assert kept.text.endswith("It is false that the bridge sways in wind.")


def test_a_quote_brings_what_it_leans_on_but_nothing_is_said_twice():
    first = "The Velmora Bridge was completed in 1987."
    assert checked("Brandt designed it over the river Osk.")[0].text.startswith(first)
    kept = checked(f"{first} Brandt designed it over the river Osk. {first}")
    assert [one.text[:15] for one in kept] == ["The Velmora Bri", "It was designed"]


def test_a_quote_never_joins_two_sources():
    kept = checked("Cats purr loudly and dogs bark.", "Cats purr loudly.", "Dogs bark.")
    assert [(one.part, one.quote) for one in kept] == [(0, "Cats purr loudly.")]


def honest(request):
    claim = request.text.split("Claim: ")[1].split("\n")[0]
    return "no" if claim in [false for _, false, _ in CASES] or "raised" in claim else "yes"


def test_a_judge_that_passes_the_calibration_decides():
    assert checked("The toll was abolished in 2003.", model=ScriptedModel(honest))[0].paraphrased
    assert not checked("The toll was raised in 2003.", model=ScriptedModel(honest))[0].paraphrased


@pytest.mark.parametrize("always", ["yes", "no"])
def test_a_judge_that_always_says_the_same_is_not_used(always):
    events, model = [], ScriptedModel(lambda request: always)
    assert not checked("The toll was abolished in 2003.", model=model, events=events)[0].paraphrased
    assert any(event.kind == "notice" and "failed" in event.text for event in events)
    assert not any("toll" in request.text for request in model.requests)


def test_a_model_that_cannot_be_had_is_told_of_once(monkeypatch):
    def offline(*_):
        raise ModelError("The hub cannot be reached.")

    monkeypatch.delenv("SMALLFOLK_CHECKERS")
    monkeypatch.setattr("smallfolk.models.sources.fetch", offline)
    events, small = [], SmallModel("some/model", "Quotes stand.")
    for _ in range(2):
        with small.use(events.append) as model:
            assert model is None
    assert [event.text for event in events] == ["Quotes stand. The hub cannot be reached."]


def test_statements_follow_lists_and_ignore_wrapped_lines():
    text = (
        "# Soup\nIt is made in one pot, and takes little more than\nHalf an hour.\n\nAvoid:\n- salt\n- cream"
    )
    spans = statements(text)
    assert [text[a:b].split()[0] for a, b in spans] == ["Soup", "It", "Avoid:", "salt", "cream"]
    assert text[slice(*in_context(text, spans, 3, 3))] == "Avoid:\n- salt\n- cream"
    assert lead(text, 1)[0].text.startswith("It is made")


def test_languages_are_told_apart():
    assert all(map(is_english, ["boiler pressure", "Who was Charles de Gaulle?", "Where is Los Angeles?"]))
    assert not any(map(is_english, ["Wann wurde die Brücke von Osk gebaut?", "大桥是什么时候建成的？"]))


TEXTS = st.lists(
    st.sampled_from([*BRIDGE.split(" "), "\n", "\n\n", "- ", "# ", ":", "桥。", "?"]), max_size=90
)


@given(TEXTS.map(" ".join), st.sampled_from(["Who designed the bridge?", "How many metres?", "toll", "桥"]))
def test_every_answer_is_short_and_lies_in_its_quote(text, question):
    for found in find_answers(question, [Passage(source="a", text=text)]):
        assert 0 < len(found.answer.split()) <= MOST_WORDS
        assert found.answer.strip("…") in " ".join(text[found.start : found.end].split())


@given(st.integers(0, 200), st.integers(0, 200))
def test_clipping_keeps_the_answer_and_shows_the_cut(before, after):
    short = clipped(" ".join(["x"] * before + ["gold"] + ["y"] * after), "gold")
    assert "gold" in short and len(short.split()) <= MOST_WORDS
    assert ("…" in short) == (before + after >= MOST_WORDS)


def answer_to(question, text=BRIDGE):
    return next((found.answer for found in find_answers(question, [Passage(source="a", text=text)])), None)


def test_without_models_shared_words_find_a_sentence_or_decline():
    assert answer_to("When was the toll abolished?") == "A toll of three crowns was abolished in 2003."
    assert answer_to("Who designed the Karsk Bridge?") is None
    assert answer_to("How much did the Velmora Bridge cost?") is None
    assert answer_to("大桥是哪年建成的？", "河水很深。大桥是1987年建成的。") == "大桥是1987年建成的。"
    assert (
        answer_to("奥斯克大桥是谁设计的？", "奥斯克大桥建于1987年。大桥由布兰特设计。")
        == "大桥由布兰特设计。"
    )
    assert answer_to("When was the toll last abolished?") == "A toll of three crowns was abolished in 2003."


@pytest.mark.real
def test_the_entailment_model_tells_what_code_cannot():
    assert [verdict(true, quote) for quote, _, true in CASES] == [None] * len(CASES)
    assert all("entailment" in verdict(false, quote) for quote, false, _ in CASES)


@pytest.mark.real
def test_the_reader_answers_briefly_and_declines_a_near_miss():
    assert answer_to("Who designed the Velmora Bridge?") == "Ilsa Brandt"
    assert answer_to("When was Ilsa Brandt born?") is None
    assert answer_to("Who designed the Velmora Tunnel?") is None
    assert "not" in answer_to("When will the shop open?", "The shop will not open before 9 May.")
