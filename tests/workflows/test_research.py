import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from smallfolk import resume
from smallfolk.errors import ModelError
from smallfolk.library import Evidence, Library, memory
from smallfolk.library.ratings import rate
from smallfolk.runs.journal import Journal
from smallfolk.store import open_store
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.research import investigation, reading
from tests.web.server import running
from tests.workflows.research_team import (
    BRANDT,
    BRIDGE,
    WHO,
    ask,
    finding,
    folder_of,
    task_of,
    team,
    write_documents,
)

DIVERS = "Divers replaced twelve bearings."


@pytest.fixture
def docs(tmp_path):
    return write_documents(tmp_path)


@pytest.fixture
def site():
    with running() as site:
        yield site


@pytest.fixture
def slow(monkeypatch):
    """The model counts as slow, so that it gets the usual amount of evidence."""
    monkeypatch.setattr(investigation, "MOST_SPEEDUP", 1)


def page(text):
    return (
        f"<html><head><title>Bridge (news)</title></head><body><article><p>{text}</p></article></body></html>"
    )


def filler(topic, count=40):
    """Sections of about 80 tokens each."""
    return "".join(
        f"## Plot {n}\n\n{f'The {topic} in this plot are watered daily. ' * 8}\n\n" for n in range(count)
    )


def prompt_of(model, task="write"):
    return next(request.text for request in model.requests if task_of(request) == task)


def test_the_report_is_the_answer_and_then_its_sources(docs):
    report = ask("Who replaced the bearings?", docs, model=team(DIVERS)).result
    (claim,) = report.claims
    assert (report.answered, report.answer) == (True, f"{DIVERS} [1]")
    assert (claim.source, claim.name, claim.place) == (str(docs / "bridge.md"), "bridge.md", "line 10")
    assert claim.passage[claim.start : claim.end] == claim.quote == BRIDGE.splitlines()[-1]
    assert report.report.startswith(f"# Who replaced the bearings?\n\n{report.answer}")
    assert report.report.endswith(f"## Sources\n\n1. bridge.md, line 10: “{claim.quote}”\n")
    assert str(docs) not in report.report + report.to_html()


def test_the_answer_streams_and_is_not_cut_off(docs):
    events, long = [], "\n".join(f"- The bridge was completed {'well ' * n}in 1987." for n in range(25))
    report = ask(WHO, docs, model=team(long), events=events).result
    assert "".join(e.text for e in events if e.kind == "token" and not e.data.get("quiet")) == long
    assert report.answer.replace(" [1]", "") == long


def test_the_evidence_is_read_once_for_the_answer_and_all_its_checks(docs):
    model = ScriptedModel(team(f"{BRANDT} It cost $900."))
    ask(WHO, docs, model=model)
    on_evidence = [request for request in model.requests if task_of(request) != "kind"]
    assert {task_of(request) for request in on_evidence} >= {"write", "is_true", "formula", "rewrite"}
    assert len({request.text.partition(reading.END)[0] for request in on_evidence}) == 1


def test_with_no_answer_the_closest_passages_are_shown(docs):
    report = ask("Who painted the cables?", docs, model=finding("painter", "")).result
    assert (report.answered, report.claims, report.doubtful) == (False, [], False)
    assert "corroded the cables" in report.nearest.quote and report.nearest.quote in report.report


def test_a_second_search_comes_before_declining_and_only_adds_to_the_evidence(tmp_path, slow):
    docs = folder_of(
        tmp_path, bridge=BRIDGE, brandt="Brandt spent her childhood at Tartu.", plots=filler("leeks")
    )
    model = ScriptedModel(
        finding("Tartu", "Brandt spent her childhood at Tartu.", further="Brandt childhood")
    )
    report = ask("Where is the Velmora Bridge's architect from?", docs, model=model).result
    assert [claim.name for claim in report.claims] == ["brandt.md"]
    first, last = prompt_of(model).partition(reading.END)[0], model.requests[-1].text
    assert "Tartu" not in first and last.startswith(first)


def test_a_guess_is_searched_for_since_it_names_the_next_step(tmp_path, slow):
    docs = folder_of(
        tmp_path, bridge=BRIDGE, brandt="Brandt spent her childhood at Tartu.", plots=filler("leeks")
    )

    def knows(request):
        return "Tartu" in request.text.partition(reading.END)[0]

    def write(request):
        return f"Brandt spent her childhood at {'Tartu' if knows(request) else 'Lyon, Ghent and Porto'}."

    model = team(write, has_answer=lambda request: "yes" if knows(request) else "no")
    report = ask("Where is the Velmora Bridge's architect from?", docs, model=model).result
    assert report.answer == "Brandt spent her childhood at Tartu. [1]"


def test_each_side_of_a_comparison_is_searched_for(tmp_path, slow):
    docs = folder_of(tmp_path, leeks=filler("leeks"), kale="Kale needs rain.")
    model = ScriptedModel(team(kind="comparison", sides="(1) leeks watered (2) kale"))
    ask("Are leeks in a plot watered more than the other crop?", docs, model=model)
    assert "Kale needs rain" in prompt_of(model) and "The leeks" in prompt_of(model)


def test_the_second_part_of_a_question_is_read_though_it_scores_far_lower(tmp_path, monkeypatch, slow):
    def scores(evidence, *_):
        return [10 if "Leeks" in one.text else -2 if "Kale" in one.text else -9 for one in evidence.passages]

    monkeypatch.setattr(Evidence, "scores", scores)
    docs = folder_of(tmp_path, leeks="Leeks need sun.", kale="Kale needs rain.", plots=filler("beans"))
    model = ScriptedModel(team())
    ask("What do leeks need, and what does kale need?", docs, model=model)
    assert "Leeks need sun" in prompt_of(model) and "Kale needs rain" in prompt_of(model)


def test_a_short_document_is_read_whole_under_its_folder_and_name(tmp_path, slow):
    (tmp_path / "osk").mkdir()
    folder_of(tmp_path / "osk", bridge=BRIDGE, plots=filler("leeks"))
    model = ScriptedModel(team())
    ask("Was a toll abolished?", tmp_path, model=model)
    assert "# osk/bridge.md\n" in prompt_of(model) and "northern pier" in prompt_of(model)


def test_a_fast_model_reads_more_but_never_more_than_its_window_holds(tmp_path, monkeypatch):
    def read(seconds, **options):
        monkeypatch.setattr(investigation, "monotonic", iter([0, seconds]).__next__)
        model = ScriptedModel(team("The leeks are watered daily."), **options)
        assert ask("Are the leeks watered?", tmp_path, model=model).result.answered
        return prompt_of(model).count("## ")

    folder_of(tmp_path, plots=filler("leeks"))
    assert read(0.01, window=900) < read(10) < read(0.01)


def test_a_date_in_the_question_finds_the_passage_of_that_date(tmp_path, slow):
    minutes = {f"2024-{month:02}-05": f"Present: guest {month}. " * 30 for month in range(1, 13)}
    model = ScriptedModel(team())
    ask("Who was present on 5 September 2024?", folder_of(tmp_path, **minutes), model=model)
    assert re.search(r"guest \d+", prompt_of(model))[0] == "guest 9"


def test_a_summary_reads_everything_that_fits(docs):
    model = ScriptedModel(team(kind="summary"))
    report = ask("Summarise these articles", docs, model=model).result
    assert all(said in prompt_of(model) for said in ("Honey bees", "completed in 1987", "northern pier"))
    assert report.answer.endswith("Read 2 of 2 documents.")


def test_a_model_that_keeps_to_no_form_does_not_end_the_run(docs):
    events, model = [], ScriptedModel(lambda _: BRANDT, steerable=False)
    report = ask(WHO, docs, depth="deep", model=model, events=events).result
    assert report.answer.startswith(f"{BRANDT} [1] [?]") and not report.sure
    assert any(event.kind == "notice" and "without that reply" in event.text for event in events)


def deep_team(request):
    """Two of its further questions lead to the same fact, and the third to none. One writer invents."""
    further = {"1": "What corroded the cables?", "2": "Why were the cables repaired?", "3": "Who painted it?"}
    asked = request.text.partition(reading.END)[2]
    if task_of(request) == "further":
        return further[request.agent[-1]]
    if "painted" in asked:
        return finding("painter", "")(request)
    if "cables" in asked:
        return team("Salt corroded the cables.")(request)
    return team(f"{BRANDT} It cost 900 crowns." if "informal" in request.agent else BRANDT)(request)


def test_deep_uses_all_seventeen_and_each_section_says_something_new(docs):
    events = []
    report = ask(WHO, docs, depth="deep", model=deep_team, events=events).result
    assert len({task.agent for task in report.tasks if task.state == "done"}) == 17
    assert report.answer == f"{BRANDT} [1]\n\n## What corroded the cables?\n\nSalt corroded the cables. [2]"
    assert report.open_questions == ["Who painted it?"]
    assert report.wordings == dict.fromkeys(("formal", "informal", "technical", "brief"), f"{BRANDT} [1]")
    assert "The informal version" in report.to_html()
    last = {event.data["id"]: event.data["state"] for event in events if event.kind == "task"}
    assert last == {task.id: task.state for task in report.tasks}


@pytest.mark.parametrize("failing", ["question generator 2", "technical writer"])
def test_a_stopped_run_resumes_to_the_same_report_and_repeats_no_call(docs, failing):
    with pytest.raises(ModelError):
        ask(
            WHO,
            docs,
            depth="deep",
            model=lambda r: ModelError("Down.") if r.agent == failing else deep_team(r),
        )
    with Journal() as journal:
        stopped = journal.runs()[0].id
        stored = sum(event.kind == "reply" for event in journal.events(stopped))
    rest = ScriptedModel(deep_team)
    resumed = resume(stopped, model=rest)
    with closing(open_store()) as db:
        db.execute("DELETE FROM memories")
    whole = ask(WHO, docs, depth="deep", model=deep_team)
    assert resumed.result == whole.result
    assert stored > 0 and len(rest.requests) == whole.usage.calls - stored


def test_a_follow_up_is_searched_for_as_rewritten_and_its_writer_reads_both_wordings(docs):
    first = ask(WHO, docs, depth="quick")
    second = ask("Who replaced the bearings?", follow_up=first.id, model=team(DIVERS))
    model = ScriptedModel(team("It was completed in 1987.", standalone="When was the bridge completed?"))
    report = ask("No, I meant when", follow_up="last", model=model).result
    assert report.read_as == "When was the bridge completed?" and report.read_as in report.report
    assert f"Search: {report.read_as}" in [task.text for task in report.tasks]
    assert all(said in prompt_of(model) for said in (WHO, BRANDT, DIVERS, "No, I meant when", report.read_as))
    assert (report.depth, report.sources.docs) == ("quick", [docs])
    assert [turn.run_id for turn in report.thread] == [first.id, second.id]


@pytest.mark.parametrize(
    "options",
    [
        {"model": team(standalone=WHO.lower())},
        {"model": team(standalone=BRANDT)},
        {"model": team(standalone="...")},
        {"model": team(standalone="Who designed it in 1850?")},
        {"model": team(standalone="Dear all, I am writing to ask who else did it. " * 3)},
        {"model": team(standalone="Who built the pier?"), "as_typed": True},
    ],
)
def test_a_follow_up_stays_as_typed_if_its_rewrite_strays_or_is_not_wanted(docs, options):
    report = ask("Who else?", follow_up=ask(WHO, docs).id, **options).result
    assert not report.read_as and "Search: Who else?" in [task.text for task in report.tasks]


def test_a_rewrite_loses_the_quotation_marks_around_it(docs):
    model = team(standalone='"Who built the pier?"')
    assert ask("Who else?", follow_up=ask(WHO, docs).id, model=model).result.read_as == "Who built the pier?"


def test_the_writer_reads_no_declined_turn_and_no_citation_mark(docs):
    answered = ask(WHO, docs)
    refused = ask("Who painted it?", follow_up=answered.id, model=finding("paint", "Ola painted it."))
    assert answered.result.answer == f"{BRANDT} [1]" and not refused.result.answered
    model = ScriptedModel(team())
    ask("Who else?", follow_up=refused.id, model=model)
    assert f"Answer: {BRANDT}\n\nRequest: Who else?" in prompt_of(model)
    assert refused.result.answer in model.requests[0].text  # Else the rewrite may be of the refused request.


def test_a_follow_up_on_the_same_passages_does_not_read_them_again(tmp_path, slow):
    docs, model = folder_of(tmp_path, bridge=BRIDGE, plots=filler("bearings")), ScriptedModel(team())
    first = ask(WHO, docs, model=model)
    ask("What did divers replace?", follow_up=first.id, model=model)
    before, after = (r.text.partition(reading.END)[0] for r in model.requests if task_of(r) == "write")
    assert after.startswith(before)


@pytest.mark.parametrize("answers", ["answer", "missing"])
def test_a_follow_up_sends_no_private_answer_to_the_web(docs, site, answers):
    site.serve_json("/search", {"results": []})
    ask(WHO, docs, searxng=site.url, model=team(answers=answers))
    model = team(standalone="Where was Ilsa Brandt born?")
    ask("Where was she born?", follow_up="last", searxng=site.url, model=model)
    assert len(site.paths) == 2 and "Brandt" not in site.paths[1]


def test_files_of_one_name_are_told_apart(tmp_path):
    for year, rent in (("2023", "$900"), ("2024", "$950")):
        (tmp_path / year).mkdir()
        (tmp_path / year / "Mum's lease #2.txt").write_text(f"The rent is {rent}.", "utf-8")
    report = ask("What is the rent?", tmp_path, model=team("The rent is $950. The rent is $900.")).result
    assert [claim.name for claim in report.claims] == ["2024/Mum's lease #2.txt", "2023/Mum's lease #2.txt"]


def test_docs_keep_out_the_library_and_what_is_remembered_of_it(docs):
    with Library() as library:
        library.add([docs])
    assert ask(WHO).result.answered
    assert not ask(WHO, docs / "bees.txt").result.answered


def test_a_memory_is_a_lead_and_never_a_source(docs):
    def recalled(**options):
        tasks = ask(WHO, docs, **options).result.tasks
        return next(task.outcome for task in tasks if task.text.startswith("Recall"))

    assert [recalled(), recalled()] == ["0 found again", "1 found again"]
    (docs / "bridge.md").write_text(BRIDGE.replace("Ilsa Brandt", "Tomas Weill"), "utf-8")
    model = ScriptedModel(team("Tomas Weill designed it."))
    assert recalled(model=model) == "0 found again" and "Brandt" not in prompt_of(model)


def test_the_style_follows_ratings_and_what_the_user_stated(docs):
    rate(ask(WHO, docs, style="technical").id, liked=True)
    assert ask(WHO, docs).result.style == "technical"
    with closing(open_store()) as db:
        memory.state(db, "Be chatty")
    assert ask(WHO, docs, model=team(style="none")).result.style == "technical"
    model = ScriptedModel(team(style="informal"))
    assert ask(WHO, docs, model=model).result.style == "informal"
    assert "Be chatty" in prompt_of(model, "style") and reading.MANNERS["informal"] in prompt_of(model)
    assert ask(WHO, docs, style="formal", model=model).result.style == "formal"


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
    assert "nothing to read" in ask(WHO).result.answer and not site.paths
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
    report = ask(WHO, docs, depth="deep", web=True, searxng=site.url).result
    assert any(task.text == "Search: Who painted pier 1?" for task in report.tasks)
    assert len(site.paths) == 1


def test_text_of_a_source_or_the_model_stays_text(tmp_path):
    said = "Ilsa <script>alert(1)</script> designed the Velmora Bridge ![x](http://x.test/p.png) in Osk.[7]"
    (tmp_path / "a <b>[1].txt").write_text(said, "utf-8")
    report = ask(f"{WHO} <i>", tmp_path, model=team(said)).result
    html = report.to_html()
    assert report.claims[0].quote == said and "[7]" not in report.answer
    assert not re.search(r"(?<!\\)[<]|!\[", report.report)
    assert not re.search(r"<(script|img|b|i)\b|src=|<link", html)
    assert '<a href="#source-1">1</a>' in html and "<mark>Ilsa &lt;script&gt;" in html


def test_the_command_prints_json_and_writes_html(docs, cli, tmp_path_factory):
    output = tmp_path_factory.mktemp("out") / "report.html"
    sources = ["--docs", docs / "bridge.md", "--docs", docs / "bees.txt"]
    done = cli("research", WHO, *sources, "--depth=quick", "--model=scripted", "--json", "--output", output)
    result = json.loads(done.stdout)["result"]
    assert {"text", "quote", "source", "name"} <= (result["claims"] or result["closest"])[0].keys()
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
def test_on_a_real_model_with_the_helper_models(docs):
    done = ask(WHO, docs, model="smol")
    assert "Ilsa Brandt" in done.result.answer and done.usage.generated_tokens > 0
    assert done.result.claims and all(
        claim.quote in Path(claim.source).read_text("utf-8") for claim in done.result.claims
    )
