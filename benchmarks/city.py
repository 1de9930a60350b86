"""What a village costs by the day, and how that grows with its size."""

import argparse
from pathlib import Path

from smallfolk import run
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.city import city, continue_city


def tokens(finished):
    return finished.usage.evaluated_tokens + finished.usage.generated_tokens


def days(options):
    """Each day is a run of its own, so it starts with an empty cache."""
    finished = None
    for _ in range(options.days):
        flow, arguments = (
            (continue_city, {"run": finished.id}) if finished else (city, {"seed": options.seed})
        )
        finished = run(flow, arguments, model=options.model, seed=options.seed)
        day, usage = finished.result.days[-1], finished.usage
        print(
            f"day {day.day}: {usage.calls} calls, {usage.evaluated_tokens} evaluated + "
            f"{usage.generated_tokens} generated = {tokens(finished)}; {len(day.conversations)} talks, "
            f"{sum(len(talk.lines) for talk in day.conversations)} lines; run {finished.id}",
            flush=True,
        )
        if options.chronicle:
            options.chronicle.write_text(finished.result.to_markdown(), "utf-8")


def growth(options):
    """On the scripted model, whose tokens are words."""
    for count in (6, 15, 30, 60):
        finished = run(
            city, {"citizens": count, "seed": options.seed}, model=ScriptedModel(), seed=options.seed
        )
        print(f"{count} citizens: {tokens(finished) / count:.0f} tokens a citizen")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (days, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--model", default="smol3-3b")
    parser.add_argument("--days", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--chronicle", type=Path, help="Where `days` writes its chronicle, to be read.")
    chosen = parser.parse_args()
    measures[chosen.measure](chosen)
