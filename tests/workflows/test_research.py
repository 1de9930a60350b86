import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from smallfolk import resume
from smallfolk.errors import ModelError
from smallfolk.library import Library, memory
from smallfolk.library.ratings import rate
from smallfolk.runs.journal import Journal
from smallfolk.store import open_store
from smallfolk.testing import Odds, ScriptedModel
from smallfolk.workflows.research import writing
from tests.web.server import running
from tests.workflows.research_team import (
    BRIDGE,
    WHO,
    ask,
    folder_of,
    is_for_answer,
    reading,
    saying,
    write_documents,
)


@pytest.fixture
def docs(tmp_path):
    return write_documents(tmp_path)


@pytest.fixture
def site():
    with running() as site:
        yield site


def page(text):
    return (
        f"<html><head><title>Bridge (news)</title></head><body><article><p>{text}</p></article></body></html>"
    )


def test_the_answer_is_short_and_stands_on_a_quote_with_its_heading(docs):
    report = ask("Who replaced the bearings?", docs, model=reading("Divers")).result
    claim = report.claims[0]
    assert (report.answered, report.answer) == (True, "Divers")
    assert (claim.source, claim.name, claim.place) == (str(docs / "bridge.md"), "bridge.md", "line 10")
    assert claim.passage[claim.start : claim.end] == claim.quote and "Divers replaced" in claim.quote
    assert re.search(r"— bridge.md, .*Repairs \[1\]", report.report)
    assert str(docs) not in report.report + report.to_html()


def test_a_doubtful_answer_says_so_first(docs):
    report = ask(WHO, docs).result
    assert not report.sure and report.report.index("Not sure") < report.report.index("**Ilsa Brandt**")


def test_the_footer_counts_only_agents_that_had_a_task(docs):
    report = ask(WHO, docs).result
    assert {task.state for task in report.tasks} == {"done"}
    assert "summariser" not in {task.role for task in report.tasks}
    assert f"{len({task.agent for task in report.tasks})} agents worked on 2 documents" in report.method


def test_with_no_answer_the_closest_passages_are_shown(docs):
    report = ask("Who painted the cables?", docs, model=reading()).result
    assert (report.answered, report.claims) == (False, [])
    assert "corroded the cables" in report.nearest.quote and report.closest[0] == report.nearest
    assert "do not answer" in report.report and "Repairs [1]" in report.report


def test_an_answer_stands_on_the_quotes_that_hold_its_words(docs):
    said = "Ilsa Brandt designed it, and it was completed in 1987."
    report = ask(
        "Who designed the Velmora Bridge, and when was it completed?", docs, model=saying(said)
    ).result
    quotes = {claim.quote for claim in report.claims if claim.part == "answer"}
    assert report.answer == said and quotes == set(BRIDGE.splitlines()[2:4])


def test_yes_or_no_is_an_answer(docs):
    report = ask("Is there a toll on the Velmora Bridge?", docs, model=saying("No", need="yes or no")).result
    assert report.answer == "No" and "toll" in report.claims[0].quote


def test_the_evidence_is_read_once_though_the_model_is_asked_about_it_twice(docs):
    model = ScriptedModel(reading("Ilsa Brandt"))
    ask(WHO, docs, model=model)
    first, second = (request.text for request in model.requests if "Ilsa Brandt" in request.text)
    assert second.startswith(first)


def test_a_second_search_uses_what_the_first_one_found(tmp_path):
    docs = folder_of(tmp_path, bridge=BRIDGE, brandt="Brandt spent her childhood at Tartu.")
    model = reading("Tartu", search="Brandt childhood")
    report = ask("Where is the Velmora Bridge's architect from?", docs, model=model).result
    assert report.answer == "Tartu" and report.claims[0].name == "brandt.md"


def test_a_list_is_quoted_whole(tmp_path):
    docs = folder_of(tmp_path, trip="Pack these for the hike:\n\n- a torch\n- dry socks\n- the red map\n")
    report = ask("What do I pack for the hike?", docs, model=reading("torch")).result
    assert [claim.quote for claim in report.claims][1:] == ["a torch", "dry socks", "the red map"]


def test_a_document_that_the_evidence_names_is_read_too(tmp_path):
    docs = folder_of(tmp_path, bridge=BRIDGE, brandt="# Ilsa Brandt\n\nShe grew up in Tartu.")
    report = ask("Where is the Velmora Bridge's architect from?", docs, model=reading("Tartu")).result
    assert report.answer == "Tartu" and "question generator" not in {task.role for task in report.tasks}


def test_a_named_document_is_searched_for_the_rest_of_the_question(tmp_path):
    career = " ".join(f"Her bridge number {n} stands in the city of Osk." for n in range(40))
    brandt = f"# Ilsa Brandt (engineer)\n\n{career}\n\n## Youth\n\nShe was born in Tartu."
    docs = folder_of(tmp_path, bridge=BRIDGE, brandt=brandt)
    model = ScriptedModel(reading("Tartu"))
    ask("Where was the person born who designed the Velmora Bridge for the city of Osk?", docs, model=model)
    assert "born in Tartu" in next(filter(is_for_answer, model.requests)).text


FARES = """| | 2022 | 2023 | 2024 |
|---|---|---|---|
| Ferries: | | | |
| Skerry | 4 | 5 | 6 |
| Holm | 7 | 8 | 9 |
"""


def test_a_row_is_read_with_the_years_that_were_asked_for_in_their_order(tmp_path):
    model = ScriptedModel(saying("9, 7"))
    report = ask("What was Holm in 2024 and 2022?", folder_of(tmp_path, fares=FARES), model=model).result
    assert "\nHolm: 2024: 9; 2022: 7\n" in next(filter(is_for_answer, model.requests)).text
    assert report.claims[0].quote == "Holm | 7 | 8 | 9" and report.claims[0].table["columns"][1] == "2022"


def test_the_newest_statement_is_read_last_and_an_answer_from_an_older_one_says_so(tmp_path):
    minutes = {"2024-03-05": "The fee is $10.", "2024-09-02": "The fee is $12."}
    model = ScriptedModel(saying("$10"))
    report = ask("What is the fee?", folder_of(tmp_path, **minutes), model=model).result
    assert "The fee is $12.\n\nQuestion" in next(filter(is_for_answer, model.requests)).text
    assert [claim.date for claim in report.claims] == list(minutes)
    assert "A later passage, of 2024-09-02" in report.report


def test_a_sentence_is_read_with_its_neighbours(tmp_path):
    policy = "We keep no bank of them. Tell your manager early. After 7 sick days in a row, file a claim."
    report = ask("How many sick days?", folder_of(tmp_path, sick=policy), model=reading("no bank")).result
    assert report.answer == "no bank"


def test_a_label_that_the_model_is_unsure_of_starts_no_calculation(docs):
    def model(request):
        if request.agent == "task master":
            return Odds(addition=0.4, amount=0.3, name=0.3)
        return reading("three crowns", formula="1987 + 2003")(request)

    assert ask("How much was the toll?", docs, model=model).result.answer == "three crowns"


@pytest.mark.parametrize(
    ("question", "answer"),
    [("Is the toll high?", "No"), ("Was kostete die Maut für die Brücke früher?", "three crowns")],
)
def test_a_label_must_be_clearer_in_another_language(docs, question, answer):
    def model(request):
        if is_for_answer(request):
            return "No" if request.options else "three crowns"
        return saying("", need=Odds({"yes or no": 0.7, "name": 0.3}))(request)

    assert ask(question, docs / "bridge.md", model=model).result.answer == answer


def test_a_task_is_done_though_the_model_cannot_tell_a_summary_from_a_draft(docs):
    model = reading(need=Odds(summary=0.5, draft=0.4, name=0.1))
    assert ask("Write up these articles", docs, model=model).result.kind == "summary"


def test_a_small_document_is_read_though_it_has_no_word_of_the_question(tmp_path):
    report = ask("Which periods?", folder_of(tmp_path, fares=FARES), model=reading("2022")).result
    assert report.answer == "2022"


def test_a_table_is_read_beside_prose_that_matches_better(tmp_path):
    prose = "The Holm fare was raised in 2023, as the Holm fare had been flat for years.\n\n"
    docs = folder_of(tmp_path, fares=prose + FARES)
    assert ask("What was the Holm fare in 2023?", docs, model=reading("2023: 8")).result.answer == "2023: 8"


def test_a_date_in_the_question_finds_the_passage_of_that_date(tmp_path):
    minutes = {"2024-02-05": "Present: Ana.", "2024-05-02": "Present: Bo.", "2024-09-02": "Present: Cy."}
    model = ScriptedModel(reading("Ana"))
    ask("Who was present on 5 February 2024?", folder_of(tmp_path, **minutes), model=model)
    assert "Ana.\n\nQuestion" in next(filter(is_for_answer, model.requests)).text


def test_a_file_name_that_is_a_hash_stays_out_of_the_prompt(tmp_path):
    model = ScriptedModel(reading("$12"))
    ask("What is the fee?", folder_of(tmp_path, b65e4bd0a49802bc="The fee is $12."), model=model)
    assert "Text:\nThe fee is $12." in next(filter(is_for_answer, model.requests)).text


@pytest.mark.parametrize(("reply", "fits"), [("# Repairs [1]", False), ("#5 [1]", True), ("7", True)])
def test_a_summary_cannot_be_the_line_of_a_heading(reply, fits):
    assert writing.CITING.matches(reply) == fits


@pytest.mark.parametrize(
    ("label", "reply", "formula", "answer"),
    [
        ("addition", "1250 + 1100", "1250 + 1100", "2,350"),
        ("share", "1100 out of 1250", "1100 / 1250 * 100", "88%"),
        ("change", "from 1,250 to 1,100", "1,100 - 1,250", "-150"),
        ("growth", "from 1100 to 1250", "(1250 - 1100) / 1100 * 100", "13.64%"),
    ],
)
def test_the_calculator_does_sums_on_cited_numbers(tmp_path, label, reply, formula, answer):
    docs = folder_of(tmp_path, club="The club had 1,100 members in 2019. It had 1,250 members in 2020.")
    report = ask("How did the members change?", docs, model=reading(need=label, formula=reply)).result
    assert (report.answer, report.formula) == (answer, formula)
    assert [claim.part for claim in report.claims] == ["answer", "answer"]


@pytest.mark.parametrize("formula", ["1300 + 1100", "1100 / 0", "1100 +", None])
def test_a_formula_that_is_not_sound_gives_no_number(tmp_path, formula):
    docs = folder_of(tmp_path, club="The club had 1,100 members in 2019. It had 1,250 members in 2020.")
    assert not ask(
        "How did members change?", docs, model=reading(need="addition", formula=formula)
    ).result.answered


def test_a_model_that_keeps_to_no_form_does_not_end_the_run(docs):
    events = []
    model = ScriptedModel(lambda _: "Sure!\nHappy to help.", steerable=False)
    report = ask(WHO, docs, depth="deep", model=model, events=events).result
    assert "Ilsa Brandt" in report.answer and not report.sure
    assert any(event.kind == "notice" and "judged without that reply" in event.text for event in events)


def test_deep_uses_all_seventeen_and_shows_no_invention(docs):
    events = []
    question = "Who designed the Velmora Bridge, whose cables corroded?"
    report = ask(question, docs, depth="deep", events=events).result
    assert len({task.agent for task in report.tasks if task.state == "done"}) == 17
    assert set(report.versions) == {"formal", "informal", "technical", "brief"}
    assert not re.search("Napoleon|1802|Dragons", report.model_dump_json() + report.to_html())
    assert all(claim.quote in Path(claim.source).read_text("utf-8") for claim in report.claims)
    assert "Who painted pier 2?" in report.open_questions
    last = {event.data["id"]: event.data["state"] for event in events if event.kind == "task"}
    assert last == {task.id: task.state for task in report.tasks}


def test_writers_work_at_once_on_shared_notes_and_see_the_question(docs):
    events, model = [], ScriptedModel(reading("Ilsa Brandt"), latency=0.02)
    ask(WHO, docs, depth="deep", model=model, events=events)
    writing = [e.kind for e in events if e.agent.endswith("writer") and e.kind in ("speaking", "reply")]
    assert writing[-8:] == ["speaking"] * 4 + ["reply"] * 4
    prompts = [request.text for request in model.requests if "You write" in request.text]
    assert len({prompt.split("You write")[0] for prompt in prompts}) == 1
    assert all(WHO in prompt for prompt in prompts)


@pytest.mark.parametrize("failing", ["question generator 2", "technical writer"])
def test_a_stopped_run_resumes_to_the_same_report_and_repeats_no_call(docs, failing):
    usual = reading("Ilsa Brandt")
    with pytest.raises(ModelError):
        ask(WHO, docs, depth="deep", model=lambda r: ModelError("Down.") if r.agent == failing else usual(r))
    with Journal() as journal:
        stopped = journal.runs()[0].id
        stored = sum(event.kind == "reply" for event in journal.events(stopped))
    rest = ScriptedModel(usual)
    resumed = resume(stopped, model=rest)
    with closing(open_store()) as db:
        db.execute("DELETE FROM memories")
    whole = ask(WHO, docs, depth="deep")
    assert resumed.result == whole.result
    assert stored > 0 and len(rest.requests) == whole.usage.calls - stored


@pytest.mark.parametrize("depth", ["quick", "normal"])
def test_a_summary_covers_every_section(docs, depth):
    report = ask("Summarise these articles", docs, depth=depth, model=reading(need="summary")).result
    assert all(said in report.report for said in ("Honey bees", "completed in 1987", "Repairs"))
    assert report.kind == "summary" and "Napoleon" not in report.report


def test_a_summary_of_a_named_document_quotes_its_limits(docs):
    report = ask("Sum up the Velmora article", docs, model=reading(need="summary", topic="Velmora")).result
    assert {claim.name for claim in report.claims} == {"bridge.md"}
    assert "A toll of three crowns was abolished in 2003." in report.report


def test_a_summary_of_what_no_source_speaks_of_is_declined(docs):
    assert not ask("Summarise tides", docs, model=reading(need="summary", topic="tides")).result.answered


def test_a_summary_says_what_it_leaves_out(tmp_path):
    folder_of(tmp_path, **{f"plot{n}": f"Garden plot {n} grows leeks and onions." for n in range(21)})
    report = ask("Summarise my notes", tmp_path, depth="quick", model=reading(need="summary")).result
    assert "covers 20 sections, and not all" in report.method


def test_a_post_keeps_to_its_topic_and_its_style(docs):
    model = ScriptedModel(reading(need="draft", topic="the Velmora Bridge"))
    report = ask("Write a post about the Velmora Bridge", docs, style="informal", model=model).result
    assert report.kind == "piece" and "1987" in report.report
    assert "bees" not in report.report and "Napoleon" not in report.report
    assert {request.agent for request in model.requests if "writer" in request.agent} == {"informal writer"}


def test_a_follow_up_is_rewritten_from_the_whole_talk_and_keeps_its_sources_and_depth(docs):
    first = ask(WHO, docs, depth="quick")
    second = ask("Which pier was repaired?", follow_up=first.id, model=reading("northern"))
    model = ScriptedModel(reading("1987", rewrite="When was the Velmora Bridge completed?"))
    report = ask("When was it completed?", follow_up="last", model=model).result
    assert report.read_as == "When was the Velmora Bridge completed?" and "1987" in report.answer
    assert (report.depth, report.sources.docs) == ("quick", [docs])
    assert [turn.run_id for turn in report.thread] == [first.id, second.id]
    assert "A: Ilsa Brandt" in model.requests[0].text


def test_a_follow_up_sends_no_private_answer_to_the_web(docs, site):
    site.serve_json("/search", {"results": []})
    ask(WHO, docs)
    model = reading(rewrite="Where was Ilsa Brandt born?")
    ask("Where was she born?", follow_up="last", searxng=site.url, model=model)
    assert len(site.paths) == 1 and "Brandt" not in site.paths[0]


def test_files_of_one_name_are_told_apart(tmp_path):
    for year, rent in (("2023", "$900"), ("2024", "$950")):
        (tmp_path / year).mkdir()
        (tmp_path / year / "Mum's lease #2.txt").write_text(f"The rent is {rent}.", "utf-8")
    report = ask("What is the rent?", tmp_path, model=reading("$950")).result
    assert [claim.name for claim in report.claims] == ["2024/Mum's lease #2.txt", "2023/Mum's lease #2.txt"]


def test_docs_keep_out_the_library_and_what_is_remembered_of_it(docs):
    with Library() as library:
        library.add([docs])
    assert ask(WHO).result.answered
    assert not ask(WHO, docs / "bees.txt").result.answered


def test_a_memory_is_a_lead_and_never_a_source(docs):
    assert not ask(WHO, docs).result.claims[0].remembered
    assert ask(WHO, docs).result.claims[0].remembered
    (docs / "bridge.md").write_text(BRIDGE.replace("Ilsa Brandt", "Tomas Weill"), "utf-8")
    report = ask(WHO, docs, model=reading("Tomas Weill")).result
    assert "Tomas Weill" in report.answer and "Brandt" not in report.report


def test_the_style_follows_ratings_and_what_the_user_stated(docs):
    rate(ask(WHO, docs, style="technical").id, liked=True)
    assert ask(WHO, docs, depth="normal").result.style == "technical"
    with closing(open_store()) as db:
        memory.state(db, "formal methods")
        assert ask(WHO, docs, depth="normal").result.style == "technical"
        for said in ("Be chatty", "Get to the point", "I like bees"):
            memory.state(db, said)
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


def test_text_of_a_source_stays_text(tmp_path):
    said = "Ilsa <script>alert(1)</script> designed the Velmora Bridge ![x](http://x.test/p.png) in Osk.[7]"
    (tmp_path / "a <b>[1].txt").write_text(said, "utf-8")
    report = ask(f"{WHO} <i>", tmp_path, model=reading("Ilsa")).result
    html = report.to_html()
    assert report.claims[0].quote == said and r"\[7\]" in report.report
    assert not re.search(r"<(script|img|b|i)\b|src=|<link", html)
    assert '<a href="#source-1">1</a>' in html and "<mark>Ilsa &lt;script&gt;" in html


def test_the_command_prints_json_and_writes_html(docs, cli, tmp_path_factory):
    output = tmp_path_factory.mktemp("out") / "report.html"
    sources = ["--docs", docs / "bridge.md", "--docs", docs / "bees.txt"]
    done = cli("research", WHO, *sources, "--depth=quick", "--model=scripted", "--json", "--output", output)
    result = json.loads(done.stdout)["result"]
    assert result["answered"] and {"text", "quote", "source", "name"} <= result["claims"][0].keys()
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
    quick = ask(WHO, docs, depth="quick", model="smol-135m")
    assert (quick.result.answer, quick.result.sure, quick.usage.calls) == ("Ilsa Brandt", True, 0)
    done = ask(WHO, docs, model="smol")
    assert "Ilsa Brandt" in done.result.answer and done.usage.generated_tokens > 0
    assert all(claim.quote in BRIDGE for claim in done.result.claims)
