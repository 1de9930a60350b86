import json
from types import SimpleNamespace

import pytest

from smallfolk import run
from smallfolk.events import Answer
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.solve import solve
from smallfolk.workflows.solve.checks import Calculation, objections
from smallfolk.workflows.solve.problems import Problem
from smallfolk.workflows.solve.working import read_working

PENS = "Ann has 31 pens and 5 cups. Bo has 12 pens. How many more pens does Ann have than Bo?"
TEAM = """\
brief: Be kind.
members:
  - name: Poet
    instructions: You write odes.
    temperature: 1.1
  - name: Critic
    tools: calculator
"""


def scripted(*replies, billions=None, **options):
    model = ScriptedModel(replies, **options)
    model.file = SimpleNamespace(parameters=billions)
    return model


def solved(model, problem=PENS, answerer=None, **arguments):
    return run(solve, {"problem": problem, **arguments}, model=model, answerer=answerer).result


def test_attempts_that_agree_share_one_prompt_and_end_the_vote():
    model = scripted("She has 31 - 12 = 18 more pens.", " 31 - 12 =", " 31-12=")
    solution = solved(model)
    assert (solution.answer, solution.ended_by, solution.decided_by) == ("19", "final", "agreement")
    assert len(model.requests) == 3 and len({request.messages for request in model.requests}) == 1
    assert [message.sender for message in solution.messages] == [
        "User",
        "Logic Expert",
        "Math Expert",
        "Math Expert",
        "Checker",
    ]


def test_a_tie_goes_to_the_checker():
    model = scripted("It is 19.", " 31 + 12 =", " 31 + 12 =", "It is 19.", "It is 7.", "Subtract.", "19")
    solution = solved(model)
    assert (solution.answer, solution.decided_by) == ("19", "checker")


def test_the_rules_overrule_only_a_tiny_model():
    replies = ("31 - 12 = 19", " 31 + 12 =", " 31 + 12 =")
    assert solved(scripted(*replies, billions=0.36), attempts=3).answer == "19"
    assert solved(scripted(*replies, billions=4), attempts=3).answer == "43"


def test_a_tiny_model_revises_within_what_the_checker_allows():
    model = scripted("It is 7.", " 4 - 20 =", " 4 / 20 =", " 20 - 4 =", billions=0.36)
    solution = solved(model, "Al had 20 trees, and 4 trees died. How many trees live?")
    assert (solution.answer, solution.decided_by) == ("16", "revision")
    assert "4 - 20: The amount cannot be negative." in solution.messages[-3].text
    allowed = model.requests[-1].grammar
    assert allowed.matches(" 20 + 4 =") and not allowed.matches(" 4 - 20 =")


def test_a_model_that_takes_no_grammar_calculates_in_json():
    model = scripted("It is 19.", *[{"expression": "31 - 12"}] * 2, steerable=False)
    assert solved(model).answer == "19"


def test_an_option_is_chosen_from_lists_in_several_orders():
    model = scripted(*[" the sun"] * 3, billions=0.36)
    assert solved(model, "What gives light? (A) a rock (B) the sun (C) mud").answer == "B) the sun"
    assert len({request.text for request in model.requests}) == 3


def test_an_open_question_gets_a_short_answer():
    model = scripted("The capital of France is Paris.", "In short, Paris.", "In short, it is Paris.")
    solution = solved(model, "What is the capital of France?")
    assert (solution.answer, solution.decided_by) == ("The capital of France is Paris.", "agreement")


def test_the_person_can_dispute_the_answer():
    lines = iter(["Subtract.", ""])

    async def person(question):
        return Answer(next(lines))

    model = scripted("43", " 31 + 12 =", " 31 + 12 =", "Final answer: 19 pens")
    solution = solved(model, answerer=person, interactive=True)
    assert solution.answer == "19"
    assert "Subtract." in model.requests[-1].text


def test_with_no_terminal_an_interactive_run_waits_and_is_answered_later(cli):
    waiting = cli("solve", "Why is the sky blue?", "--interactive", "--model", "scripted")
    assert waiting.returncode == 1 and "--answer" in waiting.stderr
    [stored] = json.loads(cli("runs", "list", "--json").stdout)
    assert stored["status"] == "waiting"
    assert (
        json.loads(cli("runs", "resume", stored["run_id"], "--answer", "", "--json").stdout)["status"]
        == "done"
    )


def test_private_messages_are_shown_only_when_asked_for(cli):
    for flags in ((), ("--show-all",)):
        shown = cli("solve", "Why is the sky blue?", "--model", "scripted", *flags).stderr
        assert ("Logic Expert to Checker" in shown) == bool(flags)


@pytest.mark.parametrize(
    ("working", "value"),
    [
        ("Each costs $81, so 81 * 33 = 2533 dollars.\nSo 33 packs cost 2533 dollars.", 2673),
        ("First 31 pens + 12 pens = 42 pens. Then 42 - 5 = 37. The answer is 37.", 38),
        ("She has 1,200 pens after 5 days.", 1200),
        ("2 hours + 30 minutes = 150 minutes", 150),
        ("20 / 3 = 6, with some left. The answer is 6.", 6),
        ("So 12 - 31 = -19.", -19),
        ("The answer is **3/4**.", 0.75),
    ],
)
def test_working_is_read_and_its_slips_are_mended(working, value):
    assert read_working(Problem(PENS), working).value == value


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (PENS, "number"),
        ("What is 17 * 23?", "number"),
        ("Who is older, and by how many years?", "open"),
        ("Why did 3 of 4 bridges fall?", "open"),
        ("How many legs has a bee?\nA. four\nB. six", "options"),
        ("Pick one: a) red b) blue", "options"),
        ("Vitamin A. is good. Plan B. is not. Which is better?", "open"),
    ],
)
def test_the_kind_of_answer_is_told_from_the_problem(text, kind):
    problem = Problem(text)
    assert ("options" if problem.options else "number" if problem.wants_number else "open") == kind


@pytest.mark.parametrize(
    ("expression", "fault"),
    [
        ("12 - 31", "negative"),
        ("31 / 5", "whole"),
        ("31 - 5", "12 has more to do"),
        ("31 - 12 - 12", "no further 12"),
        ("1000", "not worked out"),
    ],
)
def test_the_checker_says_what_is_wrong(expression, fault):
    assert fault in " ".join(objections(Problem(PENS), Calculation(expression)))
    assert objections(Problem(PENS), Calculation("31 - 12")) == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("team.yaml", TEAM.encode()),
        ("tabs.yaml", TEAM.replace("\n  ", "\n\t").replace(": ", ":\xa0").encode()),
        ("team.yml", TEAM.replace("name", "Name").replace("\n", "\r\n").encode("utf-16")),
        (
            "team.json",
            b'\xef\xbb\xbf[{"name": "Poet", "temp": 1.1},\n\t{"name": "Critic", "tools": ["calculator"]}]',
        ),
        (
            "team.toml",
            b'[[members]]\nname="Poet"\ntemperature=1.1\n[[members]]\nname="Critic"\ntools="calculator"',
        ),
    ],
)
def test_a_team_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    model = scripted(
        "To: Critic\nCount.", "calculator", {"expression": "31-12"}, "none", "Final answer: 19 more pens."
    )
    solution = solved(model, team=tmp_path / name)
    assert (solution.answer, solution.ended_by) == ("19", "final")
    assert model.requests[0].temperature == 1.1


def test_a_folder_of_agents_is_a_team(tmp_path):
    for name in ("Ann", "Bo"):
        (tmp_path / f"{name}.md").write_text(f"---\nname: {name}\n---\nYou help.")
    assert solved(scripted("To: Bo\nWell?", "Final answer: 19"), team=tmp_path).messages[-1].sender == "Bo"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no team"),
        ("members: []", "at least one member"),
        (TEAM.replace("Critic", "poet"), 'same name, "Poet" and "poet"'),
        (TEAM.replace("1.1", "hot"), 'temperature of member 1 is "hot"'),
        (TEAM.replace("instructions", "orders"), 'member 1 has an unknown field "orders"'),
        (TEAM.replace("- name: Critic", "- model: smol"), 'member 2 has no "name"'),
        (
            TEAM.replace("- name: Critic", "  name: Critic"),
            "line 6: this is not valid YAML: name is given twice",
        ),
        (TEAM.replace("You write", "Poet:"), "line 4"),
        (TEAM.replace("calculator", "abacus"), 'unknown tool "abacus"'),
        pytest.param("- " * 2000, "nested too deeply", id="nested"),
    ],
)
def test_a_malformed_team_file_gets_one_message(cli, tmp_path, content, cause):
    (file := tmp_path / "team.yaml").write_text(content)
    failed = cli("solve", "Why?", "--team", file, "--model", "scripted")
    assert failed.returncode == 2
    assert cause in failed.stderr and "team.yaml" in failed.stderr and "Traceback" not in failed.stderr


@pytest.mark.parametrize("broken", [TEAM.replace("Critic", "Poet"), f"{TEAM}    model: missing.gguf"])
def test_a_run_resumes_once_its_team_file_is_mended(cli, tmp_path, broken):
    (file := tmp_path / "team.yaml").write_text(broken)
    assert cli("solve", "Why?", "--team", file, "--model", "scripted").returncode
    file.write_text(TEAM)
    [stored] = json.loads(cli("runs", "list", "--json").stdout)
    assert json.loads(cli("runs", "resume", stored["run_id"], "--json").stdout)["result"]["answer"]


@pytest.mark.real
def test_a_real_model_solves_a_word_problem():
    problem = "Ann has 4312 pens. Bo has 1275 pens. How many more pens does Ann have than Bo?"
    assert run(solve, {"problem": problem, "max_tokens": 50}, model="smol", seed=1).result.answer == "3037"
