"""Noticing that a talk is going in circles."""

from collections.abc import Sequence

from smallfolk.agents.mail import Mail
from smallfolk.text.compare import is_repeat
from smallfolk.text.splitting import words

MEMORY = 200
"""How many messages back a repeat is looked for."""
SHORT = 4
"""A message of fewer words, such as "Yes.", may rightly come again in answer to a new question."""


def loop_in(sent: Sequence[Mail], earlier: Sequence[Mail]) -> str:
    """The cycle, such as `A -> B -> A`, if no message of a round tells its recipients anything new."""
    earlier = earlier[-MEMORY:]
    starts = [_repeated(mail, earlier) for mail in sent]
    if not sent or None in starts:
        return ""
    chain = [sent[0].sender, sent[0].recipients[0]]
    for mail in reversed(earlier[starts[0] :]):
        if chain[0] in mail.recipients and chain[0] != chain[-1]:
            chain.insert(0, mail.sender)
    if chain[0] != chain[-1]:
        chain.append(chain[0])
    return " -> ".join(chain)


def _repeated(mail: Mail, earlier: Sequence[Mail]) -> int | None:
    """Where the message that this one repeats stands, or the one that it echoes."""
    cues = [index for index, each in enumerate(earlier) if mail.sender in each.recipients]
    if cues and _echoes(mail.text, earlier[cues[-1]].text):
        return cues[-1]
    if len(words(mail.text)) < SHORT and not any(
        is_repeat(earlier[index].text, [earlier[cues[-1]].text]) for index in cues[:-1]
    ):
        return None
    # A pinned message is known to all, but handing it to someone is what asks them to act on it.
    same = [index for index, each in enumerate(earlier) if is_repeat(each.text, [mail.text])]
    told = {name for index in same for name in (earlier[index].sender, *earlier[index].recipients)}
    return same[0] if same and told.issuperset(mail.recipients) else None


def _echoes(reply: str, cue: str) -> bool:
    """Whether a few words only hand back those of a remark, as "Thanks, bye!" does after "Bye!"."""
    return len(words(reply)) < SHORT and set() < set(words(cue)) <= set(words(reply)) and "?" not in cue
