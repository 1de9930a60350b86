"""Filling one cell: the model points at a value, and code finds it, parses it and weighs it."""

from smallfolk import Agent, Message, ReplyError, gather, step, tell
from smallfolk.library import supports
from smallfolk.models.grammar import one_of
from smallfolk.text import AmbiguousError, words
from smallfolk.workflows.extract.columns import Column
from smallfolk.workflows.extract.excerpts import Excerpt, Quote
from smallfolk.workflows.extract.table import Cell
from smallfolk.workflows.extract.values import date_in, day_first_in, number_in

NONE = "none"
# The model's probability for a value, against "none". A small model offers a value for almost any field.
LIKELY, PRESENT, CERTAIN = 0.9, 0.99, 0.999
SPARE_TOKENS = 400  # For the field, the reply and a second try.
AGAIN = "{problem}. Copy the value exactly as the document writes it, or answer none."

CLERK = Agent(
    "clerk",
    f"Copy the value from the document. If the document does not give it, answer {NONE}.",
    temperature=0,
    max_tokens=80,
)
_EXAMPLE = """Birchwood Dental Clinic
14 Mill Road, Leeds
Reminder for Mr Owen Pike, sent 2 May 2024
Your check-up is on 17/05/2024 in room 6.
Last visit: cleaning 45.00, x-ray 30.00. Paid 50.00. Balance 25.00"""
EXAMPLES = [
    (f"Document:\n{_EXAMPLE}\n\nFind who sent it (sender).", "Birchwood Dental Clinic"),
    ("Find the insurance policy number (policy).", NONE),
    ("Find the date of the appointment (appointment).", "17/05/2024"),
    ("Find the patient's date of birth (birth).", NONE),
    ("Find the amount still owed (owed).", "25.00"),
    ("Find the discount given (discount).", NONE),
]


async def room_for_text() -> int:
    return await CLERK.room("", examples=EXAMPLES) - SPARE_TOKENS


async def fill(column: Column, excerpt: Excerpt, told: bool | None, usual: bool | None) -> Cell:
    """`told` is whether the user says that days come first, and `usual` whether all the documents show it."""
    try:
        if column.kind in ("yes/no", "choice"):
            return await _choose(column, excerpt)
        return await _copy(column, excerpt, told, usual)
    except ReplyError:
        return Cell(note="The model gave no usable reply.")


def _prompt(excerpt: Excerpt, request: str) -> str:
    return f"Document:\n{excerpt.text}\n\n{request}"  # All fields share what comes before the request.


async def _copy(column: Column, excerpt: Excerpt, told: bool | None, usual: bool | None) -> Cell:
    prompt = request = _prompt(excerpt, f"Find {column.wanted}.")
    history: list[Message] = []
    for _ in range(2):
        said = await CLERK.ask(request, examples=EXAMPLES, history=history, quiet=True)
        if words(said) == [NONE]:
            return Cell()
        quote = excerpt.find(said, column.wanted)
        try:
            if quote is None:
                raise ValueError(f'"{said}" is not in the document')
            cell = _parsed(column, quote, excerpt, told, usual)
        except ValueError as error:
            problem = str(error)
        else:
            return await _weighed(cell, column, quote, prompt)
        history = [Message("user", prompt), Message("assistant", said)]
        request = AGAIN.format(problem=problem)
    return Cell(note=f"The model's answer was left out: {problem}.")


def _parsed(column: Column, quote: Quote, excerpt: Excerpt, told: bool | None, usual: bool | None) -> Cell:
    cell = Cell(quote=quote.text, place=quote.place)
    try:
        if column.kind == "number":
            cell.value = number_in(quote.words, excerpt.text)
        elif column.kind == "date":
            day_first = day_first_in([excerpt.text]) if told is None else told
            cell.value = date_in(quote.words, day_first).isoformat()
        else:
            cell.value = " ".join(quote.words.split())
    except AmbiguousError as error:
        cell.note = f"{error}."
        if column.kind == "date" and usual is not None:
            cell.value = date_in(quote.words, usual).isoformat()
            cell.note += " It is read as the other documents write their dates."
    return cell


async def _weighed(cell: Cell, column: Column, quote: Quote, prompt: str) -> Cell:
    """The cell, if the model is certain of it or the entailment model agrees."""
    if (await CLERK.capabilities()).probabilities:
        choice = one_of([quote.words, NONE])
        decision = await CLERK.ask(prompt, examples=EXAMPLES, returns=choice, probabilities=True, quiet=True)
        cell.confidence = decision.probabilities[quote.words] if decision.probabilities else None
    is_entailed = await _is_entailed(column.wanted, quote)
    confidence = 1.0 if cell.confidence is None else cell.confidence
    if confidence < PRESENT and not is_entailed:
        return Cell(note=f'Perhaps "{quote.words}", but the model is unsure.' if confidence >= LIKELY else "")
    cell.sure = is_entailed and not cell.note
    return cell


def without_borrowed(cells: dict[str, Cell]) -> dict[str, Cell]:
    """Asked for a date that a document lacks, a small model gives another field's date, less certainly."""
    owners = {
        (cell.quote, cell.value): name for name, cell in cells.items() if (cell.confidence or 0) >= CERTAIN
    }
    kept = dict(cells)
    for name, cell in cells.items():
        owner = owners.get((cell.quote, cell.value))
        if owner and not cell.sure and (cell.confidence or 1) < CERTAIN:
            kept[name] = Cell(note=f"The model found only the value of {owner}.")
    return kept


@step
def _is_entailed(wanted: str, quote: Quote) -> bool:
    return bool(supports(f"{wanted} is {quote.words}.", quote.context, tell))


async def _choose(column: Column, excerpt: Excerpt) -> Cell:
    options = list(column.options or ("yes", "no"))

    async def ask(order: list[str]) -> dict[str, float]:
        request = f"Judge from the document: {column.wanted}\nAnswer with one of: {', '.join(order)}."
        decision = await CLERK.ask(
            _prompt(excerpt, request),
            examples=EXAMPLES,
            returns=one_of(order),
            probabilities=True,
            quiet=True,
        )
        return decision.probabilities or {decision.value: 1.0}

    # Small models favour the first option, so it is asked in both orders.
    unknown = [] if NONE in options else [NONE]
    both = await gather(ask([*options, *unknown]), ask([*reversed(options), *unknown]))
    odds = {option: sum(each.get(option, 0) for each in both) / 2 for option in [*unknown, *options]}
    chosen = max(odds, key=odds.__getitem__)
    if chosen in unknown:
        return Cell()
    quote, agreed = await _evidence(excerpt, column, chosen)
    value = chosen == "yes" if column.kind == "yes/no" else chosen
    return Cell(value=value, quote=quote.text, place=quote.place, sure=agreed and odds[chosen] >= LIKELY)


@step
def _evidence(excerpt: Excerpt, column: Column, chosen: str) -> tuple[Quote, bool]:
    """The closest quote, and whether the entailment model draws the same from it."""
    subject = column.description or column.name
    if column.kind == "choice":
        quote = excerpt.find(chosen, subject) or excerpt.closest(f"{subject}: {chosen}")
        return quote, bool(supports(f"{subject} is {chosen}.", quote.context, tell))
    quote = excerpt.closest(subject)
    claim = subject if chosen == "yes" else f"It is not the case that {subject}."
    return quote, bool(supports(claim, quote.context, tell))
