"""Which tokens go into the next batch. Pure: no model, no I/O and no clock.

A job waits until there is a slot and room for it, starts from the longest prefix in the cache, and then
runs. Each batch has a token for every job that is writing, and is filled up with pieces of prompts.
"""

from collections import Counter, deque
from dataclasses import dataclass, field

from smallfolk.engine.prefixes import Memory, PrefixCache, Sequence

WORTH_WAITING = 8
"""A job waits for another to read their common prefix, if that saves this many tokens."""
HEADROOM = 128
"""Cells that must be there for a job's reply before it starts. If replies outgrow them, one is preempted."""
WRITING = 16
"""A job with at most this many unread tokens is writing, and never waits behind a prompt."""
CROWD = 4
"""So many replies use a pass over the weights well by themselves."""


@dataclass(frozen=True)
class Limits:
    slots: int
    """Jobs that run at once."""
    sequences: int
    """Those of running jobs, and idle ones that are kept as a cache. At least `slots`."""
    capacity: int
    """Cells in the KV cache. Any one job, with its reply, must fit."""
    batch: int
    """Tokens in a batch. At least `slots`."""
    streaming_batch: int
    """Tokens in a batch while some job is writing, which has to wait for all of them."""
    draft_batch: int
    """Guessed tokens may fill a batch up to this size, below which they cost little."""
    tiled: bool = False
    """Attention computes each row of a large batch against the cells of its neighbours too, as on a CPU."""


@dataclass(eq=False)
class Job:
    tokens: list[int]
    """The prompt, and then the reply so far. The last of them has not been read."""
    max_tokens: int
    owner: str = ""
    """Owners take turns."""
    draft: list[int] = field(default_factory=list)
    """A guess at the tokens that come next."""
    checkpoints: set[int] = field(default_factory=set)
    """Lengths at which a state that cannot be cut back is worth keeping."""
    evaluated: int = 0
    """The tokens of the prompt that did not come from the cache."""
    sequence: Sequence | None = None
    followers: dict["Job", int] = field(default_factory=dict)
    """Jobs that wait for this one to read so many tokens."""
    removed: bool = False

    def __post_init__(self) -> None:
        self.prompt_length = len(self.tokens)

    @property
    def read(self) -> int:
        return 0 if self.sequence is None else len(self.sequence.path)

    @property
    def unread(self) -> int:
        return len(self.tokens) - self.read

    @property
    def cells_wanted(self) -> int:
        return self.unread + min(HEADROOM, self.prompt_length + self.max_tokens - len(self.tokens))


@dataclass
class Chunk:
    """One job's part of a batch."""

    job: Job
    sequence: int
    start: int
    tokens: list[int]
    outputs: int
    """How many of the last tokens need logits: none within a prompt, else one more than were drafted."""


class Scheduler:
    def __init__(self, memory: Memory, limits: Limits) -> None:
        self._memory, self._limits = memory, limits
        self.cache = PrefixCache(memory, limits.capacity, limits.sequences)
        self._waiting: dict[str, deque[Job]] = {}
        self.running: list[Job] = []
        """In the order in which they started."""

    def add(self, job: Job) -> None:
        self._waiting.setdefault(job.owner, deque()).append(job)

    def remove(self, job: Job) -> None:
        """The job is finished or cancelled. What it has read stays in the cache."""
        job.removed = True
        if job.sequence:
            self._stop(job)

    def schedule(self) -> list[Chunk]:
        """The next batch, with room made for it; empty if there is no work. `advance` each of its chunks."""
        self._admit()
        while len(self.running) > 1 and sum(job.unread for job in self.running) > self.cache.available:
            self._preempt(self.running[-1])
        writing = [job for job in self.running if job.unread <= WRITING]
        reading = [job for job in self.running if job.unread > WRITING]
        budget = self._limits.streaming_batch if writing else self._limits.batch
        chunks: list[Chunk] = []
        size = 0
        for job in writing + reading:
            if size < budget:
                chunks.append(self._chunk(job, budget - size))
                size += len(chunks[-1].tokens)
        if self._memory.can_cut:
            size += self._add_drafts(
                chunks, min(self._limits.draft_batch, budget, self.cache.available) - size
            )
        self.cache.make_room(size)
        return chunks

    def passes(self, chunks: list[Chunk]) -> list[list[Chunk]]:
        """A batch, in the parts to read in turn. Many replies would slow down a prompt in their tile."""
        replies = [chunk for chunk in chunks if len(chunk.tokens) <= WRITING]
        prompts = [chunk for chunk in chunks if len(chunk.tokens) > WRITING]
        is_split = self._limits.tiled and len(replies) >= CROWD
        return [part for part in ([replies, prompts] if is_split else [chunks]) if part]

    def advance(self, chunk: Chunk) -> None:
        """The chunk has been read, and the job has been given its next tokens, if it got logits."""
        job = chunk.job
        assert job.sequence
        certain = len(chunk.tokens) - max(0, chunk.outputs - 1)
        right = common_length(chunk.tokens[certain:], job.tokens[chunk.start + certain : -1])
        if certain + right < len(chunk.tokens):
            self._memory.cut(chunk.sequence, chunk.start + certain + right)
        self.cache.extend(job.sequence, chunk.tokens[: certain + right])
        job.evaluated += max(0, min(job.read, job.prompt_length) - chunk.start)
        if job.read in job.checkpoints and not self._memory.can_cut:
            self.cache.checkpoint(job.sequence)
        self._wake_followers(job, job.read)

    def _admit(self) -> None:
        while self._waiting and len(self.running) < self._limits.slots:
            slots_held = Counter(job.owner for job in self.running)
            owner = min(self._waiting, key=slots_held.__getitem__)
            queue = self._waiting[owner]
            if not queue[0].removed and not self._place(queue[0]):
                return
            queue.popleft()
            del self._waiting[owner]
            if queue:
                self._waiting[owner] = queue  # Behind the other owners.

    def _place(self, job: Job) -> bool:
        """Start the job, or set it to follow one that is reading its prefix. False if there is no room."""
        prefix = job.tokens[:-1]  # The last token must be read, for its logits.
        source, cached, seen = self.cache.match(prefix)
        for leader in self.running:
            if leader.unread >= WORTH_WAITING:
                shared = common_length(leader.tokens, prefix)
                if shared - max(cached, leader.read) >= WORTH_WAITING:
                    leader.followers[job] = shared
                    leader.checkpoints.add(shared)
                    return True
        wanted = sum(other.cells_wanted for other in (*self.running, job)) - cached
        if self.running and wanted + self.cache.cost_of_using(source, cached) > self.cache.available:
            return False
        if seen - cached >= WORTH_WAITING:
            job.checkpoints.add(seen)  # Two prompts have parted here, so a third may.
        job.sequence = self.cache.fork(source, cached)
        job.sequence.owner = job.owner
        self.running.append(job)
        return True

    def _chunk(self, job: Job, most: int) -> Chunk:
        assert job.sequence
        end = min(len(job.tokens), job.read + most)
        if not self._memory.can_cut:
            end = min([end, *(length for length in job.checkpoints if length > job.read)])
        outputs = 1 if end == len(job.tokens) else 0
        return Chunk(job, job.sequence.number, job.read, job.tokens[job.read : end], outputs)

    def _add_drafts(self, chunks: list[Chunk], room: int) -> int:
        """Share the room among the jobs that have a guess. Returns the number of tokens added."""
        guessing = [chunk for chunk in chunks if chunk.outputs and chunk.job.draft]
        added = 0
        for number, chunk in enumerate(guessing):
            share = max(0, room - added) // (len(guessing) - number)
            draft = chunk.job.draft[:share]
            chunk.tokens += draft
            chunk.outputs += len(draft)
            added += len(draft)
        return added

    def _preempt(self, job: Job) -> None:
        self._stop(job)
        self._put_first(job)

    def _stop(self, job: Job) -> None:
        assert job.sequence
        self.running.remove(job)
        self.cache.release(job.sequence)
        job.sequence = None
        self._wake_followers(job, len(job.tokens))

    def _wake_followers(self, leader: Job, read: int) -> None:
        for follower, shared in reversed(list(leader.followers.items())):
            if shared <= read:
                del leader.followers[follower]
                self._put_first(follower)

    def _put_first(self, job: Job) -> None:
        self._waiting.setdefault(job.owner, deque()).appendleft(job)


def common_length(first: list[int], second: list[int]) -> int:
    """The length of their common prefix."""
    same, most = 0, min(len(first), len(second))
    while same < most:  # By halves, since Python compares slices far faster than items.
        middle = (same + most + 1) // 2
        same, most = (middle, most) if first[same:middle] == second[same:middle] else (same, middle - 1)
    return same
