"""Models that another program serves: `ollama:`, `openai:`, `mlx:` and `transformers:`."""

import re

from smallfolk.errors import UsageError
from smallfolk.models.backends.launched import LAUNCHERS, LaunchedModel
from smallfolk.models.backends.ollama import OllamaModel
from smallfolk.models.backends.openai import OpenAIModel, key_for
from smallfolk.models.protocol import Model

__all__ = ["OllamaModel", "OpenAIModel", "connect"]


def connect(name: str) -> Model | None:
    """The model of this name, or None if it names no backend. Nothing is contacted until it is used."""
    prefix, colon, rest = name.strip().partition(":")
    prefix, rest = prefix.lower(), rest.strip()
    if not colon or prefix not in ("ollama", "openai", *LAUNCHERS):
        return None
    model, *address = re.split(r"@(?=https?://)", rest, maxsplit=1)
    if not model:
        raise UsageError(f'Name a model after "{prefix}:", as in {prefix}:NAME.')
    if prefix in LAUNCHERS:
        return LaunchedModel(prefix, rest)
    url = address[0] if address else None
    if prefix == "ollama":
        return OllamaModel(model, url)
    return OpenAIModel(model, url, key_for(url) if url else None)
