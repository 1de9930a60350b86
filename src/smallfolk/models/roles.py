"""Reshaping a conversation for chat templates that are strict about roles."""

from collections.abc import Iterable

from smallfolk.models.protocol import Message


def fold(messages: Iterable[Message], *, system: bool = False) -> tuple[Message, ...]:
    """The same words in the same order, as turns that begin with the user's and alternate.

    System messages become the user's. With `system`, those that open the conversation stay, as one.
    """
    folded: list[Message] = []
    for message in messages:
        opening = all(earlier.role == "system" for earlier in folded)
        role = "user" if message.role == "system" and not (system and opening) else message.role
        if opening and role == "assistant":
            folded.append(Message("user", "Begin."))
        if folded and folded[-1].role == role:
            folded[-1] = Message(role, f"{folded[-1].content}\n\n{message.content}")
        else:
            folded.append(Message(role, message.content))
    return tuple(folded)
