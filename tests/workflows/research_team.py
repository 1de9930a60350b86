"""Documents and scripted models for the tests of research."""

from smallfolk import run
from smallfolk.testing import Odds, ScriptedModel
from smallfolk.workflows.research import answering, planning, research

BRIDGE = """# Velmora Bridge

The Velmora Bridge was completed in 1987.
Ilsa Brandt designed the Velmora Bridge for the city of Osk.
A toll of three crowns was abolished in 2003.

## Repairs

Salt from the winter roads corroded the cables of the Velmora Bridge.
Divers replaced twelve bearings under the northern pier in 2015.
"""
BEES = (
    "Honey bees show the way to flowers with a dance. Colonies swarm in late spring, when hives are crowded."
)
WHO = "Who designed the Velmora Bridge?"


def write_documents(folder):
    (folder / "bridge.md").write_text(BRIDGE, "utf-8")
    (folder / "bees.txt").write_text(BEES, "utf-8")
    return folder


def reading(answer=None, *, need="name", topic="everything", search=None, formula=None, rewrite=None):
    """A model that gives `answer` whenever its evidence has it, and lies in all the prose that it writes."""

    def reply(request):
        system, prompt = request.messages[0].content, request.messages[-1].content
        if request.agent == "task master":
            kind = {"growth": "change", "share": "share"}.get(str(need))
            replies = {planning.LABEL: "percentage" if kind else need, planning.PERCENTAGE: kind}
            return {**replies, planning.TOPIC: topic, planning.REWRITE: rewrite}[system]
        if request.agent.startswith("memory curator"):
            return {"Get to the point": "short", "Be chatty": "casual"}.get(prompt, "other")
        if request.agent.startswith("question generator"):
            return search or f"Who painted pier {request.agent[-1]}?"
        if system.startswith("Reply with only"):
            return formula or "NONE"
        if system == planning.SHORTEN:
            return prompt.partition("\nAnswer: ")[2]
        is_found = answer and answer in prompt
        if is_for_answer(request):
            return answer if is_found else "The text does not say."
        if system == answering.ANSWER:
            return "yes" if is_found and not is_offer(request) else "no"
        if request.agent.startswith("summariser"):
            return "Napoleon completed the Velmora Bridge in 1802. [3]"
        if request.agent.endswith("writer"):
            return "The Velmora Bridge was completed by Napoleon in 1802. Dragons guard the gates."
        return None

    return reply


def is_for_answer(request):
    return request.agent == "brief writer" and request.messages[0].content == answering.ANSWER


def is_offer(request):
    """Whether it asks the model to take the reader's answer."""
    return '\nIs "' in request.messages[-1].content


def saying(answer, *, need="name", certainty=1.0, yields=False, wordings=None):
    """A model that gives this answer whatever its evidence. `wordings` has replies by their instructions."""
    usual = reading(need=need)

    def reply(request):
        system = request.messages[0].content
        if is_for_answer(request):
            return answer
        if system == answering.ANSWER:
            yes = float(yields) if is_offer(request) else certainty
            return Odds(yes=yes, no=1 - yes)
        return (wordings or {}).get(system) or usual(request)

    return reply


def ask(question, docs=None, *, model=None, events=None, **more):
    arguments = {"question": question, "docs": [docs] if docs else [], **more}
    model = model or reading("Ilsa Brandt")
    listener = (events if events is not None else []).append
    model = ScriptedModel(model) if callable(model) else model
    return run(research, arguments, model=model, seed=1, listener=listener)


def folder_of(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.md").write_text(text, "utf-8")
    return folder
