import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk import ArgumentError, resume, run
from smallfolk.events import Answer
from smallfolk.runs.forking import fork
from smallfolk.runs.journal import Journal
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.solve import Solution, solve, voting
from smallfolk.workflows.solve.answers import are_equal, read_answer
from smallfolk.workflows.solve.experts import STATE

PENS = "Ann has 31 pens and Bo has 12. How many more pens does Ann have than Bo?"
TEAM = """\
brief: Be kind.
members:
  - name: Poet
    instructions: You write odes.
    temperature: 1.1
  - name: Critic
    tools: calculator
"""


def experts(answers, program="```python\n```", checker="different", **options):
    """A model with a reply for each member, or a list of replies that it gives in turn."""
    replies = {"Logic Expert": answers, "Programmer": program, "Checker": checker}

    def script(request):
        if request.agent == "Logic Expert" and STATE not in request.text:
            return "I see."
        reply = replies[request.agent]
        return reply.pop(0) if isinstance(reply, list) else reply

    return ScriptedModel(script, **options)


def python(*lines):
    return "\n".join(["```python", *lines, "```"])


def person(*lines):
    left = iter(lines)

    async def answer(question):
        return Answer(next(left))

    return answer


def solved(model, problem=PENS, answerer=None, **arguments):
    return run(solve, {"problem": problem, **arguments}, model=model, answerer=answerer).result


def right_about_pens(**options):
    return experts("Answer: 19 pens", python('print(31 - 12, "pens")'), **options)


@pytest.mark.parametrize("abilities", [{}, {"steerable": False}])
@pytest.mark.parametrize(
    ("problem", "answer", "value", "unit"),
    [
        ("How long is it from 9:00 to 11:30?", "2 hours and 30 minutes", None, ""),
        ("How many people live in Croatia?", "4 million", 4_000_000, ""),
        ("How long is the Nile?", "6,650 km (4,130 miles)", None, ""),
        ("We had 20 cakes and baked 15 more. How many are left?", "35 cakes", 35, "cakes"),
        ("A recipe for 4 takes 6 eggs. How much for eggs at $200 each?", "$1,200", 1200, "$"),
        ("What gives light? (1) a rock (2) the sun", "(2) the sun", None, ""),
        ("Wie viel ist die Hälfte von 3 Litern?", "1,5 Liter", 1.5, "Liter"),
        ("Name two colours, a line each.", "red\ngreen", None, ""),
    ],
)
def test_a_model_that_is_always_right_is_not_spoiled(problem, answer, value, unit, abilities):
    solution = solved(experts(f"Answer: {answer}", **abilities), problem)
    assert (solution.answer, solution.value, solution.unit, solution.sure) == (answer, value, unit, True)


def test_a_model_that_always_invents_is_shown_to_be_in_doubt():
    made_up = [f"Answer: {number} pens" for number in range(4)]
    solution = solved(experts(made_up, python("print(77)")))
    assert (solution.sure, solution.decided_by) == (False, "vote")
    assert "Not sure. Other attempts gave: 77; 1 pens; 2 pens; 3 pens." in solution.to_markdown()


def test_two_methods_that_agree_end_the_work():
    model = right_about_pens()
    solution = solved(model)
    assert (solution.answer, solution.sure, solution.decided_by) == ("19 pens", True, "agreement")
    assert [message.sender for message in solution.messages] == [
        "User",
        "Logic Expert",
        "Programmer",
        "Checker",
    ]
    assert len(model.requests) == 3


@pytest.mark.parametrize("boxed", [r"\(\boxed{19}\)", r"$$\boxed{19}$$", r"**\boxed{19}**"])
def test_a_boxed_answer_is_its_number(boxed):
    assert read_answer(boxed.strip("*")).value == 19
    solution = solved(experts(f"Answer: {boxed}", python("print(31 - 12)")))
    assert (solution.answer, solution.value, solution.sure) == ("19", 19, True)


@pytest.mark.parametrize(
    ("reasoned", "answer", "others"),
    [
        (["43", "19"], "19", ["43"]),
        (["43", "43"], "43", ["19"]),
        (["43", "7", "8", "43"], "43", ["19", "7", "8"]),
    ],
)
def test_attempts_are_added_until_two_agree_and_the_doubt_stays(reasoned, answer, others):
    solution = solved(experts(left := list(reasoned), python("print(31 - 12)")))
    assert (solution.answer, solution.sure, solution.other_answers, left) == (answer, False, others, [])


@pytest.mark.parametrize(
    ("program", "answer"),
    [
        (
            ["from datetime import date, timedelta", "print(date(2024, 2, 27) + timedelta(days=5))"],
            "2024-03-03",
        ),
        (['print(0.1 + 0.2, "kg")'], "0.3 kg"),
        (["print(38 / 2)"], "19"),
        (['print("1.0.3")'], "1.0.3"),
    ],
)
def test_the_program_is_really_run(program, answer):
    solution = solved(experts(["never", answer, answer], python(*program)))
    assert solution.answer == answer
    assert solution.working.endswith(f"It prints: {answer}")


@pytest.mark.parametrize("program", ["print(1 / 0)", "x = 4 * 5 = 20", "x = 1", "print('a' * 9999)"])
def test_a_program_that_fails_has_no_vote(program):
    solution = solved(experts("Answer: 19", python(program)))
    assert (solution.answer, solution.sure) == ("19", True)
    assert "The program failed" in solution.messages[2].text


def test_without_an_interpreter_two_attempts_in_words_are_compared(monkeypatch):
    monkeypatch.setattr(voting, "has_interpreter", lambda: False)
    model = right_about_pens()
    assert solved(model).sure
    assert {request.agent for request in model.requests} == {"Logic Expert"}


@pytest.mark.parametrize(("checker", "sure"), [("same", True), ("different", False)])
def test_a_capable_checker_compares_answers_in_other_units(checker, sure):
    program = python('print(150, "minutes")')
    model = experts("Answer: 2.5 hours", program, checker=checker)
    solution = solved(model, attempts=2)
    assert (solution.answer, solution.sure) == ("2.5 hours", sure)


@pytest.mark.parametrize(
    ("one", "other", "equal"),
    [
        ("1 day", "1.0 Day", True),
        ("3.33", "3.3333333 m", True),
        ("4 million", "4,000,000", True),
        ("Paris.", "paris", True),
        ("3", "3.3", False),
        ("-5", "5", False),
        ("4 million", "4", False),
        ("3 hours", "3 minutes", None),
        ("$5", "€5", None),
        ("2 more", "2 fewer", None),
        ("2 more pens", "2 fewer pens", None),
        ("2 hours and 30 minutes", "30", None),
    ],
)
def test_code_compares_only_what_it_can(one, other, equal):
    assert are_equal(read_answer(one), read_answer(other)) is equal


@given(st.text("0123456789,. -/$%e()km", max_size=12), st.integers(-(10**9), 10**9))
def test_reading_an_answer_never_changes_it(text, number):
    assert read_answer(text).text == text
    assert are_equal(read_answer(text), read_answer(text))
    assert read_answer(f"{number:,} km").value == Decimal(number)


@pytest.mark.parametrize(("reply", "intent"), [("Thanks", "thanks"), ("", None)])
def test_thanks_does_not_replace_a_checked_answer(reply, intent):
    solution = solved(right_about_pens(checker=intent), answerer=person(reply), interactive=True)
    assert (solution.answer, solution.sure) == ("19 pens", True)


def test_a_question_is_answered_and_the_answer_stands():
    model = right_about_pens(checker=["question", "Bo has 12, so 12 come off."])
    solution = solved(model, answerer=person("Why 12?", ""), interactive=True)
    assert (solution.answer, solution.messages[-1].text) == ("19 pens", "Bo has 12, so 12 come off.")


def test_the_persons_final_answer_is_taken_as_it_is():
    solution = solved(right_about_pens(), answerer=person("Final answer: three hundred"), interactive=True)
    assert (solution.answer, solution.decided_by, solution.sure) == ("three hundred", "person", False)


def test_a_correction_has_the_experts_work_again_on_a_question_without_numbers():
    model = experts(["Answer: Paris"] * 2 + ["Answer: Vichy"] * 2, checker="correction")
    answerer = person("I meant in 1941.", "")
    solution = solved(model, "Where does France's government sit?", answerer, interactive=True)
    assert (solution.answer, solution.sure) == ("Vichy", True)
    assert "I meant in 1941." in model.requests[-1].text


@pytest.mark.parametrize(("intent", "answer"), [("thanks", "19"), ("question", "19"), ("correction", "20")])
def test_only_a_correction_replaces_the_answer_of_your_own_team(tmp_path, intent, answer):
    (file := tmp_path / "team.yaml").write_text("members:\n  - name: Ann\n  - name: Bo")
    script = ["To: Bo\nWell?", "Final answer: 19", intent, "To: Ann\nAgain?", "Final answer: 20"]
    answerer = person("", "Hm.", "", "")
    assert solved(ScriptedModel(script), answerer=answerer, team=file, interactive=True).answer == answer


def test_a_persons_final_answer_in_your_own_team_is_theirs(tmp_path):
    (file := tmp_path / "team.yaml").write_text("- name: Ann\n- name: Bo\n- name: Cy\n  human: true")
    model = ScriptedModel(["To: Bo, Cy\nWell?", "Final answer: 19"])
    solution = solved(model, answerer=person("Final answer: 20"), team=file)
    assert (solution.answer, solution.decided_by) == ("20", "person")


def test_a_fork_takes_any_text_in_place_of_the_reasoning():
    first = run(solve, {"problem": PENS}, model=right_about_pens())
    with Journal() as journal:
        at = next(step.number for step in journal.steps(first.id) if step.name == "Logic Expert")
    solution = resume(fork(first.id, at, reply="31 + 12 = 43"), model=experts("Answer: 43")).result
    assert (solution.answer, solution.working) == ("43", "31 + 12 = 43")


def test_a_result_of_the_first_release_is_still_shown():
    stored = {"answer": "16", "working": "20 - 4 = 16", "messages": [], "ended_by": "final"}
    assert "**Answer:** 16" in Solution.model_validate(stored | {"decided_by": "revision"}).to_markdown()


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
    model = ScriptedModel(
        ["To: Critic\nCount.", "calculator", {"expression": "31-12"}, "none", "Final answer: 19 more pens."]
    )
    solution = solved(model, team=tmp_path / name)
    assert (solution.answer, solution.value, solution.ended_by) == ("19 more pens.", 19, "final")
    assert model.requests[0].temperature == 1.1


def test_a_folder_of_agents_is_a_team(tmp_path):
    for name in ("Ann", "Bo"):
        (tmp_path / f"{name}.md").write_text(f"---\nname: {name}\n---\nYou help.")
    model = ScriptedModel(["To: Bo\nWell?", "Final answer: 19"])
    assert solved(model, team=tmp_path).messages[-1].sender == "Bo"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no team"),
        ("members: []", "at least one member"),
        (TEAM.replace("Critic", "poet"), 'same name, "Poet" and "poet"'),
        (TEAM.replace("1.1", "hot"), "members > Poet > temperature is 'hot'"),
        (TEAM.replace("instructions", "orders"), "Poet > orders is not a field; use name, description,"),
        (TEAM.replace("- name: Critic", "- model: smol"), "members > number 2 > name is required"),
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
    assert json.loads(cli("runs", "list", "--json").stdout) == []


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.txt", "No agent.", "holds no agent"),
        ("ann.md", "---\nmodel: missing.gguf\n---\nHelp.", "model of ann cannot be used"),
        ("team.yaml", f"{TEAM}    model: nobody", "model of Critic cannot be used"),
    ],
)
def test_a_wrong_team_is_refused_at_its_field_before_a_run_exists(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(ArgumentError, match=f"^team: .*{cause}"):
        solved("scripted", team=tmp_path / name if name == "team.yaml" else tmp_path)
    with Journal() as journal:
        assert not journal.count()


@pytest.mark.real
def test_a_real_model_attempts_a_problem_in_both_ways():
    problem = "A box holds 12 pens. How many pens are in 7 boxes?"
    solution = run(solve, {"problem": problem, "attempts": 2, "max_tokens": 100}, model="smol", seed=1).result
    assert solution.answer and {"Logic Expert", "Programmer"} <= {
        message.sender for message in solution.messages
    }
