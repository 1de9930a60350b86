"""A batch's results: one line for each run, as JSON Lines or a table, and their totals."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from smallfolk.batch.plan import Batch, Job
from smallfolk.batch.scoring import Scorer, answer_of, interval
from smallfolk.models.protocol import Usage
from smallfolk.runs.export import summary

Line = dict[str, Any]
_COLUMNS = ("line", "repeat", "status", "correct", "unclear", "error", "run_id", "model", "rng_seed")


def lines_of(batch: Batch, expect: str | None) -> list[Line]:
    lines = [_line(batch, job) for job in batch.jobs]
    if expect:
        rows = batch.order.rows
        decimal = next(row.decimal for row in rows if not row.problem)
        scorer = Scorer((row.input.get(expect) for row in rows), decimal)
        for line in lines:
            line["correct"] = None
            if line["run_id"] and (expected := line["input"].get(expect)) not in (None, "", []):
                verdict = scorer.verdict(answer_of(line["result"], expect), expected)
                line |= {"correct": verdict == "right", "unclear": verdict == "unclear"}
    return lines


def totals(lines: Sequence[Line], seconds: float) -> dict[str, Any]:
    statuses = Counter(line["status"] for line in lines)
    usage = sum((Usage(**line["usage"]) for line in lines), Usage())
    facts: dict[str, Any] = {
        "runs": len(lines),
        "done": statuses["done"],
        "waiting": statuses["waiting"],
        "failed": len(lines) - statuses["done"] - statuses["waiting"],
        "usage": {**asdict(usage), "seconds": round(seconds, 3)},
    }
    if scored := [line["correct"] for line in lines if line.get("correct") is not None]:
        right, total = sum(scored), len(scored)
        low, high = interval(right, total)
        facts["score"] = {"right": right, "of": total, "share": right / total, "interval": [low, high]}
        facts["score"]["unclear"] = sum(line.get("unclear", False) for line in lines)
    return facts


def as_json_lines(lines: Sequence[Line]) -> str:
    return "".join(json.dumps(line) + "\n" for line in lines)


def as_rows(lines: Sequence[Line]) -> list[dict[str, object]]:
    """The input's columns, the run's, and one for each field of the result and of the usage."""
    inputs = list(dict.fromkeys(name for line in lines for name in line["input"]))
    facts = list(map(_flat, lines))
    present = dict.fromkeys(name for fact in facts for name in fact)
    own = [name for name in _COLUMNS if name in present]
    own += [name for start in ("result", "usage") for name in present if name.startswith(start)]
    return [
        {f"input.{name}" if name in own else name: _cell(line["input"].get(name)) for name in inputs}
        | {name: _cell(fact.get(name)) for name in own}
        for line, fact in zip(lines, facts, strict=True)
    ]


def _line(batch: Batch, job: Job) -> Line:
    row, run = job.row, None if job.row.problem else batch.run_of(job)
    line = {
        "run_id": None,
        "status": "failed",
        "model": batch.order.model,
        "result": None,
        "usage": asdict(Usage()),
        **(
            summary(batch.journal, run) if run else {"error": f"Line {row.line}: {row.problem or 'not run'}."}
        ),
        "input": row.input,
        "line": row.line,
    }
    if batch.order.repeat > 1:
        line["repeat"] = job.repeat
    return line


def _flat(line: Line) -> Line:
    flat = {name: line[name] for name in _COLUMNS if name in line}
    for name in ("result", "usage"):
        if isinstance(value := line[name], dict):
            flat |= {f"{name}.{field}": part for field, part in value.items()}
        elif value is not None:
            flat[name] = value
    return flat


def _cell(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else value
