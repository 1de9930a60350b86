from smallfolk.events import Answer
from smallfolk.testing import ScriptedModel


def coordinating(*replies, **settings):
    """A model whose coordinator says these in turn, and whose agents echo their name and request."""
    replies = iter(replies)

    def script(request):
        if request.agent == "coordinator":
            return next(replies)
        return f"<{request.agent} did {request.messages[-1].content.splitlines()[-1]}>"

    return ScriptedModel(script, **{"steerable": False, **settings})


def person(*answers):
    """An answerer that gives these in turn, each a choice or (choice, text), and then has left."""
    answers = list(answers)

    async def answer(question):
        answer.questions.append(question)
        if not answers:
            return None
        choice, *text = given if isinstance(given := answers.pop(0), tuple) else (given,)
        return Answer("".join(text), choice)

    answer.questions = []
    return answer


def called(model):
    return [request.agent for request in model.requests if request.agent != "coordinator"]


def last_heard(model):
    return [r for r in model.requests if r.agent == "coordinator"][-1].messages[-1].content
