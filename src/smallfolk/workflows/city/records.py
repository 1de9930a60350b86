"""What happened on a day. Stored runs hold these, so a new field needs a default."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from smallfolk.workflows.city.village import News

DealKind = Literal["gift", "loan", "trade"]
Ending = Literal["goodbye", "repetition", "turn limit", "deal", "secret", "silence"]


class Rules(BaseModel):
    seed: int
    hours: int
    max_tokens: int
    turns: int
    sentences: int

    @property
    def heard(self) -> int:
        """How many characters of a line a listener takes in, so that a whole talk fits any window."""
        return 4000 // self.turns


class Line(BaseModel):
    speaker: str
    text: str
    cue: str = ""
    """In villages of the first release, the start of the text that code wrote."""


class Deal(BaseModel):
    kind: DealKind
    proposer: str
    payer: str
    payee: str
    """In a trade, the one who hands over the item."""
    amount: Annotated[int, Field(gt=0)]
    item: str | None = None
    """What is traded, or what a loan is for."""
    agreed: bool = False


class Conversation(BaseModel):
    time: str
    place: str
    citizens: list[str]
    topic: str
    lines: list[Line] = []
    ended: Ending = "turn limit"
    news: News | None = None
    deal: Deal | None = None
    verdicts: dict[str, str] = {}
    """How each found it: pleasant, dull or annoying."""


class Hour(BaseModel):
    time: str
    place: str
    choices: dict[str, str | None]
    pairs: list[tuple[str, str]]
    places: dict[str, str]
    """Where each citizen is."""


class Errand(BaseModel):
    citizen: str
    outcome: Literal["worked", "bought", "could not afford", "declined", "browsed"]
    amount: int = 0
    """The wage, or the price."""
    item: str | None = None
    remark: str = ""
    """What the storekeeper said."""


class Achievement(BaseModel):
    citizen: str
    aim: str
    item: str | None = None
    friend: str | None = None


class Repayment(BaseModel):
    borrower: str
    lender: str
    paid: int
    owed: int


class Day(BaseModel):
    day: int
    event: str = ""
    effects: list[str] = []
    sightings: list[News] = []
    hours: list[Hour] = []
    conversations: list[Conversation] = []
    evening: list[Errand] = []
    repayments: list[Repayment] = []
    achievements: list[Achievement] = []
    summary: str = ""
    thoughts: dict[str, str] = {}
    resolutions: list[str] = []
    """Goals that were given up or taken on that night."""
