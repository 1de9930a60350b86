"""A team: members, and the addressed log of what they said."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Unpack

from smallfolk.agents.agent import Agent, AskOptions
from smallfolk.agents.compaction import Prompt, keep_within_window
from smallfolk.agents.human import Human
from smallfolk.agents.loops import loop_in
from smallfolk.agents.mail import USER, Draft, Mail, name_key
from smallfolk.agents.mailbox import Mailbox, Member, Rules
from smallfolk.errors import UsageError
from smallfolk.runs.scope import last_reply_was_edited
from smallfolk.runs.steps import emit, gather, meter, notice

MAX_MEMBERS = 100
EndedBy = Literal["final", "rounds", "tokens", "loop", "silence"]
Check = Callable[[str], Awaitable[str | None]]
"""Given a turn that nobody has heard yet, it gives the prompt for a second try, or None to let it stand."""
CONCLUDE = "The talk is over. Give the final answer to the task, in a few words."


@dataclass(frozen=True)
class Turn:
    speaker: str
    text: str


@dataclass(frozen=True)
class Ending:
    answer: str
    ended_by: EndedBy
    messages: list[Mail]


class Team:
    # It quotes no other words to write, since a small model would put them in every message.
    conventions = (
        "Work on the task together. You may pass a turn, or end with the final answer once it is solved. "
        'Start each message with a line "To: NAME", then write a sentence or two. Only those you name see it.'
    )
    """How members are told to write."""

    def __init__(self, members: Sequence[Member], *, brief: str = "", pinned: Iterable[str] = ()) -> None:
        """`pinned` names the members whose every message is shown to all.

        Tasks come from "User", who gets the answers too. A `Human` of that name is that user.
        """
        self.members, self.brief = tuple(members), brief
        check_roster(self.members)
        self.mailboxes = {member.name: Mailbox(member) for member in self.members}
        self.pinned = frozenset(self._names(pinned))
        self.messages: list[Mail] = []
        """All that was sent, whole, whatever has been compacted."""
        self.turns: list[Turn] = []
        """What was said with `speak`."""
        self._heard_by_all: list[Mail] = []
        taken = {name_key(member.name) for member in self.members if isinstance(member, Agent)}
        self._user = "The user" if name_key(USER) in taken else USER

    async def run(
        self,
        task: str,
        *,
        to: str | Iterable[str] | None = None,
        max_rounds: int = 8,
        max_tokens: int | None = None,
    ) -> Ending:
        """Work on a task until there is an answer.

        All members see the task, and those named in `to` start on it; by default, the first agent.
        """
        starters = self._names(self._agents[0] if to is None else to)
        await self.send(self._user, starters, task, pin=True)
        lead = next((name for name in starters if name in self._agents), None)
        return await self.talk(lead=lead, max_rounds=max_rounds, max_tokens=max_tokens)

    async def talk(
        self, *, lead: str | None = None, max_rounds: int = 8, max_tokens: int | None = None
    ) -> Ending:
        """Go through rounds until the talk ends. If nobody has given a final answer by then, `lead` does."""
        if max_rounds < 1 or (max_tokens is not None and max_tokens < 1):
            raise UsageError("A team's max_rounds and max_tokens must be 1 or more.")
        ended_by: EndedBy | None = None
        start = len(self.messages)
        with meter() as spent:
            for _ in range(max_rounds):
                # Left to itself, a small model gives a final answer before it has asked anyone.
                ended_by = await self.round(may_finish=len(self.messages) > start)
                if not ended_by and max_tokens is not None and spent.tokens >= max_tokens:
                    ended_by = "tokens"
                if ended_by:
                    break
        if ended_by != "final":
            lead = lead or self._agents[0]
            await self.finish(lead, await self.conclude(lead))
        ended_by = "final" if len(self.members) == 1 else ended_by
        return Ending(self.messages[-1].text, ended_by or "rounds", list(self.messages))

    async def round(self, *, may_finish: bool = True) -> EndedBy | None:
        """Have every member with mail answer it, all at once. Says why, if the talk is over."""
        present = [mailbox for mailbox in self.mailboxes.values() if not mailbox.left]
        busy = [mailbox for mailbox in present if mailbox.unanswered]
        if len(present) < 2:
            return "silence"
        earlier = len(self.messages)
        if await self._take_replies(busy, may_finish):
            return "final"
        people = [each for each in present if isinstance(each.member, Human) and each.member.interjects]
        if await self._take_replies(
            [each for each in people if each not in busy and not each.unanswered], may_finish
        ):
            return "final"
        sent = self.messages[earlier:]
        if not any(mailbox.unanswered for mailbox in present if not mailbox.left):
            return "silence"
        if not any(self.is_human(name) for mail in sent for name in (mail.sender, *mail.recipients)) and (
            cycle := loop_in(sent, self.messages[:earlier])
        ):
            await notice(f"The talk has stopped, because it is going in a circle: {cycle}.")
            return "loop"
        return None

    async def send(self, sender: str, to: str | Iterable[str], text: str, *, pin: bool = False) -> None:
        """Send a message, which its recipients answer in the next round. The sender may be an outsider."""
        await self.post([Mail(sender, self._names(to), text, pin or sender in self.pinned)])

    async def post(self, sent: Sequence[Mail]) -> None:
        """Log and deliver messages that were written at the same time."""
        for mail in sent:
            parties = (mail.sender, *mail.recipients)
            shown = mail.pinned or any(self.is_human(name) or name == self._user for name in parties)
            await emit("message", mail.text, agent=mail.sender, recipients=mail.recipients, private=not shown)
        self.messages += sent
        self._heard_by_all += [mail for mail in sent if mail.pinned]
        for name, mailbox in self.mailboxes.items():
            # Its own come first, since it wrote them before it had read the others.
            mailbox.seen += [mail for mail in sent if mail.sender == name]
            received = [mail for mail in sent if mail.sender != name]
            mailbox.seen += [mail for mail in received if mail.pinned or name in mail.recipients]
            mailbox.unanswered += [mail for mail in received if name in mail.recipients]

    async def finish(self, name: str, answer: str) -> None:
        """End the talk with a member's answer to the user. Mail that is still open needs no reply."""
        for mailbox in self.mailboxes.values():
            mailbox.unanswered.clear()
        await self.post([Mail(name, (self._user,), answer)])

    async def conclude(self, name: str, prompt: str = CONCLUDE) -> str:
        """One agent's answer, from what it has seen. It is sent to nobody."""
        return await self.mailboxes[self._names(name)[0]].conclude(self.briefing, prompt)

    @property
    def briefing(self) -> str:
        """What every member is told first: the brief, the roster and how to write."""
        return "\n\n".join(filter(None, (self.brief, f"The team:\n{self._roster}", self.conventions)))

    @property
    def transcript(self) -> str:
        """The brief and what all have heard. It only grows until compacted, so members share its cache."""
        return self._spoken(self._heard_by_all, "").context or ""

    async def speak(
        self, member: Member, prompt: str, *, check: Check | None = None, **options: Unpack[AskOptions]
    ) -> str:
        """Have a member take a turn that everyone hears. Its `context` is by default the transcript."""
        if isinstance(member, Agent) and "context" not in options:
            await self.make_room(member, prompt, options.get("max_tokens"))
        options.setdefault("context", self.transcript)
        heard = "\n\n".join(turn.text for turn in self.turns)
        speak = partial(member.speak, others=self._others(member), heard=heard, **options)
        text = await speak(prompt)
        if check and not last_reply_was_edited() and (again := await check(text)):
            text = await speak(again)
        self.turns.append(Turn(member.name, text))
        mail = Mail(member.name, self._others(member), text)
        self.messages.append(mail)
        self._heard_by_all.append(mail)
        for mailbox in self.mailboxes.values():
            mailbox.seen.append(mail)
        return text

    async def make_room(self, agent: Agent, prompt: str = "", max_tokens: int | None = None) -> None:
        """Compact the transcript, if that is needed for the agent to read it and answer the prompt."""
        await keep_within_window(
            agent, self._heard_by_all, self._spoken, prompt, max_tokens or agent.max_tokens
        )

    @property
    def _agents(self) -> list[str]:
        if not (names := [member.name for member in self.members if isinstance(member, Agent)]):
            raise UsageError("A team needs at least one agent to work on a task.")
        return names

    @property
    def _roster(self) -> str:
        return "\n".join(f"- {m.name}: {m.description}".removesuffix(": ") for m in self.members)

    def _others(self, member: Member) -> tuple[str, ...]:
        return tuple(other.name for other in self.members if other.name != member.name)

    def _spoken(self, mail: Sequence[Mail], prompt: str) -> Prompt:
        lines = (f"{each.sender}: {each.text}" if each.sender else each.text for each in mail)
        return Prompt(prompt, "\n\n".join(filter(None, (self.brief, *lines))))

    def _rules(self, mailbox: Mailbox, may_finish: bool) -> Rules:
        others = [name for name, other in self.mailboxes.items() if other is not mailbox and not other.left]
        return Rules(self.briefing, others, may_finish, may_finish or isinstance(mailbox.member, Human))

    async def _take_replies(self, mailboxes: Sequence[Mailbox], may_finish: bool) -> bool:
        """Ask these members, and send what they write in roster order. True if one gave a final answer."""
        replies = await gather(*(mailbox.reply(self._rules(mailbox, may_finish)) for mailbox in mailboxes))
        drafts: list[tuple[str, Draft]] = []
        for mailbox, reply in zip(mailboxes, replies, strict=True):
            mailbox.unanswered.clear()
            drafts += [(mailbox.member.name, draft) for draft in reply]
        await self.post(
            [Mail(name, d.recipients, d.text, name in self.pinned) for name, d in drafts if not d.final]
        )
        # Every final answer is logged, and the last one stands: a person's, or else the first in the roster.
        finals = [(name, draft.text) for name, draft in reversed(drafts) if draft.final]
        for name, answer in sorted(finals, key=lambda final: self.is_human(final[0])):
            await self.finish(name, answer)
        return bool(finals)

    def is_human(self, name: str) -> bool:
        return name in self.mailboxes and isinstance(self.mailboxes[name].member, Human)

    def _names(self, given: str | Iterable[str]) -> tuple[str, ...]:
        """The members meant by these names, in whatever case or spacing they came."""
        known = {name_key(name): name for name in self.mailboxes}
        names = [given] if isinstance(given, str) else list(given)
        if (unknown := next((name for name in names if name_key(name) not in known), None)) is not None:
            raise UsageError(f'The team has no member "{unknown}". It has: {", ".join(self.mailboxes)}.')
        return tuple(dict.fromkeys(known[name_key(name)] for name in names))


def check_roster(members: Sequence[Member]) -> None:
    if not 1 <= len(members) <= MAX_MEMBERS:
        raise UsageError(f"A team has from 1 to {MAX_MEMBERS} members, and this one has {len(members)}.")
    named: dict[str, str] = {}
    for member in members:
        if not (key := name_key(member.name)) or not member.name.isprintable():
            raise UsageError(f"{member.name!r} cannot name a member. Use one line, with a letter in it.")
        if key in named:
            same = named[key] if named[key] == member.name else f'{named[key]}" and "{member.name}'
            raise UsageError(f'Two members have the same name, "{same}". Give each a name of its own.')
        named[key] = member.name
