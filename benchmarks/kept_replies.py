"""A model whose replies are kept in a file, so that a stopped benchmark goes on where it was."""

import json
from collections import Counter
from dataclasses import asdict

from smallfolk.models.protocol import Reply, Usage
from smallfolk.runs.scope import digest


class Replies:
    def __init__(self, model, path):
        self.model, self.path = model, path
        self.kept = dict(map(json.loads, path.read_text().splitlines() if path and path.exists() else []))

    async def get(self, key, request, on_text):
        if key not in self.kept:
            self.kept[key] = asdict(await self.model.generate(request, on_text))
            if self.path:
                with self.path.open("a") as file:
                    print(json.dumps([key, self.kept[key]]), file=file)
        return Reply(**{**self.kept[key], "usage": Usage(**self.kept[key]["usage"])})


class Sampler:
    """The model as one trial sees it. All trials get the same first, second... reply to one request."""

    def __init__(self, replies):
        self.replies, self.asked = replies, Counter()

    def __getattr__(self, name):
        return getattr(self.replies.model, name)

    async def generate(self, request, on_text):
        asked = digest(self.name, request.messages, request.opening, request.max_tokens, request.temperature)
        self.asked[asked] += 1
        number = self.asked[asked] if request.temperature else 1
        return await self.replies.get(f"{asked} {number}", request, on_text)
