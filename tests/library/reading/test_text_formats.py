import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk.library import Passage
from smallfolk.library.reading.cutting import MAX_CHARS
from tests.library.documents import typeset

NOTE = "---\ntitle: Café notes\n---\n\n# Crème\n\nThe crème brûlée is served très chaud.\n"
WRAPPED = (
    "The ferry leaves the north pier at seven every morning, and it reaches\n"
    "Skerry an hour later. Tickets are sold on board, and children under\n"
    "five go free.\n"
)
SKIFF, YAWL = "Boat: Skiff; Fare: –; Crew: 2", "Boat: Yawl; Fare: 6; Crew: 3"
PIECES = ["One.", "word", "x" * 700, "語" * 90, "Go on. " * 99, "\n", "\n\n", "\n- ", "\n  - ", "\n1. "]


@pytest.mark.parametrize("name", ["a.txt", "a.log"])
@given(st.lists(st.sampled_from(PIECES)))
def test_every_word_is_kept_and_knows_its_line(read, name, pieces):
    words = iter(range(10**6))
    text = re.sub(r"word|One|Go", lambda _: f"w{next(words)}w", " ".join(["word", *pieces]))
    found = {}
    for passage in read(name, text):
        assert len(passage.text) <= MAX_CHARS
        found |= {each[0]: passage.line_at(each.start()) for each in re.finditer(r"w\d+w", passage.text)}
        assert all(passage.text[each.start : each.end] == each.text for each in passage.statements())
    assert found == {each[0]: text.count("\n", 0, each.start()) + 1 for each in re.finditer(r"w\d+w", text)}


MARKS = [
    "word",
    " ",
    "\n",
    "\n\n",
    "# ",
    "- ",
    "|",
    "|-|-|\n",
    "~~",
    "**",
    "[^1]",
    "[^1]: ",
    "<sup>",
    "```\n",
]
MARKS += ["<table>", "<td>", "<tr>", "<li>", "</ul>", "<br>", ",", '"', "5", "\t", "\x1b", "{", "}", "$", "&"]


@pytest.mark.parametrize("suffix", ["md", "html", "csv", "txt", "org", "adoc", "rst", "tex"])
@given(st.lists(st.sampled_from(MARKS), max_size=30))
def test_no_run_of_marks_makes_a_text_unreadable_or_a_quote_inexact(read, suffix, marks):
    for passage in read(f"a.{suffix}", "It opens here.\n\n" + "".join(marks)):
        assert all(passage.text[each.start : each.end] == each.text for each in passage.statements())


def test_a_long_paragraph_is_cut_between_sentences(read):
    passages = read("a.txt", "The tide came in over the sand. " * 100)
    assert len(passages) > 2
    assert all(p.text.startswith("The") and p.text.endswith("sand.") for p in passages)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_markdown_keeps_its_title_heading_and_line_however_it_was_saved(read, encoding, newline):
    (passage,) = read("NOTE.MD", NOTE.replace("\n", newline).encode(encoding))
    assert (passage.title, passage.heading, passage.place) == ("Café notes", "Crème", "line 7")
    assert passage.text == "The crème brûlée is served très chaud."


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_wrapped_lines_are_joined_and_typed_lines_are_not(read, name):
    (passage,) = read(name, WRAPPED + "\nWifi: otter\nDoor: 4412\n")
    places = [(each.text[:12], passage.place_at(each.start)) for each in passage.statements()]
    assert places == [
        ("The ferry le", "line 1"),
        ("Tickets are ", "line 2"),
        ("Wifi: otter", "line 5"),
        ("Door: 4412", "line 6"),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "# Pets\n## Juno\n### Dose\n20 mg.\n## Biscuit\nA cat.\n### Dose\n5 mg."),
        ("a.md", "# Pets\n## Biscuit\n**Dose**\n\n5 mg."),
        ("a.org", "* Pets\n** Juno\n20 mg.\n** Biscuit :cat:\n:PROPERTIES:\n:ID: 1\n:END:\n*** Dose\n5 mg."),
        ("a.adoc", "= Pets\n:toc:\n\n== Juno\n\n20 mg.\n\n== Biscuit\n\n=== Dose\n\n// 9 mg.\n5 mg."),
        ("a.rst", "Pets\n====\n\nBiscuit\n-------\n\nDose\n~~~~\n\n.. 9 mg.\n\n:term:`5 mg <dose>`."),
        ("a.tex", "\\section{Pets}\\subsection{Biscuit}\n\\subsubsection*{Dose}\n% 9 mg.\n\\emph{5} mg."),
        ("a.html", "<h1>Pets</h1><h2>Juno</h2>20 mg.<h2>Biscuit</h2><h3>Dose</h3>5 mg."),
    ],
)
def test_a_passage_knows_its_whole_path_of_headings(read, name, text):
    passage = read(name, text)[-1]
    assert (passage.heading, passage.text) == ("Pets > Biscuit > Dose", "5 mg.")
    assert passage.line == text.count("\n") + 1


def test_a_comment_in_code_is_no_heading_and_a_bare_heading_is_not_lost(read):
    (passage,) = read("a.md", "Setup\n=====\n```sh\n# install\nmake\n```\n## Buy milk\n## Call Ana\n")
    assert (passage.heading, passage.text) == ("Setup", "# install\nmake\n\nBuy milk\n\nCall Ana")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "~~Pavel brings it.~~ Noor does.", ["Noor does."]),
        ("a.md", "**Led** by [[People/s|Sana]] and [Bo](http://a.test). %%draft%%", ["Led by Sana and Bo."]),
        ("a.md", "Due in May.[^a] Pay.\n\n[^a]: Or $35.", ["Due in May [1].", "Pay.", "[1] Or $35."]),
        (
            "a.md",
            "Bring:\n\n- [x] a tent\n- [ ] <your name>",
            ["Bring:", "Bring: ☒ a tent", "Bring: ☐ <your name>"],
        ),
        (
            "a.md",
            "---\nauthor: Hedda\ntags:\n  - a\n  - b\n---\nGood.",
            ["author: Hedda", "tags: a, b", "Good."],
        ),
        ("a.org", "Rent is +$800+ nil, or +eight+ [[http://a.test][nine]].", ["Rent is nil, or nine."]),
        ("a.org", "| Boat | Fare |\n|---+---|\n| Skiff | 4 |", ["Boat: Skiff; Fare: 4"]),
        ("a.adoc", "|===\n|Boat |Fare\n\n|Skiff\n|4\n|===", ["Boat: Skiff; Fare: 4"]),
        ("a.rst", "===== ====\nBoat  Fare\n===== ====\nSkiff 4\n===== ====", ["Boat: Skiff; Fare: 4"]),
        ("a.rst", ".. note::\n\n   Port ``7420``.\n\n:Owner: Imre", ["Note:", "Port 7420.", "Owner: Imre"]),
        (
            "a.tex",
            r"\begin{tabular}{lr}Boat & Fare\\ \hline Skiff & 4\end{tabular}",
            ["Boat: Skiff; Fare: 4"],
        ),
        (
            "a.tex",
            r"\def\n{31}We took \n{} at $10^{-6}$, 5\% \sout{or 9}in all.",
            ["We took 31 at 10⁻⁶, 5% in all."],
        ),
        ("a.txt", "Boat\tFare\nSkiff\t4\n", ["Boat: Skiff; Fare: 4"]),
        ("a.txt", "Boat   Fare  Crew\nSkiff           2\nYawl      6     3", [SKIFF, YAWL]),
        ("a.txt", "+-+\n| Boat | Fare | Crew |\n+-+\n| Skiff | | 2 |\n+-+", [SKIFF]),
        ("a.txt", "She is badly allergic to peni-\ncillin.", ["She is badly allergic to penicillin."]),
        ("a.md", '+++\nauthor = "Hedda"\n+++\nGood.', ["author: Hedda", "Good."]),
        ("a.md", "---\n# Mine\nauthor: Hedda\n---\nGood. ![[a.png]] ^a1b2c3", ["author: Hedda", "Good."]),
        ("a.md", r"It is $\frac{a+1}{2} x^2$ for $5 or $A/$B.", ["It is (a+1)/2 x² for $5 or $A/$B."]),
        ("a.tex", r"Take \SI{5}{\mg}\iffalse no\fi{} \replaced{once}{twice}.", ["Take 5 mg once."]),
        (
            "a.tex",
            r"\begin{tabular}{ll}Port & Fee\\ \multirow{2}{*}{Holm} & 4\\ & 2\end{tabular}",
            ["Port: Holm; Fee: 4", "Port: Holm; Fee: 2"],
        ),
        ("a.adoc", "|===\n|Port |Fee\n.2+|Holm |4\n|2\n|===", ["Port: Holm; Fee: 4", "Port: Holm; Fee: 2"]),
        ("a.adoc", "----\n[server]\n----", ["[server]"]),
        ("a.org", "#+BEGIN_COMMENT\nNo.\n#+END_COMMENT\n9 m^2\n* COMMENT Old\n** Older\nNo.", ["9 m²"]),
        ("a.rst", "(c) Take :math:`x^2`.\n(d) Stop.", ["c. Take x².", "d. Stop."]),
        ("a.html", "<style>.a, .b {text-decoration: line-through}</style><i class=a>$8</i>$9", ["$9"]),
        ("a.html", "<style>#a {display: none}</style><p id=a>No.<p>Yes.<dialog>No.</dialog>", ["Yes."]),
        ("a.html", "<style>.a {display: none} .a.b {display: block}</style><p class='a b'>Yes.", ["Yes."]),
        (
            "a.html",
            "It has 84<a href=#n role=doc-noteref>2</a> at $19<sup>99</sup>",
            ["It has 84 [2] at $19⁹⁹"],
        ),
        ("a.html", "<input value=Imre> has <select><option>A<option selected>B</select>", ["Imre has B"]),
        ("a.html", "<table><tr><th>Land<td>Norway<tr><th>Area<td>4</table>", ["Land: Norway", "Area: 4"]),
        ("a.py", "# Kept low.\nRETRY_LIMIT = 7\n", ["# Kept low.", "RETRY_LIMIT = 7"]),
        (
            "a.html",
            "<p>It has 84<sup>2</sup> seats.<p><sup>2</sup> In May.",
            ["It has 84 [2] seats.", "[2] In May."],
        ),
        (
            "a.html",
            "12 m<sup>2</sup>, 10<sup>-6</sup> g, H<sub>2</sub>O, $450<sup>1</sup>",
            ["12 m², 10⁻⁶ g, H₂O, $450 [1]"],
        ),
        (
            "a.html",
            '<s>$8</s><b style="text-decoration:line-through">$7</b>$9<i style="display:none">0</i>',
            ["$9"],
        ),
        ("a.html", "<style>.c1{text-decoration:line-through}</style><p><span class=c1>$8</span>$9", ["$9"]),
        ("a.html", "<ol start=3 type=a><li>Dogs<li><p>Cats</ol>", ["c. Dogs", "d. Cats"]),
        ("a.html", "<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math> cup", ["1/2 cup"]),
        ("a.html", '<a href="/">Home</a>' * 30 + "<div>" * 300 + "<p>Deep.", ["Home" * 30, "Deep."]),
    ],
)
def test_marked_up_text_comes_out_as_a_reader_takes_it(said, name, text, expected):
    assert said(name, text) == expected


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.md", lambda text: text.replace("<strike>", "~~").replace("</strike>", "~~")),
        ("a.html", str),
        ("a.pdf", typeset),
    ],
)
def test_a_struck_out_sentence_leaves_nothing(read, name, make):
    (passage,) = read(name, make("<strike>The spring fair is on 12 April.</strike> It is now on 19 May."))
    assert (passage.heading, passage.text) == ("", "It is now on 19 May.")


def test_a_hidden_sentence_leaves_nothing(read):
    (passage,) = read("a.html", "<p><i hidden>The spring fair is off.</i> It is on.")
    assert (passage.heading, passage.text) == ("", "It is on.")


def test_a_long_list_keeps_its_lead_in_in_every_passage(read):
    items = "".join(f"- thing number {n} of the many\n" for n in range(100))
    passages = read("a.md", f"Read this. Never bring these:\n\n{items}")
    assert len(passages) > 2
    assert {each.lead_in for p in passages for each in p.statements() if each.kind == "item"} == {
        "Never bring these:"
    }


def test_html_gives_what_a_browser_shows_with_its_line(read):
    page = (
        "<title>Tides</title><style>p{}</style>\n<nav>Home</nav>\n<p>High <b>tide</b> &amp; low.<script>x()"
    )
    (passage,) = read("a.html", page + "</script> Daily.<br><br>Second.<p hidden>Secret</p>")
    assert (passage.title, passage.line, passage.text) == ("Tides", 3, "High tide & low. Daily.\n\nSecond.")


def test_a_sites_page_keeps_its_article_with_the_lists_and_cells_that_are_links(said):
    menu = "".join(f'<li><a href="/{n}">Section {n}</a></li>' for n in range(30))
    prose = "".join(f"<p>On day {n} the harbour was dredged, and the ferries ran late.</p>" for n in range(9))
    people = '<ul><li><a href="/a">Ana Holt</a><li><a href="/t">Teo Varga</a></ul>'
    pilots = f"<section id=social-life><p>Pilots:</p>{people}</section>"
    box = f"<table><tr><th>Industry<td>Boats<tr><th>Founders<td>{people}</table>"
    found = said(
        "a.html",
        f"<body><ul class=menu>{menu}</ul><article>{box}{prose}{pilots}",
    )
    assert found[:2] == ["Industry: Boats", "Founders: Ana Holt, Teo Varga"]
    assert found[-2:] == ["Pilots: Ana Holt", "Pilots: Teo Varga"]
    assert not any("Section" in each for each in found)


def test_a_notebook_gives_its_prose_code_and_results_but_no_pictures(read):
    outputs = [
        {"text": ["accuracy 0.91\n"]},
        {"data": {"image/png": "iVBOR" * 99, "text/plain": ["<Figure>"]}},
    ]
    cells = [{"cell_type": "markdown", "source": ["# Results\n", "![](data:image/png;base64,iVBOR)Good."]}]
    cells += [{"cell_type": "code", "source": "fit()", "outputs": outputs}]
    passages = read("a.ipynb", json.dumps({"cells": cells}))
    assert [(p.place, p.heading, p.text) for p in passages] == [
        ("cell 1", "Results", "Good."),
        ("cell 2", "Results", "fit()\n\naccuracy 0.91"),
    ]


def test_a_passage_stored_by_the_first_release_is_valid():
    stored = {
        "source": "a.docx",
        "title": "A",
        "heading": "B",
        "text": "C.",
        "position": 0,
        "page": None,
        "line": 4,
    }
    assert Passage(**stored).place == "paragraph 4"
