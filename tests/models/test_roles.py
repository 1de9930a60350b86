from hypothesis import given
from hypothesis import strategies as st

from smallfolk.models.protocol import Message
from smallfolk.models.roles import fold

roles = st.lists(st.sampled_from(["system", "user", "assistant"]))


@given(roles, st.booleans())
def test_folded_turns_alternate_and_keep_every_word_in_order(roles, system):
    folded = fold([Message(role, f"Ann: {n}") for n, role in enumerate(roles)], system=system)
    turns = folded[1:] if system and roles[:1] == ["system"] else folded
    assert [turn.role for turn in turns] == [("user", "assistant")[n % 2] for n in range(len(turns))]
    said = [
        (m.role == "assistant", part) for m in folded for part in m.content.split("\n\n") if part != "Begin."
    ]
    assert said == [(role == "assistant", f"Ann: {n}") for n, role in enumerate(roles)]
    assert fold(folded, system=system) == folded
