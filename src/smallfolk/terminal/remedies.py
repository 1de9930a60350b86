"""An error's remedies, as commands to type."""

from smallfolk.errors import Action, remedies

_WORDS: dict[Action, str] = {
    "resume": "Once the cause is mended: smallfolk runs resume {}",
    "answer": "Answer in a terminal with `smallfolk runs resume {}`, or add `--answer {}`.",
    "restart": "To start again with the same arguments: smallfolk runs restart {}",
    "redo": "To go on from there: smallfolk runs fork {} --at {} --redo",
    "list": "See `smallfolk {} list`.",
    "add documents": "To add documents: smallfolk library add PATH",
}


def advice(error: BaseException) -> list[str]:
    return [_WORDS[action].format(*details) for action, details in remedies(error)]
