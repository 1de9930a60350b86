import json
import subprocess

import pytest

from smallfolk import run
from smallfolk.errors import ReplyError, UsageError
from smallfolk.testing import Odds, ScriptedModel
from smallfolk.workflows.debate import debate

POSITIONS = {"advocate": "Cars should be banned.", "critic": "Cars should not be banned."}
TURNS = [
    "Cars are not safe for children. They also foul the air.",
    "Cars are safe for children. Villages have no buses.",
    "Buses can be added. Streets would be quiet.",
    "Nobody will pay for them. Shops would close.",
]
REASON = "The advocate never said who would pay."


def claims(one, other):
    return {"i_believe_that": one, "my_opponent_believes_that": other}


def debating(vote, **options):
    """A model that is always right, with a judge whose vote is a function of the side named A."""
    turns = iter(TURNS)

    def script(request):
        asked = request.messages[-1].content
        if request.agent == "Chair":
            return claims(*POSITIONS.values())
        if request.agent != "Judge":
            return f" {next(turns)}"
        if "Quote the sentence" in asked:
            return "Buses can be added." if "sentence of the advocate" in asked else "Shops would close."
        if "Which side argued better?" in asked:
            return vote("advocate" if f"A: {POSITIONS['advocate']}" in asked else "critic")
        return REASON

    return ScriptedModel(script, **options)


def for_the_critic(first):
    return "A" if first == "critic" else "B"


def debated(model):
    return run(debate, {"topic": "Ban cars", "rounds": 2}, model=model).result


@pytest.mark.parametrize("steerable", [True, False])
def test_a_model_that_is_always_right_is_not_spoiled(steerable):
    result = debated(debating(for_the_critic, steerable=steerable))
    assert dict(result.positions) == POSITIONS
    assert [turn.text for turn in result.turns] == TURNS
    assert [turn.speaker for turn in result.turns] == ["advocate", "critic"] * 2
    assert dict(result.verdict) == {
        "winner": "critic",
        "reason": REASON,
        "best_for_advocate": "Buses can be added.",
        "best_for_critic": "Shops would close.",
    }


def test_a_judge_that_always_invents_can_quote_only_what_each_side_said():
    result = debated(ScriptedModel())
    assert any(result.verdict.best_for_advocate in turn.text for turn in result.turns[::2])
    assert any(result.verdict.best_for_critic in turn.text for turn in result.turns[1::2])


def test_each_debater_has_the_debate_so_far_and_the_reason_follows_the_verdict():
    model = debating(for_the_critic)
    debated(model)
    for number, request in enumerate(model.requests[1:5]):
        assert all(turn in request.text for turn in TURNS[:number])
    assert "why the critic won" in model.requests[-1].text


@pytest.mark.parametrize("sides", [("Tea is good.", "tea is good"), ("Is tea good?", "Is tea bad?")])
def test_two_sides_that_say_the_same_or_only_ask_are_refused(sides):
    model = ScriptedModel(lambda _: claims(*sides))
    with pytest.raises(ReplyError, match="no two sides"):
        debated(model)


def test_a_judge_who_picks_whoever_is_named_first_gives_a_draw():
    verdict = debated(debating(lambda first: "A")).verdict
    assert verdict.winner == "draw"
    assert "neither side" in verdict.reason


def test_a_preference_shows_through_a_liking_for_the_first_place():
    odds = {"advocate": Odds({"A": 0.9, "B": 0.1}), "critic": Odds({"A": 0.6, "B": 0.4})}
    assert debated(debating(odds.get)).verdict.winner == "advocate"


def test_a_debate_longer_than_the_window_is_compacted_and_judged():
    events = []
    arguments = {"topic": "Tea?", "rounds": 20, "max_tokens": 40, "max_tokens_judge": 40}
    result = run(debate, arguments, model=ScriptedModel(window=700), listener=events.append).result
    assert len(result.turns) == 40
    assert any(event.kind == "compaction" for event in events)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_evidence_reaches_both_sides_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "notes.txt").write_bytes("Café tea costs 3 euros.\r\nIt is hot.".encode(encoding))
    model = ScriptedModel()
    run(debate, {"topic": "Tea?", "rounds": 1, "context": tmp_path / "notes.txt"}, model=model)
    assert all("Café tea costs 3 euros.\nIt is hot." in request.text for request in model.requests[1:3])


def test_empty_evidence_is_refused_before_a_run_exists(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("\n")
    refused = cli("debate", "Tea?", "--context", tmp_path / "notes.txt", "--model", "scripted")
    assert (refused.returncode, "--context is an empty file" in refused.stderr) == (2, True)
    assert json.loads(cli("runs", "list", "--json").stdout) == []


def test_piped_output_holds_the_debate_once(command):
    arguments = ["debate", "Tea?", "--rounds", "1", "--model", "scripted"]
    printed = subprocess.check_output([*command, *arguments], stderr=subprocess.STDOUT, text=True)
    assert (printed.count("Advocate:"), printed.count("Critic:")) == (1, 1)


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
def test_a_real_debate_has_two_sides(cli):
    limits = ["--rounds", 1, "--max-tokens", 40, "--max-tokens-judge", 20, "--rng-seed", 1]
    printed = json.loads(cli("debate", "Should tea be free?", "--model", "smol", *limits, "--json").stdout)
    result = printed["result"]
    assert result["positions"] == {"advocate": "Tea should be free.", "critic": "Tea should not be free."}
    for turn in result["turns"]:
        assert turn["text"].startswith(result["positions"][turn["speaker"]])
