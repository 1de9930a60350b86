"""A team with a tool and a person in it: smallfolk run examples/shop.py "How many mugs are in stock?" """

from typing import Literal

from smallfolk import Agent, Human, Team, tool, workflow

STOCK = {"mugs": 14, "plates": 3, "bowls": 0}


@tool
def count_stock(item: Literal["mugs", "plates", "bowls"]) -> int:
    """How many of an item are in stock."""
    return STOCK[item]


@workflow
async def shop(question: str, join: bool = False) -> str:
    """Put a question to the staff of a shop."""
    clerk = Agent("Clerk", "Ask the storekeeper what you need to know.", description="serves customers")
    keeper = Agent("Storekeeper", description="knows the stock", tools=[count_stock])
    owner = [Human("Owner", description="has the last word")] if join else []
    return (await Team([clerk, keeper, *owner]).run(question, max_rounds=4)).answer
