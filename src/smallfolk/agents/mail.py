"""A team's messages: how members read them, write them and address them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from smallfolk.agents.prose import Kept, Prose
from smallfolk.models.grammar import Grammar, chars, one_of, repeat

USER = "User"
"""Who sets a team's task, and gets its answer."""
FINAL, PASS = "Final answer:", "Pass."
_TO = re.compile(r"^[ \t*#>]*to\**:\**[ \t]*", re.IGNORECASE | re.MULTILINE)
_FINAL = re.compile(r"^[ \t*#>]*final(?: answer)?\**:\**[ \t]*", re.IGNORECASE | re.MULTILINE)
_FROM = re.compile(r"^[ \t*#>]*from\**:.*", re.IGNORECASE | re.MULTILINE)
_TEXT = chars(r"^ \n") + repeat(chars(r"^\x00"))
ANSWER = " " + _TEXT
"""What follows `FINAL`."""
_EVERYONE = ("all", "everyone", "everybody")


@dataclass(frozen=True)
class Mail:
    sender: str
    recipients: tuple[str, ...]
    text: str
    pinned: bool = False
    """Every member sees it, and compaction keeps it word for word."""

    @property
    def incoming(self) -> str:
        """As a recipient reads it. A line of the text cannot pass for the start of another message."""
        text = re.sub(r"(?im)^(?=[ \t]*(?:from|to):)", "> ", self.text)
        shared = f"To: {', '.join(self.recipients)}\n" if len(self.recipients) > 1 or self.pinned else ""
        return f"From: {self.sender}\n{shared}{text}" if self.sender else text

    @property
    def outgoing(self) -> str:
        return f"To: {', '.join(self.recipients)}\n{self.text}"


@dataclass(frozen=True)
class Draft:
    """One message of a reply, before it is sent."""

    recipients: tuple[str, ...]
    text: str
    final: bool = False
    unknown: str = ""
    """An address that names nobody."""


def name_key(name: str) -> str:
    """What is left of a name when case, spaces and underscores are ignored."""
    return re.sub(r"[\s_*@\"'`<>\[\]-]+", "", name.casefold())


def read_reply(reply: str, names: Sequence[str]) -> list[Draft]:
    """The messages in a reply; none if it passes. A draft may lack recipients, but never text.

    A final answer is all the rest of the reply, since it may be a letter with "To:" lines of its own.
    """
    if re.fullmatch(r"\W*(?:I(?:'ll| will)? )?pass(?: (?:this|my) turn)?\W*", reply, re.IGNORECASE):
        return []
    messages, *final = _FINAL.split(reply, maxsplit=1)
    before, *addressed = _TO.split(messages)
    drafts = [_addressed(rest, names) for rest in addressed]
    drafts += [Draft((), answer.strip(), final=True) for answer in final]
    if len(drafts) == 1 and not drafts[0].text:  # The address came last.
        first = drafts.pop()
        drafts.append(Draft(first.recipients, before.strip(), first.final, first.unknown))
    elif not drafts:
        drafts.append(Draft((), before.strip()))
    return [draft for draft in drafts if draft.text]


def _addressed(rest: str, names: Sequence[str]) -> Draft:
    """Read `NAME, NAME` and then the text, which may start on the same line."""
    everyone = [word for word in _EVERYONE if word not in map(name_key, names)]
    patterns = {
        name: "[ _-]*".join(map(re.escape, re.findall(r"[^\s_-]+", name)))
        for name in sorted([*names, *everyone], key=len, reverse=True)
    }
    found: list[str] = []
    text, joint = rest, ""
    while True:
        # A later name counts only if the line does not go on as a sentence, as in "To: A, B is wrong".
        ending = r"(?=[ \t*]*(?:[,;:&\n]|and\b|\Z))" if found else r"(?!\w)"
        for name, pattern in patterns.items():
            if match := re.match(rf"{joint}[\s*@\"'`<\[]*{pattern}[*\"'`>\]]*{ending}", text, re.IGNORECASE):
                found += names if name in everyone else [name]
                text, joint = text[match.end() :], r"[ \t]*(?:,? and |[,;&])(?![ \t]*\n)"
                break
        else:
            break
    if found:
        return Draft(tuple(dict.fromkeys(found)), re.sub(r"\A[ \t]*(?:[,:;.]|- )", "", text).strip())
    line, _, below = rest.strip().partition("\n")
    return Draft((), below.strip() or line, unknown=line[:60])


def reply_grammar(names: Sequence[str], *, may_pass: bool, may_finish: bool) -> Grammar:
    """A reply whose first `To:` line names only these members."""
    name = one_of(names)
    ways = ["To: " + name + repeat(", " + name, 0, min(len(names), 8) - 1) + "\n" + _TEXT]
    if may_finish:
        ways.append(FINAL + ANSWER)
    return one_of([*ways, PASS] if may_pass else ways)


@dataclass(frozen=True)
class MailReply(Prose):
    """A member's reply. It ends where the model goes on to write what others send."""

    def is_over(self, written: str) -> bool:
        return self._own(written)[1] or super().is_over(written)

    def keep(self, written: str, cut_off: bool) -> Kept:
        own, interrupted = self._own(written)
        headers = [final] if (final := _FINAL.search(own)) else list(_TO.finditer(own))
        if interrupted or not cut_off or not headers:
            return super().keep(own, cut_off and not interrupted)
        # Only the last message was cut off, and its address is no part of its sentences.
        head, last = own[: headers[-1].end()], own[headers[-1].end() :]
        address, newline, body = ("", "", last) if final else last.partition("\n")
        kept = super().keep(body, True)
        text = head + address + newline + kept.text if kept.text else own[: headers[-1].start()].strip()
        return kept._replace(text=text)

    def _own(self, written: str) -> tuple[str, bool]:
        start = found.end() if (found := _FROM.match(written.lstrip())) else 0
        written = written.lstrip()[start:].lstrip()
        forged = _FROM.search(_FINAL.split(written)[0])
        return (written[: forged.start()], True) if forged else (written, False)
