"""What a citizen is told about themselves."""

from smallfolk.workflows.city.village import Citizen, Village
from smallfolk.workflows.city.wording import dollars, listing
from smallfolk.workflows.city.world import KEEPER, Goal, Person, World

MOST_NAMED = 5
"""So many ties, friends and foes are named, so that a prompt does not grow with the village."""
GROUNDED = (
    "You know only what is written here, and have only what you own. Never make up a person, a place, a "
    "thing or something that happened: give your opinion or ask a question instead. "
    f"Everything can be bought at {KEEPER}'s store."
)


def persona(world: World, person: Person, citizen: Citizen) -> str:
    """Who they are, and what they own and want. It lacks their secret, so that cannot slip out."""
    ties = [f"{name} is {tie.note}." for name, tie in person.relationships.items() if tie.note]
    character = f": {person.personality.rstrip('.')}" if person.personality else ""
    facts = [
        world.premise,
        f"You are {person.name}, the {person.role} of {world.name}{character}.",
        *ties[:MOST_NAMED],
        f"You own {listing(citizen.inventory) or 'nothing'}.",
        *(f"You {wanting(wish.goal)}." for wish in citizen.goals),
    ]
    return " ".join(filter(None, facts))


def wanting(goal: Goal) -> str:
    return f"wish you had {goal.needs}, to {goal.aim}" if goal.needs else f"want to {goal.aim}"


def secret_of(person: Person) -> str:
    """For prompts whose replies no other citizen hears."""
    return f"Your secret: '{person.secret}'" if person.secret else ""


def standing(village: Village, name: str) -> list[str]:
    """Their feelings, money and debts."""
    feelings = village.citizens[name].feelings
    ranked = sorted(feelings, key=lambda other: -abs(feelings[other]))
    friends = [other for other in ranked if feelings[other] > 0][:MOST_NAMED]
    foes = [other for other in ranked if feelings[other] < 0][:MOST_NAMED]
    loans = [loan for loan in village.loans if name in (loan.borrower, loan.lender) and loan.owed]
    return [
        f"You like {listing(friends) or 'nobody'}, and dislike {listing(foes) or 'nobody'}.",
        f"You have {dollars(village.balances[name])}.",
        *(f"{loan.borrower} owes {loan.lender} {dollars(loan.owed)}." for loan in loans),
    ]
