"""Where state lives, and the defaults that a user can set in the environment or a file."""

import os
import tomllib
from pathlib import Path

from smallfolk.errors import StoreError, UsageError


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
    from smallfolk.text.files import read_text

    try:
        found = {key.lower(): value for key, value in tomllib.loads(read_text(path)).items()}.get(name)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f'{path}: {error}. Write settings as name = "value".') from error
    return None if found is None else str(found)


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
