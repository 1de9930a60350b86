from smallfolk import run
from smallfolk.events import Answer
from smallfolk.models.grammar import plain_options
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.city import city

CHAT = "something else"
PAIR = """
[[citizens]]
name = "Ann"
role = "smith"
secret = "I poisoned the vicar's marrows."
money = 40
income = 10
goals = [{ aim = "plough the field", needs = "a tractor" }]

[[citizens]]
name = "Bob"
role = "cook"
money = 1000

[[events]]
text = "Nothing happens."
"""


def options(request):
    return (request.grammar and plain_options(request.grammar)) or []


def first_of(preferred, offered):
    return next((option for start in preferred for option in offered if option.startswith(start)), None)


def choosing(*preferred, says=None):
    """A model that takes the first option that starts with one of these, and otherwise replies at random."""

    def reply(request):
        if request.grammar or request.schema:
            return first_of(preferred, options(request))
        return says(request) if says else None

    return ScriptedModel(reply)


def playing(*preferred, typed=()):
    """A person who takes the first of these that is on offer, and types these lines."""
    lines = iter(typed)

    async def answer(question):
        if not question.choices:
            return Answer(next(lines, ""))
        return Answer(choice=first_of(preferred, question.choices) or question.choices[0])

    return answer


def village(folder, model, world=PAIR, **arguments):
    """A short day in a world that is given as the text of its file."""
    path = folder / "world.toml"
    path.write_text(world, "utf-8")
    return run(city, {"world": path, "hours": 1, "seed": 1, **arguments}, model=model, seed=1).result


def assert_sound_books(chronicle):
    balances = dict(chronicle.starting_balances)
    for entry in chronicle.ledger:
        assert entry.amount > 0
        balances[entry.payer] -= entry.amount
        balances[entry.payee] += entry.amount
        assert all(balances[name] >= 0 for name in chronicle.citizens)
    assert balances == chronicle.balances
    assert sum(chronicle.balances.values()) == sum(chronicle.starting_balances.values())
