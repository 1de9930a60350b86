"""Many viewers of one long run: whether any loses an event, and how fast Chromium opens it afterwards."""

import argparse
import asyncio
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile

import httpx
from playwright.sync_api import sync_playwright

from smallfolk import workflow
from smallfolk.runs import emit

OFFLINE = "--disable-quic --disable-background-networking --disable-component-update --disable-sync"
# Timed in the page, from the start of its navigation: Playwright's own waiting looks only twice a second.
UNTIL_PAINTED = """last => new Promise(painted => {
    const look = () => document.querySelector(`[data-number="${last}"]`)
        ? setTimeout(() => painted(performance.now())) : requestAnimationFrame(look);
    requestAnimationFrame(look);
})"""


def line(number):
    return f"Line {number}. " + "The harbour is quiet, and the ferry is late again. " * 4


@workflow
async def chatter(events: int) -> int:
    for number in range(1, events + 1):
        await emit("message", line(number), agent=f"agent {number % 8}", recipients=[f"agent {number % 7}"])
        await asyncio.sleep(0)
    return events


async def view(api, run_id, chance):
    """Watch to the end. With `chance`, hang up now and then, as a phone does. Returns (texts, hang-ups)."""
    texts, last, drops = [], "0", 0
    while True:
        patience = chance.randint(200, 3000) if chance else -1
        async with api.stream("GET", f"/runs/{run_id}/events", headers={"last-event-id": last}) as stream:
            before = ""
            async for text in stream.raise_for_status().aiter_lines():
                if text == "event: end":
                    return texts, drops
                if before.startswith("id: "):
                    texts.append(json.loads(text.removeprefix("data: "))["text"])
                    last = before.removeprefix("id: ")
                    if (patience := patience - 1) == 0:
                        break
                before = text
        drops += 1
        await asyncio.sleep(chance.random())


async def watch(root, token, events, viewers):
    headers, limits = {"authorization": f"Bearer {token}"}, httpx.Limits(max_connections=None)
    options = {"headers": headers, "limits": limits, "timeout": None, "trust_env": False}
    async with httpx.AsyncClient(base_url=f"{root}/api", **options) as api:
        start = {"workflow": "chatter", "arguments": {"events": events}, "model": "scripted"}
        run_id = (await api.post("/runs", json=start)).json()["run_id"]
        seen = await asyncio.gather(*(view(api, run_id, n % 2 and random.Random(n)) for n in range(viewers)))
        seconds = (await api.get(f"/runs/{run_id}")).json()["usage"]["seconds"]
    wanted = [line(number) for number in range(1, events + 1)]
    whole, drops = sum(texts == wanted for texts, _ in seen), sum(drops for _, drops in seen)
    print(f"{events:,} events in {seconds:.1f} s, with {drops} reconnections:", end=" ")
    print(f"{whole} of {viewers} viewers got each once, in order", flush=True)
    return run_id


def opening(browser, address, events):
    """Seconds from a cold start of the page until the last event is painted."""
    with browser.new_context(viewport={"width": 390, "height": 844}) as context:
        page = context.new_page()
        page.goto(address, wait_until="commit")
        return page.evaluate(UNTIL_PAINTED, events) / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--viewers", type=int, default=50)
    given = parser.parse_args()
    command = [sys.executable, "-m", "smallfolk", "serve", __file__, "--port", "0", "--no-browser"]
    with tempfile.TemporaryDirectory() as home:
        server = subprocess.Popen(command, env=os.environ | {"SMALLFOLK_HOME": home}, stdout=subprocess.PIPE)
        try:
            link = next(text for text in server.stdout if b"token=" in text).decode().strip()
            runs = {
                events: asyncio.run(watch(*link.split("/?token="), events, given.viewers))
                for events in (100, given.events)
            }
            with sync_playwright() as playwright:
                flags = ["--disable-gpu", *OFFLINE.split()]
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
                for events, run_id in runs.items():
                    times = [opening(browser, f"{link}#/run/{run_id}", events) for _ in range(3)]
                    print(
                        f"{events:,} events open in {statistics.median(times):.2f} s (worst {max(times):.2f})"
                    )
        finally:
            server.terminate()
            server.wait()


if __name__ == "__main__":
    main()
