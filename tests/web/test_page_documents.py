"""Documents on the page: uploads, research as a conversation, citations, and extract's table."""

import re
import threading

from playwright.sync_api import expect

from smallfolk.errors import ModelError
from smallfolk.testing import ScriptedModel
from tests.library.documents import pdf
from tests.web.browsing import confirm, download, field, file, on_desktop, on_phone, press, show, visiting
from tests.web.serving import PATIENCE, Gated
from tests.workflows.research_team import team

QUOTE = "The ferry to Holm leaves at 9:40 every morning."
ISLAND = f"""# Island

## Harbour

Our island 🏝️🌊 has one small harbour. {QUOTE}

- Dogs travel free of charge.
- Bicycles stay on the deck.

## Fares

| Route | Adult |
|---|---|
| Ness 🌊 | 4 crowns |
| Skerry | 7 crowns |
"""
NAME = "Mum’s notes #2: island.md"
IS_MARKED = """image => {
  const pen = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
  pen.drawImage(image, 0, 0);
  const { data } = pen.getImageData(0, 0, image.naturalWidth, 400);
  return data.some((red, at) => at % 4 === 0 && red - data[at + 2] > 50);
}"""


def write(request):
    answers = {
        "When": "It leaves at 9:40.",
        "fare": "Skerry costs 7 crowns.",
        "rent": "It is due on Fridays.",
    }
    asked = re.findall(r"Request: (.*)", request.text)[-1]
    return next((answer for word, answer in answers.items() if word in asked), "Who knows?")


reply = team(write)


def upload(api, name, content):
    return api.post("/uploads", params={"name": name}, content=content).json()["path"]


def follow_up(page, question):
    page.get_by_label("Ask a follow-up").fill(question)
    press(page, "Ask")


def test_questions_and_answers_are_one_thread_that_keeps_its_sources_and_depth(page):
    with visiting(page, ScriptedModel(reply), to="new/research") as api:
        page.get_by_label("Question").fill("When does the ferry to Holm leave?")
        page.get_by_label("Upload files").set_input_files(file(NAME, ISLAND))
        expect(page.locator(".chips")).to_have_text(NAME)
        page.get_by_label("Depth").select_option(label="Quick")
        press(page, "Start")
        expect(page.locator(".turn .result.doubtful")).to_contain_text("9:40")
        follow_up(page, "What is the adult fare to Skerry?")
        expect(page.locator(".turn .result").nth(1)).to_contain_text("7 crowns")
        expect(page.locator(".kept")).to_contain_text(f"{NAME} · Depth: quick")
        assert api.until("last")["result"]["depth"] == "quick"

        page.get_by_label("Ask a follow-up").fill("And for")
        page.reload()
        expect(page.get_by_label("Ask a follow-up")).to_have_value("And for")
        expect(page.locator(".asked")).to_have_text([re.compile("^When"), re.compile("^What")])
        expect(page.get_by_label("Ask a follow-up")).to_be_in_viewport(ratio=1)
        page.get_by_role("link", name="History").click()
        expect(page.locator("a.entry")).to_have_text([re.compile("When does the ferry.*2 questions")])
        page.locator("a.entry").click()
        whole = download(page, "Download the conversation")
        assert whole.index("9:40") < whole.index("7 crowns")
        press(page, "Delete")
        confirm(page, "Delete")
        expect(page.get_by_text("No runs yet")).to_be_visible()


@on_phone
def test_a_thread_goes_on_after_a_question_that_failed(page):
    model = ScriptedModel(
        lambda request: ModelError("It broke.") if "Dogs?" in request.text else reply(request)
    )
    with visiting(page, model) as api:
        docs = [upload(api, NAME, ISLAND)]
        show(page, first := api.start("research", question="When does the ferry leave?", docs=docs))
        expect(page.locator(".result")).to_be_visible()
        follow_up(page, "Dogs?")
        expect(page.locator(".turn .alert")).to_contain_text("It broke.")
        follow_up(page, "What is the adult fare to Skerry?")
        expect(page.locator(".turn").nth(2)).to_contain_text("7 crowns")
        assert api.until("last")["arguments"]["follow_up"] == first
        page.get_by_role("link", name="Steps").last.click()
        expect(page.locator(".team summary")).to_contain_text("tasks done")


@on_desktop
def test_an_answer_is_stopped_and_resumed_and_a_follow_up_changes_the_threads_options(page):
    model = Gated(reply)
    with visiting(page, model, default="gated") as api:
        show(
            page,
            api.start("research", question="When does the ferry leave?", docs=[upload(api, NAME, ISLAND)]),
        )
        follow_up(page, "Too soon?")
        expect(page.locator(".composer .problem")).to_have_text("Wait for the answer, or stop it.")
        press(page, "Stop")
        expect(page.locator(".turn")).to_contain_text("Stopped.")
        model.gate.set()
        press(page, "Resume")
        page.get_by_role("link", name="Change").click()
        expect(page.locator(".chips")).to_have_text(NAME)
        page.get_by_label("Question").fill("What is the adult fare to Skerry?")
        page.get_by_label("Depth").select_option(label="Quick")
        press(page, "Start")
        expect(page.locator(".turn .result")).to_contain_text(["9:40", "7 crowns"])
        expect(page.locator(".kept")).to_contain_text("Depth: quick")


@on_phone
def test_a_follow_up_shows_how_it_was_read_and_can_be_asked_as_typed(page):
    misread = "When does the ferry to Holm leave on Sundays?"
    held = threading.Event()

    def holds(request):
        if is_first := f"Request: {misread}" in request.text and not held.is_set():
            held.set()
        return is_first

    model = Gated(team(write, standalone=misread), holds)
    with visiting(page, model, default="gated") as api:
        docs = [upload(api, NAME, ISLAND)]
        show(page, first := api.start("research", question="When does the ferry leave?", docs=docs))
        expect(page.locator(".result")).to_be_visible()
        follow_up(page, "And the fare to Skerry?")
        expect(page.locator(".read-as small")).to_have_text([f"Read as: {misread}"])
        assert held.wait(PATIENCE)
        press(page, "Ask it as typed")
        expect(page.locator(".turn").nth(2)).to_contain_text("7 crowns")
        expect(page.locator(".turn").nth(1)).to_contain_text("Stopped.")
        asked = api.until("last")["arguments"]
        assert (asked["question"], asked["follow_up"]) == ("And the fare to Skerry?", first)

        follow_up(page, "When on Sundays?")
        expect(page.locator(".turn").nth(3).locator(".result")).to_contain_text("9:40")
        page.reload()
        expect(page.locator(".turn").nth(3).get_by_text(misread)).to_have_count(1)
        expect(page.locator(".kept")).not_to_contain_text("typed")


@on_phone
def test_an_empty_library_leads_to_the_upload_button(page):
    with visiting(page, to="new/research") as api:
        expect(field(page, "Documents")).to_contain_text("Your library is empty.")
        page.get_by_label("Question").fill("When does the ferry leave?")
        press(page, "Start")
        expect(page.get_by_label("Upload files")).to_be_focused()
        assert api.get("/runs").json() == []


def test_a_citation_opens_its_passage_under_its_headings_and_names_no_path(page, home):
    with visiting(page, ScriptedModel(reply)) as api:
        docs = [upload(api, NAME, ISLAND)]
        show(page, api.start("research", question="When does the ferry to Holm leave?", docs=docs))
        page.get_by_role("button", name="Source 1").first.click()
        source = page.get_by_role("dialog", name=NAME)
        expect(source.locator(".headings")).to_contain_text("Island › Harbour")
        assert source.locator("mark").first.text_content() == QUOTE
        assert "charge.\n- Bicycles" in source.locator(".passage").inner_text()
        press(page, "Close")

        follow_up(page, "What is the adult fare to Skerry?")
        page.locator(".turn").nth(1).get_by_role("button", name="Source 1").first.click()
        expect(source.get_by_role("columnheader")).to_have_text(["Route", "Adult"])
        expect(source.locator("td mark")).to_have_text(["Skerry", "7 crowns"])
        press(page, "Close")
        page.get_by_role("button", name="Export this answer").first.click()
        saved = [download(page, form) for form in ("Markdown", "web page", "JSON")]
        assert saved[0].startswith("# When does the ferry") and NAME in saved[0] and NAME in saved[1]
        assert str(home) not in "".join(saved) + page.locator("main").text_content()


@on_phone
def test_a_citation_of_a_pdf_shows_its_page(page):
    page.expected = "status of 404"
    lease = pdf(["This lease is between two parties."], ["The rent is due on Fridays."])
    with visiting(page, ScriptedModel(reply)) as api:
        path = upload(api, "lease.pdf", lease)
        show(page, api.start("research", question="Which day is the rent due?", docs=[path]))
        page.get_by_role("button", name="Source 1").first.click()
        expect(page.get_by_alt_text("Page 2 of lease.pdf")).to_have_js_property("naturalHeight", 1600)
        expect(page.locator("dialog mark")).to_be_in_viewport()
        expect(page.locator("dialog img")).to_be_in_viewport(ratio=0.5)
        assert page.locator("dialog img").evaluate(IS_MARKED)
        api.delete("/documents", params={"source": path})
        page.reload()
        page.get_by_role("button", name="Source 1").first.click()
        expect(page.get_by_role("dialog")).to_contain_text("The page itself cannot be shown.")
        expect(page.locator("dialog mark")).to_have_text("The rent is due on Fridays.")


@on_phone
def test_a_long_file_name_widens_no_screen(page):
    def fits():
        return page.evaluate(
            "[document.documentElement, ...document.querySelectorAll('dialog')]"
            ".every(box => box.scrollWidth <= innerWidth)"
        )

    name = "Ferry_timetable_" * 10 + "final.md"
    with visiting(page, ScriptedModel(reply), ScriptedModel(name="clerk"), to="new/research") as api:
        page.get_by_label("Question").fill("When does the ferry to Holm leave?")
        page.get_by_label("Upload files").set_input_files([file(name, ISLAND), file(f"{name}.pdf", "no PDF")])
        expect(page.locator(".chips li")).to_have_count(2)
        assert fits()
        press(page, "Start")
        expect(page.locator(".sources")).to_contain_text(name)
        assert fits()
        page.get_by_role("button", name="Source 1").first.click()
        expect(page.get_by_role("dialog").get_by_role("button", name="Close")).to_be_in_viewport(ratio=1)
        assert fits()
        press(page, "Close")
        page.get_by_role("link", name="Steps").click()
        expect(page.locator(".team summary")).to_be_visible()
        assert fits()
        show(page, api.start("extract", "clerk", paths=[upload(api, name, ISLAND)], field=["fare"]))
        expect(page.get_by_role("region", name="The table")).to_contain_text(name)
        assert fits()
        for screen in ("History", "Library"):
            page.get_by_role("link", name=screen, exact=True).click()
            expect(page.locator(".entry").first).to_contain_text(name)
            assert fits()
        page.get_by_role("button", name="Remove").first.click()
        expect(page.get_by_role("dialog")).to_contain_text(name)
        assert fits()


@on_phone
def test_a_follow_up_that_is_refused_gets_plain_words_and_stays_in_its_box(page, tmp_path):
    page.expected = "status of 422"
    (notes := tmp_path / "island.md").write_text(ISLAND)
    with visiting(page, ScriptedModel(reply)) as api:
        show(page, api.start("research", question="When does the ferry leave?", docs=[str(notes)]))
        expect(page.locator(".result")).to_be_visible()
        notes.unlink()
        for question, words in (
            ("   ", "This is empty; give some text."),
            ("Why? " * 240 + "?", "This has 1,201 characters, and the limit is 1,000."),
            ("And dogs?", f"Documents: There is no file or folder {notes}."),
        ):
            follow_up(page, question)
            expect(page.locator(".composer .problem")).to_have_text(words)
            expect(page.get_by_label("Ask a follow-up")).to_have_value(question)
        page.get_by_label("Ask a follow-up").fill("And cats?")
        expect(page.locator(".composer .problem")).to_have_count(0)


@on_phone
def test_a_citation_marks_only_the_quotes_of_its_own_statement(page):
    passage = "The ferry leaves at 9:40. Dogs travel free. Bicycles stay on the deck."

    def quote(text, words):
        start = passage.index(words)
        return {"text": text, "source": "a.md", "passage": passage, "start": start, "end": start + len(words)}

    dogs, bicycles = quote("Dogs go free.", "Dogs travel free"), quote("Bicycles: deck", "on the deck")
    written = {
        "markdown": "It leaves at 9:40. [1][2] Dogs go free. [1][2]\n\n| Bicycles |\n|---|\n| deck [1] |",
        "citations": {
            1: [quote("It leaves at 9:40.", "9:40"), dogs, bicycles],
            2: [quote("It leaves at 9:40.", "leaves"), dogs],
        },
    }
    with visiting(page) as api:
        show(page, api.start("present", written=written))
        for at, words in enumerate(["9:40", "leaves", "Dogs travel free", "Dogs travel free", "on the deck"]):
            page.locator("button.cite").nth(at).click()
            expect(page.locator("dialog mark")).to_have_text([words])
            press(page, "Close")


def test_a_query_is_shown_with_its_rows_and_a_series_as_a_chart(page):
    query = {
        "sql": "SELECT month, sum(amount) AS total FROM sales WHERE amount <> 0 GROUP BY month",
        "table": "sales.csv",
        "columns": ["month", "total"],
        "rows": [["<b>May</b>", 0.1 + 0.2], ["June", 0.6], ["July", -0.3], ["August", None]],
        "rows_used": 1200,
        "rows_total": 5000,
        "is_series": True,
    }
    markdown = "June sold most.\n\n## Query\n\n    SELECT month\n\n## Notes\n\nNone."
    with visiting(page) as api:
        show(page, api.start("present", written={"markdown": markdown, "query": query}))
        shown = page.get_by_role("region", name="The query")
        expect(page.locator(".result pre")).to_have_text([query["sql"]])
        expect(page.locator(".result h2")).to_have_text(["Query", "Notes"])
        expect(shown.locator("tbody tr")).to_have_text(["<b>May</b>0.3", "June0.6", "July-0.3", "August–"])
        expect(shown).to_contain_text("It used 1,200 of 5,000 rows of sales.csv.")
        may, june, july = (bar.bounding_box() for bar in shown.locator("rect").all())
        assert round(june["height"] / may["height"], 2) == 2
        assert abs(july["y"] - (june["y"] + june["height"])) < 0.1
        show(page, api.start("present", written={"markdown": "All.", "query": query | {"is_series": False}}))
        expect(page.locator(".result")).to_contain_text("All.")
        expect(shown.locator("tbody tr")).to_have_count(4)
        expect(shown.get_by_role("img")).to_have_count(0)


@on_phone
def test_an_answer_from_a_whole_table_shows_its_query_once(page):
    sql = "SELECT month, SUM(amount) AS total FROM sales GROUP BY month ORDER BY month"
    model = team(
        "The most was sold in 2026-02.",
        table=lambda request: request.options[0],
        is_total="no",
        sql=lambda request: "Sum it.\n" * ("simplest" not in request.text) + f"```sql\n{sql};",
    )
    rows = "".join(f"2026-0{1 + number % 3},{number}\n" for number in range(200))
    with visiting(page, ScriptedModel(model)) as api:
        docs = [upload(api, "sales.csv", f"month,amount\n{rows}")]
        show(page, api.start("research", question="What is the total amount for each month?", docs=docs))
        expect(page.locator(".result pre")).to_have_text([sql])
        expect(page.locator(".result tbody tr")).to_have_text(["2026-016633", "2026-026700", "2026-036567"])
        expect(page.locator(".query")).to_contain_text("It used 200 of 200 rows")
        expect(page.locator(".bars rect")).to_have_count(3)


def test_a_table_fills_row_by_row_and_a_cell_opens_its_quote(page, tmp_path):
    def clerk(request):
        total = re.search(r"Total (\S+)", request.text)
        known = {"total": total and total[1], "tip": "9.99" if "van" in request.text else None}
        return {key: known.get(key) for key in request.schema["properties"]}

    (bills := tmp_path / "bills").mkdir()
    for name, total in (("tea.txt", "5.90"), ("van.txt", "310.00")):
        (bills / name).write_text(f"A bill for {name}.\n\nTotal {total} paid.")
    model = Gated(clerk, holds=lambda request: "van.txt" in request.text)
    with visiting(page, model, to="new/extract", default="gated"):
        page.get_by_label("Upload a folder").set_input_files(bills)
        expect(page.locator(".chips")).to_have_text("bills")
        page.get_by_label("Columns").fill("total (number)\ntip (number)")
        press(page, "Start")
        table = page.get_by_role("region", name="The table")
        expect(table.locator("tbody tr")).to_have_text(["tea.txt5.90–"])
        expect(table).to_contain_text("1 of 2 documents")
        model.gate.set()
        expect(table.locator("td.doubtful")).to_have_text(["–?"])
        table.get_by_role("button", name="310").click()
        expect(page.get_by_role("dialog")).to_contain_text("Total 310.00 paid.")
        press(page, "Close")
        assert "van.txt,310.00" in download(page, "CSV")


@on_phone
def test_a_file_of_the_same_name_replaces_the_old_one_only_if_asked_to(page):
    with visiting(page, ScriptedModel(reply), to="library") as api:

        def add(time, choice=None):
            page.get_by_label("Add documents").set_input_files(file("ferry.txt", QUOTE.replace("9:40", time)))
            if choice:
                confirm(page, choice)
            expect(page.locator(".uploader[aria-busy]")).to_have_count(0)
            return page.locator(".entry strong").all_text_contents()

        assert add("8:15") == add("8:20", "Cancel") == add("9:40", "Replace") == ["ferry.txt"]
        report = api.until(api.start("research", question="When does the ferry leave?"))["result"]["report"]
        assert "9:40" in report and "8:15" not in report
        assert add("11:00", "Keep both") == ["ferry (2).txt", "ferry.txt"]


@on_desktop
def test_a_folder_of_agents_is_dropped_on_the_form_without_its_hidden_files(page, tmp_path, home):
    (agents := tmp_path / "my agents" / "verse").mkdir(parents=True)
    (agents.parent / "bard.md").write_text("---\ndescription: sings\n---\nYou sing.")
    (agents / "notes.txt").write_text("Rhymes.")
    (agents.parent / ".env").write_text("private")
    with visiting(page, to="new/forge") as api:
        page.get_by_label("Task").fill("Sing.")
        page.get_by_text("More options").click()
        folder = field(page, "Agents folder")
        expect(folder.locator(".drop")).to_have_text(["Upload a folder"])
        folder.scroll_into_view_if_needed()
        box, session = folder.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
        data = {"items": [], "files": [str(agents.parent)], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            session.send(
                "Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 9, "y": box["y"] + 9, "data": data}
            )
        expect(folder.locator(".chips")).to_have_text("my agents")
        press(page, "Start")
        expect(page.locator(".question pre")).to_contain_text("bard(")
        assert {path.name for path in home.glob("uploads/**/*.*") if path.is_file()} == {
            "bard.md",
            "notes.txt",
        }
        api.post("/runs/last/stop")


@on_phone
def test_the_runs_of_the_first_release_open_with_their_citations(page, released):
    with visiting(page) as api:
        runs = [run for run in api.get("/runs").json() if run["status"] == "done"]
        for run in sorted(runs, key=lambda run: run["workflow"] == "research"):
            show(page, run["run_id"])
            page.reload()
            expect(page.locator(".result").first).to_be_visible()
        assert str(released) not in page.locator("main").text_content()
        page.get_by_role("button", name="Source 1").first.click()
        expect(page.locator("dialog mark").first).to_be_visible()
