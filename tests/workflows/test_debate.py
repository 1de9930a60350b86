import json
import subprocess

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
        assert turn.text in following.text
    assert all(turn.text in model.requests[-1].text for turn in result.turns)
    assert any(result.verdict.best_for_critic in turn.text for turn in result.turns[1::2])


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
