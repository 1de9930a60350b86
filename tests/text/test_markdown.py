"""Markdown as the exports show it."""

from html import escape

import pytest

from smallfolk.text import markdown_html, markdown_table


@pytest.mark.parametrize("text", ["2*3*4 = 24", "__init__ and _x_", "f(*args)*2"])
def test_an_export_keeps_signs_that_only_look_like_emphasis(text):
    assert markdown_html(f"**So:** {text}") == f"<p><strong>So:</strong> {text}</p>\n"


def test_an_export_has_no_html_or_image_of_the_text():
    html = markdown_html("<script>x</script> ![a](http://localhost/a.png)")
    assert "<script" not in html
    assert "<img" not in html


@pytest.mark.parametrize("cell", ["a | b", "*a*", "<b>", "[a](b)", "- a", "1. a", "a\\", "`a`", "&amp;"])
def test_a_cell_of_a_table_is_shown_as_it_is(cell):
    html = markdown_html(markdown_table([cell, "next"], [[cell, None]]))
    assert f"<th>{escape(cell)}</th>\n<th>next</th>" in html
    assert f"<td>{escape(cell)}</td>\n<td></td>" in html
