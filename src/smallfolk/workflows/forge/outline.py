"""The parts of a task, and which of them build on others.

A very small model can tell who should do one thing, but not how many things a task asks for, so code
tells it. The cues are English. A task in another language is one part.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from smallfolk.library.checking.wording import terms

MAX_PARTS = 6
PART_CHARACTERS = 300
REQUEST_CHARACTERS = 2000

_VERBS = (
    "add|analy[sz]e|argue|ask|assess|boil|brainstorm|break|calculate|challenge|check|choose|come up|compare"
    "|compose|condense|convert|create|critici[sz]e|critique|describe|discuss|draft|e-?mail|evaluate|examine"
    "|explain|explore|fetch|find|generate|get|give|have|identify|invent|list|look|make|organi[sz]e|outline"
    "|pick|plan|play|point out|poke|prepare|produce|propose|provide|put|rank|rate|read|recommend|render"
    "|research|review|rewrite|say|schedule|search|send|shorten|show|suggest|sum|summari[sz]e|tell|think"
    "|translate|turn|use|weigh|write"
)
_POLITE = r"(?:(?:please|also|first|now|briefly|quickly|can you|could you|i want you to),? )*"
_ASKS = re.compile(rf"{_POLITE}(?:(?:{_VERBS})\b|i(?: need| want| would like|'d like) (?:an?|some)\b)", re.I)
_QUESTION = re.compile(r"(?:what|why|how|which|who|when|where|is|are|should|can|does|do)\b[^.?!]*\?", re.I)
_LATER = r"then|after that|afterwards|next|finally|lastly"
_ALSO = r"and|also|plus|second(?:ly)?|third(?:ly)?|separately|meanwhile|at the same time|in parallel"
_LINKS = rf"(?:(?:{_LATER}|{_ALSO}),? +)"
_JOINT = re.compile(
    rf"(?:(?<=[.?!])\s+|[,;]\s+|\s*\n\s*| +(?=(?:and|then) ))(?:(?:[-*•]|\(?\d[.)]) +)?{_LINKS}*", re.I
)
# After a bare "and" or comma, a verb must be unmistakable, or have an object: not "work and play".
_WITH_OBJECT = re.compile(
    rf"{_POLITE}(?:(?:{_VERBS}) (?:an?|the|it|its|them|their|me|us|my|our|this|that|these|those|each|some"
    r"|both|how|why|what|which|whether|up|out|down|against|into|to|for|of|with|one|two|three|four|five|\d+"
    r'|"_*")(?!\w)|(?:analy[sz]e|brainstorm|compare|compose|create|critique|describe|draft|evaluate|explain'
    r"|generate|outline|poke|propose|recommend|research|suggest|summari[sz]e|translate|write) )",
    re.I,
)
# These say how to do the request before them.
_DETAIL = re.compile(
    rf"{_POLITE}(?:make (?:it|them|sure)|use|add|say|put (?!it in)|explain that"
    r"|(?:tell|ask|give|show) (?:him|her|them|it|if))\b",
    re.I,
)
_BULLET = re.compile(r"\A(?:[-*•]|\(?\d[.)]) +")
_QUOTED = re.compile(r"\"[^\"]*\"|“[^“”]*”|`[^`]*`|(?<!\w)'(?:[^'\n]|'(?=\w)){1,400}?'(?!\w)")
_MATERIAL = re.compile(r":\s+|\s*\n\s*\n\s*|\s*(?=```)")
_AFTERWORD = re.compile(rf"(?:(?<=[.?!\"”'`)])\s+|\s*\n\s*|,\s+)(?:and )?(?:{_LATER}),? +", re.I)
_REFERS_BACK = re.compile(
    r"\b(?:it|its|them|their|each|both|those|these|that one|version)\b"
    r"|\b(?:that|this)(?=\W*$| (?:in|into|to|for|as|with|down|up)\b)"
    r"|\b(?:the|that|this) (?:best|first|top|strongest|above|results?|answers?|findings?|ideas?|output)\b",
    re.I,
)
_WANTS = re.compile(
    rf"({_POLITE}(?:write|draft|create|make|prepare|produce|give|get|ask|i need|i want|i'd like)"
    r"(?: me| us)? )(?:both )?(.+)",
    re.I,
)
_NEXT_THING = re.compile(
    r"(?:,? and |, |,? as well as |,? plus )(?=(?:an?|some|the|two|three|five|\d+) )", re.I
)
_TOPIC = re.compile(r" (?:about|on|for|of|to|against|what|why|how|whether)\b.*")


@dataclass(frozen=True)
class Part:
    request: str
    follows: bool = False
    """It works on what the parts just before it gave."""


@dataclass(frozen=True)
class Outline:
    parts: tuple[Part, ...]
    text: str = ""
    """What the task gives its parts to work on."""


def outline(task: str, named: Callable[[str], set[str]] = lambda _: set()) -> Outline:
    """`named` gives the agents that a few words, such as "a poem", call for."""
    request, text, afterword = _apart(_BULLET.sub("", task))
    pieces = _pieces(request) + ([(" then ", afterword)] if afterword else [])
    parts: list[Part] = []
    for joint, piece in pieces:
        if not parts and not _opens(piece) and len(pieces) > 1:
            text = f"{piece}\n\n{text}".strip()
            continue
        for thing in _things(piece.strip(" \n.,;"), named):
            follows = bool(parts) and _follows(joint, thing, parts, has_text=bool(text))
            parts.append(Part(thing, follows))
            joint = ""
    if 1 < len(parts) <= MAX_PARTS and all(len(part.request) <= PART_CHARACTERS for part in parts):
        return Outline(tuple(parts), text)
    # One agent gets all of the task. This is only what tells who that should be.
    gist = parts[0].request if len(parts) == 1 else request
    return Outline((Part(gist[:PART_CHARACTERS]),), text)


def _stems(text: str) -> set[str]:
    return {term[:5] for term in terms(text)}


def _opens(text: str) -> bool:
    return bool(_ASKS.match(text) or _QUESTION.match(text))


def _unquoted(text: str) -> str:
    return _QUOTED.sub(lambda found: '"' + "_" * (len(found[0]) - 2) + '"', text)


def _apart(task: str) -> tuple[str, str, str]:
    """What is asked, the text that comes with it, and what is asked after that text."""
    head = task[:REQUEST_CHARACTERS]
    if not (found := _MATERIAL.search(_unquoted(head), 1)):
        return (task, "", "") if task == head else (head[:PART_CHARACTERS].partition(". ")[0], task, "")
    before, after = task[: found.start()], task[found.end() :]
    if not any(_opens(piece) for _, piece in _pieces(before)):
        opening = _BULLET.sub("", after)
        if _opens(opening) and len(opening) <= REQUEST_CHARACTERS:  # "Do two things: ..."
            return opening, "" if re.search(r"(?:things|tasks|following|this|both)$", before) else before, ""
        rest, _, last = task.rpartition("\n")
        if rest and _opens(last) and len(last) <= REQUEST_CHARACTERS:
            return last, rest.strip(), ""
    elif _WANTS.match(before) and re.search(r"\b(?:things|both|following|these)$", before):
        return f"{before.split()[0]} {after[:REQUEST_CHARACTERS]}", after[REQUEST_CHARACTERS:], ""
    # The text may be anyone's, so only its very last sentence can be taken for a request.
    for joint in _AFTERWORD.finditer(after, max(0, len(after) - PART_CHARACTERS)):
        last = after[joint.end() :]
        related = "\n\n" in joint[0] or _REFERS_BACK.search(last) or _stems(last) & _stems(before)
        if related and _ASKS.match(last) and not re.search(r"[.?!]\s|\n", last):
            return before, after[: joint.start()], last
    return before, after, ""


def _pieces(request: str) -> list[tuple[str, str]]:
    """Each stretch that begins a new request, with the words that joined it on."""
    bare, pieces, start, joined = _unquoted(request), [], 0, ""
    for joint in _JOINT.finditer(bare):
        before, rest = bare[start : joint.start()], bare[joint.end() :]
        strong = re.search(rf"\n|;|{_LATER}|also", joint[0], re.I) or before.endswith((".", "?", "!"))
        # In "how to plan a trip and write a list", the second verb is a part of the topic.
        in_topic = re.search(
            r"\b(?:how|why|asking|saying|telling|where|who)\b.*\b(?:to|we|you|i|they)\b", before
        )
        if _DETAIL.match(rest) and not re.search(_LATER, joint[0], re.I):
            continue
        if before.strip() and (_opens(rest) if strong else _WITH_OBJECT.match(rest) and not in_topic):
            pieces.append((joined, request[start : joint.start()]))
            start, joined = joint.end(), joint[0]
    return [*pieces, (joined, request[start:])]


def _things(request: str, named: Callable[[str], set[str]]) -> list[str]:
    """ "Write a poem and an email about rain" is two requests, as each thing is another agent's work."""
    if not (found := _WANTS.fullmatch(request)) or _QUOTED.search(request):
        return [request]
    things = _NEXT_THING.split(found[2])
    makers = [named(" ".join(thing.split()[:4]).partition(" about ")[0]) for thing in things]
    in_topic = not makers[0] and " about " in things[0]
    if in_topic or not all(makers[1:]) or all(each == makers[0] for each in makers):
        return [request]
    topic = shared[0] if (shared := _TOPIC.search(things[-1])) else ""
    return [found[1] + thing + ("" if _TOPIC.search(thing) else topic) for thing in things]


def _follows(joint: str, request: str, earlier: list[Part], *, has_text: bool) -> bool:
    bare = _unquoted(request)
    if re.search(_LATER, joint, re.I):
        return True
    if re.search("also|separately|meanwhile|same time|parallel", joint, re.I) and has_text:
        return False
    if _REFERS_BACK.search(bare):
        return True
    # "The summary" is what "summarize" gave, and a bare "translate into French" has nothing else.
    said = _stems(" ".join(part.request for part in earlier))
    definite = _stems(" ".join(re.findall(r"\b(?:the|that|this) (\w+)", bare, re.I)))
    return bool(definite & said or re.match(r"\w+(?: (?:in|into|to) \w+)?$", bare))
