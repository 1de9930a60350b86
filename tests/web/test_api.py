import io
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image, ImageChops

from smallfolk import run
from smallfolk.errors import WaitingError
from smallfolk.runs.loading import load_workflow
from smallfolk.runs.outputs import OwnFiles
from smallfolk.testing import ScriptedModel
from smallfolk.web import watching
from smallfolk.web.document import document
from smallfolk.workflows.registry import BUILT_IN
from tests.library.documents import pdf
from tests.web.serving import FLOWS, Gated, serving

NOTES = "The ferry to Holm leaves at 9:40 every morning. Tickets are sold on board.\n"


@pytest.fixture
def api():
    with serving() as api:
        yield api


def asks(run):
    return run["question"]


def test_forms_come_from_signatures_and_a_wrong_argument_is_named(api):
    offered = {flow["name"]: flow for flow in api.get("/workflows").json()}
    assert {*BUILT_IN, "panel"} <= offered.keys()
    assert offered["panel"]["parameters"]["required"] == ["proposal"]
    refused = api.post("/runs", json={"workflow": "panel", "arguments": {"proposal": "x", "reviewers": 0}})
    assert (refused.status_code, refused.json()["parameter"]) == (422, "reviewers")
    for body in (b"{", b"[]", b'{"workflow": "panel", "arguments": {"proposal": "\\ud800"}}', b"[" * 100_000):
        refused = api.post("/runs", content=body, headers={"content-type": "application/json"})
        assert refused.status_code in (400, 422) and isinstance(refused.json()["detail"], str)
    assert api.get("/runs").json() == []
    assert "smol" in [model["name"] for model in api.get("/models").json()["models"]]


def test_a_viewer_who_joins_late_gets_the_replies_so_far_side_by_side():
    model = Gated(lambda request: f"I am {request.agent}.")
    with serving(model) as api:
        run_id = api.start("panel", "gated", proposal="x")
        for _viewer in range(2):
            state = api.state(run_id, lambda state: len(state["speaking"]) == 2)
            assert [one["text"] for one in state["speaking"]] == ["I am reviewer 1.", "I am reviewer 2."]
        model.gate.set()
        *_, (_, last), (ending, _) = api.watch(run_id)
    assert (ending, last["status"], last["speaking"], last["usage"]["calls"]) == ("end", "done", [], 2)


def test_viewers_get_every_event_once_from_wherever_they_left_off(api, monkeypatch):
    monkeypatch.setattr(watching, "PAGE", 4)
    run_id = api.start("panel", proposal="x", reviewers=12)
    with ThreadPoolExecutor() as viewers:
        seen = list(viewers.map(lambda after: api.events(run_id, params={"after": after}), range(13)))
    assert [[event["number"] for event in events] for events in seen] == [
        list(range(after + 1, 13)) for after in range(13)
    ]
    assert api.events(run_id, headers={"last-event-id": "9"}) == seen[9]


def test_a_download_shows_and_can_be_stopped(api):
    run_id = api.start("panel", "distant", proposal="x")
    assert api.state(run_id, lambda state: state["jobs"])["jobs"][0]["done"] == 40e6
    api.post(f"/runs/{run_id}/stop").raise_for_status()
    assert api.until(run_id)["status"] == "interrupted"
    api.pool.arrived.set()
    api.post(f"/runs/{run_id}/resume").raise_for_status()
    assert api.until(run_id)["status"] == "done"


def test_a_model_that_cannot_be_had_fails_the_run_and_another_takes_over(api):
    failed = api.until(run_id := api.start("panel", "unreachable", proposal="x"))
    assert failed["status"] == "failed" and "unreachable" in failed["error"]
    api.post(f"/runs/{run_id}/resume", json={"model": "scripted"}).raise_for_status()
    done = api.until(run_id)
    assert (done["status"], done["model"], done["error"]) == ("done", "scripted", None)


@pytest.mark.parametrize(
    ("start", "parameter"),
    [
        ({"model": "smoll"}, "model"),
        ({"arguments": {"max_tokens": 100_000}}, "max_tokens"),
        ({"arguments": {"note": "plain words"}}, "note"),
    ],
)
def test_a_wrong_argument_is_named_and_starts_no_run(start, parameter):
    with serving(own=[f"{Path(__file__).parents[1] / 'cli' / 'flows.py'}:bills"]) as api:
        arguments = {"item": "tea", **start.get("arguments", {})}
        refused = api.post("/runs", json={**start, "workflow": "bills", "arguments": arguments})
        assert (refused.status_code, refused.json()["parameter"]) == (422, parameter)
        assert "--" not in refused.json()["problem"] and "`" not in refused.json()["problem"]
        assert api.get("/runs").json() == []


def test_a_fork_goes_on_from_the_edited_words_and_leaves_the_original(tmp_path):
    (tmp_path / "go").touch()
    with serving(ScriptedModel(lambda request: request.messages[-1].content)) as api:
        original = api.until(run_id := api.start("relay", folder=str(tmp_path)))
        fork = {"at": api.events(run_id)[0]["step"], "reply": "Moss."}
        forked = api.until(api.post(f"/runs/{run_id}/fork", json=fork).json()["run_id"])
        assert (forked["result"], forked["forked_from"]) == (["Moss.", "Go on from: Moss."], run_id)
        assert api.until(run_id) == original
        assert api.post(f"/runs/{run_id}/fork", json={"at": 99}).status_code == 422


def test_an_answer_counts_once_and_only_for_the_question_that_was_shown(api):
    run_id = api.start("chat")
    first = {"question": api.until(run_id, asks)["question"]["id"], "text": "one"}
    assert [api.post(f"/runs/{run_id}/answer", json=first).status_code for _ in range(2)] == [204, 409]
    second = api.until(run_id, lambda run: asks(run) and run["question"]["id"] != first["question"])
    assert api.post(f"/runs/{run_id}/answer", json=first).status_code == 409
    api.post(f"/runs/{run_id}/answer", json={"question": second["question"]["id"], "text": "two"})
    assert api.until(run_id)["result"] == ["one", "two"]


def test_a_run_that_waits_from_the_terminal_goes_on_with_an_answer_from_here(api):
    with pytest.raises(WaitingError):
        run(load_workflow(f"{FLOWS}:chat"), model="scripted", answerer=None)
    (waiting,) = api.get("/runs").json()
    assert waiting["status"] == "waiting"
    api.post("/runs/last/answer", json={"question": waiting["question"]["id"], "text": "one"})
    api.until("last", lambda run: asks(run) and run["question"]["id"] != waiting["question"]["id"])
    api.post("/runs/last/stop")
    assert [event["text"] for event in api.events("last") if event["kind"] == "answer"] == ["one"]


def test_a_run_of_another_owner_is_watched_but_neither_steered_nor_loaded(tmp_path):
    begun, relay = threading.Event(), load_workflow(f"{FLOWS}:relay")
    options = {"model": "scripted", "listener": lambda event: begun.set()}
    with serving(own=()) as api, ThreadPoolExecutor() as terminal:
        terminal.submit(run, relay, {"folder": tmp_path}, **options)
        try:
            assert begun.wait(60)
            messages = api.watch("last")
            assert next(value for name, value in messages if not name)["agent"] == "first"
            assert api.get("/runs/last").json()["elsewhere"]
            assert api.post("/runs/last/stop").status_code == api.delete("/runs/last").status_code == 409
        finally:
            (tmp_path / "go").touch()
        assert [value["agent"] for name, value in messages if not name] == ["second"]
        refused = api.post("/runs/last/fork", json={"at": 1})
        assert refused.status_code == 409 and f"{FLOWS}:relay" in refused.json()["detail"]
        assert len(api.get("/runs").json()) == 1


def test_exports_are_files_to_save_and_deleting_stops_a_run_and_its_viewers(api, tmp_path):
    run_id = api.start("relay", folder=str(tmp_path))
    messages = api.watch(run_id)
    said = next(value for name, value in messages if not name)["text"]
    saved = api.get(f"/runs/{run_id}/export")
    (tmp_path / "saved.md").write_bytes(saved.content)
    assert OwnFiles().state(tmp_path / "saved.md") == "as made"
    assert said in saved.text and saved.headers["content-disposition"].startswith("attachment")
    assert api.get(f"/runs/{run_id}/export?format=json").json()["events"][0]["text"] == said
    assert "no CSV form" in api.get(f"/runs/{run_id}/export?format=csv").json()["detail"]
    assert api.delete(f"/runs/{run_id}").status_code == 204
    assert list(messages)[-1][0] in ("end", "deleted")
    assert api.get(f"/runs/{run_id}").status_code == 404


def test_history_finds_what_was_asked_or_said_and_comes_in_pages():
    with serving(ScriptedModel(lambda request: "A heron." if "Zürich" in request.text else "No.")) as api:
        ids = [api.until(api.start("panel", proposal=p))["run_id"] for p in ("Zürich", "100% 東京", "it's")]

        def found(**query):
            return [ids.index(run["run_id"]) for run in api.get("/runs", params=query).json()]

        assert [found(q=q) for q in ("ZURICH", "heron zür", "%", "東京", "it's")] == [[0], [0], [1], [1], [2]]
        assert found(q="heron 東京") == found(q="proposal") == []
        assert (found(limit=2), found(limit=2, before=ids[1])) == ([2, 1], [0])


def test_history_finds_a_status_a_quoted_phrase_and_letters_without_their_strokes(api):
    proposals = ("Ferries to Tromsø", "to Łódź, ferries", "Mum’s\nlease")
    ids = [api.until(api.start("panel", proposal=proposal))["run_id"] for proposal in proposals]
    ids.append(api.until(api.start("panel", "unreachable", proposal="x"))["run_id"])
    wanted = {"tromso": [0], "lodz": [1], "ferries to": [1, 0], '"ferries to"': [0], "“mum's lease”": [2]}
    for words, expected in (wanted | {"Failed": [3], '"lodz': [1], '""': [3, 2, 1, 0]}).items():
        assert [ids.index(run["run_id"]) for run in api.get("/runs", params={"q": words}).json()] == expected


def test_an_uploaded_document_is_asked_rated_and_removed(api):
    path = api.post("/uploads", params={"name": "ferry.txt"}, content=NOTES).json()["path"]
    assert api.post("/documents", json={"path": path}).json()["added"] == 1
    report = api.until(api.start("research", question="When does the ferry leave?"))
    claim = (report["result"]["claims"] or report["result"]["closest"])[0]
    assert "9:40" in claim["quote"] and claim["source"] == path
    rating = api.post("/runs/last/rating", json={"liked": False}).json()
    assert rating.pop("effect") == "It changes nothing in later runs."
    assert api.get("/memories").json()[0] == rating and not rating["liked"]
    api.delete(f"/memories/{rating['id']}").raise_for_status()
    assert rating not in api.get("/memories").json()
    api.delete("/documents", params={"source": path}).raise_for_status()
    assert api.get("/documents").json() == [] and not Path(path).exists()


def test_removing_a_document_never_deletes_a_file_that_was_not_uploaded(api, home):
    (own := home.parent / f"{home.name}.txt").write_text(NOTES)
    uploaded = Path(api.post("/uploads", params={"name": "a.txt"}, content="a").json()["path"])
    api.post("/documents", json={"path": str(own)}).raise_for_status()
    api.delete("/documents", params={"source": f"{uploaded.parent}/../../../{own.name}"})
    api.delete("/documents", params={"source": str(own)})
    assert own.exists() and [one["source"] for one in api.get("/documents").json()] == [str(uploaded)]


def test_an_uploaded_folder_leaves_the_library_document_by_document(api):
    for name in ("a.txt", "old/a.txt", "photo.raw"):
        params = {"name": f"notes/{name}", "folder_key": "a" * 16}
        folder = api.post("/uploads", params=params, content=NOTES).json()["path"]
    api.post("/documents", json={"path": folder}).raise_for_status()
    for names in (["notes/a.txt", "notes/old/a.txt"], ["notes/old/a.txt"]):
        listed = api.get("/documents").json()
        assert [one["name"] for one in listed] == names
        api.delete("/documents", params={"source": listed[0]["source"]}).raise_for_status()
    assert api.get("/documents").json() == [] and not Path(folder).exists()


def test_a_page_of_a_pdf_is_drawn_with_its_quote_marked(api, tmp_path):
    (lease := tmp_path / "lease.pdf").write_bytes(
        pdf(["Parties."], ["The rent is due", "on Fridays. No pets."])
    )
    (broken := tmp_path / "broken.pdf").write_text("no PDF")

    def page(source=lease, number=2, **more):
        return api.get("/documents/page", params={"source": str(source), "number": number, **more})

    plain, marked = (
        Image.open(io.BytesIO(page(**more).content)) for more in ({}, {"quote": "due on Fridays"})
    )
    _, top, right, bottom = (
        612 * pixels / plain.width for pixels in ImageChops.difference(plain, marked).getbbox()
    )
    assert 55 < top < 72 and 86 < bottom < 95 and right < 160
    assert page(quote="due on 1 Fridays. No pets").content != page().content
    assert page(quote="The deposit is high").content == page().content
    assert page(quote="The rent is ⟦due").content == page(quote="due").content
    assert page(quote="Fridays. No pet⟦s").content != page(quote="s").content
    assert [page(*wrong).status_code for wrong in ([lease, 3], [broken], [tmp_path / "no.pdf"])] == [
        422,
        422,
        404,
    ]


@pytest.mark.parametrize(
    "text", ["2*3*4 = 24", "__init__ and _x_", "2**3**4", "(a+b)*(c+d)*(e)", "a***b***c", "f(*args)*2"]
)
def test_signs_that_markdown_takes_for_emphasis_stay(text):
    ((paragraph,), (emphasised,)) = document(text), document("**Yes:** *no*, (*maybe*).")
    assert "".join(paragraph["children"]) == text
    assert [node["tag"] for node in emphasised["children"] if isinstance(node, dict)] == [
        "strong",
        "em",
        "em",
    ]


@pytest.mark.real
def test_a_short_run_is_not_starved_by_a_long_one_on_the_same_engine(monkeypatch):
    monkeypatch.setenv("SMALLFOLK_SLOTS", "2")
    with serving(own=[f"{FLOWS}:crowd"], default="smol-135m") as api:
        api.timeout = None  # The model may have to be fetched.
        long = api.start("crowd", calls=60)
        assert any(value["kind"] == "reply" for name, value in api.watch(long) if not name)
        assert [event["kind"] for event in api.events(api.start("crowd", calls=1))].count("reply") == 1
        behind = api.get(f"/runs/{long}").json()
    assert behind["status"] == "running" and behind["usage"]["calls"] < 30
