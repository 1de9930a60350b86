"""Money: whole dollars that only ever move from one account to another."""

from dataclasses import dataclass, field

from pydantic import BaseModel

STORE, OUTSIDE = "store", "outside"


class Entry(BaseModel):
    day: int
    payer: str
    payee: str
    amount: int
    reason: str


@dataclass
class Ledger:
    """One day's entries. Only the outside world, which pays wages and windfalls, may go below zero."""

    day: int
    balances: dict[str, int]
    entries: list[Entry] = field(default_factory=list)

    def transfer(self, payer: str, payee: str, amount: int, reason: str) -> None:
        if amount < 0 or payer == payee or not {payer, payee} <= self.balances.keys():
            raise ValueError(f"${amount} cannot go from {payer} to {payee}.")
        if payer != OUTSIDE and amount > self.balances[payer]:
            raise ValueError(f"{payer} has ${self.balances[payer]} and cannot pay ${amount}.")
        if amount:
            self.balances[payer] -= amount
            self.balances[payee] += amount
            self.entries.append(Entry(day=self.day, payer=payer, payee=payee, amount=amount, reason=reason))
