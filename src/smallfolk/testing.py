"""For testing workflows without a real model."""

from smallfolk.models.protocol import Request
from smallfolk.models.scripted import ScriptedModel

__all__ = ["Request", "ScriptedModel"]
