"""Getting a GGUF from a hub repository or a folder, converting a checkpoint where there is none."""

import hashlib
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from smallfolk.errors import ModelError, UsageError
from smallfolk.events import Listener, ignore
from smallfolk.models.checkpoint import QUANTS, Checkpoint, Unconvertible, is_weights
from smallfolk.models.files import REPOSITORY, choose, ggufs, models_folder, parts, quant_of, writing

if TYPE_CHECKING:
    from smallfolk.models.hub import Repository

SMALL_FILES = ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def repository_folder(repository: str) -> Path:
    if not re.fullmatch(REPOSITORY, repository):
        raise UsageError(f'"{repository}" is not a repository. Write it as OWNER/REPO.')
    return models_folder() / repository.lower().replace("/", "--")


def whole_files(folder: Path) -> list[str]:
    """The GGUFs below a folder that have all their parts."""
    names = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    return [name for name in ggufs(names) if names.issuperset(parts(name))]


def downloaded(repository: str, quant: str | None) -> Path | None:
    folder = repository_folder(repository)
    name = choose(whole_files(folder), quant)
    return folder / name if name else None


def selector(folder: Path, path: Path) -> str:
    """What names this file of a repository: its quantisation, unless that would give another."""
    file = path.relative_to(folder).as_posix()
    return quant_of(file) if choose(whole_files(folder), quant_of(file)) == file else file


def all_downloaded() -> Iterator[tuple[str, Path, int]]:
    """The name, first file and bytes of each GGUF that came from the hub."""
    for folder in sorted(models_folder().glob("*--*")):
        for file in whole_files(folder):
            name = f"hf:{folder.name.replace('--', '/')}:{selector(folder, folder / file)}"
            yield name, folder / file, sum((folder / part).stat().st_size for part in parts(file))


def from_hub(repository: str, quant: str | None, listener: Listener) -> Path:
    if path := downloaded(repository, quant):
        return path
    remote, folder = _remote(repository), repository_folder(repository)
    name = choose(remote.files, quant)
    if not name and (offered := ggufs(remote.files)):
        quants = ", ".join(sorted(set(map(quant_of, offered))))
        raise ModelError(f"{repository} has no {quant}. It has {quants}.")
    with writing(folder, repository, listener):
        if path := downloaded(repository, quant):
            return path
        if not name:
            return _download_and_convert(remote, (quant or QUANTS[0]).upper(), listener)
        remote.download(parts(name), folder, listener)
        return folder / name


def _download_and_convert(remote: "Repository", quant: str, listener: Listener) -> Path:
    from smallfolk.models.convert import convert
    from smallfolk.models.vocabulary import read_tokenizer

    if not (weights := list(filter(is_weights, remote.files))):
        raise Unconvertible(remote.name, "it has neither a GGUF nor model.safetensors with config.json")
    if quant not in QUANTS:
        raise ModelError(f"{remote.name} has no GGUF, and smallfolk converts only to {', '.join(QUANTS)}.")
    staging = repository_folder(remote.name) / "checkpoint"
    # The small files come first, so that a refusal costs no long download.
    remote.download(["config.json", *(remote.files.keys() & SMALL_FILES)], staging, ignore)
    read_tokenizer(checkpoint := Checkpoint.read(staging, remote.name))
    remote.download(weights, staging, listener)
    target = staging.with_name(f"{remote.name.split('/')[1]}-{quant}.gguf")
    convert(checkpoint, target, quant, listener)
    shutil.rmtree(staging)
    return target


def fetch(repository: str, names: Sequence[str], listener: Listener = ignore) -> Path:
    """The folder that holds these files of a repository, for models that do not run on the engine."""
    folder = repository_folder(repository)
    if not all((folder / name).is_file() for name in names):
        remote = _remote(repository)
        with writing(folder, repository, listener):
            remote.download(names, folder, listener)
    return folder


def snapshot(repository: str, listener: Listener = ignore) -> Path:
    """A folder with a repository's safetensors, configuration and tokenizer, and none of its code."""
    folder = repository_folder(repository) / "snapshot"
    if folder.is_dir():
        return folder
    remote, staging = _remote(repository), folder.with_suffix(".partial")
    if not (weights := list(filter(is_weights, remote.files))):
        raise ModelError(f"{repository} has no model.safetensors. For a GGUF, use hf:{repository}.")
    small = [name for name in remote.files if re.fullmatch(r"[^/]+\.(json|jinja|model|txt)", name)]
    with writing(folder.parent, repository, listener):
        if not folder.is_dir():
            remote.download(small + weights, staging, listener)
            staging.rename(folder)
    return folder


def _remote(repository: str) -> "Repository":
    from smallfolk.models.hub import Repository  # A model that is here needs no HTTP client.

    return Repository(repository)


def from_folder(folder: Path, listener: Listener) -> Path:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    models = ggufs(path.name for path in files)
    if len(models) > 1:
        raise UsageError(f"{folder} holds several models; name one of them: {', '.join(models)}.")
    if models:
        return folder / models[0]
    if not (folder / "config.json").is_file():
        raise UsageError(f"{folder} holds no model: it has neither a GGUF nor config.json with safetensors.")
    checkpoint = Checkpoint.read(folder)
    used = [path for path in files if is_weights(path.name) or path.name in ("config.json", *SMALL_FILES)]
    stamp = _digest([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in used])
    kept = models_folder() / "converted" / _digest(folder.resolve())
    target = kept / f"{stamp}-{QUANTS[0]}.gguf"
    if not target.is_file():
        from smallfolk.models.convert import convert

        with writing(kept, folder.name, listener):
            if not target.is_file():
                for outdated in kept.glob("*.gguf*"):
                    outdated.unlink()
                convert(checkpoint, target, QUANTS[0], listener)
    return target


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
