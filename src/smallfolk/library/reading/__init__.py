"""Reading a file into passages. Each format's reader gives blocks, and passages are cut from those."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from smallfolk.errors import UsageError
from smallfolk.library.passages import Passage
from smallfolk.library.reading import formats, latex_inputs
from smallfolk.library.reading.blocks import Document, Heading, Unreadable
from smallfolk.library.reading.cutting import cut
from smallfolk.library.reading.dates import date_in
from smallfolk.library.reading.formats import Format
from smallfolk.library.reading.isolation import isolated
from smallfolk.library.reading.mailboxes import Bookmark, digest_of, is_mailbox, messages_in
from smallfolk.library.reading.sections import Section, sections
from smallfolk.library.reading.typed_tables import TypedTable, typed_tables
from smallfolk.library.reading.typography import one_line
from smallfolk.text.phrases import counted

__all__ = [
    "LEFT_OUT",
    "OTHER_DOCUMENTS",
    "READABLE",
    "Reading",
    "Unreadable",
    "is_mailbox",
    "read_bytes",
    "read_document",
    "read_passages",
    "version",
]

READABLE = frozenset(formats.FORMATS)
OTHER_DOCUMENTS = frozenset(formats.SAVE_AS)
"""The suffixes of documents that cannot be read, and are named as such."""

LEFT_OUT = "left out: "
"""Starts the last part of a problem, which counts the things of kinds that are never read."""

SECONDS = 60
SECONDS_PER_MB = 15
MAX_SECONDS = 600
SMALL_NOTE_BYTES = 50_000
MAX_PROBLEMS = 5
_NOTES = (formats.PLAIN, formats.CODE, formats.MARKDOWN, formats.CSV)


@dataclass(frozen=True)
class Reading:
    title: str
    passages: list[Passage]
    problem: str | None = None
    """What part of it could not be read, or may be wrong."""
    bookmark: str = ""
    """Of a mailbox: given to `read_document`, it has only newer mail read."""
    continues: str = ""
    """The bookmark that these passages follow, if they are not the whole document."""
    tables: tuple[TypedTable, ...] = ()


def version() -> str:
    """Changes when the same file would be read differently, so that an index knows to read it again."""
    return "7 with OCR" if formats.has_ocr() else "7"


def read_document(path: Path, bookmark: str = "", parts: Container[str] | None = None) -> Reading:
    """Read a file by its suffix. Raises `Unreadable` with the reason, or `OSError`.

    A LaTeX file may take in only these `parts`, or else what is under its own folder.
    """
    unnamed = formats.MAIL if is_mailbox(str(path)) else formats.CODE
    kind = formats.format_of(path.name, path.stat().st_size, unnamed)
    with path.open("rb") as file:
        data = file.read(kind.max_bytes)
    if kind is formats.MAIL and len(messages := messages_in(data)) > 1:
        return _read_mailbox(messages, path, bookmark)
    if path.suffix.lower() == ".tex":
        data = latex_inputs.joined(path, data, parts)[0]
    return read_bytes(data, kind, source=str(path), name=path.stem)


def read_passages(path: str | Path) -> list[Passage]:
    """A document's passages, in order. If it cannot be read, the error names the file and the reason."""
    try:
        return read_document(Path(path).expanduser().absolute()).passages
    except Unreadable as error:
        raise UsageError(f"Cannot read {path}: {error}.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def read_bytes(
    data: bytes, kind: Format, *, source: str, name: str = "", charset: str | None = None
) -> Reading:
    """`name` gives the title and the date where the document itself does not."""
    if kind in _NOTES and len(data) <= SMALL_NOTE_BYTES:  # Too small to take long, and read by Python alone.
        return _read(data, kind, source, name, charset)
    return isolated(_read, data, kind, source, name, charset, seconds=_seconds_for(len(data)))


def _seconds_for(size: int) -> float:
    return min(SECONDS + SECONDS_PER_MB * size / 1e6, MAX_SECONDS)


def _read(data: bytes, kind: Format, source: str, name: str, charset: str | None) -> Reading:
    with formats.failures_explained(kind):
        document = formats.parse(data, kind, charset)
        title = one_line(document.title or _opening_heading(document))[:200] or name.replace("_", " ")
        found = list(sections(document, date_in(document.title) or date_in(name)))
        tables = tuple(typed_tables(document, found, source))
        passages = cut(found, source, title)
    problem = _problem(document.problems, document.left_out)
    if not passages:
        raise Unreadable(problem or "it holds no text")
    return Reading(title, passages, problem, tables=tables)


def _read_mailbox(messages: list[bytes], path: Path, bookmark: str) -> Reading:
    """From the bookmark on, if the messages before it are still the same."""
    mark = Bookmark.model_validate_json(bookmark or "{}")
    if mark.digest != digest_of(messages[: mark.messages]):
        mark, bookmark = Bookmark(), ""
    new, title = messages[mark.messages :], path.stem.replace("_", " ")
    passages, mark = isolated(
        _read_messages, new, mark, str(path), title, seconds=_seconds_for(sum(map(len, new)))
    )
    mark.digest = digest_of(messages)
    return Reading(title, passages, _problem(mark.problems, mark.left_out), mark.model_dump_json(), bookmark)


def _read_messages(
    messages: list[bytes], mark: Bookmark, source: str, title: str
) -> tuple[list[Passage], Bookmark]:
    """Each is cut by itself, so that later mail changes no passage of earlier mail."""
    from smallfolk.library.reading.mail import add_message

    found: list[Section] = []
    with formats.failures_explained(formats.MAIL):
        for message in messages:
            mark.messages += 1
            add_message(document := Document([]), message, f"message {mark.messages}")
            found += sections(document, date_in(title))
            mark.problems += document.problems
            mark.left_out += document.left_out
        passages = cut(found, source, title, first=mark.passages)
    mark.passages += len(passages)
    return passages, mark


def _problem(problems: list[str], left_out: Counter[str]) -> str | None:
    parts = problems[:MAX_PROBLEMS]
    if len(problems) > MAX_PROBLEMS:
        parts.append(f"and {len(problems) - MAX_PROBLEMS} more")
    if kinds := [counted(count, kind) for kind, count in left_out.most_common() if count]:
        parts.append(LEFT_OUT + ", ".join(kinds))
    return "; ".join(parts) or None


def _opening_heading(document: Document) -> str:
    """The first heading, if it is over the whole document. One of several would mislabel the others."""
    headings = [block for block in document.blocks if isinstance(block, Heading) and block.text]
    if not headings or not any(headings[0] is block for block in document.blocks[:3]):
        return ""
    first, *others = headings
    return first.text if all(other.level > first.level for other in others) else ""
