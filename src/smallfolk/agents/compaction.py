"""Keeping a long talk within a model's window."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from smallfolk.agents.agent import Agent
from smallfolk.agents.mail import Mail
from smallfolk.models.protocol import Message
from smallfolk.runs.steps import emit, step

SUMMARISE = "Summarise the talk so far in a few sentences. Keep names, numbers and what was decided."
SUMMARY_TOKENS = 160
SPARE = 32
"""For what is added to a prompt as it is asked, such as the reply's first words."""


@dataclass(frozen=True)
class Prompt:
    """Messages, laid out for a model."""

    text: str
    context: str | None = None
    history: Sequence[Message] = ()


LayOut = Callable[[Sequence[Mail], str], Prompt]
"""Lays out some messages, with a prompt after them."""


async def keep_within_window(
    agent: Agent, mail: list[Mail], lay_out: LayOut, prompt: str, needed: int
) -> None:
    """Summarise the oldest messages, in place, if they leave fewer than `needed` tokens after the prompt.

    Pinned messages and the newest one stay. If those alone are too long, asking with them says so.
    """

    async def room(some: Sequence[Mail], last: str = prompt) -> int:
        laid = lay_out(some, last)
        return await agent.room(laid.text, context=laid.context, history=laid.history) - SPARE

    def pinned(some: Sequence[Mail]) -> list[Mail]:
        return [each for each in some if each.pinned]

    @step
    async def compact(mail: list[Mail]) -> list[Mail]:
        free = await room(pinned(mail[:-1]) + mail[-1:]) - needed
        if free < 16:
            return mail
        limit = min(SUMMARY_TOKENS, max(12, free // 8))
        # Most of the room is freed at once, so that this, and the loss of the cache, come rarely.
        cut = len(mail) - 1
        while cut > 1 and await room(pinned(mail[: cut - 1]) + mail[cut - 1 :]) - needed > free * 3 // 4:
            cut -= 1
        old, recent = mail[:cut], mail[cut:]
        count = len(old) - len(pinned(old))
        while True:
            # Laid out as the talk was, so the model has it cached. What does not fit waits for the next pass.
            end, loose = len(old), [index for index, each in enumerate(old) if not each.pinned]
            while end > loose[:2][-1] + 1 and await room(old[:end], SUMMARISE) < limit:
                end -= 1
            laid = lay_out(old[:end], SUMMARISE)
            summary = await agent.without_tools().ask(
                laid.text,
                context=laid.context,
                history=laid.history,
                max_tokens=limit,
                temperature=0.2,
                quiet=True,
            )
            shorter = [*pinned(old[:end]), Mail("", (), f"Summary of earlier messages: {summary}")]
            if end == len(old):
                break
            old = [*shorter, *old[end:]]
        text = f"{count} earlier messages were replaced by a summary, to fit the model's window."
        await emit("compaction", text, agent=agent.name, summary=summary)
        return [*shorter, *recent]

    if await room(mail) < needed:
        mail[:] = await compact(mail)
