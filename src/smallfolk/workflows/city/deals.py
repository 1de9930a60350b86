"""Gifts, loans and trades. Only what both sides can honour is ever proposed."""

from smallfolk.workflows.city.narrator import describe_deal, describe_repayment
from smallfolk.workflows.city.records import Deal, DealKind, Repayment
from smallfolk.workflows.city.today import Today
from smallfolk.workflows.city.village import NOTABLE, WEIGHTY, Loan
from smallfolk.workflows.city.wording import dollars

LOAN_DAYS = 3
SECOND_HAND = 0.7
UNPRICED = 30
"""What a thing is taken to be worth if the store has never priced it."""
_GRATITUDE = {"gift": 2, "loan": 1, "trade": 1}


def offers(today: Today, name: str, other: str) -> list[Deal]:
    """What one citizen could propose to another. A model's citizen proposes once a day."""
    me, them, money = today.citizens[name], today.citizens[other], today.balances
    playing = today.is_played(name)
    if not playing and any(talk.deal and talk.deal.proposer == name for talk in today.record.conversations):
        return []
    found: dict[tuple[DealKind, str], Deal] = {}

    def offer(kind: DealKind, payer: str, amount: int, item: str | None = None) -> None:
        if 0 < amount <= money[payer]:
            payee = other if payer == name else name
            deal = Deal(kind=kind, proposer=name, payer=payer, payee=payee, amount=amount, item=item)
            found.setdefault((kind, payer), deal)

    def second_hand(item: str) -> int:
        return max(1, int((today.price(item) or UNPRICED) * SECOND_HAND))

    for item in filter(me.wants, them.spare):
        offer("trade", name, second_hand(item), item)
    if not any(loan.borrower == name for loan in today.village.loans):
        for item in me.needs:
            offer("loan", other, (today.price(item) or 0) - money[name], item)
    for item in sorted(me.spare, key=lambda item: not them.wants(item)):
        if not them.owns(item) and (playing or them.wants(item) or money[name] < money[other] / 2):
            offer("trade", other, second_hand(item), item)
    if playing or (me.feelings.get(other, 0) >= 2 and money[name] > 2 * money[other]):
        offer("gift", name, min(money[name] // 4, today.chance("gift", name, other).choice((5, 10, 15, 20))))
    return list(found.values())[: None if playing else 2]


def terms(deal: Deal, other: str) -> str:
    """What the proposer wants to do, to follow "to"."""
    amount = dollars(deal.amount)
    if deal.kind == "gift":
        return f"give {other} {amount}"
    if deal.kind == "loan":
        return f"borrow {amount} from {other} for {deal.item}"
    if deal.proposer == deal.payer:
        return f"buy {deal.item} from {other} for {amount}"
    return f"sell {other} {deal.item} for {amount}"


def settle(today: Today, deal: Deal, around: list[str]) -> None:
    payer, payee, text = today.citizens[deal.payer], today.citizens[deal.payee], describe_deal(deal)
    for name in (deal.payer, deal.payee):
        today.remember(name, text, WEIGHTY if deal.agreed else NOTABLE)
    if not deal.agreed:
        today.change_feeling(deal.proposer, deal.payee if deal.proposer == deal.payer else deal.payer, -1)
        return
    reason = f"{deal.kind}{f' for {deal.item}' if deal.item else ''}"
    today.ledger.transfer(deal.payer, deal.payee, deal.amount, reason)
    today.change_feeling(deal.payee, deal.payer, _GRATITUDE[deal.kind])
    if deal.kind == "loan":
        due = today.number + LOAN_DAYS
        today.village.loans.append(Loan(lender=deal.payer, borrower=deal.payee, owed=deal.amount, due=due))
    elif deal.kind == "trade" and deal.item:
        payee.inventory.remove(deal.item)
        payer.inventory.append(deal.item)
        today.check_needs(deal.payer)
    today.witness(text, [deal.payer, deal.payee], around)


async def collect_debts(today: Today) -> None:
    """Those whose loans are due pay what they can. What they cannot pay sours the lender."""
    for loan in today.village.loans:
        if loan.due > today.number:
            continue
        borrower, lender = loan.borrower, loan.lender
        paid = min(loan.owed, today.balances[borrower])
        today.ledger.transfer(borrower, lender, paid, "repayment of a loan")
        loan.owed -= paid
        repayment = Repayment(borrower=borrower, lender=lender, paid=paid, owed=loan.owed)
        today.record.repayments.append(repayment)
        await today.show("repayment", describe_repayment(repayment), [borrower, lender], repayment=repayment)
        today.change_feeling(lender, borrower, -1 if loan.owed else 1)
        if not loan.owed or loan.due == today.number:
            text = f"{borrower} {'failed to repay' if loan.owed else 'repaid'} {lender}."
            for name in (borrower, lender):
                today.remember(name, text, WEIGHTY)
            today.witness(text, [borrower, lender], list(today.citizens))
    today.village.loans[:] = [loan for loan in today.village.loans if loan.owed]
