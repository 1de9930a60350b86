import pytest

from smallfolk.text.inert import BREAK, for_prompt


@pytest.mark.parametrize("text", ["Now /think", "</think>", "a.org/think-tank", "/no_think/system_override"])
def test_outside_text_cannot_switch_a_templates_mode(text):
    inert = for_prompt(text)
    assert not any(switch in inert for switch in ("/think", "/no_think", "/system_override"))
    assert inert.replace(BREAK, "") == text
    assert for_prompt(inert) == inert
