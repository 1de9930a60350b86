"""Score `research` on question sets, beside one plain call. docs/research.md describes the data.

Results are kept in the work folder, so a stopped benchmark goes on where it was.
"""

import argparse
import asyncio
import json
import os
import random
import re
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from statistics import mean

from research_models import gold_model, inventing_model

from smallfolk import Agent, arun, step, workflow
from smallfolk.engine.pool import ModelPool
from smallfolk.library import Library, rerank, searched_text
from smallfolk.library.memory import WITHHELD
from smallfolk.models.files import models_folder
from smallfolk.text import sentences, words
from smallfolk.workflows.research import research

SCRIPTED = {"gold": gold_model, "inventing": inventing_model}
PLAIN_CHARACTERS = 3600
PLAIN = (
    "Answer the question from the numbered passages, directly and briefly, and cite them like [1]. "
    "Say so if they contradict the question. If they lack the answer, reply only: Not in the documents."
)


@step
def best_passages(question: str, docs: list[Path]) -> list[str]:
    with Library.of(docs) as library:
        library.update()
        texts = [searched_text(hit.passage) for hit in library.search(question, 20)]
    chosen = []
    for _, text in sorted(zip(rerank(question, texts), texts, strict=True), reverse=True):
        if not chosen or sum(map(len, [*chosen, text])) <= PLAIN_CHARACTERS:
            chosen.append(text)
    return chosen


@workflow
async def plain_call(question: str, docs: list[Path]) -> dict[str, object]:
    """The baseline: one call, given the best passages."""
    text = "\n\n".join(f"[{n}] {text}" for n, text in enumerate(await best_passages(question, docs), 1))
    answer = await Agent("reader", PLAIN, temperature=0, max_tokens=160).ask(
        f"{text}\n\nQuestion: {question}"
    )
    is_answered = "not in the documents" not in answer.casefold()
    return {"answered": is_answered, "answer": answer, "sure": False, "claims": []}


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


def folder_questions(folder):
    """Those on a folder of documents. Questions on a whole table or on every document are a set apart."""
    for row in read_lines(folder / "questions.jsonl"):
        name = "wholes" if row["kind"] in ("spreadsheet", "across") else "folder"
        yield row | {"set": name, "docs": str(folder.resolve() / "docs")}


def chosen(rows, name, count):
    """A fixed sample of a set, in which each kind keeps its share."""
    kinds = defaultdict(list)
    for row in rows:
        if row["set"] == name:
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
    answer = re.sub(r" ?\[[\d?]+\]", "", result["answer"])
    is_answerable = row["kind"] not in ("near-miss", "unanswerable")
    if not (is_answerable and result["answered"]):
        return is_answerable == result["answered"]
    if "gold" in row:
        return len(answer.split()) <= 180 and all(
            any(re.search(rf"(?<!\w){re.escape(gold)}", answer.casefold()) for gold in group)
            for group in row["gold"]
        )
    if row["set"] == "as-typed":
        quotes = [claim["quote"] for claim in result["claims"][:3]]
        return any(holds(quote, gold) or holds(gold, quote) for quote in quotes for gold in row["evidence"])
    if row["set"] == "follow-ups":
        return any(claim["source"].endswith(tuple(row["sources"])) for claim in result["claims"][:1])
    if row["set"] in ("two-step", "tables"):
        answer = sentences(answer)[0]
    if len(answer.split()) > (30 if row["set"] in ("two-step", "tables") else 60):
        return False
    if row["kind"] == "yes-no":
        return words(answer)[:1] == row["answers"]
    if row["kind"] == "arithmetic":
        gold = abs(float(row["answers"][0]))
        numbers = re.findall(r"\d+(?:\.\d+)?", answer.replace(",", ""))
        return any(abs(float(number) - gold) <= 0.005 * gold for number in numbers)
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
    return {"row": row, "result": result, "usage": asdict(run.usage)}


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
        f"{len(sure)} sure, of which {sum(one in right for one in sure)} right; a question: "
        + ", ".join(
            f"{mean(u[key] for u in usages):.0f} {key}"
            for key in ("evaluated_tokens", "generated_tokens", "seconds")
        )
    )


async def main(options):
    documents = options.work / "documents"
    for document in read_lines(options.data / "documents.jsonl"):
        write(documents / document["path"], document["text"])
    rows = read_lines(options.data / "questions.jsonl")
    rows += read_lines(Path(__file__).with_name("everyday_questions.jsonl"))
    rows += folder_questions(options.folder) if options.folder else []
    rows += squad_questions(options.xquad, documents) if options.xquad else []
    file = options.work / f"{options.name}.jsonl"
    done = read_lines(file)
    WITHHELD.set(True)  # Or one question would help the next.
    turns = asyncio.Semaphore(options.at_once)

    async def record(row, pool):
        if known := next((one for one in done if one["row"] == row), None):
            return known
        async with turns:
            script = SCRIPTED.get(options.model)
            model = script(row) if script else await pool.get(options.model)
            new = await ask(row, model, options)
        with file.open("a", encoding="utf-8") as lines:
            print(json.dumps(new), file=lines)
        return new

    async with ModelPool() as pool:
        for wanted in options.sets or dict.fromkeys(row["set"] for row in rows):
            name, _, count = wanted.partition(":")
            asked = chosen(rows, name, int(count) if count else None)
            print(summary(name, await asyncio.gather(*(record(row, pool) for row in asked))), flush=True)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="A folder with questions.jsonl and documents.jsonl.")
    parser.add_argument("work", type=Path, help="A folder for the documents and results.")
    parser.add_argument("name", help="Names this measurement. One of the same name is continued.")
    parser.add_argument("--model", default="smol3-3b", help="A model, or `gold` or `inventing`.")
    parser.add_argument("--xquad", type=Path, help="A file in SQuAD's format, which adds two sets.")
    parser.add_argument("--sets", nargs="+", metavar="SET[:COUNT]", help="Default: all of every set.")
    parser.add_argument("--folder", type=Path, help="Holds docs/ and questions.jsonl, which add a set.")
    parser.add_argument("--depth", default="normal")
    parser.add_argument("--plain", action="store_true", help="Measure the plain call instead.")
    parser.add_argument("--at-once", type=int, default=1, help="More is faster, but spoils the times.")
    options = parser.parse_args()
    os.environ |= {"SMALLFOLK_MODELS_DIR": str(models_folder()), "SMALLFOLK_HOME": str(options.work / "home")}
    return options


if __name__ == "__main__":
    asyncio.run(main(parse_arguments()))
