"""From what the user gave as `--model` to a GGUF file on this machine."""

import difflib
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from smallfolk import settings
from smallfolk.errors import ModelError, SmallfolkError, UsageError
from smallfolk.events import Event, Listener, ignore
from smallfolk.models import catalogue, hardware, sources
from smallfolk.models.files import REPOSITORY, parts, unreadable
from smallfolk.models.info import ModelInfo, read_info
from smallfolk.text.files import write_text

_HUB_NAME = re.compile(rf"hf:({REPOSITORY})/?(?::(.+))?", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class ModelFile:
    name: str
    """What gets this model again, from any folder."""
    path: Path
    info: ModelInfo
    sampling: dict[str, float] = field(default_factory=dict)
    """What its makers advise, as llama-server's fields."""


def locate(name: str, listener: Listener = ignore) -> ModelFile:
    """Find a model, downloading and converting it if need be. One that is here costs no connection."""
    name = name.strip()
    if name.lower() == "auto":
        entry = settled()
        return _from_catalogue(entry, listener) if entry else choose_auto(listener)
    if entry := catalogue.find(name):
        return _from_catalogue(entry, listener)
    if name.lower().startswith("hf:"):
        return _from_hub(name, listener)
    return _from_path(name, listener)


def check_name(name: str) -> ModelFile | None:
    """Refuse a name that can be no model. Give the model's file if it is here; nothing is fetched."""
    name = name.strip()
    if name == "scripted" or name.lower().startswith("llama:"):
        return None
    if ":" in name:
        from smallfolk.models.backends import connect

        if connect(name):
            return None
    if name.lower() == "auto":
        return locate(name) if settled() else None
    if entry := catalogue.find(name):
        return locate(name) if entry.downloaded() else None
    if named := _HUB_NAME.fullmatch(name):
        return locate(name) if sources.downloaded(named[1], named[2]) else None
    is_folder = os.path.isdir(os.path.expanduser(name))  # noqa: PTH111, PTH112  These never raise.
    return None if is_folder else locate(name)  # A folder may have to be converted first.


def settled() -> catalogue.Entry | None:
    """What `auto` settled on, if that is still here."""
    try:
        entry = catalogue.find(json.loads((settings.home() / "auto.json").read_bytes())["model"])
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    return entry if entry and entry.downloaded() else None


def auto_choice() -> catalogue.Entry:
    """What `auto` would use or try first."""
    return settled() or catalogue.shortlist(hardware.detect())[0]


def listing() -> list[dict[str, Any]]:
    """The catalogue, and then the other models that came from the hub. Those that are here have a `path`."""
    auto, entries = auto_choice().name, catalogue.entries()
    rows = [(entry.name, entry.title, entry.gigabytes, entry.downloaded()) for entry in entries]
    listed = {path for *_, path in rows}
    for name, path, size in sources.all_downloaded():
        if path not in listed:
            rows.append((name, path.stem, round(size / 1e9, 2), path))
    return [
        {"name": name, "title": title, "gigabytes": size, "path": file and str(file), "auto": name == auto}
        for name, title, size, file in rows
    ]


def choose_auto(listener: Listener = ignore) -> ModelFile:
    """Get the best model for this hardware that can be had, and remember it."""
    from smallfolk.models.hub import Unavailable, Unreachable

    candidates = catalogue.shortlist(hardware.detect())
    failures: list[ModelError] = []
    for entry in candidates:
        offline = any(isinstance(failure, Unreachable) for failure in failures)
        if offline and not entry.downloaded():
            continue
        tell = listener
        if failures:
            first = failures[0]
            cause = first.cause if isinstance(first, Unavailable) else str(first).rstrip(".")
            news = (
                f"Cannot get {candidates[0].name}: {cause}. Using {entry.name}; "
                "`smallfolk models pull auto` tries again."
            )
            if entry.downloaded():
                listener(Event("notice", news))
            else:
                tell = _after_notice(news, listener)
        try:
            found = _from_catalogue(entry, tell)
        except ModelError as error:
            failures.append(error)
            continue
        with suppress(SmallfolkError):  # Forgetting only means choosing again.
            write_text(settings.folder() / "auto.json", json.dumps({"model": entry.name}))
        return found
    raise ModelError(f"No default model is on this machine yet. {failures[-1]} Or name a GGUF file.")


def _from_catalogue(entry: catalogue.Entry, listener: Listener) -> ModelFile:
    path = entry.downloaded() or _download(entry, listener)
    return ModelFile(entry.name, path, read_info(path), entry.sampling)


def _download(entry: catalogue.Entry, listener: Listener) -> Path:
    from smallfolk.models.hub import Unavailable, Unreachable

    try:
        return sources.from_hub(entry.repository, entry.quant, listener)
    except Unavailable as error:
        if not entry.checkpoint or isinstance(error, Unreachable):
            raise
        news = f"Cannot get {entry.repository}: {error.cause}. Converting {entry.checkpoint} instead."
    return sources.from_hub(entry.checkpoint, catalogue.CONVERTED, _after_notice(news, listener))


def _after_notice(text: str, listener: Listener) -> Listener:
    """A listener that says this first. So a download that never starts is not announced."""
    unsaid = [text]

    def tell(event: Event) -> None:
        if unsaid:
            listener(Event("notice", unsaid.pop()))
        listener(event)

    return tell


def _from_hub(name: str, listener: Listener) -> ModelFile:
    if not (named := _HUB_NAME.fullmatch(name)):
        raise UsageError(f'"{name}" is not a repository. Write hf:OWNER/REPO or hf:OWNER/REPO:QUANT.')
    repository, quant = named.groups()
    path = sources.from_hub(repository, quant, listener)
    exact = quant or sources.selector(sources.repository_folder(repository), path)
    same = (entry for entry in catalogue.entries() if entry.repository.lower() == repository.lower())
    sampling = next((entry.sampling for entry in same), {})
    return ModelFile(f"hf:{repository}:{exact}", path, read_info(path), sampling)


def _from_path(name: str, listener: Listener) -> ModelFile:
    try:
        given = Path(name).expanduser().absolute()
        if name and given.is_dir():
            path = sources.from_folder(given, listener)
        elif given.is_file():
            path = given.with_name(parts(given.name)[0])
        else:
            raise _unknown(name)
    except OSError as error:
        raise unreadable(Path(name), error) from error
    except RuntimeError as error:  # A ~user who does not exist.
        raise _unknown(name) from error
    return ModelFile(str(given), path, read_info(path))


def _unknown(name: str) -> UsageError:
    if name.lower().endswith(".gguf") or name.startswith(("/", ".", "~")):
        return UsageError(f"There is no model file or folder at {name}.")
    names = ["auto", *(entry.name for entry in catalogue.entries())]
    if _HUB_NAME.fullmatch(f"hf:{name}"):
        guesses = [f"hf:{name}"]
    else:
        guesses = difflib.get_close_matches(name.lower(), names, n=1)
    return UsageError(
        f'Unknown model "{name}". {f"Did you mean {guesses[0]}? " if guesses else ""}'
        f"Use one of {', '.join(names)}; a GGUF file or a model's folder; hf:OWNER/REPO; "
        "or ollama:, openai:, llama:, mlx: or transformers: and a name."
    )
