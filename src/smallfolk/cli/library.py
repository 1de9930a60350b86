"""`smallfolk library`: the user's documents."""

import sys
import textwrap
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from smallfolk.errors import SmallfolkError, UsageError
from smallfolk.text.inert import for_terminal
from smallfolk.text.phrases import counted

if TYPE_CHECKING:
    from smallfolk.library import Changes

app = App(name="library", help="Add, search, list and remove your documents.")
app.default_parameter = Parameter(negative=())

AsJson = Annotated[bool, Parameter(help="Print JSON.", show_default=False)]
Paths = Annotated[str, Parameter(help="Files or folders.")]
NAMED_FOR_EACH_REASON = 5
EMPTY = "The library is empty. Add documents with `smallfolk library add FOLDER`."


@app.command
def add(*paths: Paths, json: AsJson = False) -> None:
    """Index documents, such as PDF, Word and text files. With no path, bring the library up to date."""
    from smallfolk.cli.console import print_json, progress_listener
    from smallfolk.library import Library

    with progress_listener() as listener, Library(listener) as library:
        if not paths and not library.roots():
            raise UsageError("Name the files or folders to add.")
        changes = library.add(paths)
        readable = [document for document in library.documents() if document.passages and not document.away]
        empty = [path for path in paths if not library.holds(path)]
    _report(changes, {document.source for document in readable})
    if json:
        print_json(changes.model_dump())
    else:
        passages = sum(document.passages for document in readable)
        print(
            f"{changes.added:,} added, {changes.changed:,} changed, {changes.removed:,} removed, "
            f"{changes.unchanged:,} unchanged. "
            f"The library has {counted(passages, 'passage')} from {counted(len(readable), 'document')}."
        )
    if empty:
        message = f"Nothing could be read in {', '.join(empty)}."
        if len(empty) == len(paths):
            raise SmallfolkError(message)
        _say(message)


@app.command
def search(
    *words: Annotated[str, Parameter(help="What to look for.")],
    limit: Annotated[int, Parameter(help="Show this many passages.")] = 5,
    json: AsJson = False,
) -> None:
    """Show the passages that best match some words or a question."""
    from smallfolk.cli.console import print_json, progress_listener
    from smallfolk.library import Library

    if not (query := " ".join(words).strip()):
        raise UsageError('Say what to look for, as in `smallfolk library search "ferry times"`.')
    if not 1 <= limit <= 1000:
        raise UsageError(f"--limit is {limit}; use a number from 1 to 1000.")
    with progress_listener() as listener, Library(listener) as library:
        library.update()
        hits, is_empty = library.search(query, limit), not library.roots()
    if not hits:
        _say(EMPTY if is_empty else "No passage matches.")
    if json:
        print_json([{**hit.passage.model_dump(), "score": round(hit.score, 4)} for hit in hits])
        return
    for number, hit in enumerate(hits, 1):
        where = ", ".join(filter(None, (hit.passage.source, hit.passage.place, hit.passage.context)))
        print(for_terminal(f"{number}. {where}\n{textwrap.indent(hit.passage.text, '   ')}\n"))


@app.command(name="list")
def list_documents(*, json: AsJson = False) -> None:
    """List the documents, and why any could not be read."""
    from smallfolk.cli.console import print_json, print_table, progress_listener
    from smallfolk.library import Library

    with progress_listener() as listener, Library(listener) as library:
        library.update(embed_at_most=0)
        documents = library.documents()
    if json:
        print_json([document.model_dump() for document in documents])
    elif not documents:
        _say(EMPTY)
    else:
        rows = ((d.source, d.passages, "set aside" if d.away else d.problem or "") for d in documents)
        print_table(("file", "passages", "problem"), rows)


@app.command
def remove(*paths: Paths) -> None:
    """Take files or folders out of the library. The files themselves stay as they are."""
    from smallfolk.library import Library

    if not paths:
        raise UsageError("Name the files or folders to remove. See `smallfolk library list`.")
    with Library() as library:
        print(f"Removed {counted(library.remove(paths), 'document')} from the library.")


def _report(changes: "Changes", read: set[str]) -> None:
    by_reason: dict[str, list[str]] = {}
    for unread in changes.unread:
        by_reason.setdefault(unread.reason, []).append(unread.source)
    for reason, sources in by_reason.items():
        for source in sources[:NAMED_FOR_EACH_REASON]:
            _say(f"Could not read {'all of ' * (source in read)}{source}: {reason}.")
        if more := len(sources[NAMED_FOR_EACH_REASON:]):
            _say(f"The same holds for {counted(more, 'more file')}. See `smallfolk library list`.")
    if changes.other_kinds:
        kinds = ", ".join(list(changes.other_kinds)[:8]) + (", …" if len(changes.other_kinds) > 8 else "")
        _say(f"Left out {counted(sum(changes.other_kinds.values()), 'file')} of other kinds ({kinds}).")


def _say(text: str) -> None:
    print(for_terminal(text), file=sys.stderr)
