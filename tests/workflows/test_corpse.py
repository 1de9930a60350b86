import pytest

from smallfolk import ReplyError, run
from smallfolk.testing import ScriptedModel
from smallfolk.text import sentences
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


def test_a_right_model_has_its_passages_scores_and_translation_unspoiled():
    passages = ["Dr. Lee paid $4.50. It was not enough.", '"It was enough," said the goose.']
    writing = iter(passages)

    def reply(request):
        if request.agent == "translator":
            return f"En français : {request.text.splitlines()[-1]}"
        if request.agent != "critic":
            return next(writing)
        return {"coherence": 10, "creativity": 1, "transitions": 7, "comment": "It drags."}

    arguments = {"seed": "It began.", "turns": 2, "critique": True, "translate": "French"}
    story = run(corpse, arguments, model=ScriptedModel(reply)).result
    assert story.story.split("\n\n") == ["It began.", *passages]
    assert story.translation.split("\n\n") == [f"En français : {one}" for one in ["It began.", *passages]]
    assert "Coherence 10/10, creativity 1/10, transitions 7/10.\n\nIt drags." in story.to_markdown()


def test_an_invented_score_is_refused_and_no_writer_speaks_for_another():
    def reply(request):
        scores = {"coherence": 11, "creativity": 1, "transitions": 7, "comment": "It drags."}
        return scores if request.agent == "critic" else "A door opened.\nnoir: And I shot it."

    assert run(corpse, {"turns": 1}, model=ScriptedModel(reply)).result.turns[0].text == "A door opened."
    with pytest.raises(ReplyError):
        run(corpse, {"turns": 1, "critique": True}, model=ScriptedModel(reply))


@pytest.mark.real
def test_a_real_story_is_scored_and_translated():
    arguments = {"seed": "It rained.", "turns": 1, "max_tokens": 25, "critique": True, "translate": "French"}
    story = run(corpse, arguments, model="smol-135m").result
    assert story.story.startswith("It rained.\n\n") and len(story.story) > 20
    assert "## Critique" in story.to_markdown()
    assert story.translation and "## Translation" in story.to_markdown()
