"""Where model files are kept, and which files make up one model."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from smallfolk import settings
from smallfolk.errors import ModelError, StoreError
from smallfolk.events import Event, Listener

REPOSITORY = r"[A-Za-z0-9][\w.-]*/\w[\w.-]*"
PREFERRED = ("Q4_K_M", "Q4_0", "Q4_K_S", "MXFP4", "Q5_K_M", "Q8_0", "Q6_K", "Q2_0_G64", "Q2_G64", "Q1_0")
UNQUANTISED = ("F16", "BF16", "FP16", "F32", "FP32")
_PART = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)
_QUANT = re.compile(
    r"(?<![a-z0-9])(?:[IPT]?Q\d(?:_(?:[a-z0-9]{1,2}|xxs|g\d+)(?![a-z0-9]))*|B?FP?16|FP?32|MXFP4)(?![a-z0-9])",
    re.IGNORECASE,
)
# Repositories keep other GGUFs beside the model: its eyes, its draft heads and its calibration data.
_NOT_A_MODEL = re.compile(
    r"mmproj|(?:^|/)(?:\.|(?:mtp|eagle3|dflash|dspark)-)|imatrix\w*\.gguf$", re.IGNORECASE
)


def models_folder() -> Path:
    chosen = settings.setting("models_dir")
    return Path(chosen).expanduser().absolute() if chosen else settings.folder("models")


def downloads_forbidden() -> bool:
    return os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on")


def parts(name: str) -> list[str]:
    """The names of all the files of the GGUF that `name` is one of. Most are one file."""
    if not (split := _PART.search(name)):
        return [name]
    return [_PART.sub(f"-{number:05}-of-{split[2]}", name) for number in range(1, max(1, int(split[2])) + 1)]


def ggufs(names: Iterable[str]) -> list[str]:
    """The first file of each language model among these."""
    return sorted({parts(n)[0] for n in names if n.lower().endswith(".gguf") and not _NOT_A_MODEL.search(n)})


def quant_of(name: str) -> str:
    """The quantisation in a file's name, or else that name."""
    found = _QUANT.findall(name)
    return str(found[-1]).upper() if found else name


def choose(names: Iterable[str], quant: str | None) -> str | None:
    """The GGUF of this quantisation or file name; with none asked for, the one that suits most people."""
    models = sorted(ggufs(names), key=len)
    if quant:
        # Some publishers put a prefix before the quantisation, as in UD-Q4_K_XL.
        tagged = re.compile(rf"[-./]{re.escape(quant)}(?:-\d+-of-\d+)?\.gguf$", re.IGNORECASE)
        exact = (name for name in models if quant.lower() in (quant_of(name).lower(), name.lower()))
        return next(exact, None) or next(filter(tagged.search, models), None)
    return min(models, key=_preference, default=None)


def _preference(name: str) -> int:
    quant = quant_of(name)
    if quant in PREFERRED:
        return PREFERRED.index(quant)
    return len(PREFERRED) + (UNQUANTISED.index(quant) + 1 if quant in UNQUANTISED else 0)


@contextmanager
def writing(folder: Path, label: str, listener: Listener) -> Iterator[None]:
    """Be the only process that writes in `folder`, and give a disk's failure as one clear error."""
    from filelock import FileLock, Timeout

    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            listener(Event("notice", f"Waiting for another process that is getting {label}."))
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
    except OSError as error:
        # numpy reports a full disk as a short write, with no error number.
        cause = error.strerror or f"{error}; the disk may be full"
        raise StoreError(
            f"Cannot write {label} to {folder}: {cause}. "
            "Mend that, or set SMALLFOLK_MODELS_DIR to another folder."
        ) from error


def need_room(folder: Path, size: int, label: str) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise StoreError(
            f"The disk is too full for {label}: it needs {size / 1e6:,.0f} MB, and {folder} has "
            f"{free / 1e6:,.0f} MB free. Make room, or set SMALLFOLK_MODELS_DIR to another folder."
        )


def publish(partial: Path, target: Path) -> None:
    """Give a finished file its name, once it is on the disk: a power cut must not leave half a model."""
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(target)


def unreadable(path: Path, error: OSError) -> ModelError:
    return ModelError(f"Cannot read {path}: {error.strerror}.")
