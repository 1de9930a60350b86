import pytest

from tests.library.documents import zipped

DATA = '<script type="application/ld+json">{}</script>'


@pytest.mark.parametrize(
    ("sheet", "body"),
    [
        (".a {display: none}", f"{DATA}<p class=a>No."),
        ("main > p:first-child, [data-x] {DISPLAY:NONE}", "<main><p>No.</main><p data-x>No."),
        (
            ".a {display: none} .a.open {display: block} @media (min-width: 9em) {p {margin: 0}}",
            "<p class=a>No.",
        ),
        ("@media only screen {.a {display: none !important}}", "<p class=a style='display: block'>No."),
        (".a {display: none} @media print {.a {display: block}}", "<p class=a>No."),
        (".a {font: 0/0 serif}", "<p class=a>No. <b style='font-size: 2em'>No.</b> No."),
        (".a {position: absolute; left: -9999px}", "<p class=a>No."),
        ("", "<p style='max-height: 0; overflow: hidden'>No.<p style='opacity: 0.0'>No."),
        ("", "<p style='font-size: 1px'>No.<p style='font-size: 0pt'>No.<script></script>"),
    ],
)
def test_what_a_style_hides_is_left_out(said, sheet, body):
    assert said("a.html", f"<style>{sheet}</style>{body}<p>Yes.") == ["Yes."]


@pytest.mark.parametrize(
    ("sheet", "body"),
    [
        (".a {display: none}", "<script src=tabs.js></script><p class=a>Yes."),
        ("div p {display: none} div:hover p {display: block}", "<div><p>Yes."),
        ("p {display: none} :checked ~ p {display: block}", "<div><input type=hidden><p>Yes."),
        ("@media print {p {display: none}} @media (max-width: 9em) {p {display: none}}", "<p>Yes."),
        ("p {display: none} @media (min-width: 9em) {p {display: block}}", "<p>Yes."),
        ("p::after {display: none} p:unknown {display: none} }", "<p>Yes."),
        ("p {opacity: 0; animation: fade 1s forwards}", "<p>Yes."),
        ("", "<script></script><p style='opacity: 0'>Yes."),
        ("", "<p style='font-size: 0.9em; opacity: 0.05; height: 0'>Yes."),
        ("b {font: 700 14px/1 serif}", "<p style='font-size: 0'>No.<b>Yes.</b>No.<script></script>"),
        ("", "<link rel=stylesheet href=a.css><div style='font-size: 0'><p>Yes."),
        ("", "<p style='visibility: hidden'>No.<i style='visibility: visible'>Yes.</i>"),
    ],
)
def test_what_can_be_seen_or_brought_to_light_is_read(said, sheet, body):
    assert said("a.html", f"<style>{sheet}</style>{body}") == ["Yes."]


def test_a_books_style_sheets_apply(said):
    book = {
        "META-INF/container.xml": '<container><rootfile full-path="a.opf"/></container>',
        "a.opf": '<package><item id="a" href="text/a.xhtml"/><itemref idref="a"/></package>',
        "text/a.xhtml": '<link rel="stylesheet" href="../a.css"/><p class="old">No.</p><p>Yes.</p>',
        "a.css": "p.old {\n  display: none\n}",
    }
    assert said("a.epub", zipped(book)) == ["Yes."]
