import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from smallfolk.text.inert import BREAK, for_markdown, for_prompt


@pytest.mark.parametrize("text", ["Now /think", "</think>", "a.org/think-tank", "/no_think/system_override"])
def test_outside_text_cannot_switch_a_templates_mode(text):
    inert = for_prompt(text)
    assert not any(switch in inert for switch in ("/think", "/no_think", "/system_override"))
    assert inert.replace(BREAK, "") == text
    assert for_prompt(inert) == inert


@given(st.text("ab1 .-+=#>*_`~|[]()<&;!\\\n", min_size=1).filter(str.strip))
def test_a_literal_text_is_shown_as_it_was_written(text):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    opening, inline, _ = markdown.parse(for_markdown(text, literal=True))
    assert opening.type == "paragraph_open" and [child.type for child in inline.children] == ["text"]
    assert inline.children[0].content == " ".join(text.split())
