"""The documents that come with a task, and the files that it names but does not come with."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from smallfolk import Agent, UsageError, gather, notice, step
from smallfolk.library import READABLE, find_documents, read_passages
from smallfolk.text import read_text
from smallfolk.workflows.research import Claim, Sources, answer

MOST_CHARACTERS = 200_000
"""Of files that are no documents, such as source code."""
CLERK = Agent("clerk", temperature=0)
NEEDS_FILE = (
    "Request: {task}\n\nClassify how the request uses {name}. "
    "read: it cannot be done without opening the user's own {name}. "
    "mention: it only mentions the name, or asks about such files in general, or wants one written."
)
_OTHER_SUFFIXES = (
    ".c .cpp .doc .go .java .jpg .json .log .png .ppt .py .rs .sh .sql .toml .ts .xls .xml .yaml .yml"
)
_ADDRESS = re.compile(r"://\S+")
# With a bracket after it, it is a call in a piece of code.
_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]+\.\w+\b(?!\()")


@dataclass(frozen=True)
class Research:
    """The function through which a plan reads documents, so that what it takes from them is verified."""

    sources: Sources
    name: str = "research"
    description: str = "answers a question from the user's documents, or summarizes them"

    async def ask(self, question: str, cited: list[Claim]) -> str:
        report = await answer(question, self.sources)
        cited += report.claims
        if report.unread:
            await notice("\n".join(f"{Path(one.source).name}: {one.reason}" for one in report.unread[:5]))
        quotes = [f"[{one.citation}] {one.name}, {one.place}: “{one.quote}”" for one in report.claims]
        return "\n".join([report.answer, "", *dict.fromkeys(quotes)]).strip()


class Files(BaseModel):
    names: list[str] = []
    documents: list[Path] = []
    """Files and folders for research."""
    plain_text: str = ""
    """The files of other kinds, which agents read whole."""


def check_files(paths: Sequence[Path]) -> None:
    """Raise unless each file that is named, and something in the folders, can be read."""
    files = sort_files(paths, "")
    for file in filter(Path.is_file, files.documents):
        read_passages(file)
    if paths and not files.names:
        raise UsageError("There is no document in it that can be read.")


def sort_files(paths: Sequence[Path], task: str) -> Files:
    """If the task names some of a folder's documents, only those are taken from it."""
    files = Files()
    for path in paths:
        found = find_documents([path])[0] if path.is_dir() else [path]
        files.names += [file.name for file in found]
        if path.is_dir() or path.suffix.lower() in READABLE:
            files.documents += [file for file in found if _is_named(file.name, task)] or [path]
        else:
            files.plain_text += f"{path.name}:\n{read_text(path)}\n\n"
    if len(files.plain_text) > MOST_CHARACTERS:
        raise UsageError(f"Files that are no documents may hold {MOST_CHARACTERS:,} characters in all.")
    return files


read_files = step(sort_files)


async def missing_files(task: str, given: Sequence[str]) -> list[str]:
    """The files that a task needs and does not come with. The model tells those from a mere mention."""

    async def is_needed(name: str) -> bool:
        asked = NEEDS_FILE.format(task=task[:2000], name=name)
        return bool(await CLERK.ask(asked, returns=Literal["mention", "read"], quiet=True) == "read")

    names = dict.fromkeys(_FILE_NAME.findall(_ADDRESS.sub("", task[:2000])))
    files = [name for name in names if Path(name).suffix.lower() in {*READABLE, *_OTHER_SUFFIXES.split()}]
    absent = [name for name in files if not any(_is_named(name, file) for file in given)]
    needed = await gather(*map(is_needed, absent))
    return [name for name, is_wanted in zip(absent, needed, strict=True) if is_wanted]


def _is_named(name: str, text: str) -> bool:
    return "." in name and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?!\w)", text, re.IGNORECASE))
