"""`research --depth quick` on XQuAD (github.com/google-deepmind/xquad), as a folder of files."""

import argparse
import asyncio
import json
import os
import random
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import mean

from smallfolk import Agent, arun, workflow
from smallfolk.engine.pool import ModelPool
from smallfolk.library import Library
from smallfolk.library.checking.small import ENTAILMENT, RANKER, READER
from smallfolk.library.checking.wording import terms
from smallfolk.models.files import models_folder
from smallfolk.store import open_store
from smallfolk.text.sentences import sentences
from smallfolk.workflows.research import research

WAYS = ("research", "article-removed", "paragraph-removed", "one-agent", "best-sentence")


@workflow
async def one_agent(question: str, passage: str) -> str:
    agent = Agent("reader", "Answer the question from the text, briefly.", temperature=0, max_tokens=40)
    return await agent.ask(f"{passage}\n\nQuestion: {question}")


def questions(articles, half, count):
    """Thresholds were tuned on the articles at even places."""
    found = [
        (number, paragraph["context"], asked["question"], asked["answers"][0]["text"])
        for number, article in enumerate(articles)
        if half in ("all", ("tuning", "held-out")[number % 2])
        for paragraph in article["paragraphs"]
        for asked in paragraph["qas"]
    ]
    return sorted(random.Random(0).sample(found, min(count, len(found))))


def lay_out(folder, articles, without):
    """Only files that differ are written, so the index follows as it would for a user."""
    for number, article in enumerate(articles):
        kept = [p["context"] for p in article["paragraphs"] if without not in (number, p["context"])]
        path, text = folder / f"{article['title'].replace('/', ' ')}.txt", "\n\n".join(kept)
        if not kept:
            path.unlink(missing_ok=True)
        elif not path.exists() or path.read_text("utf-8") != text:
            path.write_text(text, "utf-8")


def small_tokens():
    return sum(model.encoder.tokens_read for model in (ENTAILMENT, RANKER, READER) if model.encoder)


async def ask(way, question, folder, options):
    """The answer, the language model's tokens, and whether each quote is in its file."""
    if way in ("one-agent", "best-sentence"):
        with Library.of([folder]) as library:
            library.update()
            passage = "".join(hit.passage.text for hit in library.search(question, 1))
        if way == "best-sentence":
            return max(sentences(passage), key=lambda s: len(terms(s) & terms(question)), default=""), 0, []
        run = await arun(one_agent, {"question": question, "passage": passage}, **options)
        return run.result, run.usage.evaluated_tokens + run.usage.generated_tokens, []
    with closing(open_store()) as db:
        db.execute("DELETE FROM memories")  # Or one question would help the next.
    run = await arun(research, {"question": question, "docs": [folder], "depth": "quick"}, **options)
    quotes = [claim.quote in Path(claim.source).read_text("utf-8") for claim in run.result.claims]
    answer = run.result.answer if run.result.answered else ""
    return answer, run.usage.evaluated_tokens + run.usage.generated_tokens, quotes


async def main(options, folder):
    articles = json.loads(options.data.read_text("utf-8"))["data"]
    async with ModelPool() as pool:
        for way in options.ways:
            found, quotes = defaultdict(list), []
            for number, paragraph, question, gold in questions(articles, options.half, options.questions):
                lay_out(
                    folder, articles, {"article-removed": number, "paragraph-removed": paragraph}.get(way)
                )
                before = small_tokens()
                answer, tokens, present = await ask(
                    way, question, folder, {"model": options.model, "models": pool}
                )
                quotes += present
                found["right"].append(gold.casefold() in answer.casefold())
                found["declined"].append(not answer)
                found["words"] += [len(answer.split())] if answer else []
                found["tokens"].append(tokens)
                found["small"].append(small_tokens() - before)
                if options.verbose and found["right"][-1] != ("removed" not in way):
                    print(f"  {question} | {gold} | {answer}", flush=True)
            print(
                f"{way}: {len(found['right'])} questions; gold in answer {mean(found['right']):.1%}; "
                f"declined {mean(found['declined']):.1%}; {mean(found['words'] or [0]):.1f} words an answer; "
                f"tokens a question: language model {mean(found['tokens']):.0f}, "
                f"small models {mean(found['small']):.0f}; "
                f"{sum(quotes)} of {len(quotes)} quotes in their files",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="A .json file in SQuAD's format.")
    parser.add_argument("--model", default="smol")
    parser.add_argument("--half", choices=("tuning", "held-out", "all"), default="held-out")
    parser.add_argument("--questions", type=int, default=1000)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--verbose", action="store_true", help="Print each miss.")
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"SMALLFOLK_MODELS_DIR": str(models_folder()), "SMALLFOLK_HOME": home}
        (docs := Path(home, "articles")).mkdir()
        asyncio.run(main(parser.parse_args(), docs))
