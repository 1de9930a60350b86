"""What holds in every village, with a model that makes random valid choices."""

import asyncio
import random
import re
from collections import Counter
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smallfolk import aresume, arun, resume, run
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.city import city, default_world
from smallfolk.workflows.city.ledger import Ledger
from smallfolk.workflows.city.meeting import pair_up
from smallfolk.workflows.city.night import MEMORIES, NEWS
from smallfolk.workflows.city.wording import item_key
from tests.city.support import assert_sound_books

seeds = st.integers(0, 10**6)
villages = st.fixed_dictionaries(
    {"days": st.integers(1, 4), "hours": st.integers(1, 3), "citizens": st.none() | st.integers(2, 7)}
)


@settings(max_examples=8)
@given(villages, seeds)
def test_the_rules_of_the_world_hold(arguments, seed):
    chronicle = run(city, arguments, model=ScriptedModel(), seed=seed).result
    assert_sound_books(chronicle)
    quoted = {}
    for day, state in zip(chronicle.days, chronicle.states[1:], strict=True):
        assert set(Counter((t.time, name) for t in day.conversations for name in t.citizens).values()) <= {1}
        assert [errand.citizen for errand in day.evening] == chronicle.citizens
        for errand in (errand for errand in day.evening if errand.item):
            assert quoted.setdefault(item_key(errand.item), errand.amount) == errand.amount
        assert all(len(c.memories) <= MEMORIES and len(c.news) <= NEWS for c in state.citizens.values())
        assert_factual(day, [entry for entry in chronicle.ledger if entry.day == day.day], chronicle)


def assert_factual(day, entries, chronicle):
    moved = {(entry.payer, entry.payee, entry.amount) for entry in entries}
    for name, amount in re.findall(r"(\w+) bought [^$]+\$(\d+)", day.summary):
        assert (name, "store", int(amount)) in moved
    for payer, payee, amount in re.findall(r"(\w+) (?:gave|lent|repaid) (\w+) \$(\d+)", day.summary):
        assert (payer, payee, int(amount)) in moved
    sums = {entry.amount for entry in chronicle.ledger} | {errand.amount for errand in day.evening}
    sums |= {debt.owed for debt in day.repayments} | {-event.money for event in chronicle.world.events}
    assert {int(found.replace(",", "")) for found in re.findall(r"\$(\d[\d,]*)", day.summary)} <= sums


@settings(max_examples=4)
@given(seeds)
def test_no_prompt_holds_anothers_secret_or_an_unheard_talk(seed):
    secrets = {person.name: person.secret for person in default_world().citizens}

    def reply(request):
        if request.grammar or request.schema:
            return None
        return f"It is mark{request.seed}x."

    model = ScriptedModel(reply)
    chronicle = run(city, {"days": 2, "hours": 4}, model=model, seed=seed).result
    talks = [talk for day in chronicle.days for talk in day.conversations]
    hearers = {
        mark: talk.citizens
        for talk in talks
        for line in talk.lines
        for mark in re.findall(r"mark\d+x", line.text)
    }
    knowers = {news.text: {*news.about, *news.route} for day in chronicle.days for news in day.sightings}
    for news in (talk.news for talk in talks if talk.news and talk.news.text in knowers):
        knowers[news.text] |= set(news.route)
    assert hearers
    for request in model.requests:
        prompt = request.text + request.opening
        for owner, secret in secrets.items():
            assert (secret in prompt) == (owner == request.agent and "alone in bed" in prompt)
        assert all(request.agent in names for mark, names in hearers.items() if mark in prompt)
        assert all(request.agent in names for text, names in knowers.items() if text in prompt)


async def killed_after(calls, start, chance):
    """Start or resume a run on a model with random latencies, and cancel it during a call."""

    def latency(_request):
        if len(model.requests) >= calls:
            task.cancel()
        return chance.random() / 300

    model = ScriptedModel(latency=latency)
    task = asyncio.ensure_future(start(model=model))
    await asyncio.wait([task])
    assert task.cancelled()


@settings(max_examples=4)
@given(seeds, seeds, st.lists(st.integers(1, 20), min_size=1, max_size=3))
def test_the_same_village_under_any_latencies_and_any_kills(seed, timing, kills):
    arguments, chance = {"days": 2, "hours": 2}, random.Random(timing)
    expected = run(city, arguments, model=ScriptedModel(), seed=seed)
    asyncio.run(killed_after(kills[0], partial(arun, city, arguments, seed=seed), chance))
    for calls in kills[1:]:
        asyncio.run(killed_after(calls, partial(aresume, "last"), chance))
    resumed = resume("last", model=ScriptedModel(latency=lambda _: chance.random() / 300))
    assert resumed.result == expected.result
    assert resumed.usage.calls == expected.usage.calls


@given(st.integers(2, 9).flatmap(lambda n: st.lists(st.integers(-1, n - 1), min_size=n, max_size=n)), seeds)
def test_pairs_are_wanted_and_apart_and_nobody_means_nobody(picks, seed):
    choices = {f"c{n}": None if pick in (-1, n) else f"c{pick}" for n, pick in enumerate(picks)}
    pairs = pair_up(choices, random.Random(seed))
    paired = [name for pair in pairs for name in pair]
    assert len(paired) == len(set(paired))
    assert all(choices[one] == other and choices[other] for one, other in pairs)
    assert all(name in paired for name, other in choices.items() if other and choices[other] == name)


@pytest.mark.parametrize("transfer", [("Ann", "store", 900), ("Ann", "store", -1), ("Ann", "Zed", 1)])
def test_the_ledger_refuses_an_impossible_transfer(transfer):
    ledger = Ledger(1, {"Ann": 40, "store": 0})
    with pytest.raises(ValueError, match="cannot"):
        ledger.transfer(*transfer, "a tractor")
    assert (ledger.balances, ledger.entries) == ({"Ann": 40, "store": 0}, [])


def test_tokens_for_each_citizen_do_not_grow_with_the_village():
    def each(count):
        usage = run(city, {"citizens": count, "hours": 2}, model=ScriptedModel(), seed=1).usage
        return (usage.evaluated_tokens + usage.generated_tokens) / count

    assert each(60) < 1.25 * each(15)
