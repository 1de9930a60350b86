"""Every workflow four ways, in turn and repeated: uv run --group bench python benchmarks/speed.py

(a) its calls one at a time with no prompt cache; (b) its calls through pydantic-ai to a stock server;
(c) smallfolk; (d) the limit. docs/benchmarks.md has the method.
"""

import argparse
import asyncio
import os
import statistics
import tempfile
from pathlib import Path

from harness import Recorder, busy_seconds, distinct_prefix_tokens, replay, warm
from markdown_it import MarkdownIt
from news_site import news_site
from speed_ways import Rates, echoed_tokens, is_one_chain, through_pydantic_ai

from smallfolk import arun
from smallfolk.engine.pool import ModelPool
from smallfolk.events import ignore
from smallfolk.library import Library
from smallfolk.models.files import models_folder
from smallfolk.workflows.registry import find_workflow

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [DOCS / f"{name}.md" for name in ("architecture", "runs", "workflows")]
WORK = {
    "debate": {"topic": "Should programming languages have garbage collection?", "rounds": 2},
    "corpse": {"turns": 4},
    "solve": {"problem": "Why do ships made of steel float?"},
    "research": {"question": "Explain how the server and its slots are used", "docs": PAGES, "depth": "deep"},
    "digest": {"stories": len(PAGES), "max_article_chars": 1500},
    "forge": {"task": "Write a poem about the sea, and explain how tides work.", "auto_approve": True},
    "city": {"hours": 2, "seed": 1},
}
TARGETS = {"a": 2.0, "b": 1.0, "d": 1.25}
OVER_B = {"research": 1.3, "city": 1.3}


async def measure(name, arguments, model_name, seed, ways):
    """Seconds for each way. The time between calls, as for a search, is the same for all."""
    async with ModelPool() as pool:
        model = await pool.get(model_name)
        rates = await Rates.measure(model)  # Anew each time, since a shared machine's speed drifts.
        await warm(model)
        recorder = Recorder(model)
        run = await arun(find_workflow(name), arguments, model=recorder, seed=seed, listener=ignore)
        calls = sorted(recorder.calls, key=lambda call: call.asked)
        credit = await echoed_tokens(model, calls) / rates.prompt
    usage, between = run.usage, run.usage.seconds - busy_seconds(calls)
    found = {"c": usage.seconds, "d": rates.limit(calls) - credit + between, "between": between}
    notes = [
        f"{len(calls)} calls, {usage.prompt_tokens} prompt and {usage.generated_tokens} generated tokens"
    ]
    notes.append(f"evaluated {usage.evaluated_tokens / distinct_prefix_tokens(calls):.2f}x the least")
    writing = "/".join(f"{count / seconds:.0f}" for count, seconds in rates.step_seconds.items())
    notes.append(f"best tokens/s: reading {rates.prompt:.0f}, writing {writing}")
    if "a" in ways:
        found["a"] = await replay(model, calls) + between
    for concurrent in ([False] if is_one_chain(calls) else [False, True]) if "b" in ways else ():
        sent = await through_pydantic_ai(model, calls, concurrent=concurrent)
        found["b"] = min(found.get("b", float("inf")), sent.seconds - credit + between)
        how = "concurrent" if concurrent else "sequential"
        notes.append(f"{how} {sent.seconds:.1f} s less {credit:.1f} for {sent.prompt} and {sent.generated}")
    print(name, {way: round(s, 1) for way, s in sorted(found.items())}, "; ".join(notes), flush=True)
    return found


def ratios(passes, way):
    """How many times faster smallfolk is than (a) or (b), or slower than (d), in each pass."""
    return [one["c"] / one[way] if way == "d" else one[way] / one["c"] for one in passes]


def misses(name, way, values):
    """(a) has a target only for the mean. Against plain (b), a miss is slower in every pass, by over 3%."""
    mean = statistics.geometric_mean(values)
    if way == "b":
        return mean < OVER_B[name] if name in OVER_B else max(values) < 0.97
    return way == "d" and mean > TARGETS["d"]


def table(results, ways):
    titles = {"a": "Faster than (a)", "b": "Faster than (b)", "d": "Slower than (d)"}
    print("| Workflow | smallfolk | Of that, between calls |", " | ".join(titles[way] for way in ways), "|")
    print("|---" * (len(ways) + 3) + "|")
    for name, passes in results.items():
        cells = [f"{statistics.mean(one[part] for one in passes):.0f} s" for part in ("c", "between")]
        for way in ways:
            values = ratios(passes, way)
            cell = f"{statistics.geometric_mean(values):.2f}x ({min(values):.2f} to {max(values):.2f})"
            cells.append(cell + " **miss**" * misses(name, way, values))
        print(f"| {name} |", " | ".join(cells), "|")
    means = {
        way: statistics.geometric_mean(v for p in results.values() for v in ratios(p, way)) for way in ways
    }
    cells = [
        f"{mean:.2f}x" + " **miss**" * (way == "a" and mean < TARGETS["a"]) for way, mean in means.items()
    ]
    print("| Geometric mean | | |", " | ".join(cells), "|")


def plot(results, path):
    from matplotlib.figure import Figure

    labels = {
        "a": ("(a) one at a time, no cache", "#b8b8b8"),
        "b": ("(b) pydantic-ai, stock server", "#e0a458"),
        "c": ("(c) smallfolk", "#2a6f97"),
        "d": ("(d) the limit", "#a9d6e5"),
    }
    axes = (figure := Figure(figsize=(9, 4), layout="constrained")).subplots()
    for place, (way, (label, colour)) in enumerate(labels.items()):
        times = [statistics.geometric_mean(one[way] / one["c"] for one in p) for p in results.values()]
        bars = axes.bar(
            [n + (place - 1.5) * 0.21 for n in range(len(times))], times, 0.2, label=label, color=colour
        )
        missed = [way != "c" and misses(name, way, ratios(p, way)) for name, p in results.items()]
        texts = ["miss\n" * miss + f"{value:.2f}" for value, miss in zip(times, missed, strict=True)]
        for text, miss in zip(axes.bar_label(bars, texts, fontsize=7), missed, strict=True):
            text.set_color("#c1121f" if miss else "black")
    axes.set_xticks(range(len(results)), list(results))
    axes.set_ylabel("Time, with smallfolk's as 1 (lower is faster)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


async def main(options):
    with Library.of(PAGES) as library:
        library.update()
    pages = [
        f"<html><title>{p.stem}</title><article>{MarkdownIt().render(p.read_text('utf-8'))}" for p in PAGES
    ]
    results = {name: [] for name in options.only}
    with news_site([page.encode() for page in pages]) as site:
        for seed in range(1, options.repeats + 1):
            for name in results:
                arguments = WORK[name] | (site if name == "digest" else {})
                results[name].append(await measure(name, arguments, options.model, seed, options.ways))
    table(results, options.ways)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="smol")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--ways", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--plot", type=Path, help="Where to draw all four ways.")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"SMALLFOLK_MODELS_DIR": str(models_folder()), "SMALLFOLK_HOME": home}
        asyncio.run(main(chosen))
