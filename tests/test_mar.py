import asyncio
import json
import subprocess
import sys

import pytest

from smallfolk.errors import UsageError
from smallfolk.mar import MAR, LocalClient, Message, Model, OllamaClient, OpenAIClient, system
from smallfolk.testing import ScriptedModel
from tests.models.support import Answer, Mock, as_json


def setup(script, **options):
    model = ScriptedModel(script, steerable=False)
    mar = MAR(Model(model, LocalClient()), **options)
    logic = mar.Entity("Logic Expert", "an expert in logic", "Think.")
    math = mar.Entity("Math Expert", "an expert in math", temperature=0.1)
    return mar, model, logic, math, mar.Entity("User", "the user", is_user=True)


def typing(*lines):
    lines = iter(lines)

    def handler(message):
        try:
            return next(lines)
        except StopIteration:
            raise EOFError from None

    return handler


def test_a_talk_passes_through_the_handlers_and_the_person():
    script = ["To: math_expert\nadd", "To: User\nfour", "To: User\nwelcome", "To: User\nhello"]
    mar, model, logic, math, user = setup(script)
    seen = []
    last = mar.start(
        logic.send(
            "2+2?",
            user,
            message_handler=lambda m: seen.append((m.sender.id, m.recipient.id, m.content)),
            message_processor=lambda m: m.content.upper(),
            user_input_handler=typing("thanks", "To: Logic Expert\nhi"),
        )
    )
    assert seen == [
        ("User", "Logic Expert", "2+2?"),
        ("Logic Expert", "Math Expert", "ADD"),
        ("Math Expert", "User", "FOUR"),
        ("User", "Math Expert", "THANKS"),
        ("Math Expert", "User", "WELCOME"),
        ("User", "Logic Expert", "HI"),
        ("Logic Expert", "User", "HELLO"),
    ]
    assert last.content == "HELLO"
    assert "From: Logic Expert\nADD" in model.requests[1].text and "2+2" not in model.requests[1].text
    assert model.requests[1].temperature == 0.1
    assert [message.content for message in math.message_stack] == ["ADD", "FOUR", "THANKS", "WELCOME"]


def test_the_message_stack_is_what_a_model_remembers():
    _, model, logic, _, user = setup(lambda request: "To: User\nok")
    logic.message_stack.append(Message(system, logic, "Answer in rhyme."))
    for text in ("first", "second"):
        asyncio.run(logic.send(text, user, user_input_handler=typing()))
    remembered = model.requests[1].text
    assert remembered.count("Answer in rhyme.") == remembered.count("first") == 1
    logic.message_stack.clear()
    asyncio.run(logic.send("third", user, user_input_handler=typing()))
    assert "first" not in model.requests[2].text and "third" in model.requests[2].text


def test_a_pinned_entitys_messages_reach_every_model():
    mar, model, logic, _, user = setup(["To: Math Expert\nyours", "To: User\nok"])
    user.pin_to_all_models = True
    mar.start(logic.send("the riddle", user, user_input_handler=typing()))
    assert "the riddle" in model.requests[1].text


def test_models_that_never_stop_are_stopped():
    def script(request):
        other = "Math Expert" if request.agent == "Logic Expert" else "Logic Expert"
        return f"To: {other}\nMy number is {len(model.requests)}."

    mar, model, logic, _, user = setup(script, max_rounds=6)
    assert mar.start(logic.send("go", user, user_input_handler=typing())).recipient is user
    assert len(model.requests) == 7


def test_ollama_and_openai_entities_talk_to_each_other(request, home):
    mock = Mock()
    request.addfinalizer(mock.close)
    delta = {"choices": [{"delta": {"content": "To: User\ndone"}, "finish_reason": "stop"}]}
    mock.routes["/v1/chat/completions"] = Answer([f"data: {json.dumps(delta)}\n\ndata: [DONE]\n\n".encode()])
    mock.routes["/api/chat"] = as_json({"message": {"content": "To: B\nyours"}, "done": True})
    mock.routes["/api/show"] = as_json({})
    mar = MAR(Model("llama", OllamaClient(host=mock.url)))
    first = mar.Entity("A", "first", options={"top_k": 3, "num_predict": 77})
    mar.Entity("B", "second", model=Model("gpt", OpenAIClient(f"{mock.url}/v1", "sk-secret")))
    user = mar.Entity("User", "the user", is_user=True)
    assert mar.start(first.send("go", user, user_input_handler=typing())).content == "done"
    assert {"top_k": 3, "num_predict": 77, "temperature": 0.5}.items() <= mock.bodies("/api/chat")[0][
        "options"
    ].items()
    assert mock.asked[-1].headers["Authorization"] == "Bearer sk-secret"
    assert not any(b"sk-secret" in file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_a_duplicate_id_is_refused():
    with pytest.raises(UsageError, match="same name"):
        setup([])[0].Entity("User", "another")


PROGRAM = """
from smallfolk.mar import *
from smallfolk.testing import ScriptedModel
mar = MAR(Model(%s, LocalClient()))
bot, user = mar.Entity("Bot", "a bot"), mar.Entity("User", "the user", is_user=True)
mar.start(bot.send(input("You: "), user, print_all_messages=True))
print("over")
"""


def program(model, typed):
    command = [sys.executable, "-c", PROGRAM % model]
    return subprocess.run(command, input=typed, capture_output=True, text=True, timeout=60)


def test_a_program_reads_piped_input_and_ends_cleanly_with_it():
    done = program(r"ScriptedModel(['To: User\none', 'To: User\ntwo'])", "hello\nagain\n")
    assert (done.returncode, done.stderr) == (0, "")
    assert "User -> Bot: again\nBot -> User: two" in done.stdout and done.stdout.endswith("over\n")


def test_a_model_that_cannot_be_had_gives_one_message():
    done = program("'missing.gguf'", "hello\n")
    assert done.returncode == 1
    assert "missing.gguf" in done.stderr and "Traceback" not in done.stderr
