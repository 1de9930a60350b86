import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from smallfolk import resume, run
from smallfolk.errors import ModelError
from smallfolk.library import Library, memory
from smallfolk.library.ratings import rate
from smallfolk.runs.journal import Journal
from smallfolk.store import open_store
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.research import research
from smallfolk.workflows.research.brief import understand
from tests.web.server import running

BRIDGE = """# Velmora Bridge

The Velmora Bridge was completed in 1987.
Ilsa Brandt designed the Velmora Bridge for the city of Osk.
A toll of three crowns was abolished in 2003.

## Repairs

Salt from the winter roads corroded the cables of the Velmora Bridge.
Divers replaced twelve bearings under the northern pier in 2015.
"""
BEES = (
    "Honey bees show the way to flowers with a dance. Colonies swarm in late spring, when hives are crowded."
)
WHO = "Who designed the Velmora Bridge?"


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "bridge.md").write_text(BRIDGE, "utf-8")
    (tmp_path / "bees.txt").write_text(BEES, "utf-8")
    return tmp_path


@pytest.fixture
def site():
    with running() as site:
        yield site


def ask(question, docs=None, *, depth="quick", model=None, events=None, **more):
    arguments = {"question": question, "docs": [docs] if docs else [], "depth": depth, **more}
    listener = (events if events is not None else []).append
    return run(research, arguments, model=model or ScriptedModel(), seed=1, listener=listener)


def inventive(request):
    """Asks one good question, asks it again, asks one with no answer, and lies in all that it writes."""
    if request.agent.startswith("question generator"):
        rest = {
            "1": "was the toll abolished?",
            "2": "was a toll abolished?",
            "3": "painted the Velmora Bridge?",
        }
        if not request.opening:  # It was given a lead.
            return "When was the toll abolished?"
        return f"{request.opening.strip()} {rest[request.agent[-1]]}"
    if request.agent.endswith("writer") or request.agent.startswith("summariser"):
        return f"{request.opening} was completed by Napoleon in 1802. Dragons guard the gates."
    return None


def page(text):
    return (
        f"<html><head><title>Bridge (news)</title></head><body><article><p>{text}</p></article></body></html>"
    )


def test_quick_answers_with_a_quote_and_wakes_few_agents(docs):
    done = ask(WHO, docs)
    report, (claim,) = done.result, done.result.claims
    assert report.answered and "Ilsa Brandt" in report.answer
    assert (claim.source, claim.place) == (str(docs / "bridge.md"), "line 4")
    assert claim.passage[claim.start : claim.end] == claim.quote
    assert f"{claim.text} [1]" in report.report and "bridge.md, line 4" in report.report
    assert done.usage.calls == 0
    assert not {task.role for task in report.tasks} & {"question generator", "summariser", "content creator"}


@pytest.mark.parametrize(
    "question", ["Who won the chess final?", "Who designed the Karsk Bridge?", "Summarise tides"]
)
def test_what_the_sources_do_not_answer_is_declined(docs, question):
    report = ask(question, docs, depth="deep").result
    assert (report.answered, report.claims) == (False, [])
    assert "The sources" in report.answer and "[1]" not in report.report


def test_deep_uses_all_seventeen_and_shows_no_invention(docs):
    events = []
    report = ask(WHO, docs, depth="deep", model=ScriptedModel(inventive), events=events).result
    assert len({task.agent for task in report.tasks if task.state == "done"}) == 17
    assert set(report.versions) == {"formal", "informal", "technical", "brief"}
    assert not re.search("Napoleon|1802|Dragons", report.model_dump_json() + report.to_html())
    assert all(claim.quote in Path(claim.source).read_text("utf-8") for claim in report.claims)
    assert any(task.state == "dropped" and "repeats" in task.outcome for task in report.tasks)
    assert any("painted" in question for question in report.open_questions)
    last = {event.data["id"]: event.data["state"] for event in events if event.kind == "task"}
    assert last == {task.id: task.state for task in report.tasks}


def test_a_question_of_the_team_adds_a_finding(docs):
    report = ask(WHO, docs, depth="normal", model=ScriptedModel(inventive)).result
    assert re.search(r"### \w+ was \w+ toll abolished\?\n\n- A toll of three crowns .* \[1\]", report.report)


def test_agents_of_one_role_work_at_once_and_share_their_notes(docs):
    events, model = [], ScriptedModel(inventive, latency=0.02)
    ask(WHO, docs, depth="deep", model=model, events=events)
    writing = [e.kind for e in events if e.agent.endswith("writer") and e.kind in ("speaking", "reply")]
    assert writing == ["speaking"] * 4 + ["reply"] * 4
    assert len({r.text.split("You write")[0] for r in model.requests if r.agent.endswith("writer")}) == 1


@pytest.mark.parametrize("failing", ["question generator 2", "technical writer"])
def test_a_stopped_run_resumes_to_the_same_report_and_repeats_no_call(docs, failing):
    broken = ScriptedModel(lambda r: ModelError("Down.") if r.agent == failing else inventive(r))
    with pytest.raises(ModelError):
        ask(WHO, docs, depth="deep", model=broken)
    with Journal() as journal:
        stopped = journal.runs()[0].id
        stored = sum(event.kind == "reply" for event in journal.events(stopped))
    rest = ScriptedModel(inventive)
    resumed = resume(stopped, model=rest)
    with closing(open_store()) as db:
        db.execute("DELETE FROM memories")
    whole = ask(WHO, docs, depth="deep", model=ScriptedModel(inventive))
    assert resumed.result == whole.result
    assert stored > 0 and len(rest.requests) == whole.usage.calls - stored


def test_a_summary_covers_each_document(docs):
    report = ask("Summarise these articles", docs).result
    assert {claim.source for claim in report.claims} == {str(docs / "bridge.md"), str(docs / "bees.txt")}
    assert "Honey bees" in report.answer and "Velmora" in report.answer
    assert {claim.source for claim in ask("summarize bees.txt", docs).result.claims} == {
        str(docs / "bees.txt")
    }


def test_a_document_can_be_named_by_a_part_of_its_title(docs):
    claims = ask("Summarise the Velmora article", docs).result.claims
    assert len(claims) > 2 and {claim.source for claim in claims} == {str(docs / "bridge.md")}


def test_a_summary_says_what_it_leaves_out(tmp_path):
    for number in range(12):
        (tmp_path / f"{number}.txt").write_text(f"Garden plot {number} grows leeks and onions.", "utf-8")
    assert "first 10 of 12 documents" in ask("Summarise my notes", tmp_path).result.report


def test_a_post_keeps_to_its_topic_and_its_style(docs):
    model = ScriptedModel(inventive)
    report = ask(
        "Write a post about the Velmora Bridge from my notes", docs, style="informal", model=model
    ).result
    assert report.kind == "piece" and len(report.claims) > 2
    assert "bees" not in report.report and "Napoleon" not in report.report
    assert {request.agent for request in model.requests if "writer" in request.agent} == {"informal writer"}


@pytest.mark.parametrize(
    ("request_", "kind", "queries"),
    [
        ("Could you summarize the main points of these papers?", "summary", []),
        ("What are these articles about?", "summary", []),
        ("write a post about this from my notes", "piece", []),
        ("Draft a short blog post on tidal power, using my notes.", "piece", ["tidal power"]),
        ("What do my notes say about bees?", "summary", ["bees"]),
        ("Compare wasps and bees", "summary", ["wasps", "bees"]),
        ("Explain why bees swarm", "question", ["why bees swarm"]),
        (
            "Who built Osk Dam and when was it opened?",
            "question",
            ["Who built Osk Dam?", "When was Osk Dam opened?"],
        ),
        ("Give me the wifi password", "question", ["What is the wifi password?"]),
        ("Who wrote Pride and Prejudice?", "question", ["Who wrote Pride and Prejudice?"]),
    ],
)
def test_requests_are_understood(request_, kind, queries):
    brief = understand(request_)
    assert (brief.kind, brief.queries) == (kind, queries)


def test_a_follow_up_takes_the_subject_and_sources_of_the_run_before(docs):
    first = ask(WHO, docs)
    for name in (first.id, "last"):
        report = ask("When was it completed?", follow_up=name).result
        assert report.read_as == "When was the Velmora Bridge completed?" and "1987" in report.answer


def test_docs_keep_out_the_library_and_what_is_remembered_of_it(docs):
    with Library() as library:
        library.add([docs])
    assert ask(WHO).result.answered
    assert not ask(WHO, docs / "bees.txt").result.answered


def test_a_memory_is_a_lead_and_never_a_source(docs):
    assert not ask(WHO, docs).result.claims[0].remembered
    assert ask(WHO, docs).result.claims[0].remembered
    (docs / "bridge.md").write_text(BRIDGE.replace("Ilsa Brandt", "Tomas Weill"), "utf-8")
    report = ask(WHO, docs).result
    assert "Tomas Weill" in report.answer and "Brandt" not in report.report


def test_the_style_follows_ratings_and_what_the_user_stated(docs):
    rate(ask(WHO, docs, style="technical").id, liked=True)
    assert ask(WHO, docs, depth="normal").result.style == "technical"
    with closing(open_store()) as db:
        memory.state(db, "I prefer brief reports")
    assert ask(WHO, docs, depth="normal").result.style == "brief"
    assert ask(WHO, docs, depth="normal", style="formal").result.style == "formal"


def test_sources_that_cannot_be_read_are_named(docs, site):
    (docs / "broken.pdf").write_bytes(b"%PDF-1.4 no more")
    urls = [site.serve("/closed", status=403), site.serve("/photo", b"\x89PNG", "image/png")]
    report = ask(WHO, docs, url=urls).result
    assert report.answered and {one.source for one in report.unread} == {str(docs / "broken.pdf"), *urls}
    assert "403" in report.report.partition("## Could not be read")[2]


def test_the_web_is_searched_only_when_asked_and_cited_by_address(site, monkeypatch):
    url = site.serve("/a_(b)", page("Ilsa Brandt designed the Velmora Bridge for the city of Osk."))
    site.serve_json("/search", {"results": [{"url": url, "title": "Bridge", "content": "A snippet."}]})
    monkeypatch.setenv("SMALLFOLK_SEARXNG", site.url)
    assert "library add" in ask(WHO).result.answer and not site.paths
    guarded = ask(WHO, web=True).result
    assert not guarded.answered and [one.source for one in guarded.unread] == [url]
    report = ask(WHO, web=True, allow_private_hosts=True).result
    assert report.claims[0].source == url and "/a_%28b%29)" in report.report


@pytest.mark.parametrize("status", [200, 429])
def test_a_search_that_finds_nothing_or_is_blocked_is_reported(site, status):
    site.serve("/search", '{"results": []}', "application/json", status, Retry_After=0)
    report = ask(WHO, web=True, searxng=site.url).result
    assert (report.answered, report.claims) == (False, []) and "Web search for" in report.report


def test_questions_made_from_private_documents_stay_off_the_web(docs, site):
    site.serve_json("/search", {"results": []})
    report = ask(WHO, docs, depth="deep", model=ScriptedModel(inventive), web=True, searxng=site.url).result
    assert any(task.kind == "pursue" and task.state == "done" for task in report.tasks)
    assert len(site.paths) == 1


def test_text_of_a_source_stays_text(tmp_path):
    said = "Ilsa <script>alert(1)</script> designed the Velmora Bridge ![x](http://x.test/p.png) in Osk.[7]"
    (tmp_path / "a <b>[1].txt").write_text(said, "utf-8")
    report = ask(f"{WHO} <i>", tmp_path).result
    html = report.to_html()
    assert report.claims[0].quote == said and "[7]" not in report.report
    assert not re.search(r"<(script|img|b|i)\b|src=|<link", html)
    assert '<a href="#source-1">1</a>' in html and "<mark>Ilsa &lt;script&gt;" in html


def test_the_command_prints_json_and_writes_html(docs, cli, tmp_path_factory):
    output = tmp_path_factory.mktemp("out") / "report.html"
    sources = ["--docs", docs / "bridge.md", "--docs", docs / "bees.txt"]
    done = cli("research", WHO, *sources, "--model", "scripted", "--json", "--output", output)
    result = json.loads(done.stdout)["result"]
    assert result["answered"] and {"text", "quote", "source"} <= result["claims"][0].keys()
    assert "<mark>" in output.read_text("utf-8")


@pytest.mark.parametrize(
    "arguments",
    [
        [" "],
        ["???"],
        ["x" * 1001],
        [WHO, "--docs", "nowhere"],
        [WHO, "--follow-up", "nothing"],
        [WHO, "--url", "ftp://a"],
    ],
)
def test_bad_input_gets_a_message(cli, arguments):
    done = cli("research", *arguments, "--model", "scripted")
    assert done.returncode == 2 and "Traceback" not in done.stderr


@pytest.mark.real
def test_on_a_real_model(docs):
    done = ask(WHO, docs, depth="normal", model="smol-135m")
    assert done.result.answer == "Ilsa Brandt" and done.usage.generated_tokens > 0
    assert all(claim.quote in BRIDGE for claim in done.result.claims)


def test_a_question_heads_a_quote_only_if_the_quote_itself_bears_on_it():
    from smallfolk.library import Passage
    from smallfolk.library.checking.answers import Finding
    from smallfolk.workflows.research.writing import fits

    def heads(text):
        passage = Passage(source="a.md", title="Okoro explains the delays", text=text)
        return fits("What did Okoro say about the delays?", Finding(passage=passage, start=0, end=len(text)))

    assert heads("The delays came from fog.")
    assert not heads("I enjoy my job.")
