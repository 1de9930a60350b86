"""Workflows of a user's own, for the endpoint to offer."""

from typing import Annotated

from smallfolk import Agent, Human, Input, workflow


@workflow
async def recite(text: str, before: Annotated[tuple[tuple[str, str], ...], Input("talk")] = ()) -> str:
    """Let the model speak, then repeat the talk."""
    await Agent("parrot").ask(text)
    return " | ".join([*(f"{question} {answer}" for question, answer in before), text])


@workflow
async def consult(text: str) -> str:
    """Pass the text on to the person."""
    return await Human().ask(text)
