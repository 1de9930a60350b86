"""A digest of saved news pages, served on the loopback interface: python benchmarks/digest_articles.py FOLDER

FOLDER holds pages as NAME.html.gz, as in scrapinghub/article-extraction-benchmark.
"""

import argparse
import asyncio
import gzip
import time
from collections import Counter
from pathlib import Path

from harness import Recorder, distinct_prefix_tokens, peak_memory, warm
from news_site import news_site

from smallfolk import arun
from smallfolk.engine.pool import ModelPool
from smallfolk.workflows.digest import digest


async def measure(arguments, name):
    events = []
    async with ModelPool() as pool:
        model = await pool.get(name)
        await warm(model)
        recorder, cpu = Recorder(model), time.process_time()
        with peak_memory() as peak:
            run = await arun(digest, arguments, model=recorder, listener=events.append, seed=0)
        cpu = time.process_time() - cpu
    claims = [claim for story in run.result.stories for claim in story.claims]
    print(run.result.to_markdown(), end="\n\n")
    print(f"run {run.id}: {run.usage.seconds:.0f} s, own CPU {cpu:.1f} s, peak {peak.bytes / 1e9:.2f} GB")
    print(
        f"evaluated {run.usage.evaluated_tokens} tokens of at least {distinct_prefix_tokens(recorder.calls)}"
    )
    print(f"shown: {len(claims)} sentences, {sum(claim.is_quote for claim in claims)} of them quotes")
    print("the check:", dict(Counter(event.data["outcome"] for event in events if event.kind == "check")))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stories", type=int, default=16)
    parser.add_argument("--interests", default="space, cars, no sports")
    parser.add_argument("--model", default="smol")
    options = parser.parse_args()
    pages = [gzip.decompress(page.read_bytes()) for page in sorted(options.folder.glob("*.html.gz"))]
    with news_site(pages) as site:
        asyncio.run(
            measure({"stories": options.stories, "interests": options.interests, **site}, options.model)
        )


if __name__ == "__main__":
    main()
