"""Stored runs and their results as JSON, Markdown and whatever else a result offers."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from smallfolk.errors import UsageError
from smallfolk.models.protocol import Usage
from smallfolk.runs.journal import Journal, StoredRun
from smallfolk.text.code import visible
from smallfolk.text.inert import for_markdown
from smallfolk.text.phrases import counted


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


def transcript(journal: Journal, run: StoredRun, result: object) -> str:
    """A run as Markdown: what was asked, the result, and everything that was said, by step number."""
    numbers = {step.path: step.number for step in journal.steps(run.id)}
    facts = {"status": run.status, "model": run.model, "forked from": run.forked_from, **run.arguments}
    lines = [f"# {run.workflow}, run {run.id}", ""]
    lines += [
        for_markdown(f"- {name}: {value}") for name, value in facts.items() if value not in (None, "", [])
    ]
    lines += [f"- usage: {describe_usage(journal.usage(run))}", "", "## Steps", ""]
    for event in journal.events(run.id):
        if event.text:
            who = for_markdown(event.agent or event.kind)
            lines += [f"**{numbers.get(event.path)}. {who}:** {for_markdown(event.text)}", ""]
        if code := event.data.get("code"):
            lines += [_block(visible(code)), ""]
    if run.error:
        lines += ["## Error", "", for_markdown(run.error), ""]
    if run.status == "done":
        shown = render(result, run.result, "markdown")
        if not hasattr(result, "to_markdown"):
            shown = for_markdown(shown) if isinstance(run.result, str) else _block(shown)
        lines += ["## Result", "", shown.rstrip(), ""]
    return "\n".join(lines)


def _block(code: str) -> str:
    return "    " + code.replace("\n", "\n    ")


def render(result: object, stored: object, form: str) -> str:
    """A result in a form such as `html`, by its `to_html` method. Any result has a `markdown` form."""
    if method := getattr(result, f"to_{form}", None):
        return str(method())
    if form != "markdown":
        raise UsageError(f"This result has no {form.upper()} form. Use Markdown or JSON.")
    return stored if isinstance(stored, str) else json.dumps(stored, indent=2, ensure_ascii=False)


def describe_usage(usage: Usage) -> str:
    return (
        f"{counted(usage.calls, 'call')}, {usage.prompt_tokens:,} prompt tokens "
        f"({usage.cache_share:.0%} from the cache), {usage.generated_tokens:,} generated, "
        f"{usage.seconds:.1f} s"
    )
