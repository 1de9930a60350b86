"""Filling one cell: the model copies a value, and code finds it in the document and parses it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field, create_model

from smallfolk import Agent, ReplyError, gather
from smallfolk.text import AmbiguousError, Spelling
from smallfolk.workflows.extract.columns import Column
from smallfolk.workflows.extract.excerpts import Excerpt, Quote, occurrences
from smallfolk.workflows.extract.table import Cell
from smallfolk.workflows.extract.values import number_in, unit_in

CLERK = Agent(
    "clerk",
    "You fill in a table from a document. Copy each value exactly as the document writes it. "
    "If the document does not give it, the value is null.",
    temperature=0,
    max_tokens=100,  # A typed reply that needs more goes on.
)
RESTATE = 'Rewrite "{}" in digits, with no thousands separator. Keep any unit, by its full English name.'
NONE = "none"
LIKELY = 0.9


def _prompt(document: str, request: str) -> str:
    return f"<document>\n{document}\n</document>\n\n{request}"  # So it is read once for all fields.


async def _ask(document: str, request: str, key: str, kind: Any = str) -> Any:
    """A value, which may be empty. The reply is JSON, since a model that is asked for bare text talks on."""
    reply: Any = create_model("Reply", value=(kind | None, Field(alias=key)))
    return (await CLERK.ask(_prompt(document, request), returns=reply, quiet=True)).value or kind()


async def with_unit(column: Column) -> Column:
    """The column with the unit that its words name, if code can convert to that."""
    if column.kind != "number":
        return column
    with suppress(ReplyError):
        named = await _ask(column.wanted, "Find the unit of measurement.", "unit")
        for found in occurrences(named, column.wanted)[:1]:
            if unit := unit_in(named) or unit_in(await _ask(named, "Translate it to English.", "English")):
                # A model that is told the unit converts the value itself, often wrongly.
                return replace(column, unit=unit, wanted=column.wanted.replace(found[0], "any unit"))
    return column


async def fill(column: Column, excerpt: Excerpt) -> Cell:
    try:
        return await (_judge if column.kind in ("yes/no", "choice") else _copy)(column, excerpt)
    except ReplyError:
        return Cell(note="The model gave no usable reply.")


async def _judge(column: Column, excerpt: Excerpt) -> Cell:
    async def ask(request: str, kind: Any) -> dict[Any, float]:
        said = await CLERK.ask(_prompt(excerpt.text, request), returns=kind, probabilities=True, quiet=True)
        return said.odds

    if column.options:  # Small models favour the first option, so it is asked in both orders.
        orders: Any = (*column.options, NONE), (*reversed(column.options), NONE)
        tries = await gather(*(ask(f"Judge {column.wanted}.", Literal[order]) for order in orders))
    else:  # Offered a third answer, a small model takes it for whatever is not spelled out.
        tries = [await ask(f"Is this true? {column.description or column.name}", bool)]
    odds = {option: sum(each.get(option, 0) for each in tries) / len(tries) for option in tries[0]}
    if (value := max(odds, key=odds.__getitem__)) == NONE and NONE not in column.options:
        return Cell()
    quote = excerpt.closest(f"{column.wanted} {value if column.options else ''}")
    sure = odds[value] >= LIKELY and excerpt.is_whole
    return Cell(value=value, quote=quote.text, place=quote.place, sure=sure, confidence=odds[value])


async def _copy(column: Column, excerpt: Excerpt) -> Cell:
    if column.kind == "list":
        said = await _ask(excerpt.text, f"List {column.wanted}.", column.name, list[str])
    else:
        how = " Copy it with its unit." if column.unit else ""
        said = [await _ask(excerpt.text, f"Find {column.wanted}.{how}", column.name)]
    if not (said := [words.strip() for words in said if words.strip() not in ("", "null")]):
        return Cell()
    quotes = [excerpt.find(words, column.wanted) for words in said]
    cell = await _quoted(quotes, column, excerpt)
    if not cell.quote:
        return cell
    try:
        if column.kind == "number":
            await _set_number(cell, quotes[0], column.unit, excerpt)
        elif column.kind == "date":
            _set_date(cell, quotes[0].words, excerpt)
        else:
            cell.value = [quote.words for quote in quotes] if column.kind == "list" else quotes[0].words
    except ValueError as error:
        cell.note = f'The model found "{quotes[0].words}", but {error}.'
    if column.kind == "list" and not excerpt.is_whole:
        cell.note = f"{cell.note} Only parts of this long document were read.".strip()
    cell.sure = not cell.note
    return cell


async def _quoted(quotes: list[Quote], column: Column, excerpt: Excerpt) -> Cell:
    """Words that are not the document's may still be right, if the model can show what they rest on."""
    missing = ", ".join(f'"{quote.words}"' for quote in quotes if not quote.text)
    if not (found := [quote for quote in quotes if quote.text]):
        request = f"Find the words that show that {column.wanted} is {missing}."
        found = [excerpt.find(await _ask(excerpt.text, request, "quote"), column.wanted)]
    note = f"The model says {missing}, which the document does not say in so many words." if missing else ""
    return Cell(quote="\n".join(dict.fromkeys(each.text for each in found)), place=found[0].place, note=note)


async def _set_number(cell: Cell, quote: Quote, unit: str, excerpt: Excerpt) -> None:
    words = quote.words
    if unit and words[-1].isdigit():  # The model may have left the unit behind.
        words = f"{words} {unit_in(quote.after, like=unit)}".strip()
    try:
        number = number_in(words, excerpt.spelling, unit)
    except ValueError as error:  # Such as "zwei Stunden", which takes language to read.
        restated = await _ask(excerpt.text, RESTATE.format(words), "rewritten") or words
        number = number_in(restated, Spelling("."), unit, any_word=True)
        if isinstance(error, AmbiguousError) or _numbers(restated) != _numbers(words):
            cell.note = f'The model reads "{words}" as {restated}.'
    cell.value, cell.digits = int(number) if number == int(number) else float(number), f"{number:f}"


def _numbers(words: str) -> list[str]:
    return Spelling.split(words)[1::2]


def _set_date(cell: Cell, words: str, excerpt: Excerpt) -> None:
    try:
        cell.value = excerpt.spelling.date(words).isoformat()
    except AmbiguousError as error:
        if excerpt.usual.day_first is None:
            raise
        cell.value = excerpt.usual.date(words).isoformat()
        cell.note = f"{error}. It is read as the other documents write their dates."
