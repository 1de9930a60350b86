import pytest

from smallfolk import run
from smallfolk.testing import ScriptedModel
from smallfolk.text.sentences import sentences
from smallfolk.workflows.corpse import corpse


def test_each_writer_sees_only_the_last_sentences():
    model = ScriptedModel()
    story = run(corpse, {"seed": "It began.", "turns": 5, "overlap": 1}, model=model).result
    assert [turn.speaker for turn in story.turns] == ["poet", "noir", "sci-fi", "absurdist", "poet"]
    lines = sentences(story.story)
    for number, request in enumerate(model.requests):
        assert [line for line in lines if line in request.text] == [lines[2 * number]]


def test_the_random_seed_picks_the_opening():
    openings = [
        run(corpse, {"turns": 1}, model="scripted", seed=seed).result.opening for seed in (1, 1, 2, 3, 4)
    ]
    assert openings[0] == openings[1]
    assert len(set(openings)) > 1


@pytest.mark.real
def test_a_real_story_is_scored_and_translated():
    arguments = {"seed": "It rained.", "turns": 1, "max_tokens": 25, "critique": True, "translate": "French"}
    story = run(corpse, arguments, model="smol-135m").result
    assert story.story.startswith("It rained.\n\n") and len(story.story) > 20
    assert 1 <= story.critique.coherence <= 10
    assert story.translation and "## Translation" in story.to_markdown()
