"""Finding the documents under a path."""

import os
import re
import stat
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from smallfolk import settings
from smallfolk.errors import UsageError
from smallfolk.library.reading import OTHER_DOCUMENTS, READABLE, is_mailbox, latex_inputs
from smallfolk.library.reading.formats import FORMATS
from smallfolk.runs.outputs import OwnFiles

MAX_FILES = 200_000
_NOT_DOCUMENTS = frozenset({"node_modules", "__pycache__", "site-packages", "__MACOSX"})
_ICLOUD_STUB = re.compile(r"\.(.+)\.icloud", re.DOTALL)
_GOOGLE_LINKS = frozenset({".gdoc", ".gsheet", ".gslides"})
# macOS's SF_DATALESS. Windows's OFFLINE, RECALL_ON_OPEN and RECALL_ON_DATA_ACCESS.
_DATALESS, _RECALLED = 0x40000000, 0x1000 | 0x40000 | 0x400000
_IN_THE_CLOUD = "it is in the cloud, and only its placeholder is here; download it, to have it read"


@dataclass
class Survey:
    """What lies under some paths now."""

    stamps: dict[str, str] = field(default_factory=dict)
    """Each document's path, and a text that changes when the file does."""
    problems: dict[str, str] = field(default_factory=dict)
    """Paths that were not looked into, and why."""
    away: set[str] = field(default_factory=set)
    """Folders whose files may still exist, though they cannot be seen."""
    other_kinds: Counter[str] = field(default_factory=Counter)
    anchors: dict[str, str] = field(default_factory=dict)
    """For each root that is there, a text that tells its folder from another in the same place."""

    def set_aside_own_output(self, known: Mapping[str, str] = {}) -> None:
        """smallfolk's reports are no evidence. `known` has the stamps of files that were looked at before."""
        if len(self.anchors) == 1 and self.anchors.keys() == self.stamps.keys():
            return  # Whoever names one file and nothing else means to have it read.
        own = OwnFiles()
        for path in [path for path, stamp in self.stamps.items() if known.get(path) != stamp]:
            if _may_be_output(path) and own.state(path):
                del self.stamps[path]
                self.problems[path] = (
                    "smallfolk made it, so it is no evidence; name it alone, to have it read"
                )


def survey(roots: Collection[str], excluded: Collection[str] = (), anchors: Mapping[str, str] = {}) -> Survey:
    """`anchors` are those of the last survey."""
    found = Survey()
    for root in roots:
        path = Path(root)
        as_file, as_folder = _anchor("in", path.parent), _anchor("at", path)
        if os.path.isfile(root):  # noqa: PTH113 (this one never raises)
            found.stamps[root] = _stamp(path.stat())
            found.anchors[root] = as_file
        elif _holds_something(path):
            _walk(root, found, excluded)
            found.anchors[root] = as_folder
        elif os.path.isfile(path.parent / f".{path.name}.icloud"):  # noqa: PTH113
            _note_placeholder(root, found)
        elif anchors.get(root) and anchors[root] in (as_file, as_folder):
            continue  # The very same folder is there, so its files were deleted.
        elif not (path.suffix.lower() in READABLE and _holds_something(path.parent)):
            found.away.add(root)  # The place of an unplugged drive is missing, or is another, empty folder.
    return found


def find_documents(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The documents in these files and folders, as the library finds them, and a line for each problem.

    They come in the order of the paths, and by name within a folder.
    """
    found = survey(list(map(str, paths)))
    latex_inputs.fold(found.stamps)
    found.set_aside_own_output()
    order = {str(path): number for number, path in reversed(list(enumerate(paths)))}
    documents = sorted(
        found.stamps, key=lambda path: (min(order.get(at, len(paths)) for at in places(path)), path)
    )
    problems = [f"{shown(place)}: {why}" for place, why in sorted(found.problems.items())]
    return list(map(Path, documents)), problems


def absolute_path(path: str | Path) -> str:
    """A folder by its real place. A link to a file keeps its own name, whose suffix says what it is."""
    place = Path(os.path.expanduser(path))  # noqa: PTH111 (this one never raises)
    if os.path.isfile(place):  # noqa: PTH113
        return str(Path(os.path.realpath(place.parent), place.name))
    return os.path.realpath(place)


def existing_paths(paths: Iterable[str | Path]) -> list[str]:
    roots = []
    for path in paths:
        root = absolute_path(path)
        if not str(path) or not (os.path.isfile(root) or os.path.isdir(root)):  # noqa: PTH112, PTH113
            raise UsageError(f'There is no file or folder "{shown(str(path))}".')
        if shown(root) != root:
            raise UsageError(f"The name of {shown(root)} is not valid Unicode. Rename it.")
        roots.append(root)
    return roots


def shown(path: str) -> str:
    """A path with a question mark for each byte that is not Unicode."""
    return path.encode(errors="replace").decode()


def leads_to_hidden_file(link: str, root: str) -> bool:
    """Whether a link leads out of `root` to a file that is hidden, or lies in a hidden folder."""
    target, inside = Path(os.path.realpath(link)), Path(os.path.realpath(root))
    if target.is_relative_to(inside):
        return False
    # A hidden folder that holds the root as well hides nothing from whoever named the root.
    return any(part.name.startswith(".") for part in (target, *target.parents) if part not in inside.parents)


def no_documents() -> Path:
    """An empty folder, for a run that is to read nothing: naming no paths would mean the library."""
    return settings.folder("cache", "no-documents")


def places(path: str) -> Iterator[str]:
    """A path, and each folder that it lies under."""
    yield path
    while path != (path := os.path.dirname(path)):  # noqa: PTH120 (several times faster)
        yield path


def within(path: str, folders: Set[str]) -> bool:
    """Whether a path is one of the folders, or lies under one."""
    return not folders.isdisjoint(places(path))


def _holds_something(folder: Path) -> bool:
    try:
        return any(folder.iterdir())
    except OSError:
        return False


def _anchor(relation: str, folder: Path) -> str:
    """Empty if the folder cannot be listed, or its file system does not number folders."""
    try:
        os.scandir(folder).close()
        status = folder.stat()
    except OSError:
        return ""
    return f"{relation} {status.st_dev} {status.st_ino}" if status.st_ino else ""


def _stamp(status: os.stat_result) -> str:
    # Copying tools restore a file's modification time, but not its change time.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _walk(root: str, found: Survey, excluded: Collection[str]) -> None:
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            found.away.add(folder)
            found.problems[folder] = f"the folder cannot be read: {error.strerror}"
            continue
        for entry in entries:
            if stub := _ICLOUD_STUB.fullmatch(entry.name):
                _note_placeholder(os.path.join(folder, stub[1]), found, excluded)  # noqa: PTH118
            # Word's lock files begin with "~$".
            if entry.name.startswith((".", "~$")) or entry.name in _NOT_DOCUMENTS or entry.path in excluded:
                continue
            if entry.is_dir(follow_symlinks=False) and _is_unicode(entry.name):
                folders.append(entry.path)
            else:
                _look_at(entry, root, found)
        if len(found.stamps) > MAX_FILES:
            raise UsageError(
                f"{root} holds more than the limit of {MAX_FILES:,} documents. Name a part of it."
            )


def _may_be_output(path: str) -> bool:
    """A mailbox that holds a report is none, and a PDF need not be opened to know."""
    suffix = Path(path).suffix.lower()
    return FORMATS[suffix].is_text or suffix == ".xlsx" if suffix in FORMATS else not is_mailbox(path)


def _note_placeholder(path: str, found: Survey, excluded: Collection[str] = ()) -> None:
    """The file still exists, so what is known of it is kept until it is back."""
    if path not in excluded and (Path(path).suffix.lower() in READABLE | OTHER_DOCUMENTS | {""}):
        found.problems[path] = _IN_THE_CLOUD
        found.away.add(path)


def _is_placeholder(status: os.stat_result) -> bool:
    """Whether opening the file would download it."""
    return bool(
        getattr(status, "st_flags", 0) & _DATALESS or getattr(status, "st_file_attributes", 0) & _RECALLED
    )


def _is_unicode(name: str) -> bool:
    return shown(name) == name


def _look_at(entry: os.DirEntry[str], root: str, found: Survey) -> None:
    suffix = os.path.splitext(entry.name)[1].lower()  # noqa: PTH122 (several times faster)
    is_document = suffix in READABLE or suffix in OTHER_DOCUMENTS or is_mailbox(entry.path)
    try:
        status = entry.stat()
    except OSError as error:
        if is_document:
            found.problems[entry.path] = f"it cannot be read: {error.strerror}"
        return
    is_folder = stat.S_ISDIR(status.st_mode)
    if suffix in _GOOGLE_LINKS:
        found.problems[entry.path] = "it is only a placeholder for a Google file in the cloud; download that"
    elif is_document and not is_folder and _is_placeholder(status):
        _note_placeholder(entry.path, found)
    elif not is_folder and not (is_document and stat.S_ISREG(status.st_mode)):
        found.other_kinds[suffix or "no suffix"] += 1
    elif not _is_unicode(entry.name):
        found.problems[entry.path] = "its name is not valid Unicode; rename it"
    elif not is_folder and entry.is_symlink() and leads_to_hidden_file(entry.path, root):
        found.problems[entry.path] = "it is a link to a hidden file elsewhere; name it, to have it read"
    elif not is_folder:
        found.stamps[entry.path] = _stamp(status)
    elif not within(os.path.realpath(entry.path), {root}):
        found.problems[entry.path] = (
            "it is a link to a folder elsewhere; name that folder too, to have it read"
        )
