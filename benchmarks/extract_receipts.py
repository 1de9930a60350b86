"""How many cells `extract` fills rightly, and its speed against one plain call for each field.

python benchmarks/extract_receipts.py RECEIPTS.jsonl FOLDER --skip 50 --count 10
python benchmarks/extract_receipts.py RECEIPTS.jsonl FOLDER --model smol --count 4 --speed

Each line of RECEIPTS has a name, a text, and the right company, date and total. Run it again to resume.
"""

import argparse
import asyncio
import json
import os
import statistics
import time
from pathlib import Path
from types import SimpleNamespace

from speed_engines import Engines

from smallfolk import arun, resume, run
from smallfolk.engine.pool import ModelPool
from smallfolk.models.protocol import Message, Request
from smallfolk.text import words
from smallfolk.workflows.extract import extract

PRESENT = [
    "company: the name of the business that issued the receipt",
    "date (date): the date of the purchase",
    "total (number): the total paid",
]
ABSENT = ["passport: the customer's passport number", "expiry (date): the date when the contract expires"]


def slug(name):
    return "-".join(words(name))


def is_right(name, value, receipt):
    if name == "company":  # A registration number after the name, or "SDN BHD" left off, is the same firm.
        ours, theirs = "".join(words(value or "")), "".join(words(receipt[name]))
        return bool(ours) and (theirs in ours or (ours in theirs and len(ours) >= 0.6 * len(theirs)))
    return value == (float(receipt[name]) if name == "total" else receipt[name])


def accuracy(receipts, arguments, options):
    started = options.folder / f"{slug(options.model)}-{options.skip}-{options.count}.run"

    def listen(event):
        if event.kind == "started":
            started.write_text(event.data["run_id"])
        if event.kind == "row":
            print(event.text, [cell["value"] for cell in event.data["row"]["cells"].values()], flush=True)

    arguments |= {"field": PRESENT + ABSENT}
    if started.exists():
        finished = resume(started.read_text(), listener=listen)
    else:
        finished = run(extract, arguments, model=options.model, listener=listen)
    rows = list(zip(finished.result.rows, receipts, strict=True))
    sure = []
    for name in ("company", "date", "total"):
        marks = [(row.cells[name], is_right(name, row.cells[name].value, receipt)) for row, receipt in rows]
        empty = sum(cell.value is None for cell, _ in marks)
        print(f"{name}: {sum(right for _, right in marks)} of {len(rows)} right, {empty} empty")
        sure += [right for cell, right in marks if cell.sure]
    for name in ("passport", "expiry"):
        print(f"{name}: {sum(row.cells[name].value is not None for row, _ in rows)} of {len(rows)} filled")
    print(f"sure: {sum(sure)} of {len(sure)} right\n{finished.usage}")


async def speed(receipts, arguments, options):
    def call(receipt, field):
        prompt = f"{receipt['text']}\n\nGive only this value from the receipt. {field}"
        return SimpleNamespace(request=Request((Message("user", prompt),), max_tokens=30, temperature=0))

    async def ours():
        async with ModelPool() as pool:
            model = await pool.get(options.model)
            await model.generate(Request((Message("user", "Hi."),), max_tokens=2), lambda _: None)
            began = time.perf_counter()
            await arun(extract, arguments | {"field": PRESENT}, model=model)
            return time.perf_counter() - began

    async def stock(slots):
        calls = [call(receipt, field) for receipt in receipts for field in PRESENT]
        async with Engines(options.model) as engines, engines.fresh(f"stock-{slots}") as send:
            began = time.perf_counter()
            for start in range(0, len(calls), slots):
                await asyncio.gather(*map(send, calls[start : start + slots]))
            return time.perf_counter() - began

    passes = [(await ours(), await stock(1), await stock(len(PRESENT))) for _ in range(3)]
    for place, name in ((1, "one call at a time"), (2, "a document's calls at once")):
        ratios = [each[place] / each[0] for each in passes]
        print(f"Against {name}: {statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("receipts", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="smol3-3b")
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    lines = options.receipts.read_text("utf-8").splitlines()[options.skip :][: options.count]
    receipts = [json.loads(line) for line in lines]
    options.folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("SMALLFOLK_HOME", str(options.folder / "home"))
    paths = [options.folder / receipt["name"] for receipt in receipts]
    for path, receipt in zip(paths, receipts, strict=True):
        path.write_text(receipt["text"], "utf-8")
    if options.speed:
        asyncio.run(speed(receipts, {"paths": paths}, options))
    else:
        accuracy(receipts, {"paths": paths}, options)


if __name__ == "__main__":
    main()
