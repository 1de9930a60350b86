"""`smallfolk library`: the user's documents."""

import textwrap
from typing import Annotated

from cyclopts import App, Parameter

from smallfolk.cli.console import AsJson, print_json, print_table
from smallfolk.errors import SmallfolkError, UsageError
from smallfolk.library import Changes, Library
from smallfolk.terminal.view import TerminalView
from smallfolk.text.inert import for_terminal, say
from smallfolk.text.phrases import counted

app = App(name="library", help="Add, search, list and remove your documents.")
app.default_parameter = Parameter(negative=())

Paths = Annotated[str, Parameter(help="Files or folders.")]
In = Annotated[str | None, Parameter(help="The name of a collection. Without it, the default one.")]
NAMED_FOR_EACH_REASON = 5


@app.command
def add(*paths: Paths, collection: In = None, json: AsJson = False) -> None:
    """Index documents, such as PDF, Word and text files. With no path, bring the library up to date."""
    with TerminalView() as listener, Library(listener, collection=collection) as library:
        if not paths and not library.roots():
            raise UsageError("Name the files or folders to add.")
        changes = library.add(paths)
        readable = [document for document in library.documents() if document.is_read]
        empty = [path for path in paths if not library.holds(path)]
    _report(changes, {document.source for document in readable})
    if json:
        print_json(changes.model_dump())
    else:
        passages = sum(document.passages for document in readable)
        print(
            f"{changes.added:,} added, {changes.changed:,} changed, {changes.removed:,} removed, "
            f"{changes.unchanged:,} unchanged. {_called(collection)} "
            f"has {counted(passages, 'passage')} from {counted(len(readable), 'document')}."
        )
    if empty:
        message = f"Nothing could be read in {', '.join(empty)}."
        if len(empty) == len(paths):
            raise SmallfolkError(message)
        say(message)


@app.command
def search(
    *words: Annotated[str, Parameter(help="What to look for.")],
    limit: Annotated[int, Parameter(help="Show this many passages.")] = 5,
    collection: In = None,
    json: AsJson = False,
) -> None:
    """Show the passages that best match some words or a question."""
    if not (query := " ".join(words).strip()):
        raise UsageError('Say what to look for, as in `smallfolk library search "ferry times"`.')
    if not 1 <= limit <= 1000:
        raise UsageError(f"--limit is {limit}; use a number from 1 to 1000.")
    with TerminalView() as listener, Library(listener, collection=collection) as library:
        library.update()
        hits = library.search(query, limit)
        if not hits:
            say("No passage matches." if library.roots() else _empty(library))
    if json:
        print_json([{**hit.passage.model_dump(), "score": round(hit.score, 4)} for hit in hits])
        return
    for number, hit in enumerate(hits, 1):
        where = ", ".join(filter(None, (hit.passage.source, hit.passage.place, hit.passage.context)))
        print(for_terminal(f"{number}. {where}\n{textwrap.indent(hit.passage.text, '   ')}\n"))


@app.command(name="list")
def list_documents(*, collection: In = None, json: AsJson = False) -> None:
    """List the documents, and why any could not be read."""
    with TerminalView() as listener, Library(listener, collection=collection) as library:
        library.update(embed_at_most=0)
        documents, empty = library.documents(), _empty(library)
    if json:
        print_json([document.model_dump() for document in documents])
    elif not documents:
        say(empty)
    else:
        rows = ((d.source, d.passages, "set aside" if d.away else d.problem or "") for d in documents)
        print_table(("file", "passages", "problem"), rows)


@app.command
def remove(*paths: Paths, collection: In = None) -> None:
    """Take files or folders out of the library. The files themselves stay as they are."""
    if not paths:
        raise UsageError("Name the files or folders to remove. See `smallfolk library list`.")
    with Library(collection=collection) as library:
        count = library.remove(paths)
    print(f"Removed {counted(count, 'document')} from {_called(collection).lower()}.")


@app.command
def collections(*, json: AsJson = False) -> None:
    """List the collections. `add --collection NAME` makes one."""
    with Library() as library:
        counts = library.collections()
    if json:
        print_json([{"name": name, "documents": count} for name, count in counts.items()])
    else:
        print_table(("collection", "documents"), counts.items())


@app.command
def rename(collection: str, new_name: str, /) -> None:
    """Give a collection another name. Its conversations go on."""
    with Library(collection=collection) as library:
        library.rename(new_name)
        print(f'The collection is now "{library.name}".')


@app.command
def delete(collection: str, /) -> None:
    """Delete a collection. The files themselves stay as they are."""
    with Library(collection=collection) as library:
        print(f"Deleted the collection, which held {counted(library.delete(), 'document')}.")


def _called(collection: str | None) -> str:
    return "The library" if collection is None else "The collection"


def _empty(library: Library) -> str:
    if others := [name for name, count in library.collections().items() if count]:
        return f'"{library.name}" is empty. Name another with --collection: {", ".join(others)}.'
    return "The library is empty. Add documents with `smallfolk library add FOLDER`."


def _report(changes: Changes, read: set[str]) -> None:
    by_reason: dict[str, list[str]] = {}
    for unread in changes.unread:
        by_reason.setdefault(unread.reason, []).append(unread.source)
    for reason, sources in by_reason.items():
        for source in sources[:NAMED_FOR_EACH_REASON]:
            say(f"Could not read {'all of ' * (source in read)}{source}: {reason}.")
        if more := len(sources[NAMED_FOR_EACH_REASON:]):
            say(f"The same holds for {counted(more, 'more file')}. See `smallfolk library list`.")
    if changes.other_kinds:
        kinds = ", ".join(list(changes.other_kinds)[:8]) + (", …" if len(changes.other_kinds) > 8 else "")
        say(f"Left out {counted(sum(changes.other_kinds.values()), 'file')} of other kinds ({kinds}).")
