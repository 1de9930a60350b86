"""Score `research` on question sets, beside one plain call. docs/research.md describes the data.

Replies and results are kept in the work folder, so a stopped benchmark goes on where it was. Each result
holds the answer's signals, so that thresholds can be tried again with no model.
"""

import argparse
import asyncio
import hashlib
import json
import os
import random
import re
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from statistics import mean

from research_models import gold_model, inventing_model

from smallfolk import Agent, arun, workflow
from smallfolk.engine.pool import ModelPool
from smallfolk.engine.scheduler import common_length
from smallfolk.library import Library, searched_text
from smallfolk.library.memory import WITHHELD
from smallfolk.models.files import models_folder
from smallfolk.models.protocol import Message, Reply, Usage
from smallfolk.text import words
from smallfolk.workflows.research import research

EVERYDAY = Path(__file__).with_name("everyday_questions.jsonl")
"""Model-written and model-labelled. Put the documents that docs/research.md names in WORK/documents."""
SCRIPTED = {"gold": gold_model, "inventing": inventing_model}


class CachedModel:
    """Keeps a model's replies on disk, by request."""

    def __init__(self, model, folder):
        self.model, self.folder = model, folder
        self.prompts, self.tokens_alone = defaultdict(list), defaultdict(int)
        """By run: its prompts, and the tokens that it would cost as the first run of a process."""

    def __getattr__(self, name):
        return getattr(self.model, name)

    async def generate(self, request, on_text):
        asked = (self.model.name, request.messages, request.opening, request.options, request.schema)
        file = self.folder / hashlib.sha256(repr(asked).encode()).hexdigest()[:32]
        if not file.exists():
            file.write_text(json.dumps(asdict(await self.model.generate(request, on_text))))
        stored = json.loads(file.read_text())
        usage = Usage(**stored["usage"])
        unread = usage.prompt_tokens - await self.shared_tokens(request)
        self.tokens_alone[request.run_id] += max(0, unread) + usage.generated_tokens
        return Reply(**stored | {"usage": usage})

    async def shared_tokens(self, request):
        """How many of its first tokens an earlier prompt of its run had, to within the template's few."""
        earlier, (*head, last) = self.prompts[request.run_id], request.messages
        lengths = [common_length(one[-1].content, last.content) for one in earlier if [*one[:-1]] == head]
        earlier.append(request.messages)
        return (
            await self.model.count((*head, Message("user", last.content[: max(lengths)]))) if lengths else 0
        )


@workflow
async def plain_call(question: str, docs: list[Path]) -> dict[str, object]:
    """The baseline: one call, given the three best passages."""
    with Library.of(docs) as library:
        library.update()
        text = "\n\n".join(searched_text(hit.passage) for hit in library.search(question, 3))
    agent = Agent(
        "reader", "Answer the question from the text, in a few words.", temperature=0, max_tokens=60
    )
    answer = await agent.ask(f"{text}\n\nQuestion: {question}")
    return {"answered": True, "answer": answer, "sure": False, "claims": []}


def write(path, text):
    """An unchanged file is left alone, so that its index stays."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text("utf-8") != text:
        path.write_text(text, "utf-8")


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []


def squad_questions(file, folder):
    """Two sets from a file in SQuAD's format. In `paragraph-removed`, the answer's paragraph is gone."""
    for number, article in enumerate(json.loads(file.read_text("utf-8"))["data"]):
        path = f"xquad/{article['title'].replace('/', ' ')}.txt"
        paragraphs = [paragraph["context"] for paragraph in article["paragraphs"]]
        write(folder / path, "\n\n".join(paragraphs))
        for place, paragraph in enumerate(article["paragraphs"]):
            # What is left of the article holds the near misses.
            rest = f"removed/{number}-{place}/{Path(path).name}"
            write(folder / rest, "\n\n".join(paragraphs[:place] + paragraphs[place + 1 :]))
            for asked in paragraph["qas"]:
                row = {
                    "question": asked["question"],
                    "answers": [asked["answers"][0]["text"]],
                    "sources": [path],
                }
                yield row | {"set": "xquad", "kind": "answered", "docs": "xquad"}
                yield row | {"set": "paragraph-removed", "kind": "near-miss", "docs": rest}


def chosen(rows, name, half, count):
    """Prompts and thresholds were tuned on the rows at even places, or marked so. Kinds keep their shares."""
    kinds = defaultdict(list)
    for place, row in enumerate(row for row in rows if row["set"] == name):
        if half in ("all", row.get("half", "held-out" if place % 2 else "tuning")):
            kinds[row["kind"]].append(row)
    spread = []
    for kind in kinds.values():
        random.Random(0).shuffle(kind)
        spread += [((place + 0.5) / len(kind), row) for place, row in enumerate(kind)]
    return [row for _, row in sorted(spread, key=lambda pair: pair[0])][:count]


def holds(text, gold):
    said, wanted = (" ".join(w for w in words(one) if w not in ("a", "an", "the")) for one in (text, gold))
    return f" {wanted} " in f" {said} " if gold.isascii() else wanted in said


def is_right(row, result):
    answer, quotes = result["answer"], [claim["quote"] for claim in result["claims"]]
    if row["kind"] == "near-miss" or not result["answered"]:
        return row["kind"] == "near-miss" and not result["answered"]
    if row["set"] == "as-typed":
        return any(
            holds(quote, gold) or holds(gold, quote) for quote in quotes[:3] for gold in row["evidence"]
        )
    if row["set"] == "follow-ups":
        return any(claim["source"].endswith(tuple(row["sources"])) for claim in result["claims"][:1])
    if len(answer.split()) > (60 if row["set"] in ("languages", "xquad") else 30):
        return False
    if row["kind"] == "yes-no":
        return words(answer)[:1] == row["answers"]
    if (row["set"], row["kind"]) == ("everyday", "comparison"):  # A sentence may name both things.
        answer = " ".join(answer.split()[:4])
    if row["kind"] == "arithmetic":
        gold = abs(float(row["answers"][0]))
        numbers = re.findall(r"\d+(?:\.\d+)?", answer.replace(",", ""))
        return any(abs(float(number) - gold) <= 0.005 * gold for number in numbers)
    if row["set"] == "tables" and any(
        "|" in claim["quote"] and claim["text"] == answer for claim in result["claims"]
    ):
        return False  # A whole row.
    return (all if row["kind"] == "list" else any)(holds(answer, gold) for gold in row["answers"])


async def ask(row, model, options):
    arguments = {"docs": [options.work / "documents" / row["docs"]]}
    if options.plain:
        run = await arun(plain_call, arguments | {"question": row["question"]}, model=model)
        result = run.result
    else:
        for question in [*row.get("earlier", []), row["question"]]:
            arguments |= {"question": question, "depth": options.depth}
            run = await arun(research, arguments, model=model, seed=0)
            arguments = {"follow_up": run.id}
        result = run.result.model_dump(mode="json")
    alone = getattr(model, "tokens_alone", {}).get(run.id, 0)
    return {"row": row, "result": result, "usage": asdict(run.usage) | {"alone": alone}}


def summary(name, records):
    right = [one for one in records if is_right(one["row"], one["result"])]
    sure = [one for one in records if one["result"]["sure"]]
    kinds = defaultdict(list)
    for one in records:
        kinds[one["row"]["kind"]].append(one in right)
    usages = [one["usage"] for one in records]
    return (
        f"{name}: {len(right)} of {len(records)} right ({len(right) / len(records):.0%}); "
        + "".join(f"{kind} {sum(marks)}/{len(marks)}; " for kind, marks in kinds.items())
        + f"{sum(not one['result']['answered'] for one in records)} declined; "
        f"{len(sure)} sure, of which {sum(one in right for one in sure)} right; tokens a question: "
        f"{mean(u['evaluated_tokens'] + u['generated_tokens'] for u in usages):.0f}, or in a new process "
        f"{mean(u['alone'] for u in usages):.0f}"
    )


async def main(options):
    documents = options.work / "documents"
    for document in read_lines(options.data / "documents.jsonl"):
        write(documents / document["path"], document["text"])
    rows = read_lines(options.data / "questions.jsonl") + read_lines(EVERYDAY)
    rows += squad_questions(options.xquad, documents) if options.xquad else []
    (replies := options.work / "replies").mkdir(exist_ok=True)
    file = options.work / f"{options.name}.jsonl"
    done = read_lines(file)
    WITHHELD.set(True)  # Or one question would help the next.
    turns = asyncio.Semaphore(options.at_once)

    async def record(row, pool):
        if known := next((one for one in done if one["row"] == row), None):
            return known
        async with turns:
            script = SCRIPTED.get(options.model)
            model = script(row) if script else CachedModel(await pool.get(options.model), replies)
            new = await ask(row, model, options)
        with file.open("a", encoding="utf-8") as lines:
            print(json.dumps(new), file=lines)
        return new

    async with ModelPool() as pool:
        for wanted in options.sets or dict.fromkeys(row["set"] for row in rows):
            name, _, count = wanted.partition(":")
            asked = chosen(rows, name, options.half, int(count) if count else None)
            print(summary(name, await asyncio.gather(*(record(row, pool) for row in asked))), flush=True)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="A folder with questions.jsonl and documents.jsonl.")
    parser.add_argument("work", type=Path, help="A folder for the documents, replies and results.")
    parser.add_argument("name", help="Names this measurement. One of the same name is continued.")
    parser.add_argument("--model", default="smol-1.7b", help="A model, or `gold` or `inventing`.")
    parser.add_argument("--xquad", type=Path, help="A file in SQuAD's format, which adds two sets.")
    parser.add_argument("--sets", nargs="+", metavar="SET[:COUNT]", help="Default: all of every set.")
    parser.add_argument("--half", choices=("tuning", "held-out", "all"), default="held-out")
    parser.add_argument("--depth", default="normal")
    parser.add_argument("--plain", action="store_true", help="Measure the plain call instead.")
    parser.add_argument("--at-once", type=int, default=4)
    options = parser.parse_args()
    os.environ |= {"SMALLFOLK_MODELS_DIR": str(models_folder()), "SMALLFOLK_HOME": str(options.work / "home")}
    return options


if __name__ == "__main__":
    asyncio.run(main(parse_arguments()))
