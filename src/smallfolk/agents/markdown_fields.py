"""Reading one agent file: its frontmatter as people and other tools write it, and its instructions."""

import difflib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, Field, ValidationError

from smallfolk.agents.consent import is_served
from smallfolk.errors import UsageError
from smallfolk.text.files import read_text
from smallfolk.text.yaml_text import load_yaml

MAX_FILE_BYTES = 200_000
_WANTED = {
    "name": "one line of at most 100 characters",
    "description": "plain text",
    "instructions": "plain text",
    "type": "text or web_researcher",
    "model": "a model's name",
    "temp": "a number from 0 to 2",
    "max_tokens": "a whole number, 1 or more",
    "max_sources": "a whole number from 1 to 20",
    "tools": "names with commas between them",
}
_SPELLINGS = {field.replace("_", ""): field for field in _WANTED} | {"temperature": "temp"}
_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---+|\.\.\.)[ \t]*$", re.MULTILINE)
_KEY = re.compile(r"""["']?([^\W\d][\w .-]{0,60}?)["']?[ \t]*:""")
_HOSTED = re.compile(
    r"(?:[\w-]+/)?(?:inherit|default|sonnet|opus|haiku|claude|gpt|o\d|gemini|grok)(?![a-z])", re.IGNORECASE
)
_BACKEND = re.compile(r"(?:hf|ollama|openai|llama|mlx|transformers):", re.IGNORECASE)


class AgentFile(BaseModel, frozen=True):
    """What a file says. `docs/agent-files.md` describes the fields."""

    path: str
    name: str = Field(max_length=100, pattern=r"^[^\n]+$")
    description: str = ""
    type: Literal["text", "web_researcher"] = "text"
    model: str | None = None
    temp: float = Field(default=0.7, ge=0, le=2)
    max_tokens: int = Field(default=300, ge=1)
    max_sources: int = Field(default=3, ge=1, le=20)
    tools: tuple[str, ...] = ()
    instructions: str = ""
    notices: tuple[str, ...] = ()
    """What was not taken as it was written."""
    has_frontmatter: bool = True
    is_served: bool = False
    """Another program picked it. It is stored, so that a run that is resumed elsewhere still asks."""


def read_agent_file(path: Path) -> AgentFile:
    text = read_text(path, max_bytes=MAX_FILE_BYTES)
    stem = path.stem.removesuffix(".agent")
    if not (opening := _OPENING.match(text)):
        return AgentFile(path=str(path), name=stem[:100], instructions=text.strip(), has_frontmatter=False)
    first = opening[0].count("\n") + 1
    if not (closing := _CLOSING.search(text, opening.end())):
        raise UsageError(f"{path}, line {first - 1}: the frontmatter has no end. Put a line of --- after it.")

    fields: dict[str, Any] = {}
    places: dict[str, str] = {}
    notices: list[str] = []
    for line, key, written in _entries(path, text[opening.end() : closing.start()], first):
        place, spelling = f"{path}, line {line}", re.sub(r"[ _-]", "", key.lower())
        field = _SPELLINGS.get(spelling)
        value = _value(path, line, written, field or "other")
        if field in places:
            raise UsageError(f"{place}: {field} is given twice. Keep one.")
        if field:
            places[field] = place
            if value not in ("", "null", "~"):
                fields[field] = _as_meant(field, value, path, place, notices)
        elif close := difflib.get_close_matches(spelling, _SPELLINGS, n=1, cutoff=0.85):
            notices.append(f"{place}: {key} is ignored. Did you mean {_SPELLINGS[close[0]]}?")
    body: dict[str, Any] = {"path": str(path), "notices": notices, "is_served": is_served(path)}
    if isinstance(above := fields.get("instructions", ""), str):
        body["instructions"] = f"{above}\n\n{text[closing.end() :].strip()}".strip()
    try:
        return AgentFile.model_validate({"name": stem[:100], **fields, **body})
    except ValidationError as error:
        field = str(error.errors()[0]["loc"][0])
        given = f'is "{fields[field][:60]}"' if isinstance(fields.get(field), str) else "has the wrong form"
        raise UsageError(f"{places.get(field, path)}: {field} {given}; use {_WANTED[field]}.") from None


def _entries(path: Path, frontmatter: str, first: int) -> Iterator[tuple[int, str, str]]:
    """Each field's line, key and text. They are read apart, so that loose prose in one harms no other."""
    lines, has_examples = frontmatter.split("\n"), "</example>" in frontmatter
    indent = next((len(line) - len(line.lstrip()) for line in lines if _KEY.match(line.lstrip())), 0)
    start, key, held, in_example = 0, "", list[str](), False
    for number, indented in enumerate(lines, first):
        line = indented[indent:] if indented[:indent].isspace() else indented
        if not in_example and (found := _KEY.match(line)):
            if key:
                yield start, key, "\n".join(held)
            start, key, held = number, found[1], [line[found.end() :]]
        elif key:
            # Some tools let a description run on, unindented, through <example> blocks.
            held.append(f" {line}" if in_example or "<example>" in line else line)
        elif line.strip() and not line.lstrip().startswith("#"):
            raise UsageError(f"{path}, line {number}: this is no field. Write it as `name: value`.")
        if has_examples and "example>" in line:
            in_example = line.rfind("<example>") > line.rfind("</example>")
    if key:
        yield start, key, "\n".join(held)


def _value(path: Path, line: int, written: str, field: str) -> Any:
    """A field's value as YAML reads it, with every scalar as text. Prose may break YAML's rules."""
    head, *rest = [part for part in written.split("\n") if not part.startswith("#")]
    head = head.strip()
    is_prose = field in ("other", "description", "instructions")
    loose = is_prose and head and all(not part[:1].strip() for part in rest)
    prose = " ".join(" ".join([head, *rest]).split())
    if loose and head[0] not in "\"'|>[{":
        return prose
    try:
        value = load_yaml(f"{field}: {written}")
        if len(value) == 1:
            return prose if loose and not isinstance(value[field], str) else value[field]
        offset = 1
    except (yaml.YAMLError, RecursionError) as error:
        closer = {"[": "]", "{": "}"}.get(head[:1], head[:1])
        if loose and closer in prose[1:]:
            return prose
        # For something left open, where it began says more than where the text ran out.
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        offset = mark.line if mark else 0
    raise UsageError(
        f"{path}, line {line + offset}: this is not valid YAML. "
        "Write `name: value`, and close every quote and bracket."
    )


def _as_meant(field: str, value: Any, path: Path, place: str, notices: list[str]) -> Any:
    if field == "tools":
        return _tool_names(value)
    if field == "model" and isinstance(value, list) and value:
        value = value[0]  # Some tools take a list, in order of preference.
    if not isinstance(value, str):
        return value
    value = value.strip()
    match field:
        case "description":
            return " ".join(value.split())
        case "temp":
            return value.replace(",", ".")
        case "max_tokens":
            return re.sub(r"(?<=\d)[,. ](?=\d{3}\b)", "", value)
        case "type" if (kind := re.sub(r"[ -]", "_", value.lower())) in ("text", "web_researcher"):
            return kind
        case "type":
            notices.append(f'{place}: the type "{value}" is neither text nor web_researcher. Using text.')
            return "text"
        case "model":
            return _model(value, path, place, notices)
    return value


def _tool_names(value: Any) -> Any:
    if isinstance(value, dict):
        return [name for name, on in value.items() if on not in ("false", "False", "no", "deny")]
    if isinstance(value, str):
        return [name for name in re.findall(r"[^\s,;(]+(?:\([^()]*\))?", value) if name.lower() != "none"]
    return value


def _model(name: str, path: Path, place: str, notices: list[str]) -> str | None:
    """What `--model` would take for this name, or None for the run's model."""
    from smallfolk.models import catalogue

    if name.lower() in ("auto", "scripted") or catalogue.find(name) or _BACKEND.match(name):
        return name
    if os.path.exists(beside := path.parent / name):  # noqa: PTH110 (this one never raises)
        return str(beside.absolute())
    if name.lower().endswith(".gguf") or name.startswith(("/", ".", "~")):
        return name
    if not _HOSTED.match(name):
        notices.append(f'{place}: the model "{name}" is not known here. Using the run\'s model.')
    return None
