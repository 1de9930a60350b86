"""The time to the first words of a chat's later questions, against a new process for each question.

The documents are smallfolk's own manual. Both sides find the index made and the model's file in the
system's cache. A new process gets each question in words that stand alone, so it has nothing to rewrite.
"""

import argparse
import asyncio
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from smallfolk import run
from smallfolk.events import ignore
from smallfolk.runs.journal import Journal
from smallfolk.workflows.research import research

MANUAL = Path(__file__).parents[1] / "docs"
OPENING = "What does the command memory gc drop?"
# What is typed in the chat, the same question alone, and whether it keeps to the subject.
LATER = [
    (
        "Does it ever drop a preference that I stated?",
        "Does memory gc ever drop a preference that I stated?",
        True,
    ),
    ("And how many does it keep?", "How many memories does memory gc keep?", True),
    ("Which folders can an MCP caller read?", "Which folders can an MCP caller read?", False),
    ("Can it approve anything?", "Can an MCP caller approve anything?", True),
]


class Stopwatch:
    """A listener that notes the first words shown, and the prompt tokens evaluated until that reply ends."""

    def __init__(self, when_written=ignore):
        self.first_words = self.tokens = None
        self.when_written = when_written

    def __call__(self, event):
        if event.data.get("quiet"):
            return
        if event.kind == "token" and not self.first_words:
            self.first_words = time.time()
        elif event.kind == "reply" and self.tokens is None:
            with Journal() as journal:
                self.tokens = journal.usage(journal.find("last")).evaluated_tokens
            self.when_written(self)


def as_new_command(question, options):
    flags = ["--model", options.model, "--depth", options.depth, "--alone", question]
    began = time.time()
    with subprocess.Popen([sys.executable, __file__, *flags], stdout=subprocess.PIPE) as process:
        first_words, tokens = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGINT)  # The checks that follow are not timed.
    return first_words - began, tokens


def ask_alone(options):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    watch = Stopwatch(lambda watch: print(json.dumps([watch.first_words, watch.tokens]), flush=True))
    try:
        run(
            research, {"question": options.alone, "depth": options.depth}, model=options.model, listener=watch
        )
    except KeyboardInterrupt:
        return


async def as_chat(options):
    from smallfolk.cli.chat import Talk

    talk, measured = Talk({"docs": (), "depth": options.depth}, options.model), []
    try:
        await talk.open(ignore)
        for question in (OPENING, *(typed for typed, _, _ in LATER)):
            began = time.time()
            report = await talk.ask(question, watch := Stopwatch())
            measured.append((watch.first_words - began, watch.tokens))
            print(f"{question}\n  {report.answer}", file=sys.stderr)
    finally:
        await talk.close()
    return measured[1:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smol")
    parser.add_argument("--depth", default="normal")
    parser.add_argument("--alone", help=argparse.SUPPRESS)
    if (options := parser.parse_args()).alone:
        return ask_alone(options)
    from smallfolk.library import Library

    with tempfile.TemporaryDirectory() as home:
        os.environ["SMALLFOLK_HOME"] = home
        with Library() as library:
            library.add([MANUAL])
        in_chat = asyncio.run(as_chat(options))
        subprocess.run(
            [sys.executable, "-m", "smallfolk", "memory", "forget", "--all"], check=True, stdout=sys.stderr
        )
        alone = [as_new_command(question, options) for _, question, _ in LATER]
    print("| Question | Subject | Chat | New command | Ratio |\n|---|---|---|---|---|")
    for (typed, _, is_same), *pair in zip(LATER, in_chat, alone, strict=True):
        cells = " | ".join(f"{seconds:.1f} s, {tokens} tokens" for seconds, tokens in pair)
        print(f"| {typed} | {'same' if is_same else 'new'} | {cells} | {pair[0][0] / pair[1][0]:.2f} |")
    ratio = statistics.median(one[0] / other[0] for one, other in zip(in_chat, alone, strict=True))
    return print(f"\nMedian ratio on {options.model}: {ratio:.2f}")


if __name__ == "__main__":
    main()
