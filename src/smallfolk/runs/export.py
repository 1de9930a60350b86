"""Stored runs and their results as JSON, Markdown and whatever else a result offers."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from datetime import UTC, datetime
from typing import Any, get_args, get_origin

from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_jsonable_python

from smallfolk.errors import UsageError
from smallfolk.models.protocol import Usage
from smallfolk.runs.definition import Workflow
from smallfolk.runs.journal import Journal, StoredRun
from smallfolk.runs.past import load_run
from smallfolk.settings import home
from smallfolk.text.code import visible
from smallfolk.text.inert import for_markdown, for_terminal
from smallfolk.text.phrases import counted
from smallfolk.text.tables import BOM, Rows, csv_text, xlsx_bytes

ENDINGS = {"markdown": "md", "json": "json", "html": "html", "csv": "csv", "xlsx": "xlsx"}
"""Each form, and the ending of its files."""
_TABLES = ("csv", "xlsx")
_ANY: TypeAdapter[Any] = TypeAdapter(Any)


def summary(journal: Journal, run: StoredRun) -> dict[str, Any]:
    """The object that `--json` prints."""
    optional = {
        "error": run.error,
        "question": run.question and asdict(run.question),
        "forked_from": run.forked_from,
    }
    return {
        "run_id": run.id,
        "status": run.status,
        "model": run.model,
        "result": run.result,
        "usage": asdict(journal.usage(run)),
        "workflow": run.workflow,
        "arguments": run.arguments,
        "rng_seed": run.seed,
        "started": datetime.fromtimestamp(run.started, UTC).isoformat(timespec="seconds"),
        **{name: value for name, value in optional.items() if value},
    }


def record(journal: Journal, run: StoredRun) -> dict[str, Any]:
    """The summary, with every step and event."""
    steps = [
        {"step": s.number, "path": s.path, "kind": s.kind, "name": s.name, "result": json.loads(s.result)}
        for s in journal.steps(run.id)
    ]
    return {**summary(journal, run), "steps": steps, "events": [asdict(e) for e in journal.events(run.id)]}


def result_of(run: StoredRun, workflow: Workflow[..., Any] | None) -> object:
    """A run's result as its own type, or else as JSON values. For a stopped run, its result so far."""
    if workflow is None:
        return run.result
    if run.status != "done":
        return workflow.unfinished(load_run(run.id)) if workflow.unfinished else None
    try:
        return workflow.result.validate_json(json.dumps(run.result))
    except ValueError:  # The workflow's result has changed its type since.
        return run.result


def transcript(journal: Journal, run: StoredRun, result: object) -> str:
    """A run as Markdown: its result, then what was asked, and everything that was said by step number."""
    lines = [] if result is None else [result_markdown(result), ""]
    lines += [f"# {run.workflow}, run {run.id}", ""]
    facts = {"status": run.status, "model": run.model, "forked from": run.forked_from, **run.arguments}
    for name, value in facts.items():
        if value not in (None, "", []):
            listed = "; ".join(map(str, value)) if isinstance(value, list) else value
            lines.append(_plain(f"- {name}: {listed}"))
    lines += [f"- usage: {describe_usage(journal.usage(run))}", ""]
    if run.error:
        lines += ["## Error", "", _plain(run.error), ""]
    lines += ["## Steps", ""]
    numbers = {step.path: step.number for step in journal.steps(run.id)}
    for event in journal.events(run.id):
        if event.text:
            who = for_markdown(event.agent or event.kind)
            lines += [f"**{numbers.get(event.path)}. {who}:** {_plain(event.text)}", ""]
        if code := event.data.get("code"):
            lines += [_block(visible(code)), ""]
    return for_terminal("\n".join(lines))


def without_upload_folders(text: str) -> str:
    """A user knows an upload by its name, and not by the folder in the home where it is kept."""
    if "uploads" not in text:
        return text
    roots = "|".join(re.escape(str(root / "uploads")) for root in (home(), home().resolve()))
    return re.sub(rf"(?:{roots})[/\\][0-9a-f]{{16}}[/\\]", "", text)


def _plain(text: str) -> str:
    return for_markdown(without_upload_folders(text))


def result_markdown(result: object) -> str:
    shown = without_upload_folders(render(result, "markdown")).rstrip()
    if hasattr(result, "to_markdown"):
        return shown
    return for_markdown(shown) if isinstance(as_json(result), str) else _block(shown)


def _block(code: str) -> str:
    return "    " + code.replace("\n", "\n    ")


def as_json(result: object) -> object:
    return to_jsonable_python(result, by_alias=True, inf_nan_mode="null")


def forms(result: object) -> list[str]:
    """The forms in which a result can be written."""
    general = ["markdown", "json", *(_TABLES if rows(result) is not None else ())]
    return [form for form in ENDINGS if form in general or hasattr(result, f"to_{form}")]


def will_have(returns: object, form: str) -> bool:
    """Whether results of this type can be written in a form."""
    if form in ("markdown", "json") or hasattr(returns, f"to_{form}"):
        return True
    item = next(iter(get_args(returns)), None) if get_origin(returns) in (list, tuple, Sequence) else None
    return form in _TABLES and (hasattr(returns, "to_rows") or _is_record(get_origin(item) or item))


def _is_record(kind: object) -> bool:
    return isinstance(kind, type) and (issubclass(kind, BaseModel | Mapping) or is_dataclass(kind))


def rows(result: object) -> Rows | None:
    """A result as a table: by its `to_rows` method, or because it is a list of records."""
    if to_rows := getattr(result, "to_rows", None):
        return list(to_rows())
    if isinstance(result, list | tuple) and all(_is_record(type(item)) for item in result):
        return [_ANY.dump_python(item, by_alias=True) for item in result]
    return None


def render(result: object, form: str) -> str:
    """A result as text in a form such as `html`, by its `to_html` method. Any has a `markdown` form.

    A file is often printed, so it holds no character that a terminal would obey.
    """
    if form != "json" and (method := getattr(result, f"to_{form}", None)):
        return _inert(str(method()))
    if form in ("markdown", "json"):
        if isinstance(plain := as_json(result), str) and form == "markdown":
            return _inert(plain)
        written = json.dumps(plain, indent=2, ensure_ascii=False)
        obeyed = [letter for letter in set(written) if for_terminal(letter) != letter]
        return written.translate({ord(letter): json.dumps(letter)[1:-1] for letter in obeyed})
    if form == "csv" and (table := rows(result)) is not None:
        return _inert(csv_text(table))
    raise UsageError(f"This result has no {form.upper()} form. Use Markdown or JSON.")


def _inert(text: str) -> str:
    return "\r\n".join(map(for_terminal, text.removeprefix(BOM).split("\r\n")))


def file_content(result: object, form: str) -> bytes:
    """A result as a file of one of its `forms`."""
    if form == "xlsx" and (table := rows(result)) is not None:
        return xlsx_bytes(table)
    text = render(result, form).removesuffix("\n") + "\n"
    return (BOM + text if form == "csv" else text).encode(errors="replace")


def run_file(journal: Journal, run: StoredRun, result: object, form: str) -> bytes:
    """A run as a file: with all that was said in Markdown and JSON, and as its result in other forms."""
    if form == "json":
        return (json.dumps(_by_names(record(journal, run)), indent=2) + "\n").encode()
    if form == "markdown":
        return transcript(journal, run, result).encode(errors="replace")
    if result is None:
        raise UsageError(f"Run {run.id} has no result yet, so it has no {form.upper()} form. Use Markdown.")
    return file_content(result, form)


def _by_names(value: Any) -> Any:
    """A JSON value with each upload by its name."""
    if isinstance(value, dict):
        return {_by_names(key): _by_names(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_by_names(item) for item in value]
    return without_upload_folders(value) if isinstance(value, str) else value


def describe_usage(usage: Usage) -> str:
    return (
        f"{counted(usage.calls, 'call')}, {usage.prompt_tokens:,} prompt tokens "
        f"({usage.cache_share:.0%} from the cache), {usage.generated_tokens:,} generated, "
        f"{usage.seconds:.1f} s"
    )
