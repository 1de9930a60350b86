"""Mini City: a village whose rules are code, and whose choices and words are a model's."""

from smallfolk.workflows.city.chronicle import Chronicle
from smallfolk.workflows.city.commands import export, write_world
from smallfolk.workflows.city.interviewing import Interview, interview
from smallfolk.workflows.city.stored import load_village
from smallfolk.workflows.city.workflows import city, continue_city, fork_city
from smallfolk.workflows.city.world import World
from smallfolk.workflows.city.world_file import default_world, read_world, world_text

__all__ = [
    "Chronicle",
    "Interview",
    "World",
    "city",
    "continue_city",
    "default_world",
    "export",
    "fork_city",
    "interview",
    "load_village",
    "read_world",
    "world_text",
    "write_world",
]
