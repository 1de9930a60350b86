"""Where state lives, and the defaults that a user can set in the environment or a file."""

import os
import tomllib
from functools import lru_cache
from pathlib import Path

from smallfolk.errors import StoreError, UsageError

NAMES = (
    "checkers",
    "embeddings",
    "engine",
    "llama_server",
    "memory_mb",
    "model",
    "models_dir",
    "profile",
    "searxng",
    "slots",
    "threads",
    "timeout",
    "window",
    "worker_silence",
)
"""All that `config.toml` may set."""


def home() -> Path:
    """The folder that holds everything smallfolk stores."""
    if chosen := os.environ.get("SMALLFOLK_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("smallfolk", appauthor=False)


def folder(*parts: str) -> Path:
    """A folder under the home, made if need be, that only its owner can read."""
    path = home()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for part in parts:
            path /= part
            path.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise StoreError(
            f"Cannot use the folder {path}: {error.strerror}. Mend that, or set SMALLFOLK_HOME."
        ) from error
    return path


def setting(name: str) -> str | None:
    """`SMALLFOLK_<NAME>` from the environment, else `name` from `config.toml` in the home."""
    if value := os.environ.get(f"SMALLFOLK_{name.upper()}"):
        return value
    path = home() / "config.toml"
    if not path.is_file():
        return None
    status = path.stat()
    return _read_config(path, (status.st_size, status.st_mtime_ns)).get(name)


@lru_cache(maxsize=1)
def _read_config(path: Path, _stamp: object) -> dict[str, str]:
    from smallfolk.text.files import read_text

    try:
        written = list(tomllib.loads(read_text(path)).items())
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f'{path}: {error}. Write settings as name = "value".') from error
    config: dict[str, str] = {}
    while written:
        key, value = written.pop(0)
        name = key.lower().replace("-", "_")
        if name == "smallfolk" and isinstance(value, dict):
            written += value.items()
        elif isinstance(value, dict):
            raise UsageError(f"{path}: there is no section [{key}]. Delete that line, and keep the settings.")
        elif name not in NAMES:
            raise UsageError(f'{path}: there is no setting "{key}". {_nearest(name)}')
        elif isinstance(value, list):
            raise UsageError(f'{path}: {key} takes one value. Write it as {key} = "value".')
        elif config.setdefault(name, str(value)) != str(value):
            raise UsageError(f"{path}: {name} is set twice. Delete one of them.")
    return config


def _nearest(name: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name, NAMES, n=1)
    return f'Did you mean "{close[0]}"?' if close else f"There are: {', '.join(NAMES)}."


def number_setting(name: str) -> int | None:
    """A setting that must be a positive whole number."""
    value = setting(name)
    if value is None:
        return None
    if not value.isdecimal() or int(value) < 1:
        raise UsageError(f'The setting {name} is "{value}"; use a whole number, 1 or more.')
    return int(value)


def is_off(name: str) -> bool:
    return (setting(name) or "").lower() in ("off", "false", "no", "0")


def default_model() -> str:
    return setting("model") or "auto"
