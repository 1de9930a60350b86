import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk.library import readers
from smallfolk.library.html import read_html
from smallfolk.library.passages import MAX_CHARS, cut
from smallfolk.library.readers import Unreadable, read_file, read_plain
from tests.library.documents import pdf, word

NOTE = "---\ntitle: Café notes\ntags: [a]\n---\n\n# Crème\n\nThe crème brûlée is served très chaud.\n"


@pytest.fixture
def read(tmp_path):
    def passages(name, data):
        (path := tmp_path / name).write_bytes(data)
        reading = read_file(path)
        return cut(reading.blocks, str(path), reading.title)

    return passages


@given(
    st.lists(
        st.sampled_from(["One. ", "word ", "x" * 700, "語" * 90, "\n", "\n\n", "\n \n\n", "Go on. " * 99])
    )
)
def test_passages_are_the_whole_text_word_for_word_and_know_their_line(parts):
    text, at = "".join(parts), 0
    for passage in cut(read_plain(text).blocks, "a.txt", ""):
        start = text.index(passage.text, at)
        assert not text[at:start].strip()
        assert passage.line == text.count("\n", 0, start) + 1
        assert len(passage.text) <= MAX_CHARS
        at = start + len(passage.text)
    assert not text[at:].strip()


def test_a_long_paragraph_is_cut_between_sentences():
    passages = cut(read_plain("The tide came in over the sand. " * 100).blocks, "a.txt", "")
    assert len(passages) > 2
    assert all(p.text.startswith("The") and p.text.endswith("sand.") for p in passages)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_markdown_keeps_its_title_heading_and_line_however_it_was_saved(read, encoding, newline):
    (passage,) = read("NOTE.MD", NOTE.replace("\n", newline).encode(encoding))
    assert (passage.title, passage.heading, passage.place) == ("Café notes", "Crème", "line 8")
    assert passage.text == "The crème brûlée is served très chaud."


def test_a_comment_in_code_is_no_heading_and_a_bare_heading_is_not_lost(read):
    passages = read("a.md", b"Setup\n=====\n```sh\n# install\nmake\n```\n## Buy milk\n## Call Ana\n")
    assert [(p.heading, p.text) for p in passages] == [
        ("Setup", "```sh\n# install\nmake\n```"),
        ("", "Buy milk"),
        ("", "Call Ana"),
    ]


def test_a_pdf_keeps_its_pages_and_joins_its_lines(read):
    passages = read("a.pdf", pdf(["The ferry leaves the north pier", "at seven."], [], ["Tickets cost 4."]))
    assert [(p.place, p.text) for p in passages] == [
        ("page 1", "The ferry leaves the north pier at seven."),
        ("page 3", "Tickets cost 4."),
    ]


def test_a_pdf_that_opens_without_a_password_is_read(read):
    assert read("a.pdf", pdf(["Open to all."], password=""))[0].text == "Open to all."


def test_the_scanned_pages_of_a_pdf_are_named():
    assert readers.read_pdf(pdf(["Typed."], None, [])).problem == "scanned pages were not read: 2"


def test_a_word_file_keeps_headings_and_table_rows(read):
    (passage,) = read("a.docx", word("Fares", "Prices for May.", table=[["Adult", "4"], ["Child", "2"]]))
    assert (passage.title, passage.place) == ("Fares", "paragraph 2")
    assert passage.text == "Prices for May.\n\nAdult | 4\n\nChild | 2"


def test_html_gives_what_a_browser_shows_with_its_line(read):
    page = (
        b"<title>Tides</title><style>p{}</style>\n<nav>Home</nav>\n<p>High <b>tide</b> &amp; low.<script>x()"
    )
    (passage,) = read("a.html", page + b"</script> Daily.<br><br>Second.<p hidden>Secret</p>")
    assert (passage.title, passage.line, passage.text) == ("Tides", 3, "High tide & low. Daily.\n\nSecond.")


def test_of_a_sites_page_only_the_article_is_kept():
    menu = "".join(f'<li><a href="/{n}">Section {n}</a></li>' for n in range(30))
    article = "".join(
        f"<p>On day {n} the harbour was dredged, and the ferries ran late.</p>" for n in range(9)
    )
    _, blocks = read_html(f"<html><body><ul class=menu>{menu}</ul><article>{article}</article></body></html>")
    assert len(blocks) == 9
    assert all("harbour" in block.text for block in blocks)


def test_text_nested_300_deep_is_found():
    _, blocks = read_html('<a href="/">Home</a>' * 30 + "<div>" * 300 + "<p>The deep fact.</p>")
    assert blocks[-1].text == "The deep fact."


def zip_bomb():
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(readers.MAX_UNPACKED_XML_BYTES + 1))
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("a.pdf", lambda: pdf(["Secret."], password="x"), "encrypted"),
        ("a.pdf", lambda: pdf(None), "scanned"),
        ("a.pdf", lambda: pdf(["Cut short."])[:200], "damaged"),
        ("a.docx", lambda: b"not a zip", "damaged"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "encrypted"),
        ("a.docx", zip_bomb, "unpacks to more than"),
        ("a.txt", lambda: bytes(range(256)) * 9, "not text"),
        ("a.txt", lambda: bytes(20_000_001), "limit of 20 MB"),
        ("a.odt", lambda: b"x", "save it as PDF"),
    ],
)
def test_an_unreadable_file_says_why(read, name, make, reason):
    with pytest.raises(Unreadable, match=reason):
        read(name, make())


def test_a_page_may_leave_out_its_body_tag():
    title, blocks = read_html("<!doctype html><title>Ferries</title><article><p>It sails at noon.</article>")
    assert (title, [block.text for block in blocks]) == ("Ferries", ["It sails at noon."])
