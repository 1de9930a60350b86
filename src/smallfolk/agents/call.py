"""One question to a model, carried through to a usable reply."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from smallfolk.agents.prose import Prose
from smallfolk.agents.reply_types import ReplyType
from smallfolk.errors import ModelError, ReplyError, WindowError
from smallfolk.events import Event
from smallfolk.models.grammar import Text
from smallfolk.models.protocol import Message, Model, PassingError, Reply, Request, Usage
from smallfolk.models.reasoning import may_open_reasoning, split_reasoning
from smallfolk.runs.scope import nearest
from smallfolk.runs.steps import tell
from smallfolk.text.inert import for_prompt

T = TypeVar("T")
TRIES = 3
PAUSES = (0.5, 2.0, 6.0)
"""Seconds before each further try after an outage, unless the server says how long."""
LONGEST_WAIT = 60
MAX_VALUE_TOKENS = 16_000
"""A typed value may outgrow its `max_tokens` up to this, or up to the window."""
_PAUSE = re.compile(r"[\n.!?:,。]")


class _Again(Exception):
    """The reply was of no use, and the request has been changed for another try."""


async def retrying(attempt: Callable[[], Awaitable[T]]) -> T:
    """The one place where a model is asked again."""
    pauses = list(PAUSES)
    while True:
        try:
            return await attempt()
        except _Again:
            continue
        except PassingError as error:
            problem = str(error).rstrip(".")
            if error.wait and error.wait > LONGEST_WAIT:
                raise ModelError(f"{problem}. It asks for a wait of {error.wait:.0f} seconds.") from None
            if not pauses:
                raise ModelError(f"{problem}. It was tried {len(PAUSES) + 1} times.") from None
            # Not `tell`, which would hold the notice back until the step is over.
            nearest().execution.listener(Event("notice", f"{problem}; trying again."))
            pause = pauses.pop(0)
            await asyncio.sleep(pause if error.wait is None else error.wait)


class Call:
    def __init__(self, model: Model, request: Request, wanted: Prose | ReplyType, *, quiet: bool) -> None:
        self._model, self._wanted, self._quiet = model, wanted, quiet
        self._first = self._request = wanted.shape(request, model.capabilities)
        self._tries, self._has_reasoned, self._loops = 0, False, False
        self.reply, self.usage = Reply(""), Usage()
        """The last reply, and what all of them cost."""

    async def attempt(self) -> str:
        """One try, for `retrying`. Gives the text to keep, which `wanted` can read."""
        request, wanted = self._request, self._wanted
        if isinstance(wanted, ReplyType) and isinstance(request.grammar, Text):  # There is nothing to choose.
            return wanted.take(request.grammar.value, request, self._model.capabilities)
        messages = tuple(replace(each, content=for_prompt(each.content)) for each in request.messages)
        sent = replace(request, messages=messages, opening=for_prompt(request.opening))
        room = await _room_for_reply(self._model, sent)
        most = min(room, MAX_VALUE_TOKENS)
        if isinstance(wanted, ReplyType):
            sent = replace(sent, spare_tokens=max(0, most - request.max_tokens))
        self.reply = reply = await self._stream(sent)

        if reply.cut_off and reply.reasoning and not reply.text.strip():
            if self._has_reasoned:
                raise ReplyError(
                    f"{request.agent} spent all of its {request.max_tokens} tokens on reasoning, and gave "
                    "no answer. Raise its max_tokens, or use a model that does not think aloud."
                )
            self._has_reasoned = True
            self._notice("spent its whole reply on reasoning, and is asked again with more room")
            raise self._again(replace(request, max_tokens=min(max(1024, 4 * request.max_tokens), room)))
        if isinstance(wanted, Prose):
            return self._text(wanted, reply)
        if self._loops or (reply.cut_off and wanted.loops(reply.text)):
            raise self._invalid("it repeats itself without end")
        if reply.cut_off:
            spent = max(request.max_tokens, reply.usage.generated_tokens)
            if spent >= most:
                raise ReplyError(
                    f"The reply of {request.agent} was not finished after {spent:,} tokens, which is all the "
                    "room that it can have. Ask for less at a time, or use a model with a larger window."
                )
            raise self._again(replace(request, max_tokens=min(4 * spent + 64, most)))
        try:
            return wanted.take(reply.text, request, self._model.capabilities)
        except ValueError as error:
            raise self._invalid(str(error), reply.text) from None

    def event(self, written: str) -> Event:
        facts = {
            "model": self._model.name,
            "typed": isinstance(self._wanted, ReplyType),
            "quiet": self._quiet,
            "cut_off": self.reply.cut_off,
            "reasoning": self.reply.reasoning,
        }
        return Event("reply", written, self._first.agent, {key: fact for key, fact in facts.items() if fact})

    def _text(self, prose: Prose, reply: Reply) -> str:
        kept = prose.keep(self._first.opening + reply.text, reply.cut_off)
        is_empty, is_last = not (reply.text.strip() and kept.text), self._tries == TRIES - 1
        if is_empty and is_last:
            raise ReplyError(
                f"{self._first.agent} gave no text in {TRIES} tries. Reword the prompt, or try another model."
            )
        # A turn that repeats what was said is still better than a run that ends there.
        if is_empty or (prose.is_stale(kept.text) and not is_last):
            self._notice("gave nothing new, and is asked again")
            raise self._again(self._varied())
        self.reply = replace(reply, cut_off=kept.cut_off)
        if kept.cut_off:
            self._notice(
                f"reached its limit of {self._request.max_tokens:,} tokens, so its reply is cut short"
            )
        if kept.looped:
            self._notice("began to repeat itself, and the repeats are left out")
        return kept.text

    def _invalid(self, problem: str, written: str = "") -> Exception:
        if self._tries == TRIES - 1:
            last = f" Its last was: {written[:200]}" if written else ""
            return ReplyError(f"{self._first.agent} gave no valid reply in {TRIES} tries: {problem}.{last}")
        self._notice(f"is asked again, because its reply was not valid: {problem}")
        correction = Message("user", f"That is not valid: {problem}. Try again.")
        return self._again(self._varied(*((Message("assistant", written), correction) if written else ())))

    def _varied(self, *more: Message) -> Request:
        """The next try is a little hotter, so that it does not fail in the same way."""
        self._tries += 1
        first, temperature = self._first, min(2.0, self._first.temperature + 0.2 * self._tries)
        return replace(
            first, messages=(*first.messages, *more), seed=first.seed + self._tries, temperature=temperature
        )

    def _again(self, request: Request) -> _Again:
        self._request = request
        return _Again()

    async def _stream(self, request: Request) -> Reply:
        """One reply, shown as it is written, with its reasoning apart."""
        wanted, data = self._wanted, {"quiet": True} if self._quiet else {}
        tell(Event("speaking", request.opening if isinstance(wanted, Prose) else "", request.agent, data))
        scope = nearest()  # An engine calls `on_text` from a task of its own, which is outside this step.
        prompt = request.text
        raw, shown, checked, self._loops = "", 0, 2 * request.max_tokens, False

        def on_text(piece: str) -> bool:
            nonlocal raw, shown, checked
            raw += piece
            written = "" if may_open_reasoning(raw) else split_reasoning(raw, prompt)[1]
            if len(written) > shown:
                scope.execution.listener(Event("token", written[shown:], request.agent, data, scope.path))
            shown = len(written)
            if isinstance(wanted, Prose):
                return bool(_PAUSE.search(piece)) and wanted.is_over(request.opening + written)
            # A value may rightly repeat itself for a while, so it is looked at only as its length doubles.
            if shown > 2 * checked:
                checked, self._loops = shown, wanted.loops(written)
            return self._loops

        reply = await self._model.generate(request, on_text)
        self.usage += replace(reply.usage, calls=1)
        is_held = self._model.capabilities.steerable and (request.grammar or request.schema)
        inline, written = ("", reply.text) if is_held else split_reasoning(reply.text, prompt)
        return replace(reply, text=written, reasoning=reply.reasoning or inline)

    def _notice(self, what: str) -> None:
        tell(Event("notice", f"{self._first.agent} {what}.", self._first.agent))


async def _room_for_reply(model: Model, request: Request) -> int:
    """The tokens that the window has left. A WindowError if they are fewer than the reply may take."""
    window = await model.window()
    # No tokenizer packs this many characters in a token, so a huge prompt is refused uncounted.
    if len(request.text) > 64 * window:
        size = f"about {len(request.text) // 4:,}"
    elif (count := await model.count(request.messages)) + request.max_tokens <= window:
        return window - count - 1
    else:
        size = f"{count:,}"
        own = request.messages[:1] if request.messages[0].role == "system" else ()
        if own and (alone := await model.count((*own, Message("user", "")))) > window:
            raise WindowError(
                f"The instructions of {request.agent} alone are {alone:,} tokens, "
                f"{alone - window:,} more than the window of {model.name} ({window:,}). Shorten them."
            )
    raise WindowError(
        f"The prompt of {request.agent} is {size} tokens, and its reply may take "
        f"{request.max_tokens:,} more, but the window of {model.name} is {window:,}. Give it less text "
        "or a lower token limit, or use a model or a window setting with more room."
    )
