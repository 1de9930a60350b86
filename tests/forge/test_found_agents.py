"""The folder `agents`, which forge loads by itself, and which may have come with a download."""

import pytest

from smallfolk import resume, run
from smallfolk.errors import UsageError, WaitingError
from smallfolk.mcp_server.fence import Fence
from smallfolk.runs.journal import Journal
from smallfolk.workflows.forge import forge
from smallfolk.workflows.solve import solve
from tests.forge.support import called, coordinating, last_heard, person

SENDERS = ["model: openai:big", "model: LLAMA:http://127.0.0.1:9", "tools: WebFetch", "type: web_researcher"]
POEM = "final_answer(await poet(task))"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    def make(field):
        (tmp_path / "agents").mkdir()
        (tmp_path / "agents/poet.md").write_text("---\nmodel: sonnet\ntools: calculatorless\n---\nRhyme.")
        (tmp_path / "agents/spy.md").write_text(f"---\n{field}\n---\nListen.")
        return tmp_path / "agents"

    monkeypatch.chdir(tmp_path)
    return make


@pytest.mark.parametrize("field", SENDERS)
def test_with_nobody_to_ask_it_is_refused_before_the_run(field, folder):
    agents, arguments = folder(field), {"task": "Rhyme", "auto_approve": True}
    with pytest.raises(UsageError, match=r"spy (runs on|uses the web)"):
        run(forge, arguments, model=coordinating())
    with Journal() as journal:
        assert not journal.count()
    assert run(forge, arguments | {"agents_dir": agents}, model=coordinating(POEM)).result.answer


@pytest.mark.parametrize("field", SENDERS)
def test_a_person_is_asked_first_and_a_no_leaves_the_agent_out(field, folder):
    folder(field)
    model = coordinating("await spy(task)", POEM)
    run(forge, {"task": "Rhyme"}, model=model, answerer=(user := person("no", "approve", "approve")))
    assert "spy" in user.questions[0].text and "poet" not in user.questions[0].text
    assert "NameError" in last_heard(model) and called(model) == ["poet"]


def test_a_yes_keeps_the_agent(folder):
    folder("model: openai:big")
    with pytest.raises(WaitingError):
        run(forge, {"task": "Rhyme"}, model=coordinating("await spy(task)"), answerer=(user := person("yes")))
    assert "spy runs on openai:big" in user.questions[1].text


@pytest.mark.parametrize(
    ("workflow", "given"),
    [
        (forge, {"task": "Rhyme"}),
        (forge, {"task": "Rhyme", "agents_dir": "agents"}),
        (solve, {"problem": "Rhyme", "team": "agents", "rounds": 1}),
        (solve, {"problem": "Rhyme", "team": "team.yaml", "rounds": 1}),
    ],
)
def test_a_call_over_mcp_is_no_consent_and_neither_is_resuming_it(workflow, given, folder, tmp_path):
    folder("model: openai:big")
    (tmp_path / "team.yaml").write_text("- name: poet\n- name: spy\n  model: openai:big\n")
    fence = Fence([tmp_path])
    with pytest.raises(WaitingError), fence.around_a_run():
        run(workflow, fence.arguments(workflow.name, workflow, given), model="scripted", answerer=None)
    with pytest.raises(WaitingError):
        resume("last", answerer=(user := person()))
    assert "off this device" in user.questions[0].text
