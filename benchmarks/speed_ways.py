"""The ways that `speed.py` sets beside a run: its calls through pydantic-ai, and the limit."""

import asyncio
import random
import time
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from harness import distinct_prefix_tokens, stock_server
from pydantic_ai import Agent, ModelRequest, ModelResponse, SystemPromptPart, TextPart, UserPromptPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from smallfolk.engine.launch import launch
from smallfolk.engine.scheduler import common


def waits_for(calls):
    """For each call, those that had ended when it was asked. All others could run beside it."""
    return [{n for n, other in enumerate(calls) if other.ended <= call.asked} for call in calls]


def is_one_chain(calls):
    return all(len(before) == n for n, before in enumerate(waits_for(calls)))


async def through_pydantic_ai(model, calls, *, concurrent):
    """The seconds that the calls take on a stock server, with its prompt cache, and the tokens it counted."""
    async with stock_server(model) as server:
        key = server._client.headers["Authorization"].split()[-1]
        provider = OpenAIProvider(base_url=str(server._client.base_url.join("/v1")), api_key=key)
        agent, tasks = Agent(OpenAIChatModel("stock", provider=provider)), []

        async def ask(call, before):
            if before:
                await asyncio.wait([tasks[n] for n in before])
            *earlier, last = call.request.messages
            extra = {"ignore_eos": True, "chat_template_kwargs": {"enable_thinking": False}}
            if opening := call.request.opening:  # pydantic-ai has no other way to begin a reply.
                extra["messages"] = [
                    *map(vars, call.request.messages),
                    {"role": "assistant", "content": opening},
                ]
            settings = {"max_tokens": call.generated, "temperature": 0.7, "extra_body": extra}
            history = [_message(message) for message in earlier]
            async with agent.iter(last.content, message_history=history, model_settings=settings) as run:
                # It stops at the reply, so that an empty one is not asked for again.
                async for node in run:
                    if Agent.is_call_tools_node(node):
                        break
            return node.model_response.usage

        began = time.perf_counter()
        order = waits_for(calls) if concurrent else [set(range(n)) for n in range(len(calls))]
        tasks += [asyncio.create_task(ask(call, before)) for call, before in zip(calls, order, strict=True)]
        usages = await asyncio.gather(*tasks)
        return SimpleNamespace(
            seconds=time.perf_counter() - began,
            prompt=sum(usage.input_tokens for usage in usages),
            generated=sum(usage.output_tokens for usage in usages),
        )


def _message(message):
    if message.role == "assistant":
        return ModelResponse([TextPart(message.content)])
    return ModelRequest([(SystemPromptPart if message.role == "system" else UserPromptPart)(message.content)])


async def echoed_tokens(model, calls):
    """Tokens of replies that come back in later prompts. A replay writes other words, and so misses them."""
    said = [await model.tokens(call.request.messages, call.request.opening + call.reply) for call in calls]

    def most(prompt, others):
        return max((common(prompt, other) for other in others), default=0)

    prompts = [call.prompt for call in calls]
    return sum(max(0, most(p, said[:n]) - most(p, prompts[:n])) for n, p in enumerate(prompts))


@dataclass
class Rates:
    """The engine at its best: short prompts and an empty cache."""

    prompt: float
    step_seconds: dict[int, float]
    """For so many replies at once, the time in which each gains a token."""

    @classmethod
    async def measure(cls, model):
        child, server = await launch(model.name, model.file.path, model.sizing)

        async def timings(slot, reads, writes):
            prompt = random.choices(range(100, 10_000), k=reads)
            body = {"prompt": prompt, "n_predict": writes, "ignore_eos": True, "id_slot": slot}
            return [chunk async for chunk in server.complete(body)][-1]["timings"]

        async def step(count):
            found = await asyncio.gather(*(timings(slot, 2, 21) for slot in range(count)))
            return min(one["predicted_ms"] for one in found) / 1000 / 20

        try:
            prompt = max([(await timings(0, 128, 1))["prompt_per_second"] for _ in range(2)])
            return cls(prompt, {count: await step(count) for count in (1, 2, 4, 8)})
        finally:
            child.stop()
            await server.close()

    def limit(self, calls):
        """Each distinct prefix token once, and each reply written in step with all that may run beside it."""
        left, before, seconds = {n: call.generated for n, call in enumerate(calls)}, waits_for(calls), 0.0
        while left:
            writing = [n for n in left if before[n].isdisjoint(left)][: max(self.step_seconds)]
            tokens = min(left[n] for n in writing)
            seconds += tokens * np.interp(len(writing), *zip(*self.step_seconds.items(), strict=True))
            left = {n: rest for n, count in left.items() if (rest := count - tokens * (n in writing)) > 0}
        return distinct_prefix_tokens(calls) / self.prompt + float(seconds)
