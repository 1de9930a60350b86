"""Working out, in code, what a request asks for."""

import re
from typing import Literal

from pydantic import BaseModel

from smallfolk.library.checking.wording import COMMON, one_line, terms

_POLITE = re.compile(r"(?:please|(?:can|could|would) you(?: please)?|i(?: would|'d) like you to)[ ,]+", re.I)
_ASKS = re.compile(r"(?:explain|tell me|find out) (?=(?:who|what|when|where|why|how|which|whether)\b)", re.I)
_FETCH = re.compile(r"(?:give|tell|show|find) (?:me )?(?=(?:the|my|our) )", re.I)
_WRITE = re.compile(
    r"(?:(?:write|draft|compose) |(?:prepare|create|make|produce|give me) (?=(?:[\w-]+ ){0,3}"
    r"(?:summary|overview|outline|post|article|report|essay|brief|briefing|newsletter|email|list)\b))"
    r"(?:.*?\b(?:about|on|of|regarding|explaining|describing|summari[sz]ing|comparing)\b)?",
    re.I,
)
_COVER = re.compile(
    r"(?:summari[sz]e|sum up|(?:a )?summary(?: of)?|tl;?dr|explain|describe|outline|compare|tell me about"
    r"|find out about|what (?:do|does) .{1,40}? say about|what do (?:i|we) know about)(?!\w)"
    r"(?: what .{1,40}? says? about\b)?",
    re.I,
)
_PAPERS = r"(?:notes?|articles?|documents?|docs?|files?|papers?|pages?|sources?|library|folder|texts?|links?)"
_MANNER = re.compile(
    rf"\b(?:(?:from|using|based on|in|according to) (?:my|our|the|these|this|those) {_PAPERS}"
    r"|in (?:\w+|a few) (?:words|sentences?|paragraphs?|bullet points)|for me|please|briefly)\b",
    re.I,
)
_EMPTY = terms(
    "note article document doc file paper page source library folder text link pdf report main key point "
    "idea finding everything content say summary overview short brief blog post write up"
)
_AND_ASKS = re.compile(r"(?<=\?) +(?=\w)|,? and (?=(?:who|what|when|where|why|how)\b \w+ \w)", re.I)
_PRONOUN = re.compile(r"\b(?:(?P<person>he|she|him)|(?P<owner>his|her|its|their)|it|they|them)\b")


class Brief(BaseModel, frozen=True):
    request: str
    kind: Literal["question", "summary", "piece"]
    """A piece is a text to be written, such as a post."""
    queries: list[str]
    """The parts of a question, or the topics of a task. A task with none is about whole documents."""


def understand(request: str, earlier: str = "", earlier_answer: str = "") -> Brief:
    """`earlier` is the question that this one follows, and gives "it" or "she" a meaning."""
    request = one_line(request)
    asked = request[polite.end() :] if (polite := _POLITE.match(request)) else request
    asked = asked[asks.end() :] if (asks := _ASKS.match(asked)) else asked
    verb = _WRITE.match(asked) or _COVER.match(asked)
    if not verb and (thing := _FETCH.match(asked)):
        asked = f"What is {asked[thing.end() :].rstrip('.?')}?"
    if not verb and not (re.match(r"what (?:is|are|do|does)\b", asked, re.I) and terms(asked) <= _EMPTY):
        first, *others = _AND_ASKS.split(asked)[:4]
        first = _resolved(first, earlier, earlier_answer)
        parts = [first, *(_resolved(part, first) for part in others)]
        return Brief(
            request=request, kind="question", queries=[_as_question(p) for p in parts] if others else parts
        )
    topic = one_line(_MANNER.sub("", asked[verb.end() :])).strip(" .,:?!") if verb else ""
    if earlier and not terms(topic) - _EMPTY:
        topic = subject_of(earlier)
    topics = (
        re.split(r" (?:and|with|to|versus|vs\.?) ", topic, maxsplit=1)
        if "compar" in asked.lower()
        else [topic]
    )
    kind: Literal["piece", "summary"] = (
        "piece" if _WRITE.match(asked) and "summar" not in asked.lower() else "summary"
    )
    return Brief(request=request, kind=kind, queries=[topic for topic in topics if terms(topic) - _EMPTY])


def names_document(topic: str, name: str) -> bool:
    """Whether a topic is a document's title or file name, or a part of one, as in "the Europa article"."""
    wanted, named = terms(topic) - _EMPTY, terms(name) - _EMPTY
    return wanted == named or (wanted < named and bool(re.search(rf"\b{_PAPERS}\b", topic)))


def subject_of(question: str) -> str:
    """Its last name, else its last noun phrase with an article, else its telling words."""
    rest = question.partition(" ")[2].rstrip(" ?.")
    if named := re.findall(r"(?:\bthe )?\b[A-Z][\w-]+(?: (?:of |the |de |van )*[A-Z0-9][\w-]*)*", rest):
        return str(named[-1])
    if phrase := re.findall(r"\b(?:the|my|our) \w+(?: (?!\w+ed\b)\w+$)?", rest):
        return str(phrase[-1])
    return " ".join(word for word in rest.split() if word.lower() not in COMMON)


def _resolved(question: str, earlier: str, earlier_answer: str = "") -> str:
    if not earlier or not (pronoun := _PRONOUN.search(question)):
        return question
    is_person = pronoun["person"] or pronoun[0].lower() in ("his", "her")
    named = is_person and earlier.lower().startswith("who") and 0 < len(earlier_answer.split()) <= 5
    subject = (earlier_answer if named else subject_of(earlier)) or pronoun[0]
    owns = pronoun["owner"] and re.match(r" \w", question[pronoun.end() :])
    return question[: pronoun.start()] + subject + ("'s" if owns else "") + question[pronoun.end() :]


def _as_question(part: str) -> str:
    return part[0].upper() + part[1:].rstrip("?") + "?"
