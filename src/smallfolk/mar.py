"""The interface of the mar-ps package, over `Team`. A program for it runs once its import line is changed."""

import asyncio
import inspect
import signal
import threading
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from smallfolk.agents.agent import Agent
from smallfolk.agents.human import Human
from smallfolk.agents.mail import Mail
from smallfolk.agents.mailbox import Member
from smallfolk.agents.team import Team, check_roster
from smallfolk.engine.pool import ModelPool
from smallfolk.errors import SmallfolkError, UsageError
from smallfolk.events import Answer, Event, Question
from smallfolk.models import protocol
from smallfolk.models.backends import OllamaModel, OpenAIModel
from smallfolk.running import arun
from smallfolk.runs import notice, workflow
from smallfolk.text.inert import for_terminal, say

__all__ = ["MAR", "Entity", "LocalClient", "Message", "Model", "OllamaClient", "OpenAIClient", "system"]

T = TypeVar("T")
Hook = Callable[..., Any]
_POOL: ContextVar[ModelPool] = ContextVar("smallfolk_mar_pool")
_TALK: ContextVar["_Talk"] = ContextVar("smallfolk_mar_talk")


@dataclass
class OllamaClient:
    host: str | None = None


@dataclass
class OpenAIClient:
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)


@dataclass
class LocalClient:
    """smallfolk's own engine. A model's id is anything that `--model` takes."""


@dataclass
class Model:
    id: str | protocol.Model
    client: OllamaClient | OpenAIClient | LocalClient


@dataclass(eq=False)
class Message:
    sender: "Entity"
    recipient: "Entity"
    content: str

    def __str__(self) -> str:
        return f"From: {self.sender.id}\nTo: {self.recipient.id}\n{self.content}"


@dataclass(eq=False, repr=False)
class Entity:
    mar: "MAR"
    id: str
    introduction: str
    personal_prompt: str = ""
    model: Model | None = None
    temperature: float = 0.5
    options: dict[str, Any] | None = None
    is_user: bool = False
    pin_to_all_models: bool = False

    def __post_init__(self) -> None:
        self.model, self.options = self.model or self.mar.default_model, dict(self.options or {})
        self.message_stack: list[Message] = []
        self._known: list[Message] = []
        self._seen: list[Mail] = []
        """The known messages as its model reads them, which may be compacted."""
        check_roster([Human(entity.id) for entity in (*self.mar.entities, self)])
        self.mar.entities.append(self)

    def __repr__(self) -> str:
        return self.id

    async def send(
        self,
        message: str | Message,
        sender: "Entity | None" = None,
        print_all_messages: bool = False,
        message_handler: Hook | None = None,
        message_processor: Hook | None = None,
        user_input_handler: Hook | None = None,
    ) -> Message:
        """Send this entity a message, and go on with the talk that follows. Returns its last message."""
        if isinstance(message, Message):
            sender, message = sender or message.sender, message.content
        first = Message(sender or system, self, message)
        async with AsyncExitStack() as closing:
            pool = _POOL.get(None) or await closing.enter_async_context(ModelPool())
            talk = _Talk(first, print_all_messages, message_handler, message_processor, user_input_handler)
            closing.callback(_TALK.reset, _TALK.set(talk))
            model = next((m.model for m in talk.members if isinstance(m, Agent)), "scripted")
            try:
                await arun(
                    mar, {"message": message}, model=model, models=pool, answerer=talk.ask, listener=_show
                )
            except Exception as error:
                error.__notes__ = []  # They tell how to resume, which a talk cannot do without its program.
                raise
        return talk.last


class Stopped(SystemExit, SmallfolkError):
    """A program can catch this as an error. If it does not, it ends with the message and no traceback."""


class MAR:
    def __init__(self, default_model: Model | None = None, *, max_rounds: int = 20) -> None:
        """`max_rounds` is how long models may talk among themselves."""
        self.default_model, self.max_rounds = default_model, max_rounds
        self.entities: list[Entity] = []

    def Entity(self, *args: Any, **kwargs: Any) -> Entity:
        """Add an entity. The arguments are those of the class, after `mar`."""
        return Entity(self, *args, **kwargs)

    def start(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine to its end. Local models stay loaded from one `send` to the next."""

        async def main() -> T:
            async with ModelPool() as pool:
                _POOL.set(pool)
                return await coroutine

        try:
            return asyncio.run(main())
        except SmallfolkError as error:
            raise Stopped(for_terminal(str(error))) from None


system = Entity(MAR(), "system", "")


@workflow
async def mar(message: str) -> str:
    """A talk that a program started through smallfolk.mar."""
    if (talk := _TALK.get(None)) is None:
        raise UsageError("This talk belongs to a program that uses smallfolk.mar. Run that program again.")
    await talk.hold()
    return talk.last.content


class _Talk(Team):
    conventions = 'Start each message with a line "To: NAME". Only those you name see it. Be brief.'

    def __init__(
        self,
        first: Message,
        print_all: bool,
        handler: Hook | None,
        processor: Hook | None,
        input_handler: Hook | None,
    ) -> None:
        self.last, self._mar, self._print_all = first, first.recipient.mar, print_all
        self._handler, self._processor, self._input_handler = handler, processor, input_handler
        entities = list(dict.fromkeys([*self._mar.entities, first.sender]))
        self._entities = {entity.id: entity for entity in entities}
        self._over = False
        members = [self._member(entity) for entity in entities]
        super().__init__(members, pinned=[entity.id for entity in entities if entity.pin_to_all_models])

    async def hold(self) -> None:
        await self.send(self.last.sender.id, self.last.recipient.id, self.last.content)
        person, unattended = self.last.sender, 0
        while True:
            self._read_stacks()
            before = len(self.messages)
            ended = await self.round(may_finish=False)
            spoke = [self._entities[mail.sender] for mail in self.messages[before:]]
            person = next((entity for entity in spoke if entity.is_user), person)
            unattended = 0 if person.is_user and person in spoke else unattended + 1
            waiting = [mailbox for mailbox in self.mailboxes.values() if mailbox.unanswered]
            if self._over or any(mailbox.left for mailbox in self.mailboxes.values()):
                return
            if any(isinstance(mailbox.member, Human) for mailbox in waiting):
                continue
            if not ended and unattended >= self._mar.max_rounds:
                await notice(f"The talk has stopped after {unattended} rounds with no word from a person.")
            elif not ended:
                continue
            # The models have stalled, so the word goes back to the person, if there is one.
            speakers = (
                self._entities[name] for m in reversed(self.messages) for name in (m.sender, *m.recipients)
            )
            agent = next((entity for entity in speakers if self._is_model(entity)), None)
            if not person.is_user or agent is None:
                return
            for mailbox in waiting:
                mailbox.unanswered.clear()
            await self.send(agent.id, person.id, await self.conclude(agent.id))

    async def post(self, sent: Sequence[Mail]) -> None:
        self._read_stacks()
        passed = []
        for mail in sent:
            # A final answer is addressed to nobody on the roster, and is for whoever began the talk.
            opener = self.messages[0].sender if self.messages else mail.sender
            for name in (name if name in self._entities else opener for name in mail.recipients):
                message = Message(self._entities[mail.sender], self._entities[name], mail.text)
                await self._pass_on(message)
                passed.append(replace(mail, recipients=(name,), text=message.content))
        await super().post(passed)

    async def ask(self, question: Question) -> Answer:
        entity, text = self._entities[question.agent], None
        if question.text.startswith("Not sent"):
            say(question.text.partition("\n")[0])
        try:
            if entity.is_user and self._input_handler:
                text = await _call(
                    self._input_handler, [m for m in entity._known if m.recipient is entity][-1]
                )
            elif entity.is_user:
                while not (text := _input(for_terminal(f"{entity.id}: ")).strip()):
                    pass
        except EOFError:
            text = None
        text = text.content if isinstance(text, Message) else text
        self._over |= not text
        return Answer(str(text)) if text else Answer(closed=True)

    async def _pass_on(self, message: Message) -> None:
        if self._processor and (made := await _call(self._processor, message)) is not None:
            message.content = made.content if isinstance(made, Message) else str(made)
        if self._handler:
            await _call(self._handler, message)
        if self._print_all or message.recipient.is_user:
            print(for_terminal(f"{message.sender} -> {message.recipient}: {message.content}"), flush=True)
        for entity in self._mar.entities:
            if message.sender.pin_to_all_models or entity in (message.sender, message.recipient):
                entity.message_stack.append(message)
                entity._known.append(message)
        self.last = message

    def _read_stacks(self) -> None:
        """Take in what the program has added to the message stacks, or taken from them."""
        for entity in self._mar.entities:
            if mailbox := self.mailboxes.get(entity.id):
                known, seen = set(entity._known), mailbox.seen or entity._seen
                if not known <= set(entity.message_stack):
                    known, seen = set(), []
                seen += [
                    Mail(m.sender.id, (m.recipient.id,), m.content, pinned=m.sender is system)
                    for m in entity.message_stack
                    if m not in known
                ]
                mailbox.seen = entity._seen = seen
                entity._known = list(entity.message_stack)

    def _is_model(self, entity: Entity) -> bool:
        return entity.mar is self._mar and not entity.is_user

    def _member(self, entity: Entity) -> Member:
        if not self._is_model(entity):
            return Human(entity.id, description=entity.introduction, interjects=False)
        if entity.model is None:
            raise UsageError(f"{entity.id} has no model. Give it one, or give MAR a default_model.")
        options, model = dict(entity.options or {}), entity.model.id
        limit = options.pop("num_predict", options.pop("max_tokens", 0))
        temperature = options.pop("temperature", entity.temperature)
        client = entity.model.client
        if not isinstance(client, LocalClient):
            remote = (
                OllamaModel(str(model), client.host)
                if isinstance(client, OllamaClient)
                else OpenAIModel(str(model), client.base_url, client.api_key)
            )
            model, remote.options = remote, options
        elif options:
            _show(Event("notice", f"{entity.id}: a local model takes no option {', '.join(options)}."))
        return Agent(
            entity.id,
            entity.personal_prompt,
            description=entity.introduction,
            model=model,
            temperature=temperature,
            max_tokens=limit if limit > 0 else 500,
        )


async def _call(hook: Hook, message: Message) -> Any:
    """Call a program's function, sync or async, with the message if it takes one."""
    try:
        inspect.signature(hook).bind(message)
    except TypeError:
        result = hook()
    except ValueError:  # A built-in function may have no signature.
        result = hook(message)
    else:
        result = hook(message)
    return await result if inspect.isawaitable(result) else result


def _input(prompt: str) -> str:
    """The built-in `input`, whose buffer the program shares. asyncio would hold Ctrl-C back until Enter."""
    if threading.current_thread() is not threading.main_thread():
        return input(prompt)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return input(prompt)
    finally:
        signal.signal(signal.SIGINT, before)


def _show(event: Event) -> None:
    if event.kind in ("notice", "compaction"):
        say(f"Note: {event.text}")
