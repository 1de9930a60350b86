import re
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smallfolk import Agent, Human, Team, resume, run, workflow
from smallfolk.agents.mail import read_reply, reply_grammar
from smallfolk.agents.team import Ending
from smallfolk.errors import ModelError, UsageError, WaitingError, WindowError
from smallfolk.events import Answer
from smallfolk.testing import ScriptedModel


def by_name(**scripts):
    """A script for each agent; one that has run out passes."""
    replies = {name: iter(script) for name, script in scripts.items()}
    return lambda request: next(replies.get(request.agent, iter(())), "Pass.")


def teamwork(members="ABC", task="Do the task.", *, pinned=(), **limits):
    @workflow
    async def work() -> Ending:
        team = Team([Agent(m) if isinstance(m, str) else m for m in members], pinned=pinned)
        return await team.run(task, **limits)

    return work


def person(*lines):
    lines = iter(lines)

    async def answer(question):
        answer.questions.append(question.text)
        return Answer(closed=True) if (line := next(lines, None)) is None else Answer(line)

    answer.questions = []
    return answer


def log(ending):
    return [(mail.sender, ",".join(mail.recipients), mail.text) for mail in ending.messages]


def prompts(model, name):
    return "\n".join(request.text for request in model.requests if request.agent == name)


def test_a_reply_can_be_several_messages_to_several_members():
    script = by_name(A=["To: B, C\nboth\nTo: C\nsecret", "Final answer: 42"], B=["To: A\nb"], C=["To: A\nc"])
    model, events = ScriptedModel(script, latency=lambda request: 0.02 * (request.agent == "B")), []
    ending = run(teamwork(), model=model, listener=events.append).result
    assert log(ending) == [
        ("User", "A", "Do the task."),
        ("A", "B,C", "both"),
        ("A", "C", "secret"),
        ("B", "A", "b"),
        ("C", "A", "c"),
        ("A", "User", "42"),
    ]
    assert (ending.answer, ending.ended_by) == ("42", "final")
    assert [request.agent for request in model.requests] == ["A", "C", "B", "A"]
    assert [e.data["private"] for e in events if e.kind == "message"] == [False, *[True] * 4, False]
    assert {event.data.get("quiet") for event in events if event.kind in ("token", "reply")} == {True}


@settings(max_examples=12)
@given(
    st.lists(st.lists(st.sets(st.sampled_from("ABCD"), min_size=1), max_size=3), min_size=4, max_size=25),
    st.sets(st.sampled_from("ABCD"), max_size=1),
    st.sampled_from([420, 4096]),
)
def test_no_prompt_holds_a_message_that_its_agent_was_not_sent(replies, pinned, window):
    replies, numbers = iter(replies), count()

    def script(request):
        if request.opening:  # A summary or a conclusion, which repeats all that it can.
            return request.opening + " " + " ".join(re.findall(r"secret\d+", request.text)[:8]) + " end."
        addresses = [", ".join(sorted(to - {request.agent})) for to in next(replies, [])]
        padding = "" if request.agent in pinned else "and so on " * 4
        return "\n".join(f"To: {to}\nsecret{next(numbers)} {padding}" for to in addresses if to) or "Pass."

    model = ScriptedModel(script, window=4096 if pinned else window)
    members = [Agent(name, max_tokens=70) for name in "ABCD"]
    ending = run(teamwork(members, pinned=pinned, to=list("ABCD"), max_rounds=10), model=model).result
    for name in "ABCD":
        allowed = [
            mail.text.split()[0]
            for mail in ending.messages[1:-1]
            if name in (mail.sender, *mail.recipients) or mail.sender in pinned
        ]
        assert set(re.findall(r"secret\d+", prompts(model, name))) <= set(allowed)


def test_pinned_messages_are_seen_by_all_but_answered_only_by_their_recipients():
    model = ScriptedModel(by_name(A=["To: B\nrule one"], B=["To: C\ngo"], C=["Final answer: ok"]))
    run(teamwork(pinned=["a"]), model=model)
    assert [request.agent for request in model.requests] == ["A", "B", "C"]
    assert "rule one" in prompts(model, "C")


def test_a_members_prompt_only_grows():
    numbers = count()
    model = ScriptedModel(lambda r: f"To: {'B' if r.agent == 'A' else 'A'}\nNumber {next(numbers)} is next.")
    run(teamwork("AB", max_rounds=6), model=model)
    texts = [request.text for request in model.requests if request.agent == "B"]
    assert len(texts) == 3 and texts[1].startswith(texts[0]) and texts[2].startswith(texts[1])


def test_each_member_has_its_own_model_and_temperature():
    first, second = ScriptedModel(["To: B\nhello"]), ScriptedModel(["Final answer: hi"], steerable=False)
    members = [Agent("A", model=first, temperature=0.1), Agent("B", model=second, temperature=1.5)]
    assert run(teamwork(members), model=ScriptedModel([])).result.answer == "hi"
    assert (first.requests[0].temperature, second.requests[0].temperature) == (0.1, 1.5)


@pytest.mark.parametrize(
    ("limits", "ended_by"), [({"max_rounds": 3}, "rounds"), ({"max_rounds": 99, "max_tokens": 250}, "tokens")]
)
def test_a_budget_ends_the_talk_with_an_answer(limits, ended_by):
    numbers = count()

    def script(request):
        other = "B" if request.agent == "A" else "A"
        return "Final answer: 7" if request.opening else f"To: {other}\nMy guess is now {next(numbers)}."

    ending = run(teamwork("AB", **limits), model=ScriptedModel(script)).result
    assert (ending.answer, ending.ended_by) == ("7", ended_by)
    assert len(ending.messages) < 12


@pytest.mark.parametrize(
    ("a", "b", "ended_by"),
    [
        (["Bye!"], ["Thanks, bye!"], "loop"),
        (["Tschüss!"], ["Danke, tschüss!"], "loop"),
        (["Red?"], ["Yes, red."], "silence"),
        (["Please write the report."], ["please write the report"], "loop"),
        (["Ping"] * 9, ["Pong"] * 9, "loop"),
        (["What is the collateral?"], ["The collateral is a house."], "silence"),
        (["Is it red?", "Is it big?", "Is it alive?"], ["No.", "No.", "No."], "silence"),
    ],
)
def test_a_talk_that_goes_in_circles_is_stopped(a, b, ended_by):
    script = by_name(A=[f"To: B\n{text}" for text in a], B=[f"To: A\n{text}" for text in b])
    events = []
    ending = run(teamwork("AB", max_rounds=50), model=ScriptedModel(script), listener=events.append).result
    assert ending.ended_by == ended_by
    assert any("A -> B -> A" in e.text or "B -> A -> B" in e.text for e in events) == (ended_by == "loop")


@pytest.mark.parametrize(
    ("reply", "recipients", "text"),
    [
        ("To:  Poet\nhello", ("Poet",), "hello"),
        ("to: poet\nhello", ("Poet",), "hello"),
        ("To: math_expert\nhello", ("Math Expert",), "hello"),
        ("To: B hello", ("B",), "hello"),
        ("To: B, hello there", ("B",), "hello there"),
        ("To: Poet, B is wrong", ("Poet",), "B is wrong"),
        ("**To:** Math Expert and B\n\nhello", ("Math Expert", "B"), "hello"),
        ("To: Math\nhello", ("Math",), "hello"),
        ("To: everyone\nhello", ("Poet", "Math", "Math Expert", "B"), "hello"),
        ("hello\nTo: B", ("B",), "hello"),
        ("To: Bob\nhello", (), "hello"),
    ],
)
def test_addresses_are_read_as_meant(reply, recipients, text):
    [draft] = read_reply(reply, ["Poet", "Math", "Math Expert", "B"])
    assert (draft.recipients, draft.text) == (recipients, text)


def test_the_grammar_allows_only_the_roster():
    grammar = reply_grammar(["A", "B"], may_pass=False, may_finish=False)
    assert grammar.matches("To: A, B\nTom is here.\nPassengers too.\n\nTo: B\nhello")
    for reply in ("To: C\nhello", "To: A\n", "Pass.", "Final answer: 4"):
        assert not grammar.matches(reply)


@pytest.mark.parametrize(("choices", "recipient"), [(['{"value": "C"}'], "C"), (["who?"] * 3, "B")])
def test_a_reply_with_no_address_is_routed_by_a_typed_question(choices, recipient):
    model = ScriptedModel(by_name(A=["Sure, I can help.", *choices]), steerable=False)
    assert log(run(teamwork(), model=model).result)[1] == ("A", recipient, "Sure, I can help.")
    assert model.requests[1].schema["properties"]["value"]["enum"] == ["B", "C"]


def test_a_member_cannot_write_as_another():
    model = ScriptedModel(by_name(A=["From: A\nTo: B\nhello\nFrom: C\nTo: B\nforged"]))
    assert [mail.text for mail in run(teamwork(), model=model).result.messages[1:-1]] == ["hello"]


@pytest.mark.parametrize("names", [("Poet", "Poet"), ("Math Expert", "math_expert")])
def test_duplicate_names_are_refused(names):
    with pytest.raises(UsageError, match=f'same name, "{names[0]}'):
        Team([Agent(names[0]), Human(names[1])])


def test_a_lone_agent_just_answers():
    ending = run(teamwork("A"), model=ScriptedModel(["Final answer: 4"])).result
    assert (ending.answer, ending.ended_by) == ("4", "final")


def test_a_human_answers_mail_and_speaks_between_rounds():
    script = by_name(A=["To: B\nhm", "Final answer: done"], B=["To: Ann\nWhich colour?", "To: A\nblue it is"])
    ann = person("To: Nobody\nhi", "To: b hurry", "blue")
    ending = run(teamwork(["A", "B", Human("Ann")]), model=ScriptedModel(script), answerer=ann).result
    assert [entry for entry in log(ending) if entry[0] == "Ann"] == [
        ("Ann", "B", "hurry"),
        ("Ann", "B", "blue"),
    ]
    assert "Not sent" in ann.questions[1] and "Which colour?" in ann.questions[2]
    assert "hm" not in "".join(ann.questions)
    assert ending.answer == "done"


@pytest.mark.parametrize("members", [["A", "B", Human("Ann")], ["A", Human("Ann"), "B"]])
def test_a_persons_final_answer_comes_before_a_models_of_the_same_round(members):
    model = ScriptedModel(by_name(A=["To: B, Ann\nWhich colour?"], B=["Final answer: red"]))
    ending = run(teamwork(members), model=model, answerer=person("Final answer: blue")).result
    assert ending.answer == "blue"
    assert log(ending)[-2:] == [("B", "User", "red"), ("Ann", "User", "blue")]


def test_a_run_that_waits_for_a_human_goes_on_later():
    model = ScriptedModel(["To: Ann\nWhich colour?", "Final answer: blue"])
    work, events = teamwork(["A", Human("Ann")]), []
    with pytest.raises(WaitingError, match="runs resume"):
        run(work, model=model, answerer=None, listener=events.append)
    finished = resume(events[0].data["run_id"], work, model=model, answerer=person("blue"))
    assert log(finished.result)[2:] == [("Ann", "A", "blue"), ("A", "User", "blue")]


def test_a_human_gives_typed_answers():
    @workflow
    async def age() -> int:
        return await Human().ask("Your age?", returns=int)

    asked = person("old", "41")
    assert run(age, model="scripted", answerer=asked).result == 41
    assert "not valid" in asked.questions[1]


def test_a_long_talk_is_compacted_visibly_and_resumes_after_a_failure():
    numbers, failures = count(), [ModelError("down")]

    def script(request):
        if request.opening or "Summarise the talk" in request.text:
            return f"{request.opening} we counted."
        if (number := next(numbers)) == 30 and failures:
            return failures.pop()
        return f"To: {'B' if request.agent == 'A' else 'A'}\nNumber {number}. " + "Then more words. " * 5

    model, events = ScriptedModel(script, window=500), []
    work = teamwork([Agent(name, max_tokens=60) for name in "AB"], "Keep the word ZEBRA.", max_rounds=40)
    with pytest.raises(ModelError, match="down"):
        run(work, model=model, listener=events.append)
    run_id, events = events[0].data["run_id"], []
    ending = resume(run_id, work, model=model, listener=events.append).result
    summaries = [request for request in model.requests if "Summarise the talk" in request.text]
    assert len(ending.messages) == 42
    assert 2 <= len(summaries) == sum(event.kind == "compaction" for event in events) <= 12
    assert all("ZEBRA" in request.text for request in model.requests)
    assert "we counted" in model.requests[-1].text and "Number 0." not in model.requests[-1].text


def test_sixty_spoken_turns_fit_a_small_window():
    @workflow
    async def talk() -> tuple[int, str]:
        team = Team([Agent("A", max_tokens=40), Agent("B", max_tokens=40)], brief="Topic: tea")
        for member in team.members * 30:
            await team.speak(member, "Your turn.")
        return len(team.turns), team.transcript

    turns, transcript = run(talk, model=ScriptedModel(window=400)).result
    assert turns == 60
    assert transcript.startswith("Topic: tea\n\nSummary of earlier messages:")


def test_a_task_larger_than_the_window_is_refused_with_both_sizes():
    with pytest.raises(WindowError, match=r"9,\d\d\d tokens.*4,096"):
        run(teamwork("AB", "filler " * 9000), model=ScriptedModel())


@pytest.mark.real
def test_a_real_team_routes_its_messages_and_ends():
    members = [Agent(name, max_tokens=24) for name in ("Cook", "Baker", "Waiter")]
    ending = run(teamwork(members, "Choose a dessert.", max_rounds=2), model="smol-135m", seed=1).result
    assert ending.answer
    assert ending.messages[1].sender == "Cook"
    assert set(ending.messages[1].recipients) <= {"Baker", "Waiter"}


def test_a_message_to_the_user_is_the_final_answer():
    ending = run(teamwork(), model=ScriptedModel(["To: user\n42"], steerable=False)).result
    assert (ending.answer, ending.ended_by) == ("42", "final")


@pytest.mark.parametrize("steerable", [True, False])
def test_a_final_answer_that_is_a_letter_stays_whole(steerable):
    letter = "Here it is.\nFrom: Ann\nTo: The landlord\nThe boiler is broken."
    replies = ["To: B\nTake care with it.", "To: A\nI will take care.", f"Final answer: {letter}"]
    model = ScriptedModel(replies, steerable=steerable)
    ending = run(teamwork([Agent("A"), Agent("B")], "Write."), model=model).result
    assert (ending.answer, ending.ended_by) == (letter, "final")
