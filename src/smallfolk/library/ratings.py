"""Learning preferences from the user's ratings of reports and stories."""

from contextlib import closing

from smallfolk.errors import UsageError
from smallfolk.library import memory
from smallfolk.runs.journal import Journal
from smallfolk.store import open_store


def rate(run: str, *, liked: bool, story: int | None = None) -> memory.Memory:
    """Rate a finished report, or the story of a digest that has this rank, from 1."""
    with Journal() as journal:
        found = journal.find(run)
    if found.workflow not in ("digest", "research"):
        raise UsageError(f"Run {found.id} is a {found.workflow} run. Only reports and digests can be rated.")
    if found.status != "done":
        raise UsageError(f"Run {found.id} is {found.status}, so there is nothing to rate yet.")
    if found.workflow == "research":
        if story is not None:
            raise UsageError(f"Run {found.id} is a report, which has no stories. Rate it as a whole.")
        subject, about = found.arguments["question"], {"style": found.result["style"] or ""}
    else:
        stories = found.result["stories"]
        if not stories:
            raise UsageError(f"The digest {found.id} has no stories to rate.")
        if story is None or not 1 <= story <= len(stories):
            raise UsageError(f"Say which story of the digest you mean: --story 1 to {len(stories)}.")
        subject, about = stories[story - 1]["title"], {"source": stories[story - 1]["url"]}
    with closing(open_store()) as db:
        return memory.learn(db, subject, liked=liked, run_id=found.id, **about)
