"""The OpenAI-compatible endpoint, as the `openai` package and other clients use it."""

import json
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import openai
import pytest

from smallfolk.errors import ModelError
from smallfolk.library import Library
from smallfolk.testing import ScriptedModel
from smallfolk.web import endpoint
from tests.web.serving import OWN, Gated, serving

FLOWS = [f"{Path(__file__).with_name('chat_flows.py')}:{name}" for name in ("recite", "consult")]
FERRY, WHEN = "The ferry to Holm leaves at nine.", "When does the ferry to Holm leave?"


@contextmanager
def client_of(model=None):
    model = model or ScriptedModel()
    with serving(model, own=[*OWN, *FLOWS], default=model.name) as api:
        direct = openai.DefaultHttpxClient(trust_env=False)
        with openai.OpenAI(base_url=f"{api.root}/v1", api_key=api.token, http_client=direct) as client:
            yield client, api


def talk(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def ask(client, model, *texts, stream=False):
    reply = client.chat.completions.create(model=model, messages=talk(*texts), stream=stream)
    if stream:
        return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
    return reply.choices[0].message.content


@pytest.fixture
def island(tmp_path):
    (tmp_path / "ferry.txt").write_text(FERRY)
    with Library(collection="island") as library:
        library.add([tmp_path / "ferry.txt"])


def test_the_models_are_the_workflows_that_take_one_text_and_the_collections(island):
    with client_of() as (client, _):
        names = {model.id for model in client.models.list()}
    assert names >= {"research", "research:island", "solve", "debate", "corpse", "panel", "recite"}
    assert names.isdisjoint({"forge", "extract", "digest", "city", "interview", "relay", "chat"})


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_quotes_its_source_and_the_next_message_follows_it_up(island, stream, tmp_path):
    with client_of() as (client, api):
        first = ask(client, "research:island", WHEN, stream=stream)
        ask(client, "research:island", WHEN, first, "And back?", stream=stream)
        second, earlier = api.get("/runs").json()
        assert second["arguments"]["follow_up"] == earlier["run_id"]

        api.delete(f"/runs/{earlier['run_id']}").raise_for_status()
        ask(client, "research:island", WHEN, first, "And back?", stream=stream)
        assert api.until("last")["result"]["thread"] == []
    assert "ferry.txt" in first and FERRY in first and str(tmp_path) not in first
    assert not first.startswith("#")


def test_what_another_model_said_is_the_thread_of_a_follow_up(island):
    with client_of() as (client, api):
        ask(client, "research:island", "How do I get to Holm?", "By ferry.", "When does it leave?")
        (turn,) = api.until("last")["result"]["thread"]
    assert (turn["question"], turn["answer"]) == ("How do I get to Holm?", "By ferry.")


def test_a_talk_from_elsewhere_is_passed_on_and_a_reply_stays_text():
    parts = [{"type": "text", "text": "<b>Who?"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    messages = [{"role": "system", "content": "Be kind."}, *talk("Hi.", "Hello.", parts)]
    with client_of() as (client, _):
        reply = client.chat.completions.create(
            model="recite", messages=messages, temperature=2, extra_body={"chat_id": 7}
        )
    assert reply.choices[0].message.content.startswith("Hi. Hello. | \\<b>Who?\n\n— recite, run ")
    assert reply.usage.total_tokens > reply.usage.prompt_tokens > 0


def test_a_request_for_a_title_starts_no_run():
    chore = "### Task:\nGenerate a title.\n" + "Long talk. " * 200
    with client_of(ScriptedModel(['{"title": "Ferries"}'])) as (client, api):
        assert ask(client, "research", chore) == '{"title": "Ferries"}'
        assert api.get("/runs").json() == []


def test_slips_get_errors_in_openais_form():
    with client_of() as (client, api):
        with pytest.raises(openai.AuthenticationError) as refused:
            client.with_options(api_key="wrong").models.list()
        assert refused.value.code == "invalid_api_key"
        with pytest.raises(openai.NotFoundError, match="Choose from: research"):
            ask(client, "research:nowhere", WHEN)
        for texts in ([], ["?"], ["x" * 5000], [WHEN, "At nine."]):
            with pytest.raises(openai.BadRequestError):
                ask(client, "research", *texts)
        assert api.post(f"{api.root}/v1/chat/completions", content="{").json()["error"]["message"]
        assert api.get("/runs").json() == []


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_run_is_an_error_that_is_not_sent_again(stream):
    with client_of(ScriptedModel(lambda _: ModelError("It broke."))) as (client, api):
        with pytest.raises(openai.APIError, match="It broke"):
            ask(client, "recite", "Hi.", stream=stream)
        assert len(api.get("/runs").json()) == 1


def test_a_run_that_asks_the_person_goes_on_on_the_page():
    with client_of() as (client, api):
        assert "Answer it on smallfolk's page" in ask(client, "consult", "Tea?")
        assert api.until("last", lambda run: run["question"])["question"]["text"] == "Tea?"


@pytest.mark.parametrize("stream", [False, True])
def test_a_slow_answer_is_kept_alive_and_stops_when_its_client_hangs_up(stream, monkeypatch):
    monkeypatch.setattr(endpoint, "KEEP_ALIVE_SECONDS", 0.02)
    with client_of(model := Gated()) as (client, api):
        asked = {"model": "recite", "messages": talk("Hi."), "stream": stream}
        with api.stream("POST", f"{api.root}/v1/chat/completions", json=asked) as response:
            for count, _ in enumerate(response.iter_bytes()):
                if count > 2 and model.requests:
                    break
        assert api.until("last")["status"] == "interrupted"
        threading.Timer(0.2, model.gate.set).start()
        assert ask(client, "recite", "Hi.", stream=stream).startswith("Hi.")


def test_a_program_with_an_origin_of_its_own_needs_only_the_key():
    with client_of() as (_, api), httpx.Client(base_url=api.root, trust_env=False) as app:
        origin = {"origin": "app://obsidian.md", "host": "host.docker.internal"}
        asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
        assert app.options("/v1/chat/completions", headers=origin | asking).is_success
        key = {"authorization": f"Bearer {api.token}"}
        answers = [app.get("/v1/models", headers=origin | given) for given in (key, {})]
        assert app.get("/api/runs", headers=origin | key).status_code == 403
    assert [answer.status_code for answer in answers] == [200, 401]
    assert {answer.headers["access-control-allow-origin"] for answer in answers} == {"*"}
    assert "research" not in json.dumps(answers[1].json())
