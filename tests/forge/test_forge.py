import ast
import json
import random
import re
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk import Agent, ArgumentError, ReplyError, load_run, resume, run
from smallfolk.errors import ModelError, WaitingError
from smallfolk.models.grammar import sample
from smallfolk.runs.forking import fork
from smallfolk.testing import ScriptedModel
from smallfolk.tools import sandbox
from smallfolk.workflows.forge import Forged, actions, forge
from smallfolk.workflows.forge.functions import by_function_name
from smallfolk.workflows.forge.grammar import laid_out, plan_grammar
from smallfolk.workflows.forge.replies import UnusableCode, final_code
from tests.forge.support import called, coordinating, last_heard, person

pytestmark = pytest.mark.usefixtures("site")
POEM = 'final_answer(await poet("the sea"))'


def forged(model, *, answerer=None, task="Do it.", listener=None, **arguments):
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
    monkeypatch.setattr(actions, "run_code", partial(sandbox.run_code, limits=sandbox.Limits(seconds=0.5)))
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


def test_a_fork_at_a_reply_goes_on_from_the_edited_code():
    code = 'a = await planner("x")\nfinal_answer(await translator("y", a))'
    forged(coordinating(POEM), answerer=person(("edit", code), "approve"))
    (reply,) = [step for step in load_run("last").steps if step.name == "planner"]
    model, user = coordinating(), person()
    result = resume(fork("last", reply.number, reply="My own plan."), model=model, answerer=user).result
    assert (user.questions, result.actions[0].code, called(model)) == ([], code, ["translator"])
    assert "My own plan." in model.requests[0].text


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
    assert (stopped["status"], stopped["usage"]["calls"]) == ("waiting", 1)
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


def test_a_text_too_long_for_an_agent_is_read_in_parts():
    task = "Summarize this: " + " ".join(f"Fact{number} holds." for number in range(3000))
    model, events = coordinating('a = await summarizer("Sum up", task)\nfinal_answer(a)', steerable=True), []
    assert forged(model, task=task, listener=events.append).answer
    read = {word for request in model.requests[1:] for word in request.text.split()}
    assert set(task.split()) <= read
    assert any("in parts" in event.text for event in events if event.kind == "notice")
    forged(model := coordinating("await summarizer(task)", "It is too long."), task=task)
    assert "4,096" in last_heard(model)


def test_unattended_the_web_is_used_only_if_it_is_allowed(site):
    search = 'final_answer(await web_researcher("my secret"))'
    assert "NameError" in forged(coordinating(search, "No."), task="Search the web").actions[0].output
    assert not site.paths
    forged(coordinating(search), web=True)
    assert len(site.paths) == 1
    forged(coordinating(search), answerer=(user := person("quit")))
    assert "leave this device" in user.questions[0].text


def test_a_folder_without_agents_is_refused_before_a_run_exists(cli, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    with pytest.raises(ArgumentError, match="holds no agent"):
        forged(ScriptedModel(), agents_dir=empty)
    assert json.loads(cli("runs", "list", "--json").stdout) == []


def test_of_hundreds_of_agents_the_coordinator_is_told_of_the_fitting_few(tmp_path):
    for number in range(300):
        (tmp_path / f"helper-{number}.md").write_text(f"---\ndescription: Knows topic {number}.\n---\nHelp.")
    (tmp_path / "zoo-keeper.md").write_text("---\ndescription: Feeds giraffes.\n---\nHelp.")
    model = coordinating("a = await zoo_keeper(task)\nfinal_answer(a)", steerable=True)
    assert forged(model, task="What do giraffes eat?", agents_dir=tmp_path, code="subset").answer.startswith(
        "<zoo-keeper"
    )
    assert "zoo_keeper: Feeds" in model.requests[0].text and len(model.requests[0].text) < 3000


@pytest.mark.parametrize("monty", [True, False])
@pytest.mark.parametrize("style", ["outline", "subset"])
def test_whatever_the_grammar_allows_runs(style, monty, monkeypatch):
    monkeypatch.setattr(sandbox, "has_interpreter", lambda: monty)
    task = 'Write a "poem" and plan a walk, then summarize both: It rained\\.'
    result = forged(ScriptedModel(), task=task, code=style, max_steps=3)
    assert result.answer and all(action.worked for action in result.actions)


WHOLE = "a = await email_writer(task)\nfinal_answer(a)"
CHAIN = 'a = await planner("Plan", task)\nb = await email_writer("Write", a)\nfinal_answer(a, b)'


@pytest.mark.parametrize(
    ("plan", "shown"),
    [
        (WHOLE, WHOLE),
        ('a = await email_writer("Say \\"hi\\"", task)\nfinal_answer(a)', WHOLE),
        (f"# Asked for: (1) make a plan (2) write an email\n{CHAIN}",) * 2,
        (
            'a = await poet("Rhyme", task)\nb = await planner("Plan", task)\n'
            'c = await email_writer("Write", a, b)\nfinal_answer(a, b, c)',
            'a, b = await gather(poet("Rhyme", task), planner("Plan", task))\n'
            'c = await email_writer("Write", a, b)\nfinal_answer(a, b, c)',
        ),
    ],
)
def test_a_right_plan_is_carried_out_and_no_agent_misses_a_part_of_the_task(plan, shown):
    task = "Write an email to my landlord. Explain the boiler is broken. Ask for a repair date."
    said = {
        "coordinator": plan,
        "planner": "Step 1: ring.",
        "poet": "Round 1: rain",
        "email_writer": "Dear Sir,\n\nNo.",
    }
    model = ScriptedModel(lambda request: said[request.agent])
    result = forged(model, task=task)
    assert [action.code for action in result.actions] == [shown]
    assert result.answer == "\n\n".join(said[name] for name in re.findall(r"await (\w+)", plan))
    assert all(task in request.text for request in model.requests)


@pytest.mark.parametrize(
    "plan",
    [
        "a = await lawyer(task)\nfinal_answer(a)",
        'final_answer("I have sent the email.")',
        'a = await poet("Rhyme")\nfinal_answer(a)',
        'a = await poet("Rhyme", task)\nb = await planner("Plan", a)\nfinal_answer(b)',
    ],
)
def test_a_plan_that_invents_or_drops_something_never_runs(plan):
    model = ScriptedModel(lambda _: plan)
    with pytest.raises(ReplyError):
        forged(model)
    assert called(model) == []


def test_the_reason_for_a_denial_reaches_the_coordinator_and_the_agents():
    plans = [
        "a = await poet(task)\nfinal_answer(a)",
        'a = await poet(task, note="no rhyme")\nfinal_answer(a)',
    ]
    model = coordinating(*plans, steerable=True)
    forged(model, task="Write a poem", answerer=person(("deny", "no rhyme"), "approve"))
    assert "no rhyme" in last_heard(model) and model.requests[-1].text.endswith("a poem\n\nno rhyme")


EMAIL = (
    'a = await research("How many weeks of pay?")\nb = await email_writer("Tell HR", a)\nfinal_answer(a, b)'
)
PAY = "You get 14 weeks of pay."


def working(plan, email="", use="read"):
    """A model that follows this plan, finds the pay in the documents, and checks statements rightly."""

    def script(request):
        if request.options:
            odds = dict.fromkeys(["answer", "unknown", "question", "fact"], True)
            odds["Yes"] = "attached" not in request.text[-200:]
            if right := next((one for one in request.options if odds.get(one.strip())), None):
                return right.strip()
            return "No" if "Yes" in map(str.strip, request.options) else None
        if said := {"coordinator": plan, "email_writer": email, "clerk": use}.get(request.agent):
            return said
        return None if request.grammar or request.schema else PAY

    return ScriptedModel(script)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "papers").mkdir()
    (folder / "My Severance.md").write_text("# Terms\n\nYou get 14 weeks of pay.", "utf-16")
    (folder / "lease.txt").write_text("No pets.")
    (folder / "broken.pdf").write_text("Not a PDF.")
    return folder


@pytest.mark.parametrize("given", ["docs", "collection"])
def test_what_is_taken_from_documents_is_cited_and_what_an_agent_adds_is_marked(folder, cli, given):
    cli("library", "add", folder, "--collection", "papers")
    model = working(EMAIL, f"Dear HR,\n\n{PAY} I have 90 days of leave. My contract is attached.")
    result = forged(model, task="Tell HR of my pay", **{given: [folder] if given == "docs" else "papers"})
    assert [(claim.name, claim.quote) for claim in result.claims] == [("My Severance.md", PAY)]
    assert f"{PAY} [1]\n\n[1] My Severance.md, line 3: “{PAY}”" in result.answer
    assert f"Dear HR,\n\n{PAY}" in result.answer and "90" not in result.answer
    assert result.answer.endswith("My contract is attached. [?]")


def test_of_a_folder_only_the_document_that_the_task_names_is_read(folder):
    model = working("a = await research(task)\nfinal_answer(a)")
    assert PAY in forged(model, task="What does my severance.md say on pay and pets?", docs=[folder]).answer
    assert not any("No pets" in request.text for request in model.requests)


def test_source_code_is_given_to_the_agents_whole(tmp_path):
    (tmp_path / "last.py").write_text("items[len(items)]")
    model = coordinating("a = await code_reviewer(task, docs)\nfinal_answer(a)", steerable=True)
    forged(model, task="Review last.py", docs=[tmp_path / "last.py"])
    assert "items[len(items)]" in model.requests[-1].text


@pytest.mark.parametrize(
    ("name", "value"),
    [("docs", "broken.pdf"), ("docs", "empty"), ("searxng", "my server"), ("collection", "none")],
)
def test_a_wrong_value_is_refused_at_its_field_before_a_run_exists(folder, cli, name, value):
    (folder / "empty").mkdir()
    with pytest.raises(ArgumentError, match=f"^{name}"):
        forged(ScriptedModel(), **{name: [folder / value] if name == "docs" else value})
    assert json.loads(cli("runs", "list", "--json").stdout) == []


def test_a_file_that_is_needed_but_not_given_is_not_imagined_even_unattended(folder):
    model = working(EMAIL)
    with pytest.raises(WaitingError):
        forged(model, task="Compare lease.txt with severance.md", docs=[folder / "lease.txt"])
    result = resume("last", model=model, answerer=person("no")).result
    assert (result.ending, result.missing_files, called(model)) == ("quit", ["severance.md"], ["clerk"])


def test_a_file_that_is_only_mentioned_is_not_missing():
    result = forged(working(WHOLE, "It lists packages.", use="mention"), task="What is package.json for?")
    assert (result.answer, result.missing_files) == ("It lists packages.", [])


def test_a_person_may_go_on_without_a_file():
    model = working(WHOLE, "Hello.")
    task = "Tell Bo what cv.pdf says of https://a.example/b.html, and that reply.json() fails"
    result = forged(model, answerer=person("yes", "approve"), task=task)
    assert result.missing_files == ["cv.pdf"] and "were given: cv.pdf" in result.to_markdown()
    assert "were given: cv.pdf" in model.requests[-1].text
    assert forged(model, task=task, skip_missing_files=True).missing_files == ["cv.pdf"]


@pytest.mark.parametrize(
    "plan", [EMAIL.replace("email_writer", "web_researcher"), WHOLE], ids=["to the web", "without research"]
)
def test_a_plan_neither_sends_documents_away_nor_guesses_at_them(folder, plan):
    with pytest.raises(ReplyError):
        forged(working(plan), docs=[folder], web=True)


@given(st.lists(st.text(max_size=8).filter(str.strip), min_size=1, max_size=3), st.text(), st.integers())
def test_whatever_the_grammar_allows_parses(names, note, seed):
    members = by_function_name([*map(Agent, [*names, "class", "3d", "a"])])
    assert len(members) == len(names) + 3
    plan = sample(
        plan_grammar(members, ["task", "docs", "a"], may_print=True, note=note), random.Random(seed)
    )
    assert ast.parse(laid_out(plan, members, may_pass_whole_task=True)).body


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
    with pytest.raises(UnusableCode):
        final_code("```python\nf(1)\n```\n```python\nf(2)")


def test_an_answer_keeps_its_lines_and_code_but_holds_no_links():
    answer = Forged(answer="One\n[two](x)\n\n```py\na[0] < 1\nb\n```", actions=[])
    assert answer.to_markdown() == "One  \n\\[two\\](x)\n\n```py\na[0] < 1\nb\n```"


@pytest.mark.real
def test_a_real_model_writes_code_that_runs(tmp_path):
    for name in ("poet", "cook"):
        (tmp_path / f"{name}.md").write_text(f"---\nmax_tokens: 8\n---\nYou are a {name}.")
    events = []
    result = forged("smol-135m", task="Rhyme", agents_dir=tmp_path, max_steps=1, listener=events.append)
    replies = [event.text for event in events if event.kind == "reply" and event.agent != "coordinator"]
    assert replies and all(reply in result.answer for reply in replies)
