"""The time and memory of one question on a CSV file, by its number of rows, once it is indexed.

python benchmarks/table_scale.py FOLDER --model smol3-3b
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path

import psutil

from smallfolk.library import Library
from smallfolk.models.files import models_folder

QUESTION = "What did I spend on groceries in February 2024?"
CATEGORIES = ["groceries", "rent", "travel", "books", "fuel", "gifts"]


def write_table(path, size):
    """Gives the right answer, in cents."""
    chance, right = random.Random(size), 0
    with path.open("w", encoding="utf-8") as file:
        print("date,payee,category,amount", file=file)
        for _ in range(size):
            day = date(2024, 1, 1) + timedelta(chance.randrange(366))
            category, cents = chance.choice(CATEGORIES), chance.randrange(100, 20_000)
            print(f"{day:%d/%m/%Y},Shop {chance.randrange(900)},{category},{cents / 100:.2f}", file=file)
            right += cents * (day.month == 2 and category == "groceries")
    return right


def ask(path, model):
    """The result, the seconds, and the most memory of the command's own process. The engine has another."""
    command = [sys.executable, "-m", "smallfolk", "research", QUESTION, "--docs", path, "--model", model]
    output, started, most = path.with_suffix(".json"), time.monotonic(), 0
    with output.open("w") as file:
        process = psutil.Popen([*command, "--json"], stdout=file, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            most = max(most, process.memory_info().rss)
            time.sleep(0.05)
    return json.loads(output.read_text("utf-8"))["result"], time.monotonic() - started, most


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="smol3-3b")
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 500_000])
    parser.add_argument("--index-only", action="store_true")
    options = parser.parse_args()
    os.environ |= {
        "SMALLFOLK_MODELS_DIR": str(models_folder()),
        "SMALLFOLK_HOME": str(options.folder / "home"),
    }
    for size in options.rows:
        path = options.folder / str(size) / "spending.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        right = write_table(path.with_suffix(".new"), size)
        if not path.exists():
            path.with_suffix(".new").rename(path)
        started = time.monotonic()
        with Library.of([path]) as library:
            library.update(embed_at_most=None)
        print(f"{size:,} rows: indexed in {time.monotonic() - started:.0f} s", flush=True)
        if not options.index_only:
            result, seconds, memory = ask(path, options.model)
            print(f"  {seconds:.0f} s, {memory / 1e6:.0f} MB; {right / 100:.2f} is right: {result['answer']}")


if __name__ == "__main__":
    main()
