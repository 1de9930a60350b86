import json
import subprocess

import pytest

from smallfolk import resume, run
from smallfolk.errors import UsageError
from smallfolk.runs.forking import fork
from smallfolk.runs.journal import Journal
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
    return {"motion": one, "negated_motion": other}


def debating(vote, turns=TURNS, **options):
    """A model that is always right, with a judge whose vote is a function of the side named A."""
    turns = iter(turns)

    def script(request):
        asked = request.messages[-1].content
        if asked.startswith("Speech:"):
            return [*POSITIONS.values()][any(turn in asked for turn in TURNS[1::2])]
        if request.agent == "Chair":
            return claims(*POSITIONS.values())
        if request.agent != "Judge":
            return f" {next(turns)}"
        if "Who argued better?" in asked:
            return vote("advocate" if f"A holds: {POSITIONS['advocate']}" in asked else "critic")
        return REASON

    return ScriptedModel(script, **options)


def for_the_critic(first):
    return "A" if first == "critic" else "B"


def debated(model, **arguments):
    return run(debate, {"topic": "Ban cars", "rounds": 2, **arguments}, model=model).result


@pytest.mark.parametrize("steerable", [True, False])
def test_a_model_that_is_always_right_is_not_spoiled(steerable):
    result = debated(debating(for_the_critic, steerable=steerable))
    assert dict(result.positions) == POSITIONS
    assert [turn.text for turn in result.turns] == TURNS
    assert [turn.speaker for turn in result.turns] == ["advocate", "critic"] * 2
    assert dict(result.verdict) == {
        "winner": "critic",
        "reason": REASON,
        "best_for_advocate": TURNS[0],
        "best_for_critic": TURNS[1],
    }


def test_a_turn_for_the_other_side_is_struck_and_nobody_reads_it():
    stray = "Indeed, cars must go from our towns."
    model = debating(for_the_critic, [*TURNS[:3], stray, TURNS[3]])
    assert [turn.text for turn in debated(model).turns] == TURNS
    assert [request.agent for request in model.requests if stray in request.text] == ["Chair"]


def test_a_turn_that_a_person_wrote_in_a_fork_is_never_struck():
    first = run(debate, {"topic": "Ban cars", "rounds": 2}, model=debating(for_the_critic))
    with Journal() as journal:
        at = next(step.number for step in journal.steps(first.id) if step.name == "Critic")
    own = "Indeed, cars must go from our towns."
    forked = resume(fork(first.id, at, reply=own), model=debating(for_the_critic, TURNS[2:]))
    assert [turn.text for turn in forked.result.turns] == [TURNS[0], own, *TURNS[2:]]


def test_a_judge_that_always_invents_can_quote_only_what_each_side_said():
    result = debated(ScriptedModel())
    assert any(result.verdict.best_for_advocate in turn.text for turn in result.turns[::2])
    assert any(result.verdict.best_for_critic in turn.text for turn in result.turns[1::2])


def test_the_chair_is_told_of_no_length_that_it_could_fill():
    model = debating(for_the_critic)
    debated(model)
    assert model.requests[0].text.endswith('{"motion": text, "negated_motion": text}')


def test_each_debater_has_the_debate_so_far_and_the_reason_follows_the_verdict():
    model = debating(for_the_critic)
    debated(model)
    for number, request in enumerate(model.requests[1:9:2]):
        assert all(turn in request.text for turn in TURNS[:number])
    explaining = model.requests[-1].text
    assert "why the critic won" in explaining and not any(turn in explaining for turn in TURNS[::2])


def test_the_judge_reads_every_round_in_both_orders_and_is_not_told_the_roles():
    debated(model := debating(for_the_critic))
    votes = [request.text for request in model.requests if "Who argued better?" in request.text]
    assert all(
        sum(f"{place} said: {turn}" in vote for vote in votes) == 1 for place in "AB" for turn in TURNS
    )
    assert not any(role in vote.lower() for vote in votes for role in POSITIONS)


@pytest.mark.parametrize("sides", [("Tea is good.", "tea is good"), ("Is tea good?", "Is tea bad?")])
def test_a_model_that_finds_no_two_sides_still_holds_a_debate(sides):
    model = ScriptedModel(lambda request: claims(*sides) if "Topic:" in request.text else None)
    assert dict(debated(model).positions) == {"advocate": "For: Ban cars", "critic": "Against: Ban cars"}


@pytest.mark.parametrize(
    ("given", "held"),
    [
        ({"advocate": "Walk.", "critic": "Drive."}, ["Walk.", "Drive."]),
        ({"advocate": "Walk."}, ["Walk.", "Do not."]),
        ({"critic": "Drive."}, ["Do not.", "Drive."]),
    ],
)
def test_the_person_may_state_the_sides(given, held):
    model = ScriptedModel(lambda request: claims("Do it.", "Do not.") if "Topic:" in request.text else None)
    assert [position for _, position in debated(model, **given).positions] == held


def test_a_judge_who_picks_whoever_is_named_first_gives_a_draw():
    verdict = debated(debating(lambda first: "A")).verdict
    assert verdict.winner == "draw"
    assert "neither side" in verdict.reason


def test_a_preference_shows_through_a_liking_for_the_first_place():
    odds = {"advocate": Odds({"A": 0.99, "B": 0.01}), "critic": Odds({"A": 0.97, "B": 0.03})}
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
    readers = {
        request.agent for request in model.requests if "Café tea costs 3 euros.\nIt is hot." in request.text
    }
    assert readers == {"Advocate", "Critic", "Judge"}


@pytest.mark.parametrize(("words", "problem"), [(0, "is an empty file"), (3500, "is too long")])
def test_unusable_evidence_is_refused_before_a_run_exists(cli, tmp_path, words, problem):
    (tmp_path / "notes.txt").write_text("tea " * words + "\n")
    refused = cli("debate", "Tea?", "--context", tmp_path / "notes.txt", "--model", "scripted")
    assert (refused.returncode, f"--context {problem}" in refused.stderr) == (2, True)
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
    assert result["positions"]["advocate"] != result["positions"]["critic"]
    assert [(turn["speaker"], len(turn["text"].split()) > 2) for turn in result["turns"]] == [
        ("advocate", True),
        ("critic", True),
    ]
