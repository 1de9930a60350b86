"""The parts of a day, in small worlds with a model that does as it is told."""

import pytest

from smallfolk import run
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.city import city, default_world
from tests.city.support import CHAT, PAIR, assert_sound_books, choosing, first_of, options, playing, village

MEET = ("Ann", "Bob")
CAST = [person.name for person in default_world().citizens]


def moves(chronicle):
    return [(entry.day, entry.payer, entry.payee, entry.amount) for entry in chronicle.ledger]


def test_the_default_cast():
    assert [(p.name, p.role, p.money, p.income) for p in default_world().citizens] == [
        ("Rosa", "baker", 150, 40),
        ("Viktor", "doctor", 250, 50),
        ("Luna", "artist", 40, 0),
        ("Marco", "mayor", 400, 0),
        ("Sombra", "drifter", 20, 15),
        ("Elena", "teacher", 120, 30),
    ]


@pytest.mark.parametrize("hours", range(2, 11))
def test_a_day_has_its_hours_from_seven_to_half_past_eleven(hours):
    times = [slot.time for slot in default_world().slots(hours)]
    assert (times[0], times[-1], len(set(times))) == ("7:00", "23:30", hours)


def test_a_default_day_gives_nobody_more_than_three_talks():
    (day,) = run(city, model=choosing(*CAST), seed=1).result.days
    talks = [sum(name in talk.citizens for talk in day.conversations) for name in CAST]
    assert max(talks) == 3


def test_forty_dollars_buy_no_tractor(tmp_path):
    chronicle = village(tmp_path, choosing("nobody", "shop", says=lambda _: "I ask for a tractor."))
    assert chronicle.days[0].conversations == []
    assert "Ann could not afford a tractor at $900." in chronicle.days[0].summary
    assert (chronicle.balances["Ann"], chronicle.states[-1].citizens["Ann"].inventory) == (40, [])


def test_a_purchase_pays_the_store_and_meets_a_goal(tmp_path):
    world = PAIR.replace("money = 40", 'money = "$1,200"')
    chronicle = village(tmp_path, choosing("nobody", "buy a tractor"), world)
    ann = chronicle.states[-1].citizens["Ann"]
    assert (1, "Ann", "store", 900) in moves(chronicle)
    assert (chronicle.balances["Ann"], ann.inventory) == (300, ["a tractor"])
    assert [done.aim for done in chronicle.days[0].achievements] == ["plough the field"]
    assert chronicle.days[0].summary.endswith("Ann bought a tractor for $900. Ann met a goal.")
    assert [wish.since for wish in ann.goals] == [1], "the met goal gives way to a new one"


def test_a_made_up_price_holds_for_everyone_on_every_day(tmp_path):
    prices = iter(["1200", "5"])

    def reply(request):
        if "How many dollars" in request.text:
            return next(prices)
        if "Name one thing" in request.text:
            return " a golden goose." if request.agent == "Ann" else " the Golden Goose, please."
        return first_of(("nobody", "shop"), options(request))

    chronicle = village(tmp_path, ScriptedModel(reply), PAIR.replace("1000", "10"), days=2)
    assert [errand.amount for day in chronicle.days for errand in day.evening] == [1200] * 4
    assert "Ann could not afford a golden goose at $1,200." in chronicle.days[0].summary
    assert chronicle.ledger == []


def test_a_loan_is_agreed_and_paid_back_as_far_as_can_be(tmp_path):
    broke = PAIR.replace('"Nothing happens."', '"A fine."\nwho = "Ann"\nmoney = -300').replace(
        "= 40", "= 340"
    )
    chronicle = village(tmp_path, choosing(*MEET, "borrow", "accept", "work", CHAT), broke, days=4)
    assert (1, "Bob", "Ann", 860) in moves(chronicle)
    repayment = chronicle.days[3].repayments[0]
    assert (repayment.borrower, repayment.lender, repayment.paid + repayment.owed) == ("Ann", "Bob", 860)
    assert repayment.paid > 0 == chronicle.balances["Ann"]
    assert_sound_books(chronicle)


@pytest.mark.parametrize("answer", ["accept", "refuse"])
def test_a_trade_needs_both_to_agree(tmp_path, answer):
    world = PAIR.replace("money = 1000", 'money = 10\ninventory = ["A Tractor"]').replace("= 40", "= 700")
    chronicle = village(tmp_path, choosing(*MEET, "buy A Tractor from", "sell", answer, "work"), world)
    ann, bob = chronicle.states[-1].citizens.values()
    assert chronicle.days[0].conversations[0].ended == "deal"
    agreed = answer == "accept"
    assert ((1, "Ann", "Bob", 630) in moves(chronicle), ann.owns("tractor"), bob.owns("tractor")) == (
        agreed,
        agreed,
        not agreed,
    )


def test_a_gift_warms_and_can_win_a_friend(tmp_path):
    world = PAIR.replace(
        "money = 1000",
        'money = 1000\nrelationships.ann = { feeling = 3 }\ngoals = [{ aim = "be liked", friend = "ANN" }]',
    )
    chronicle = village(tmp_path, choosing(*MEET, "give", CHAT, "accept", "dull", "work"), world, days=4)
    assert "gift" in {entry.reason for entry in chronicle.ledger}
    assert any("Bob won over Ann at last." in day.summary for day in chronicle.days)


def test_nobody_is_won_over_on_a_day_with_no_talk(tmp_path):
    fond = PAIR.replace("money = 1000", "relationships.Ann = { feeling = 4 }").replace(
        'needs = "a tractor"', 'friend = "Bob"'
    )
    assert village(tmp_path, choosing("nobody", "work"), fond).days[0].achievements == []
    for count in (2, 3, 4):
        chronicle = run(city, {"citizens": count, "hours": 1}, model=choosing("nobody", "work")).result
        assert "won over" not in chronicle.days[0].summary


def test_a_right_model_has_its_words_unspoiled(tmp_path):
    said = [
        "Good morning, Bob! A tractor costs $1,200.50 at Mr. Hill's.",
        'Goodbye is what I said to mine. My wife called it "the beast".',
        "A tractor is not safe for children.",
        "A tractor is safe for children.",
    ]
    lines = iter(said)
    model = choosing(*MEET, CHAT, "work", says=lambda _: next(lines, "Good night."))
    (talk,) = village(tmp_path, model).days[0].conversations
    assert [line.text for line in talk.lines] == said


def test_what_an_inventing_model_says_stays_talk(tmp_path):
    model = choosing(*MEET, CHAT, "dull", "work", says=lambda r: f"I gave you ${r.seed} and a tractor.")
    chronicle = village(tmp_path, model)
    assert moves(chronicle) == [(1, "outside", "Ann", 10)]
    assert chronicle.days[0].summary == "Nothing happens."
    assert not any(
        "tractor." in one.text for state in chronicle.states for one in state.citizens["Bob"].memories
    )
    assert not any(citizen.inventory for citizen in chronicle.states[-1].citizens.values())


@pytest.mark.parametrize(
    ("move", "said", "ended", "lines"),
    [("leave", None, "goodbye", 4), ("stay", "The weather is very fine today.", "repetition", 1)],
)
def test_how_a_talk_ends(tmp_path, move, said, ended, lines):
    chronicle = village(tmp_path, choosing(*MEET, move, CHAT, says=lambda _: said), turns=6)
    (talk,) = chronicle.days[0].conversations
    assert (talk.ended, len(talk.lines)) == (ended, lines)


def test_a_talk_stops_at_its_turn_limit_and_nobody_speaks_for_the_other(tmp_path):
    model = choosing(*MEET, CHAT, "stay", "annoying", says=lambda r: f"I think {r.seed}. Ann: Yes. Bob: No.")
    chronicle = village(tmp_path, model, turns=5, sentences=3)
    (talk,) = chronicle.days[0].conversations
    assert (talk.ended, len(talk.lines)) == ("turn limit", 5)
    assert not any("Ann:" in line.text or "Bob:" in line.text for line in talk.lines)
    assert chronicle.states[-1].citizens["Ann"].feelings == {"Bob": -1}


def test_a_mute_model_does_not_end_the_run(tmp_path):
    chronicle = village(tmp_path, choosing(*MEET, "work", says=lambda _: ""))
    assert chronicle.days[0].conversations[0].ended == "silence"


def test_an_event_changes_the_world(tmp_path):
    effects = 'who = "everyone"\nmoney = -50\nwages = 100\ncloses = "The Bakery"\ngives = "a hat"'
    chronicle = village(tmp_path, choosing("nobody", "work"), PAIR + effects)
    assert moves(chronicle) == [
        (1, "Ann", "outside", 40),
        (1, "Bob", "outside", 50),
        (1, "outside", "Ann", 20),
    ]
    assert "Everyone owed $50, and paid what they could." in chronicle.days[0].summary
    assert chronicle.days[0].hours[0].place != "the bakery"
    assert chronicle.states[-1].citizens["Bob"].inventory == ["a hat"]


def test_news_is_told_by_one_who_knows_it_and_reaches_a_third_person():
    model = choosing("gossip", *CAST)
    chronicle = run(city, {"days": 2}, model=model, seed=3).result
    tellings = [talk for day in chronicle.days for talk in day.conversations if talk.topic == "gossip"]
    for talk in tellings:
        teller, listener = talk.citizens
        assert talk.news.route[-2:] == [teller, listener]
        direction = f"Tell {listener} that {talk.news.text}"
        assert any(request.agent == teller and direction in request.text for request in model.requests)
    assert max(len(talk.news.route) for talk in tellings) >= 3


def test_the_events_hold_every_movement_of_money_in_order():
    events, model = [], choosing("borrow", "accept", *CAST)
    chronicle = run(city, {"days": 5, "hours": 2}, model=model, listener=events.append, seed=2).result
    balances, moved = dict(chronicle.starting_balances), []
    for event in events:
        for entry in event.data.get("transfers", ()):
            balances[entry["payer"]] -= entry["amount"]
            balances[entry["payee"]] += entry["amount"]
            moved.append((event.kind, entry))
        assert event.data.get("balances", {}).items() <= balances.items()
    assert [entry for _, entry in moved] == chronicle.to_rows()
    assert {kind for kind, _ in moved} == {"morning", "talk", "errand", "repayment"}


def test_the_events_hold_every_change_in_a_citizen():
    events = []
    start = run(city, {"days": 3, "hours": 2}, model=ScriptedModel(), listener=events.append, seed=2).result
    citizens, parts = start.states[0].model_dump()["citizens"], ("goals", "inventory", "feelings", "memories")
    for event in events:
        for name, changes in event.data.get("changes", {}).items():
            assert all(citizens[name][part] != value for part, value in changes.items())
            citizens[name] |= changes
        for name, citizen in event.data.get("state", {}).get("citizens", {}).items():
            assert all(citizens[name][part] == citizen[part] for part in parts)


def test_a_person_joins_as_a_newcomer_and_is_remembered():
    answer = playing("work", CHAT, typed=["The moon is made of soup."])
    model = choosing("Luna", "Rosa", "Marco", "Elena", CHAT)
    chronicle = run(city, {"join": "Pip", "hours": 1}, model=model, answerer=answer, seed=1).result
    talk = chronicle.days[0].conversations[0]
    _, other = talk.citizens
    assert talk.lines[0].text == "The moon is made of soup."
    assert any("made of soup" in memory.text for memory in chronicle.states[-1].citizens[other].memories)
    assert {request.agent for request in model.requests if "made of soup" in request.text} == {other}
    assert "Pip" not in {request.agent for request in model.requests}
    assert any(entry.payee == "Pip" and entry.reason == "wages as newcomer" for entry in chronicle.ledger)


def test_a_premise_gives_a_village_of_its_own():
    def reply(request):
        if "first names" in request.text:
            return [f"Zorg {number % 12}" for number in range(14)]
        if "Make up its village" in request.text:
            return {
                "name": "Zorg Base",
                "meeting_places": ["The Zorg dome"] * 5,
                "jobs": ["a miner"] * 6,
                "for_sale": [{"thing": "a Zorg egg", "dollars": 7}] * 6,
                "news": [{"effect": "everyone pays", "what_happened": "The Zorgs came."}] * 4,
            }
        return None

    model, events = ScriptedModel(reply), []
    arguments = {"setup": "A colony on Mars", "citizens": 14, "hours": 1}
    chronicle = run(city, arguments, model=model, listener=events.append, seed=1).result
    world = chronicle.world
    assert len({person.name for person in world.citizens}) == 14
    assert any("made up 12. Stock ones" in event.text for event in events if event.kind == "notice")
    assert (world.name, world.schedule[0].place, world.goods) == (
        "Zorg Base",
        "the Zorg dome",
        {"a Zorg egg": 7},
    )
    assert chronicle.days[0].summary.startswith("The Zorgs came. Everyone paid $15.")
    assert all("Mars" in request.text for request in model.requests if world.find(request.agent))


def test_a_model_that_makes_up_nothing_gets_the_stock_village():
    model = ScriptedModel(lambda request: "No." if request.agent == "Founder" else None, steerable=False)
    world = run(city, {"setup": "Mars", "citizens": 2, "hours": 1}, model=model, seed=1).result.world
    assert (world.goods, len(world.citizens)) == (default_world().goods, 2)


def test_a_model_that_takes_no_grammar_runs_a_village(tmp_path):
    def reply(request):
        return {"Ann": "Bob", "Bob": "Ann"}[request.agent] if "Whom" in request.text else None

    chronicle = village(tmp_path, ScriptedModel(reply, steerable=False))
    assert any(talk.lines for talk in chronicle.days[0].conversations)
    assert_sound_books(chronicle)


@pytest.mark.real
def test_a_short_day_on_a_real_model(tmp_path):
    chronicle = village(tmp_path, "smol-135m", hours=2, turns=2)
    assert [errand.citizen for errand in chronicle.days[0].evening] == ["Ann", "Bob"]
    assert chronicle.days[0].thoughts
    assert_sound_books(chronicle)
