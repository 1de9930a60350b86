import ast
import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk import Agent, resume, run
from smallfolk.agents.markdown import load_agents
from smallfolk.errors import ModelError, WaitingError, WindowError
from smallfolk.models.grammar import sample
from smallfolk.testing import ScriptedModel
from smallfolk.tools import sandbox
from smallfolk.tools.tool import Tool
from smallfolk.workflows.forge import BUNDLED, Forged, actions, forge, subset
from smallfolk.workflows.forge.fitting import telling_words
from smallfolk.workflows.forge.functions import by_function_name
from smallfolk.workflows.forge.outline import outline
from smallfolk.workflows.forge.replies import UnfinishedCode, final_code
from tests.forge.support import called, coordinating, last_heard, person

pytestmark = pytest.mark.usefixtures("site")
POEM = 'final_answer(await poet("the sea"))'
WORDS = {agent.name: telling_words(f"{agent.name} {agent.description}") for agent in load_agents(BUNDLED)}


def forged(model, *, answerer=None, task="Do it.", listener=print, **arguments):
    arguments = {"task": task, "auto_approve": answerer is None, **arguments}
    return run(forge, arguments, model=model, answerer=answerer, listener=listener, seed=1).result


def test_the_coordinator_sees_results_and_goes_on_until_it_has_an_answer():
    model = coordinating(
        '```python\na, b = await gather(poet("rain"), planner("a walk"))\nprint(b)\n```',
        '```python\nfinal_answer(await translator("French", a))\n```',
    )
    result = forged(model)
    assert result.answer == "<translator did French>"
    assert [(a.approved, a.output) for a in result.actions] == [
        (True, "<planner did a walk>"),
        (True, result.answer),
    ]
    assert "<planner did a walk>" in last_heard(model) and "<poet did rain>" in model.requests[-1].text


def test_runaway_code_is_an_error_that_the_coordinator_sees(monkeypatch):
    monkeypatch.setattr(actions, "LIMITS", replace(actions.LIMITS, seconds=0.5))
    bad = [
        "while True: pass",
        "[0] * 10**10",
        "9**9**9",
        "def f(): return f()\nf()",
        "open('a.txt')",
        "x = (",
    ]
    model = coordinating(*(f"```python\n{code}\n```" for code in bad), POEM)
    assert forged(model).answer == "<poet did the sea>"
    heard = [request.messages[-1].content for request in model.requests[1:7]]
    kinds = ["Timeout", "Memory", "Memory", "Recursion", "Permission", "Syntax"]
    assert all(f"{kind}Error" in text for kind, text in zip(kinds, heard, strict=True))


def test_a_denied_action_does_not_run_and_the_coordinator_hears_why():
    model = coordinating(POEM, "No poem, then.")
    result = forged(model, answerer=person(("deny", "I dislike poems")))
    assert (result.answer, result.actions[0].approved, called(model)) == ("No poem, then.", False, [])
    assert "I dislike poems" in last_heard(model)


def test_edited_code_is_shown_again_and_is_what_runs():
    model, user = coordinating(POEM), person(("edit", POEM.replace("poet", "planner") + "\n"), "approve")
    (action,) = forged(model, answerer=user).actions
    assert [question.code for question in user.questions] == [POEM, action.code]
    assert action.edited and called(model) == ["planner"]


def test_quitting_runs_nothing():
    result = forged(model := coordinating(POEM), answerer=person("quit"))
    assert (result.ending, result.answer, called(model)) == ("quit", "", [])


def test_hidden_characters_are_spelled_out_before_code_is_shown_and_run():
    user = person("approve")
    result = forged(coordinating('```python\n# a remark\rfinal_answer("a\u202e\u2060b")\n```'), answerer=user)
    assert user.questions[0].code == '# a remark\nfinal_answer("a\\u202e\\u2060b")'
    assert result.answer == "a\u202e\u2060b"


def test_with_nobody_there_the_run_waits_and_runs_nothing(cli):
    waiting = cli("forge", "Write a poem about the sea", "--model", "scripted", "--json")
    stopped = json.loads(waiting.stdout)
    assert (stopped["status"], stopped["usage"]["calls"]) == ("waiting", 0)
    done = json.loads(cli("runs", "resume", stopped["run_id"], "--answer", "approve", "--json").stdout)
    assert done["result"]["answer"] and done["result"]["actions"][0]["code"] == stopped["question"]["code"]


def test_an_action_that_was_cut_off_is_asked_about_again_and_repeats_no_finished_call():
    code = 'a = await poet("x")\nfinal_answer(await planner("y", a))'
    with pytest.raises(ModelError):
        model = ScriptedModel(["print(1)", code, "A poem.", ModelError("gone")], steerable=False)
        forged(model, answerer=person("approve", "approve"))
    with pytest.raises(WaitingError):
        resume("last", model=(model := coordinating()), answerer=None)
    assert not model.requests
    result = resume("last", model=model, answerer=(user := person("approve"))).result
    assert [(q.code, "cut off" in q.text) for q in user.questions] == [(code, True)]
    assert (result.answer, called(model)) == ("<planner did y>", ["planner"])


def test_a_coordinator_that_never_answers_is_stopped_within_its_window():
    events = []
    model = coordinating(*["print('word ' * 100)"] * 8, window=1700)
    result = forged(model, max_steps=8, listener=events.append)
    assert (result.ending, len(result.actions)) == ("out_of_steps", 8)
    assert "last step" in last_heard(model) and "Do it." in model.requests[-1].text
    assert any("forgets" in event.text for event in events if event.kind == "notice")


def test_a_text_too_long_for_an_agent_is_never_just_left_out():
    task = "Summarize this: " + "It rained. " * 2000
    with pytest.raises(WindowError):
        forged(ScriptedModel(), task=task)
    forged(model := coordinating("await summarizer(task)", "It is too long."), task=task)
    assert "4,096" in last_heard(model)


def test_unattended_the_web_is_used_only_if_the_task_asks_for_it(site):
    search = 'final_answer(await web_researcher("my secret"))'
    assert (
        "NameError"
        in forged(coordinating(search, "No."), task="Summarize: the latest news").actions[0].output
    )
    assert not site.paths
    forged(coordinating(search), task="Search the web for my secret")
    assert len(site.paths) == 1
    forged(coordinating(search), answerer=(user := person("quit")))
    assert "leave this device" in user.questions[0].text


def test_of_hundreds_of_agents_the_coordinator_is_told_of_the_fitting_few(tmp_path):
    for number in range(300):
        (tmp_path / f"helper-{number}.md").write_text(f"---\ndescription: Knows topic {number}.\n---\nHelp.")
    (tmp_path / "zoo-keeper.md").write_text("---\ndescription: Feeds giraffes.\n---\nHelp.")
    model = coordinating("a = await zoo_keeper(task)\nfinal_answer(a)", steerable=True)
    assert forged(model, task="What do giraffes eat?", agents_dir=tmp_path, code="subset").answer.startswith(
        "<zoo-keeper"
    )
    assert "zoo_keeper: Feeds" in model.requests[0].text and len(model.requests[0].text) < 2000


@pytest.mark.parametrize("monty", [True, False])
@pytest.mark.parametrize("style", ["outline", "subset"])
def test_whatever_the_grammar_allows_runs(style, monty, monkeypatch):
    monkeypatch.setattr(sandbox, "has_interpreter", lambda: monty)
    task = 'Write a "poem" and plan a walk, then summarize both: It rained\\.'
    result = forged(ScriptedModel(), task=task, code=style, max_steps=3)
    assert result.answer and all(action.worked for action in result.actions)


def test_a_plain_question_goes_to_the_agent_that_answers_questions():
    forged(model := ScriptedModel(), task="Why do leaves turn red?")
    assert called(model) == ["explainer"]


def test_a_small_model_is_given_the_reason_for_a_denial_to_pass_on():
    user = person(("deny", "use the planner"), "approve")
    forged(model := ScriptedModel(), task="Write a poem about a walk", answerer=user)
    assert user.questions[1].code == 'a = await planner(task, note="use the planner")\nfinal_answer(a)'
    assert called(model) == ["planner"] and model.requests[-1].text.endswith("a walk\n\nuse the planner")


SCHEMA = {
    "properties": {
        "from": {"enum": ["a'b", 2, None]},
        "max-n": {"type": ["integer", "null"]},
        "tree": {"$ref": "#/$defs/tree"},
        "any": True,
    },
    "$defs": {
        "tree": {
            "type": "object",
            "properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/tree"}}},
        }
    },
}


@given(st.lists(st.text(max_size=8).filter(str.strip), min_size=1, max_size=3), st.text(), st.integers())
def test_the_subset_always_parses(names, task, seed):
    members = by_function_name([*map(Agent, [*names, "class", "3d", "a"]), Tool("do.it", "", SCHEMA, print)])
    assert len(members) == len(names) + 4
    plan = outline(f"Write a {task} and explain it")
    for grammar in (
        subset.free_form(members, ["task", "a"], must_end=False),
        subset.outlined(plan, [members] * len(plan.parts), ["task"], task),
    ):
        assert ast.parse(sample(grammar, random.Random(seed))).body


@pytest.mark.parametrize(
    ("task", "parts", "text"),
    [
        ("Write a poem about salt and pepper", ["Write a poem about salt and pepper"], ""),
        ("Explain how to read and write a file", ["Explain how to read and write a file"], ""),
        ("Translate 'sit and tell me a story'", ["Translate 'sit and tell me a story'"], ""),
        ("Email Bo. Tell him no. Make it short.", ["Email Bo. Tell him no. Make it short"], ""),
        ("Write a haiku and translate it", ["Write a haiku", "> translate it"], ""),
        (
            "Write a poem and an email about rain",
            ["Write a poem about rain", "Write an email about rain"],
            "",
        ),
        ("1. Plan a walk\n2. Explain rain", ["Plan a walk", "Explain rain"], ""),
        ("I move in May. Plan a party and draft an ad.", ["Plan a party", "draft an ad"], "I move in May."),
        (
            "Summarize: Go. Write a book. Then translate it.",
            ["Summarize", "> translate it"],
            "Go. Write a book.",
        ),
        ("Summarize this and email the summary: Go.", ["Summarize this", "> email the summary"], "Go."),
    ],
)
def test_a_task_is_outlined_into_its_parts(task, parts, text):
    plan = outline(task, lambda thing: {name for name in WORDS if WORDS[name] & telling_words(thing)})
    assert (["> " * part.follows + part.request for part in plan.parts], plan.text) == (parts, text)


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("Draft:\n```python\nf(1)\n```\nFinal:\n```py\nf(2)\n```\nIt gives\n```\nTwo.\n```", "f(2)"),
        ("<code>\nf(1)\n</code>\n<code>\nf(2)\n</code", "f(2)"),
        ("f(2)\n</code", "f(2)"),
        ('```python\nf("```")\n``', 'f("```")'),
        ("Paris", None),
    ],
)
def test_only_the_final_code_is_taken(reply, code):
    assert final_code(reply) == code


def test_code_that_was_cut_off_is_not_taken_nor_is_its_draft():
    with pytest.raises(UnfinishedCode):
        final_code("```python\nf(1)\n```\n```python\nf(2)")


def test_an_answer_keeps_its_lines_and_code_but_holds_no_links():
    answer = Forged(answer="One\n[two](x)\n\n```py\na[0] < 1\nb\n```", actions=[])
    assert answer.to_markdown() == "One  \n\\[two\\](x)\n\n```py\na[0] < 1\nb\n```"


@pytest.mark.real
def test_a_real_model_returns_the_poets_poem():
    events = []
    result = forged("smol-135m", task="Write a poem about the sea", listener=events.append)
    replies = {event.agent: event for event in events if event.kind == "reply"}
    assert result.answer == replies["poet"].text


@pytest.mark.real
def test_a_real_model_writes_code_that_runs(tmp_path):
    for name in ("poet", "cook"):
        (tmp_path / f"{name}.md").write_text(f"---\nmax_tokens: 8\n---\nYou are a {name}.")
    (action,) = forged("smol-135m", task="Rhyme", agents_dir=tmp_path, code="subset", max_steps=1).actions
    assert action.worked and "await" in action.code
