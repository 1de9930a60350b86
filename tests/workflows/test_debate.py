import json
import subprocess
from itertools import chain, repeat

import pytest

from smallfolk import run
from smallfolk.errors import UsageError
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.debate import debate


def judging(vote):
    return ScriptedModel(
        lambda request: (
            vote(request.text.rpartition("Who argued")[2]) if "Who argued" in request.text else None
        )
    )


def test_the_sides_take_turns_and_each_is_given_the_last_point():
    model = ScriptedModel()
    result = run(debate, {"topic": "Tea?", "rounds": 2}, model=model).result
    assert [turn.speaker for turn in result.turns] == ["advocate", "critic"] * 2
    for turn, following in zip(result.turns, model.requests[1:], strict=False):
        assert turn.text[-30:] in following.text
    assert all(turn.text in model.requests[-1].text for turn in result.turns)
    assert all("Tea" in turn.text for turn in result.turns)
    assert any(result.verdict.best_for_critic in turn.text for turn in result.turns[1::2])


@pytest.mark.parametrize(
    ("topic", "script", "yes", "no"),
    [
        (
            "Should small cats vote?",
            [" small cats should vote"],
            "small cats should vote",
            "small cats should not vote",
        ),
        ("The moon is not cheese.", [], "the moon is not cheese", "the moon is cheese"),
        ("Tabs vs. spaces", [], "we should choose Tabs", "we should choose spaces"),
        (
            "Coffee makes us kinder",
            [],
            "Coffee makes us kinder",
            "it is wrong to say that Coffee makes us kinder",
        ),
        ("What is best?", ["I believe that tea is best, for all."], "tea is best", "tea is not best"),
    ],
)
def test_each_side_opens_with_its_stance(topic, script, yes, no):
    model = ScriptedModel(chain(script, repeat(None)))
    advocate, critic = run(debate, {"topic": topic, "rounds": 1}, model=model).result.turns
    assert advocate.text.startswith(f"I hold that {yes}, because")
    assert critic.text.startswith(f"I disagree: {no}, because")


def test_a_debate_longer_than_the_window_is_compacted_and_judged():
    events = []
    arguments = {"topic": "Tea?", "rounds": 20, "max_tokens": 40, "max_tokens_judge": 40}
    result = run(debate, arguments, model=ScriptedModel(window=700), listener=events.append).result
    assert len(result.turns) == 40
    assert any(event.kind == "compaction" for event in events)


def test_a_judge_who_picks_whoever_is_named_first_gives_a_draw():
    model = judging(
        lambda asked: " advocate" if asked.index("advocate") < asked.index("critic") else " critic"
    )
    assert run(debate, {"topic": "Tea?", "rounds": 1}, model=model).result.verdict.winner == "draw"


def test_a_judge_who_agrees_with_itself_names_the_winner():
    assert (
        run(debate, {"topic": "Tea?", "rounds": 1}, model=judging(lambda _: " critic")).result.verdict.winner
        == "critic"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_evidence_reaches_both_sides_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "notes.txt").write_bytes("Café tea costs 3 euros.\r\nIt is hot.".encode(encoding))
    model = ScriptedModel()
    run(debate, {"topic": "Tea?", "rounds": 1, "context": tmp_path / "notes.txt"}, model=model)
    assert all("Café tea costs 3 euros.\nIt is hot." in request.text for request in model.requests[:2])


def test_an_unknown_judge_fails_before_anyone_speaks():
    model = ScriptedModel()
    with pytest.raises(UsageError, match="nobody"):
        run(debate, {"topic": "Tea?", "judge_model": "nobody"}, model=model)
    assert not model.requests


def test_interactive_debates_one_topic_after_another(command):
    arguments = ["debate", "--interactive", "--rounds", "1", "--model", "scripted"]
    ended = subprocess.run([*command, *arguments], input="Tea?\nCoffee?\n", capture_output=True, text=True)
    assert (ended.returncode, ended.stdout.count("## Verdict")) == (0, 2)


@pytest.mark.real
def test_a_real_debate_ends_in_a_verdict(cli):
    limits = ["--rounds", 1, "--max-tokens", 30, "--max-tokens-judge", 20]
    printed = json.loads(cli("debate", "Is tea good?", "--model", "smol-135m", *limits, "--json").stdout)
    assert [turn["text"][-1] in '.!?…"' for turn in printed["result"]["turns"]] == [True, True]
    assert printed["result"]["verdict"]["winner"] in ("advocate", "critic", "draw")
    assert printed["usage"]["evaluated_tokens"] < printed["usage"]["prompt_tokens"] * 0.7
