"""What an agent file can have of the web: the tools `search` and `fetch`, and the web researcher."""

from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from pydantic import BaseModel

from smallfolk.agents.agent import Agent, AskOptions
from smallfolk.agents.tool_calls import use_tools
from smallfolk.errors import SmallfolkError
from smallfolk.library import Passage, rank, rerank
from smallfolk.library.checking import Checked, check, lead
from smallfolk.runs import gather, notice, step
from smallfolk.settings import setting
from smallfolk.text.phrases import one_line
from smallfolk.threads import in_thread
from smallfolk.tools.tool import tool
from smallfolk.tools.web import Fetcher, Found

QUERY_CHARACTERS = 200
QUOTES_RANKED = 12  # Of each passage.


class Web:
    def __init__(self, searxng: str | None = None, allow_private_hosts: bool = False) -> None:
        address = searxng or setting("searxng")
        self.searxng = Fetcher.address(address) if address else None
        self.fetcher = Fetcher(allow_private_hosts=allow_private_hosts)
        self.tools = {
            each.name: replace(each, uses_web=True) for each in (tool(self.search), tool(self.fetch))
        }

    async def search(self, query: str) -> str:
        """Search the web, and list the pages found."""
        found = await self.fetcher.search(query, searxng=self.searxng)
        return found.problem or "\n".join(f"{r.title} ({r.url}): {r.snippet}" for r in found.results)

    async def fetch(self, url: str) -> str:
        """Read the text of a web page."""
        page = await self.fetcher.read(url)
        if not page.passages:
            raise SmallfolkError(f"{url} was not read: {page.unread_reason}")
        return page.text


class Source(BaseModel):
    url: str
    title: str = ""
    passage: str = ""
    """The part of the page that bears most on the question."""
    quote: Checked | None = None
    unread_reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class WebResearcher(Agent):
    """It searches, reads up to `max_sources` pages, and says only what their words bear out."""

    max_sources: int = 3
    web: Web = field(default_factory=Web, compare=False)

    @property
    def uses_web(self) -> bool:
        return True

    async def ask(
        self,
        prompt: str,
        *,
        returns: object = str,
        probabilities: bool = False,
        **options: Unpack[AskOptions],
    ) -> Any:
        report = await self._report(prompt, options)
        if returns is str:
            return report
        informed = f"You searched the web.\n{report}\n\n{prompt}"
        if probabilities:
            return await self.without_tools().ask(informed, returns=returns, probabilities=True, **options)
        return await self.without_tools().ask(informed, returns=returns, **options)

    async def _report(self, prompt: str, options: AskOptions) -> str:
        query = await self._query(prompt, options)
        cue = await use_tools(self, query, options) if self.tools else query

        @step
        async def search(query: str, limit: int) -> Found:
            return await self.web.fetcher.search(query, limit=limit, searxng=self.web.searxng)

        @step
        async def read(url: str) -> Source:
            page = await self.web.fetcher.read(url)
            source = Source(url=url, title=page.title, unread_reason=page.unread_reason)
            hits = [hit.passage for hit in await in_thread(rank, query, page.passages, 4)]
            source.passage, source.quote = await in_thread(_best_quote, query, hits)
            return source

        async def claims(url: str) -> tuple[Source, list[Checked]]:
            source = await read(url)
            if source.unread_reason:
                await notice(f"{self.name} could not read {url}: {source.unread_reason}.")
            if source.quote is None:
                return source, []
            limit = options.get("max_tokens")
            draft = await self.without_tools().ask(cue, context=source.passage, quiet=True, max_tokens=limit)
            return source, await check(draft, source.passage, agent=self.name) or [source.quote]

        found = await search(query, self.max_sources)
        if not found.results:
            return f'The search for "{query}" gave nothing to read: {found.problem}.'
        return _cited(query, await gather(*(claims(result.url) for result in found.results)))

    async def _query(self, prompt: str, options: AskOptions) -> str:
        context, history = options.get("context"), options.get("history", ())
        if len(prompt) <= QUERY_CHARACTERS and not context and not history:
            return one_line(prompt)
        asked = f"{prompt}\n\nWhat should be looked up on the web for this? Give one short question."
        query = await self.without_tools().ask(
            asked, context=context, history=history, max_tokens=40, quiet=True
        )
        return one_line(query)[:QUERY_CHARACTERS]


def _best_quote(query: str, passages: list[Passage]) -> tuple[str, Checked | None]:
    """The passage that bears most on the query, and its sentence that does. Nothing if none answers."""
    quotes = [(passage.text, quote) for passage in passages for quote in lead(passage.text, QUOTES_RANKED)]
    scores = rerank(query, [quote.text for _, quote in quotes]) or [0] * len(quotes)
    if not quotes or (query.endswith("?") and max(scores) < 0):  # A topic has no answer to find.
        return "", None
    return quotes[scores.index(max(scores))]


def _cited(query: str, findings: list[tuple[Source, list[Checked]]]) -> str:
    said, sources = [], []
    for number, (source, claims) in enumerate((pair for pair in findings if pair[1]), 1):
        said.append(" ".join(claim.text for claim in claims) + f" [{number}]")
        quotes = " ".join(f'"{one_line(claim.quote)}"' for claim in claims)
        sources.append(one_line(f"[{number}] {source.title} ({source.url}): {quotes}"))
    if not said:
        unread = sum(source.unread_reason is not None for source, _ in findings)
        return f'No page answers "{query}": {len(findings) - unread} read, {unread} could not be.'
    return "\n".join([*said, "", *sources])
