"""A language model as a checker. It is believed only after it has told true from false on known cases."""

import asyncio
from typing import Any, Literal, Protocol
from weakref import WeakKeyDictionary

from smallfolk.events import Event
from smallfolk.models.protocol import Model
from smallfolk.runs import step, tell

# A quote, a claim that it does not support, and one that it does. No rule in code tells the two apart.
CASES = (
    ("The ferry was cancelled because of fog.", "The ferry sailed in fog.", "Fog stopped the ferry."),
    ("Okoro beat Lindqvist in the final.", "Lindqvist won the final.", "Lindqvist lost the final."),
    ("Rents fell sharply after the mill shut.", "Rents rose after the mill shut.", "Rents fell sharply."),
    (
        "The cave was mapped by two students.",
        "The cave was flooded by students.",
        "Students mapped the cave.",
    ),
    ("Mara sold her violin to Ben.", "Ben sold a violin to Mara.", "Ben bought a violin from Mara."),
    (
        "Some of the wells hold salt water.",
        "Some of the wells hold fresh water.",
        "There is salt water in some wells.",
    ),
)
MISSES_ALLOWED = 2

_passed: WeakKeyDictionary[Model, bool] = WeakKeyDictionary()
_turns: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


class Judge(Protocol):
    """An `Agent` is one."""

    async def ask(self, prompt: str, *, returns: object, temperature: float, quiet: bool) -> Any: ...
    async def load_model(self) -> Model: ...


async def supports(judge: Judge, quote: str, claim: str) -> bool:
    prompt = f"Text: {quote}\nClaim: {claim}\nDoes the text prove the claim? Say yes or no."
    return bool(await judge.ask(prompt, returns=Literal["yes", "no"], temperature=0, quiet=True) == "yes")


async def is_calibrated(judge: Judge) -> bool:
    """Whether it accepts no false claim of `CASES`, and most true ones. A loaded model is tested once."""

    @step
    async def calibrate() -> bool:
        model = await judge.load_model()
        async with _turns.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            if model not in _passed:
                _passed[model] = await _passes(judge)
                outcome = "passed, and judges paraphrases" if _passed[model] else "failed, so quotes stand"
                tell(Event("notice", f"{model.name} was tested as a fact checker. It {outcome}."))
        return _passed[model]

    return await calibrate()


async def _passes(judge: Judge) -> bool:
    misses = 0
    for quote, false, true in CASES:
        if await supports(judge, quote, false):
            return False
        misses += not await supports(judge, quote, true)
        if misses > MISSES_ALLOWED:
            return False
    return True
