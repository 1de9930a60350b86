"""What the model is asked besides the answer: what is wanted, other wordings, and what to look up."""

from collections.abc import Sequence

from smallfolk import Agent, ReplyError, WindowError, notice
from smallfolk.library import language
from smallfolk.models.grammar import one_of
from smallfolk.workflows.research.quotes import Quote
from smallfolk.workflows.research.report import Turn

TURNS_READ = 6

YES_OR_NO = "yes or no"
TASKS = ("summary", "draft")
# A plain question has several labels. Given just one, a small model takes "how much" for arithmetic.
PLAIN = ("name", "date", "amount", "explanation")
ARITHMETIC = ("change", "percentage", "average", "addition", "ratio")
LABELS = (*PLAIN, YES_OR_NO, *ARITHMETIC, *TASKS)
LABEL = "Label each request with the kind of reply that it asks for."
CLEAR, VERY_CLEAR = 0.5, 0.85
"""Below these probabilities a request is a plain question. A summary that nobody asked for costs most."""
LABEL_EXAMPLES = [
    ("What was the rent in 2021 and 2022?", "amount"),
    ("Can I keep a dog in the flat?", YES_OR_NO),
    ("What is the change in rent from 2021 to 2022?", "change"),
    ("Give me an overview of the travel policy", "summary"),
    ("how do i reset the router", "explanation"),
    ("Write a post about our garden", "draft"),
    ("What was the average water bill?", "average"),
    ("Which is older, the mill or the inn?", "name"),
    ("How much does the club pay for travel?", "amount"),
    ("Were Ana and Bo both poets?", YES_OR_NO),
    ("What do the shed and the fence cost together?", "addition"),
    ("What is the percentage change in sales?", "percentage"),
    ("What are these files about?", "summary"),
    ("What is a lease?", "explanation"),
    ("Will I be fined if I am late?", YES_OR_NO),
    ("What was the increase in visitors between May and June?", "change"),
    ("When does the fair open?", "date"),
    ("Do I need a permit if I park at night?", YES_OR_NO),
    ("What is the ratio of rent to wages?", "ratio"),
    ("Which items are in the table?", "name"),
    ("Write a letter to the council from my notes", "draft"),
    ("Resume el contrato", "summary"),
    ("How much is the average age?", "average"),
]

# Among the other labels, a small model cannot tell these two from a plain change.
PERCENTAGES = {"change": "growth", "share": "share"}
"""Each label, with the operation that it stands for."""
PERCENTAGE = (
    "Label each question: change if it asks how much something rose or fell, "
    "or share if it asks for a part of a whole."
)
PERCENTAGE_EXAMPLES = [
    ("What is the percentage change in sales from 2021 to 2022?", "change"),
    ("In 2022, what percentage of the total costs was rent?", "share"),
    ("By what percent did the fees fall?", "change"),
    ("What is fuel as a proportion of all spending in 2021?", "share"),
    ("What was the percentage increase in visitors?", "change"),
    ("What percentage of the members come from Osk?", "share"),
]

WHOLE = "everything"
TOPIC = f"Name the topic or document that each request is about. If it names none, say: {WHOLE}"
TOPIC_EXAMPLES = [
    ("Sum up the travel policy", "travel policy"),
    ("Summarise these articles", WHOLE),
    ("Draft a short post on bee keeping, using my notes", "bee keeping"),
    ("What are the main points of this document?", WHOLE),
    ("Write a letter about the rent from these files", "rent"),
    ("Give me the gist of the Osk report", "Osk"),
    ("summary of the long winter by ana ruiz", "the long winter by ana ruiz"),
]

REWRITE = (
    "Rewrite the last message as one question that can be understood without the talk before it. "
    "Keep its language and its words, and do not answer it."
)
_FOLLOW_UP = "Talk:\n{}\n\nLast message: {}\nRewrite it as a full question."
REWRITE_EXAMPLES = [
    (_FOLLOW_UP.format(f"Q: {asked}\nA: {answered}", message), rewritten)
    for asked, answered, message, rewritten in [
        ("Who painted the hall?", "Mira", "How long did that take?", "How long did painting the hall take?"),
        ("When is the fair?", "3 May", "Is it hard to get a permit?", "Is it hard to get a permit?"),
        ("What is the pool fee for adults?", "$12", "and children?", "What is the pool fee for children?"),
        ("Who chairs the club?", "Ana Ruiz", "I hear she was elected twice", "Was Ana Ruiz elected twice?"),
        ("Can I rent the hall?", "Yes", "Fire rules", "What are the fire rules for the hall?"),
    ]
]

SHORTEN = "Cut the answer down to the few words that answer the question."
SHORTEN_EXAMPLES = [
    (
        "Question: Who built the mill that ground the town's corn?\n"
        "Answer: The mill that ground the town's corn, a stone building by the river, was built by Ana Ruiz.",
        "Ana Ruiz",
    ),
    (
        "Question: How do I get a key?\nAnswer: According to the text, to get a key you should ask the "
        "warden and pay a deposit, which many members do in spring.",
        "Ask the warden and pay a deposit",
    ),
]

AFFIRM = "Say yes to each question, and repeat it as a statement in its own words."
AFFIRM_EXAMPLES = [
    ("Do I need a permit if I park at night?", "Yes, you need a permit if you park at night."),
    ("Are Ana and Bo both poets?", "Yes, Ana and Bo are both poets."),
]

DENY = "Deny what the question takes for granted, in one sentence."
DENY_EXAMPLES = [
    ("How many lockers do I get?", "There is no set number of lockers."),
    ("When will the shop move?", "The shop will not move."),
    ("How much does the club pay towards travel?", "The club does not pay towards travel."),
    ("Where do I register my bike?", "You do not have to register your bike."),
]
DENIAL = "There is no set"
"""Left to its own first words, a small model often answers the question, and denies nothing."""

LOOK_UP = "Write a short search for {}. Use the words that a document would use. Reply with the search alone."
MISSING = "what is still needed to answer the question"
ANGLES = {
    MISSING: [
        (
            "Question: Where did the designer of the Osk Bridge grow up?\n"
            "Found: The Osk Bridge was designed by Ilsa Brandt.",
            "Where did Ilsa Brandt grow up?",
        ),
        (
            "Question: Which is longer, the Arne or the Lule?\nFound: The Arne is a river of 90 km.",
            "How long is the Lule?",
        ),
        (
            "Question: my flat is freezing, who do I ring?\nFound: Rent is due monthly.",
            "Who is the contact for heating repairs?",
        ),
    ],
    "exceptions, conditions or later changes that bear on the answer": [
        (
            "Question: Can I keep a dog?\nFound: Tenants may keep pets.",
            "What limits and conditions apply to pets?",
        ),
    ],
    "the background that a reader would want next": [
        (
            "Question: When did the Dorne Railway close?\nFound: The line closed in 1958.",
            "Why did the Dorne Railway close?",
        ),
    ],
}
"""What each question generator looks for, with its worked examples."""


async def label_of(name: str, request: str) -> str:
    """One of `LABELS`, but for a percentage its operation."""
    try:
        odds = await _odds(Agent(name, LABEL), request, LABELS, LABEL_EXAMPLES)
        label = max(odds, key=odds.__getitem__)
        # Two tasks or two calculations are easily mixed up, but neither is a plain question.
        alike = next((kind for kind in (TASKS, ARITHMETIC) if label in kind), (label,))
        # The examples are English. A small model reads the German "Was ...?" as asking for a yes or no.
        needed = VERY_CLEAR if label in TASKS or language(request) != "en" else CLEAR
        if sum(odds.get(one, 0) for one in alike) < needed:
            return PLAIN[0]
        if label == "percentage":
            odds = await _odds(Agent(name, PERCENTAGE), request, list(PERCENTAGES), PERCENTAGE_EXAMPLES)
            label = PERCENTAGES[max(odds, key=odds.__getitem__)]
    except (ReplyError, WindowError) as error:
        await notice(f"{error} The request is taken as a question.")
        return PLAIN[0]
    return label


async def _odds(
    agent: Agent, request: str, labels: Sequence[str], examples: Sequence[tuple[str, str]]
) -> dict[str, float]:
    label = await agent.ask(
        request,
        returns=one_of(labels),
        examples=examples,
        probabilities=True,
        temperature=0,
        max_tokens=8,
        quiet=True,
    )
    return label.probabilities or {label.value: 1}


async def topic_of(name: str, request: str) -> str:
    """The topic or document that a task is about. Empty if it is about all the documents."""
    topic = await _one_line(Agent(name, TOPIC), request, TOPIC_EXAMPLES)
    return "" if topic.strip(".").casefold() == WHOLE else topic


async def standalone(name: str, question: str, thread: Sequence[Turn]) -> str:
    """A follow-up, worded so that it can be searched for."""
    talk = [f"Q: {turn.read_as or turn.question}\nA: {turn.answer}" for turn in thread[-TURNS_READ:]]
    prompt = _FOLLOW_UP.format("\n".join(talk), question)
    return await _one_line(Agent(name, REWRITE), prompt, REWRITE_EXAMPLES) or question


async def shorten(name: str, question: str, answer: str) -> str:
    prompt = f"Question: {question}\nAnswer: {answer}"
    return await _one_line(Agent(name, SHORTEN), prompt, SHORTEN_EXAMPLES) or answer


async def as_statement(name: str, question: str) -> str:
    """What a yes to the question asserts. Empty if the model gives no such statement."""
    reply = await _one_line(Agent(name, AFFIRM), question, AFFIRM_EXAMPLES, opening="Yes,")
    return reply.removeprefix("Yes,").strip() if reply.startswith("Yes,") else ""


async def premise_of(name: str, question: str) -> str:
    """What the question takes for granted that there is, as in "number of sick days." Empty if not known."""
    denial = await _one_line(Agent(name, DENY), question, DENY_EXAMPLES, opening=DENIAL)
    return denial.removeprefix(DENIAL).strip() if denial.startswith(DENIAL) else ""


async def look_up(name: str, angle: str, question: str, found: Sequence[Quote]) -> str:
    """What to search for next. Empty if the model gave nothing."""
    prompt = "\n".join([f"Question: {question}", *(f"Found: {quote.in_context}" for quote in found)])
    return await _one_line(Agent(name, LOOK_UP.format(angle)), prompt, ANGLES[angle])


async def _one_line(agent: Agent, prompt: str, examples: Sequence[tuple[str, str]], opening: str = "") -> str:
    """A run can go on without any of these replies, so a failure is only a notice."""
    try:
        reply = await agent.ask(
            prompt, examples=examples, opening=opening, stop=["\n"], temperature=0, max_tokens=80, quiet=True
        )
    except (ReplyError, WindowError) as error:
        await notice(f"{error} The run goes on without that reply.")
        return ""
    return reply.strip()
