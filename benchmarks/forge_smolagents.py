"""smolagents' side of forge.py, which starts it with a Python that has `smolagents[openai]` installed."""

import json
import sys

from smolagents import ActionStep, CodeAgent, OpenAIModel, Tool

job = json.loads(sys.stdin.readline())
replies, called = [], []


def served(**settings):
    key = job["headers"]["Authorization"].removeprefix("Bearer ")
    address = job["url"].rstrip("/") + "/v1"
    return OpenAIModel("local", address, key, client_kwargs={"timeout": 3600}, seed=1, **settings)


def counted(reply):
    replies.append(reply.raw.model_dump())
    return reply


class Persona(Tool):
    """As tools, the agents take less of CodeAgent's prompt than as managed agents."""

    inputs = {"request": {"type": "string", "description": "what to do"}}  # noqa: RUF012
    output_type = "string"

    def __init__(self, agent):
        self.name, self.description, self.instructions = (
            agent[key] for key in ("name", "description", "instructions")
        )
        self.model = served(max_tokens=job["agent_tokens"], temperature=agent["temp"])
        super().__init__()

    def forward(self, request):
        called.append(self.name)
        messages = [{"role": "system", "content": self.instructions}, {"role": "user", "content": request}]
        return counted(self.model.generate(messages)).content


class Capped(CodeAgent):
    def _handle_max_steps_reached(self, task):
        """Out of steps, CodeAgent has the model answer with no code. That is neither counted nor timed."""


model = served(max_tokens=job["tokens"], temperature=0)
generate = model.generate
model.generate = lambda *args, **kwargs: counted(generate(*args, **kwargs))
agent = Capped([Persona(each) for each in job["agents"]], model, max_steps=job["steps"], verbosity_level=-1)

for line in sys.stdin:
    replies.clear()
    called.clear()
    answer = agent.run(json.loads(line))
    steps = [step for step in agent.memory.steps if isinstance(step, ActionStep)]
    outcome = {
        "code": [step.code_action or "" for step in steps],
        "said": [step.model_output for step in steps],
        "answer": "" if answer is None else str(answer),
        "called": called,
        "first_prompt": replies[0]["usage"]["prompt_tokens"],
        "evaluated": sum(reply["timings"]["prompt_n"] for reply in replies),
        "generated": sum(reply["timings"]["predicted_n"] for reply in replies),
        "cut_off": sum(reply["choices"][0]["finish_reason"] == "length" for reply in replies),
    }
    print(json.dumps(outcome), flush=True)
