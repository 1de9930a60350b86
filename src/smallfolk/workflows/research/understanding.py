"""The task master's work: what a request means, and what to look up for it."""

from collections.abc import Sequence
from typing import NamedTuple

from smallfolk import Agent
from smallfolk.library import missing_figures
from smallfolk.models.grammar import chars, repeat
from smallfolk.text import words
from smallfolk.workflows.research.drafts import without_marks
from smallfolk.workflows.research.reading import choose, likeliest, one_line, or_else
from smallfolk.workflows.research.report import Turn

TURNS_READ = 6
MOST_ADDED = 20
"""A rewrite with more new words than this has begun to answer."""
OLD_ANSWER_CHARS = 300
"""Of the answers before the last, only the start is read."""

REWRITE = (
    "Rewrite the user's last message as one request that can be understood without the talk. "
    "Keep its language and its own words, and name what it refers to. Do not answer it."
)
# Without them, a small model turns a bare topic back into the question before it.
REWRITE_EXAMPLES = [
    (f"User: {question}\nAnswer: {answer}\n\nLast message: {message}", f"Request: {request}")
    for question, answer, message, request in [
        ("When does the pool open?", "At seven.", "And on Sundays?", "When does the pool open on Sundays?"),
        ("Is there a train to Oslo?", "Yes.", "Luggage rules", "What are the Oslo train's luggage rules?"),
        ("Wer leitet den Chor?", "Ana Ruiz.", "Seit wann?", "Seit wann leitet Ana Ruiz den Chor?"),
        ("How do I renew my card?", "At the bank.", "No, for the gym.", "How do I renew my gym card?"),
        ("Who wrote Emma?", "Jane Austen.", "Thanks. What is the rent?", "What is the rent?"),
        (
            "What is the ferry fare?",
            "$12, or $5 for a child.",
            "Shorter",
            "Say briefly what the ferry costs.",
        ),
        ("Who runs the choir?", "Bo.", "Write an email to join it.", "Write an email to join Bo's choir."),
    ]
]
CLASSIFY = "Classify the user's request."
KINDS = {
    "question": "it asks for facts or an explanation",
    "comparison": "it asks about two different things",
    "summary": "it asks to summarise whole documents, or for their gist",
    "writing": "it asks to write a text, such as an email",
}
"""A request's kind decides what is read, and never the form of the answer."""
ARITHMETIC = """Say what the request needs: to "look up" figures that a report states, \
or to "calculate" a new figure from them.
What were the total costs in May and June? Needs: "look up"
By how much did the rent go up? Needs: "calculate"
What was the net margin last year? Needs: "look up"
What share of the bill is tax? Needs: "calculate"
Which month was dearer? Needs: "look up"
What is the difference between the two fees? Needs: "calculate"
What did I pay on average? Needs: "calculate\""""
SIDES = "Write a short search for each thing that the request compares."
SIDES_EXAMPLES = [("Which is dearer, the pool or the gym?", "(1) pool fee (2) gym fee")]
EXTENT = """Say what the request asks for, and then what must be read for it.
How many days' notice do I give? Asks for: a number of days. Read: "passage"
Which of my invoices are unpaid? Asks for: a list of invoices. Read: "every invoice"
Why was the launch moved? Asks for: a reason. Read: "passage"
How many lessons did Ana miss? Asks for: a count of lessons. Read: "every lesson"
What goes into the kit? Asks for: a list of parts. Read: "passage"
Which flats have a garden? Asks for: a list of flats that have a garden. Read: "every flat"
Who led the trips over the years? Asks for: a name for each trip. Read: "every trip"
What is the number of each order? Asks for: a number for each order. Read: "every order"
What did all the bills come to? Asks for: the sum of each bill. Read: "every bill"
Fill me in on the board's sessions. Asks for: a briefing. Read: "summary\""""
ONE_EACH = """Say whether each of the files is one such thing.
Files: bills/acme.pdf, bills/gas.pdf. Thing: invoice. Each file is one: "yes"
Files: club/rules.md, club/kit.md. Thing: day. Each file is one: "no"
Files: wiki/Nile.txt, wiki/Opera.txt. Thing: city. Each file is one: "no"
Files: school/2021-03-01.md, school/2021-03-08.md. Thing: lesson. Each file is one: "yes"
Files: trips/2019.md, trips/2020.md. Thing: person. Each file is one: "no"
Files: rent/mill-road.pdf, rent/park-view.pdf. Thing: flat. Each file is one: "yes\""""
WORTH_CALCULATING, WORTH_READING_ALL = 0.2, 0.3
"""Probabilities. Both are low, since leaving out such work where it is needed gives a wrong figure."""
FILES_FIT = 0.95
"""Where each file is one such thing, the model is all but certain of it. Elsewhere it is of two minds."""
ACROSS = """Classify the request. filter: it asks which documents, or how many of them, have something. \
superlative: it asks for the most, least, first or last. total: it asks for a sum or an average. \
each: it asks who, what or how much for each document.
Which of my invoices are unpaid? Class: "filter"
Who led the trips over the years? Class: "each"
In how many lessons was the exam mentioned? Class: "filter"
What did all the bills come to? Class: "total"
Which flat is the largest? Class: "superlative"
How many games was Ana in? Class: "filter\""""
TEST = "The user is looking for some of their documents. Describe one that fits, in a short sentence."
TEST_EXAMPLES = [
    ("Which of my invoices are unpaid?", "This invoice is unpaid. Keyword: unpaid."),
    ("In which lessons was the exam brought up?", "This lesson mentions the exam. Keyword: exam."),
    ("How many games was Ana in?", "This game had Ana playing. Keyword: Ana."),
]
GET = "The user asks about many documents. Write the question to ask of just one of them."
GET_EXAMPLES = [
    ("Who led the trips over the years?", "One trip. Who led this trip? Keyword: leader."),
    ("What did all the bills come to?", "One bill. What is this bill's total? Keyword: total."),
    ("Which flat is the largest?", "One flat. How large is this flat? Keyword: size."),
    ("Who taught each of my lessons?", "One lesson. Who taught this lesson? Keyword: teacher."),
    ("Which of the letters came first?", "One letter. When was this letter written? Keyword: date."),
]
FORM = """Copy the words of the request that name the form or length of the answer, if it has any.
Sum up my notes in three lines. Form: three lines.
Fill me in on the board's sessions. Form: none.
Turn these reports into one table. Form: one table.
Summarise these papers. Form: none."""
_PHRASE = repeat(chars(r"^\n.?()"), 1, 200)
_QUOTED = repeat(chars(r'^\n"'), 1, 60) + '"'
_EACH = _PHRASE + chars(".?") + " Keyword:" + _PHRASE + "."
_SIDE = repeat(chars(r"^\n("), 1, 100)
_SIDES = "(1) " + _SIDE + "(2) " + _SIDE


class Each(NamedTuple):
    """What every document is asked."""

    text: str
    kind: str
    """For a `filter`, the text is a statement, which holds for a document or not. Else a question."""
    keyword: str


async def kind_of(name: str, request: str) -> str:
    instructions = " ".join([CLASSIFY, *(f"{kind}: {meaning}." for kind, meaning in KINDS.items())])
    return likeliest(await choose(Agent(name, instructions), request, list(KINDS), 'Class: "'))


async def needs_calculation(name: str, request: str) -> bool:
    odds = await or_else(choose(Agent(name, ARITHMETIC), request, ["look up", "calculate"], 'Needs: "'), {})
    return odds.get("calculate", 0) >= WORTH_CALCULATING


async def extent_of(name: str, request: str, files: Sequence[str]) -> str:
    """Whether it needs a `passage`, `every` document, or a `summary`. Saying what it asks for comes first."""
    agent = Agent(name, EXTENT, temperature=0)
    wanted = await agent.ask(request, opening="Asks for:", returns=_PHRASE + ".", quiet=True)
    opening = f'Asks for:{wanted} Read: "'
    odds = await choose(agent, request, ["passage", "every", "summary"], opening)
    if (every := odds.pop("every", 0)) >= WORTH_READING_ALL:
        # "Which holidays do I get?" asks for every holiday, but the files are no holidays.
        thing = await agent.ask(request, opening=f"{opening}every", returns=_QUOTED, quiet=True)
        asked = f"Files: {', '.join(files)}. Thing:{thing[:-1]}."
        fits = (await choose(Agent(name, ONE_EACH), asked, ["yes", "no"], 'Each file is one: "')).get(
            "yes", 0
        )
        every *= fits if fits >= FILES_FIT else 0
    return "every" if every >= WORTH_READING_ALL else likeliest(odds or {"passage": 1})


async def question_for_each(name: str, request: str) -> Each | None:
    """A statement to test on each document, or else a question that gets a value from each.

    None if it has a figure that the request lacks, since the model has then begun to guess the answer.
    """
    odds = await choose(Agent(name, ACROSS), request, ["filter", "superlative", "total", "each"], 'Class: "')
    if (kind := likeliest(odds)) == "filter":
        agent = Agent(name, TEST, temperature=0)
        reply = await agent.ask(request, examples=TEST_EXAMPLES, returns="This " + _EACH, quiet=True)
    else:  # Naming one document first keeps the question to it.
        agent, form = Agent(name, GET, temperature=0), "One " + _PHRASE + ". " + _EACH
        reply = (await agent.ask(request, examples=GET_EXAMPLES, returns=form, quiet=True)).partition(". ")[2]
    text, _, keyword = reply.rpartition(" Keyword:")
    return None if missing_figures(text, request) else Each(text.strip(), kind, keyword.strip(" ."))


async def names_a_form(name: str, request: str) -> bool:
    """The model copies the words that name it, since it answers a bare question with yes."""
    said = await Agent(name, FORM, temperature=0).ask(
        request, opening="Form:", returns=_PHRASE + ".", quiet=True
    )
    return bool(words(said)) and words(said) != ["none"] and set(words(said)) <= set(words(request))


async def sides_of(name: str, request: str) -> list[str]:
    """A search for each side of a comparison. One search for both often finds only one."""
    agent = Agent(name, SIDES, temperature=0, max_tokens=60)
    reply = await agent.ask(request, returns=_SIDES, examples=SIDES_EXAMPLES, quiet=True)
    return [side[3:].strip() for side in reply.split("(")[1:]]


async def standalone(name: str, message: str, thread: Sequence[Turn]) -> str:
    """A follow-up, worded to be searched for. It stays as typed if the model answers it, or repeats."""
    agent, prompt = Agent(name, REWRITE, temperature=0), f"{talk(thread)}\n\nLast message: {message}"
    rewritten = await or_else(one_line(agent, prompt, "Request:", REWRITE_EXAMPLES), message)
    if rewritten.startswith('"') and rewritten.endswith('"'):
        rewritten = rewritten[1:-1]
    said = [message, *(text for turn in thread for text in (turn.question, turn.read_as))]
    said.append(without_marks(thread[-1].answer))
    is_repeated = words(rewritten) in map(words, said)
    is_too_long = len(words(rewritten)) > len(words(message)) + MOST_ADDED
    return message if is_repeated or is_too_long or missing_figures(rewritten, prompt) else rewritten


def talk(thread: Sequence[Turn]) -> str:
    """The last turns, in the user's own words."""
    lines = []
    for turn in thread[-TURNS_READ:]:
        answer = without_marks(turn.answer)
        lines.append(f"User: {turn.question}")
        lines.append(f"Answer: {answer if turn is thread[-1] else answer[:OLD_ANSWER_CHARS]}")
    return "\n".join(lines)
