"""Agents written as Markdown files: frontmatter, then instructions."""

from pathlib import Path

import frontmatter

from smallfolk.agents.agent import Agent
from smallfolk.text.files import read_text


def load_agent(path: Path) -> Agent:
    fields, instructions = frontmatter.parse(read_text(path))
    return Agent(
        str(fields.get("name", path.stem)),
        instructions,
        description=str(fields.get("description", "")),
        temperature=float(str(fields.get("temp", 0.7))),
        max_tokens=int(str(fields.get("max_tokens", 300))),
    )
