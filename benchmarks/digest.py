"""A digest of saved web pages, to read, and how many of its sentences are the model's own.

python benchmarks/digest.py FOLDER_OF_HTML_GZ --replies replies.jsonl
"""

import argparse
import asyncio
import gzip
from pathlib import Path

from kept_replies import Replies, Sampler
from news_site import news_site

from smallfolk import arun
from smallfolk.engine.pool import ModelPool
from smallfolk.workflows.digest import digest


async def main(options):
    files = sorted(options.folder.glob("*.html.gz"))[options.skip :][: options.count]
    events = []
    with news_site([gzip.decompress(file.read_bytes()) for file in files]) as arguments:
        async with ModelPool() as pool:
            model = Sampler(Replies(await pool.get(options.model), options.replies))
            arguments["stories"] = len(files)
            run = await arun(digest, arguments, model=model, models=pool, listener=events.append, seed=1)
    print(run.result.to_markdown(), *(event.text for event in events if event.kind == "check"), sep="\n\n")
    claims = [claim for story in run.result.stories for claim in story.claims]
    print(f"\n{sum(not claim.is_quote for claim in claims)} of {len(claims)} sentences are the model's own.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="smol3-3b")
    parser.add_argument("--replies", type=Path, help="keeps the model's replies for reruns")
    parser.add_argument("--count", type=int, default=16)
    parser.add_argument("--skip", type=int, default=0)
    asyncio.run(main(parser.parse_args()))
