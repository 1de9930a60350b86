"""A request about whole documents: each is read for it, side by side, and the answer is written from that."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import PurePath
from typing import TypeVar

from pydantic import BaseModel

from smallfolk import Agent, gather, step
from smallfolk.library import Evidence, Hit, Passage, Quote, rank
from smallfolk.text import counted, words
from smallfolk.workflows.research import understanding
from smallfolk.workflows.research.drafts import Statement
from smallfolk.workflows.research.gathering import MARGIN, near_best, tokens
from smallfolk.workflows.research.judging import check
from smallfolk.workflows.research.reading import Reading, choose, likeliest, or_else
from smallfolk.workflows.research.sources import Corpus
from smallfolk.workflows.research.tasks import Job, TaskQueue
from smallfolk.workflows.research.verifying import CERTAIN, LIKELY, Draft

T = TypeVar("T")
AT_ONCE = 4
"""Documents that one summariser reads together."""
MOST_FILES = 60
NOTE_TOKENS = 45
READINGS = 6
"""A survey reads at most this many times what one prompt may hold."""
EXCERPT_BYTES = 4000
NEAREST_LINES = 4
BRIEFING_POINTS = 24
MOST_OFFERED = 3
ALL = "all my files"
WHICH_FILES = "Which of these is the request about?"


class Piece(BaseModel):
    """What is read in one go: a document, a mail, or a section."""

    name: str
    passages: list[Passage]
    is_whole: bool = True


class Scope(BaseModel):
    pieces: list[Piece]
    said: str
    """How much was read, of how much."""
    is_whole: bool


class Finding(BaseModel):
    name: str
    statements: list[Statement] = []
    """Empty if the document has nothing on the question, or its answer is no."""
    is_sure: bool
    is_near_miss: bool = False
    """It has the keyword, and its answer is a doubtful no."""


def spread(hits: Sequence[Hit]) -> list[str]:
    """The first documents or mails that bear on a request, by name. Empty unless there are several."""
    near = [hit.passage for hit in near_best(hits, MARGIN + 2)]
    names = {(one.source, one.part): "/".join([*PurePath(one.source).parts[-2:], one.part]) for one in near}
    return [name.rstrip("/") for name in names.values()][:3] if len(names) > 2 else []


async def choose_files(
    name: str, request: str, corpus: Corpus, hits: Sequence[Hit], *, several: bool
) -> list[str]:
    """The file or folder that the request is about, or else all files."""
    offers = await _offers(corpus, list(hits), several)
    if len(offers) == 1:
        return next(iter(offers.values()))
    lines = [
        f'"{place}": ' + (f"{len(files):,} files, such as {_examples(files)}" if files[1:] else "one file")
        for place, files in offers.items()
    ]
    prompt = "\n".join([*lines, "", f"Request: {request}", WHICH_FILES])
    odds = await choose(Agent(name, "You find files."), prompt, list(offers), 'It is about: "')
    return offers[likeliest(odds)]


def _examples(files: Sequence[str]) -> str:
    return ", ".join(PurePath(file).stem for file in files[:: math.ceil(len(files) / 3)])


@step
def _offers(corpus: Corpus, hits: list[Hit], several: bool) -> dict[str, list[str]]:
    """The best file, and the folders of the best files, each with all that it holds."""
    sources = corpus.sources()
    near = [hit.passage.source for hit in near_best(hits, MARGIN / 2)]
    has_parts = any(hit.passage.part.startswith("message") for hit in hits[:1])
    offers = {
        PurePath(source).name: [source]
        for source in near[:1]
        if len(set(near)) == 1 and (has_parts or not several)
    }
    for folder, _ in Counter(PurePath(source).parent for source in near).most_common(MOST_OFFERED):
        offers[f"the folder {folder.name}"] = [one for one in sources if PurePath(one).is_relative_to(folder)]
    offers[ALL] = sources
    distinct = {tuple(files): place for place, files in reversed(offers.items())}
    return {place: list(files) for files, place in reversed(distinct.items())}


@step
def open_scope(sources: list[str], corpus: Corpus, request: str, keyword: str, room: int) -> Scope:
    """For a `keyword`, what each document has on it. With none, all of each, section by section."""
    pieces, left, read, total, is_cut = list[Piece](), float(READINGS * room), 0, len(sources), False
    files = _best_first(sources, corpus, request)
    for done, (source, parts) in enumerate(files.items()):
        passages = corpus.passages(source)
        documents = Evidence(passages).messages()
        total += max(0, len(documents) - 1)
        for message in dict.fromkeys([*(part for part in parts if part in documents), *documents]):
            if left <= 0 or len(pieces) >= room // NOTE_TOKENS:
                break
            own = documents[message]
            chosen = Evidence(own).excerpt([keyword], EXCERPT_BYTES) if keyword else own
            sections = [chosen] if keyword else _sections(chosen, room)
            stride = math.ceil(tokens(chosen) / max(left / (len(files) - done), room))
            name, is_whole = _name(own[0], message), len(chosen) == len(own)
            pieces += [Piece(name=name, passages=one, is_whole=is_whole) for one in sections[::stride]]
            left -= sum(map(tokens, sections[::stride]))
            read, is_cut = read + 1, is_cut or stride > 1
    pieces.sort(
        key=lambda piece: (piece.passages[0].date, piece.passages[0].source, piece.passages[0].position)
    )
    titles = Counter(name for name, _ in {(piece.name, piece.passages[0].source) for piece in pieces})
    for piece in (piece for piece in pieces if titles[piece.name] > 1):
        piece.name += f" ({PurePath(piece.passages[0].source).name})"
    said = f"Read {read:,} of {counted(total, 'document')}."
    if read < total:
        said += " There are too many to read all, so this holds only for those."
    if not all(piece.is_whole for piece in pieces):
        said += f" Of the long ones, the parts nearest to “{keyword}” were read."
    if is_cut:
        said += " One is too long, so only sections from all over it were read."
    return Scope(pieces=pieces, said=said, is_whole=read == total and not is_cut)


def _best_first(sources: list[str], corpus: Corpus, request: str) -> dict[str, list[str]]:
    """The files that a search finds come first, each with its best parts, such as a mailbox's mails."""
    wanted, found = set(sources), dict[str, list[str]]()
    for hit in corpus.search(request, 5 * MOST_FILES):
        if hit.passage.source in wanted:
            found.setdefault(hit.passage.source, []).append(hit.passage.part)
    return {source: found.get(source, []) for source in list(dict.fromkeys([*found, *sources]))[:MOST_FILES]}


def _name(passage: Passage, message: str) -> str:
    return ", ".join(filter(None, (passage.heading, passage.date))) if message else passage.title


def _sections(passages: Sequence[Passage], room: int) -> list[list[Passage]]:
    sections: list[list[Passage]] = [[]]
    for passage in passages:
        if sections[-1] and tokens([*sections[-1], passage]) > room:
            sections.append([])
        sections[-1].append(passage)
    return sections


async def brief(queue: TaskQueue, scope: Scope, request: str, asked: str) -> Reading:
    """Notes on each piece, for the writer to work from."""

    async def note(name: str, piece: Piece) -> str:
        return f"## {piece.name}\n{await _points(scope, Reading(piece.passages, request, asked), name)}"

    notes = await _read_each(queue, scope, note)
    passages = [passage for piece in scope.pieces for passage in piece.passages]
    return Reading(passages, request, asked, "briefing", notes="\n".join(["# Notes", *notes]))


async def sum_up_each(queue: TaskQueue, scope: Scope, request: str, asked: str) -> list[Finding]:
    """Each document's points, checked against it alone. One writer for all would drop some, or mix them."""

    async def sum_up(name: str, piece: Piece) -> Finding:
        reading = Reading(piece.passages, request, asked, "summary")
        checked = await check(name, Draft(name, await _points(scope, reading, name), reading))
        return Finding(name=piece.name, statements=checked.statements, is_sure=checked.sure)

    return await _read_each(queue, scope, sum_up)


async def _points(scope: Scope, reading: Reading, name: str) -> str:
    return await or_else(reading.points(name, max(1, min(6, BRIEFING_POINTS // len(scope.pieces)))), "")


async def survey(
    queue: TaskQueue, scope: Scope, question: understanding.Each, request: str, asked: str
) -> tuple[Reading, list[Finding]]:
    """Each document's answer to one question. Code counts them."""
    findings = await _read_each(queue, scope, partial(_find, question))
    found = [finding for finding in findings if finding.statements]
    notes = [f"{scope.said} Looked for in each: {question.text}"]
    if question.kind == "filter":  # Code lists them. Given their names, a small model leaves some out.
        notes.append(
            f"True for {len(found)} of {len(findings)}. Say only for how many, since a list follows."
        )
    else:
        notes.append(f"Answered by {len(found)} of {len(findings)}.")
        notes += [f"- {one.name}: {' '.join(said.text for said in one.statements)}" for one in found]
    kind = "list" if question.kind == "each" and found else "survey"
    return Reading([], request, asked, kind, notes="\n".join(notes)), findings


async def _find(question: understanding.Each, name: str, piece: Piece) -> Finding:
    if question.kind != "filter":
        reading = Reading(piece.passages, question.text, f"Request: {question.text}")
        checked = await check(name, Draft(name, await reading.write(name, "brief", quiet=True), reading))
        said = checked.statements if checked.answered else []
        return Finding(name=piece.name, statements=said, is_sure=checked.sure or checked.refuses)
    lines = await _nearest_lines(question.keyword, piece.passages)
    naming = [line for line in lines if set(words(question.keyword)) <= set(words(line.text))]
    read = piece.passages
    if naming or not piece.is_whole:  # In a long text, a small model overlooks what is said in passing.
        in_order = sorted(lines, key=lambda line: (line.passage.position, line.start))
        read = [line.passage.model_copy(update={"text": line.line}) for line in in_order]
    reading = Reading(read, question.text, "", notes=Evidence(read).text or f"# {piece.name}")
    belief = await or_else(reading.holds(name, question.text), 0.2)
    if belief < LIKELY:
        is_sure = belief <= 1 - CERTAIN and piece.is_whole
        return Finding(name=piece.name, is_sure=is_sure, is_near_miss=bool(naming) and not is_sure)
    shown = Statement(text=question.text)
    for line in [*naming, *lines][:1]:
        shown = Statement(text=line.text if naming else line.line, quotes=[line], verdict="verified")
    return Finding(name=piece.name, statements=[shown], is_sure=belief >= CERTAIN and read == piece.passages)


@step
def _nearest_lines(keyword: str, passages: list[Passage]) -> list[Quote]:
    lines = Evidence(passages).quotes()
    alone = [Passage(source="", text=line.line, position=at) for at, line in enumerate(lines)]
    return [lines[hit.passage.position] for hit in rank(keyword, alone, NEAREST_LINES)]


async def _read_each(queue: TaskQueue, scope: Scope, read: Callable[[str, Piece], Awaitable[T]]) -> list[T]:
    async def work(pieces: list[Piece], name: str) -> list[T]:
        return await gather(*(read(name, piece) for piece in pieces))

    count = len(scope.pieces)
    jobs = [
        Job(
            "summariser",
            f"Read {start + 1} to {min(count, start + AT_ONCE)} of {count}",
            partial(work, scope.pieces[start : start + AT_ONCE]),
            lambda results: f"{len(results)} read",
        )
        for start in range(0, count, AT_ONCE)
    ]
    return [result for results in await queue.do_all(jobs) for result in results]
