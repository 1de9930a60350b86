"""One member's mailbox: what it has been sent, and how it is asked for a reply."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from smallfolk.agents.agent import Agent
from smallfolk.agents.compaction import Prompt, keep_within_window
from smallfolk.agents.human import TRIES, Human
from smallfolk.agents.mail import (
    ANSWER,
    FINAL,
    USER,
    Draft,
    Mail,
    MailReply,
    name_key,
    read_reply,
    reply_grammar,
)
from smallfolk.errors import ReplyError
from smallfolk.models.grammar import one_of
from smallfolk.models.protocol import Message
from smallfolk.runs.steps import notice

Member = Agent | Human


@dataclass(frozen=True)
class Rules:
    """What a member is told, and what it may do in this round."""

    briefing: str
    others: Sequence[str]
    may_pass: bool = False
    may_finish: bool = False


@dataclass(eq=False)
class Mailbox:
    """A member's prompts are made from its mailbox alone, so they hold nothing that it was not sent."""

    member: Member
    seen: list[Mail] = field(default_factory=list)
    """What it has read and written, in its own order, with the oldest part summarised."""
    unanswered: list[Mail] = field(default_factory=list)
    left: bool = False
    """The person's input has ended."""

    async def reply(self, rules: Rules) -> list[Draft]:
        """Its messages for this round. Each is final, or has recipients from the roster."""
        if isinstance(self.member, Human):
            return await self._hear(self.member, rules)
        agent, laid = await self._ready(self.member, rules.briefing, "")
        grammar = reply_grammar(rules.others, may_pass=rules.may_pass, may_finish=rules.may_finish)
        reply = await agent.ask(
            laid.text,
            returns=MailReply(grammar=grammar),
            context=laid.context,
            history=laid.history,
            quiet=True,
        )
        drafts = dict.fromkeys(read_reply(reply, rules.others))
        return [
            draft if draft.recipients or draft.final else await self._route(agent, draft, rules)
            for draft in drafts
        ]

    async def conclude(self, briefing: str, prompt: str) -> str:
        """An agent's own answer, from all that it has seen."""
        assert isinstance(self.member, Agent)
        agent, laid = await self._ready(self.member, briefing, prompt)
        text = await agent.ask(
            laid.text,
            returns=MailReply(grammar=ANSWER),
            context=laid.context,
            history=laid.history,
            opening=FINAL,
            quiet=True,
        )
        drafts = read_reply(text, [])
        return drafts[-1].text if drafts else text.removeprefix(FINAL).strip()

    async def _ready(self, member: Agent, briefing: str, prompt: str) -> tuple[Agent, Prompt]:
        agent = replace(member, instructions=f"You are {member.name}. {member.instructions}".strip())

        def lay_out(mail: Sequence[Mail], last: str) -> Prompt:
            turns = [
                Message("assistant", "\n\n".join(each.outgoing for each in group))
                if own
                else Message("user", "\n\n".join(each.incoming for each in group))
                for own, group in groupby(mail, lambda each: each.sender == member.name)
            ]
            unread = turns.pop().content if turns and turns[-1].role == "user" else ""
            return Prompt("\n\n".join(filter(None, (unread, last))), briefing, turns)

        # Choosing and calling tools takes room of its own.
        needed = agent.max_tokens * (3 if agent.tools else 1)
        await keep_within_window(agent, self.seen, lay_out, prompt, needed)
        return agent, lay_out(self.seen, prompt)

    def _correspondent(self, rules: Rules) -> str | None:
        """Who wrote to it last."""
        senders = (mail.sender for mail in reversed(self.seen) if self.member.name in mail.recipients)
        return next((sender for sender in senders if sender in rules.others), None)

    async def _route(self, agent: Agent, draft: Draft, rules: Rules) -> Draft:
        """Find a recipient for a message that names no member."""
        if name_key(draft.unknown) == name_key(USER):
            return Draft((), draft.text, final=True)
        name = self._correspondent(rules) or rules.others[0]
        if len(rules.others) > 1:
            question = (
                f"You wrote this after a message from {name}:\n{draft.text[:600]}\n\n"
                f"Who is it for: {', '.join(rules.others)}?"
            )
            try:
                name = await agent.without_tools().ask(
                    question, context=rules.briefing, returns=one_of(rules.others), max_tokens=40, quiet=True
                )
            except ReplyError:
                await notice(f"{agent.name} named no member as its recipient, so its message goes to {name}.")
        return Draft((name,), draft.text)

    async def _hear(self, human: Human, rules: Rules) -> list[Draft]:
        usual = self._correspondent(rules) or rules.others[0]
        mail = "".join(f"{each.incoming}\n\n" for each in self.unanswered)
        text = (
            f'{mail}Write to {usual}, or start with "To: NAME" ({", ".join(rules.others)})'
            + (f', or with "{FINAL}" to end the talk' if rules.may_finish else "")
            + ". An empty line passes."
        )
        problem = ""
        for _ in range(TRIES):
            answer = await human.hear(problem + text)
            self.left = answer.closed
            drafts = read_reply(answer.text, rules.others)
            if not (unknown := next((draft.unknown for draft in drafts if draft.unknown), "")):
                return [d if d.recipients or d.final else Draft((usual,), d.text) for d in drafts]
            problem = f'Not sent: "{unknown}" does not start with the name of a member.\n\n'
        await notice(f"{human.name} named no member in {TRIES} tries, and passes.")
        return []
