"""Which prompt goes to which slot, and which caches are copied first. Pure: no I/O and no clock.

llama.cpp's server has slots, each holding the cache of one token sequence, and shares nothing between
them. It can save a slot to a file and restore that into another, hundreds of times faster than it can
read the tokens again. The scheduler mirrors what slots and files hold, and plans with that.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

Tokens = tuple[int, ...]

WORTH_COPYING = 8
"""Fewer tokens than this are read faster than they are copied."""
WORTH_KEEPING = 48
"""A slot is saved before it loses this many tokens of a prompt."""
MAX_FILES = 128
LOOKAHEAD = 64
"""Only so many waiting jobs are compared with each other, so planning stays quick in a long queue."""


@dataclass(eq=False)
class Job:
    prompt: Tokens
    max_tokens: int
    owner: str = ""


@dataclass(frozen=True)
class Save:
    slot: int
    file: int


@dataclass(frozen=True)
class Restore:
    slot: int
    file: int


@dataclass(frozen=True)
class Erase:
    slot: int


@dataclass(frozen=True)
class Delete:
    file: int


@dataclass(frozen=True)
class Prefill:
    """Read a prefix that several jobs need. They keep waiting; its cost is put down to `job`."""

    slot: int
    tokens: Tokens
    job: Job


@dataclass(frozen=True)
class Start:
    slot: int
    job: Job


Action = Save | Restore | Erase | Delete | Prefill | Start


@dataclass(eq=False)
class _Cache:
    number: int
    tokens: Tokens = ()
    prompt_length: int = 0
    """How many of its tokens were a prompt; the others were generated."""
    used: int = 0


@dataclass(eq=False)
class _Slot(_Cache):
    job: Job | None = None
    prefilling: bool = False
    precious: bool = False
    """It holds a shared prefix or a growing history, so it is likely to be wanted again."""

    @property
    def size(self) -> int:
        return len(self.tokens) + (self.job.max_tokens if self.job and not self.prefilling else 0)


def common(a: Tokens, b: Tokens) -> int:
    """The length of the prefix that two sequences share."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low


@dataclass
class Scheduler:
    slot_count: int
    capacity: int
    """Tokens that all slots together can hold."""
    file_capacity: int = 0
    """Tokens that saved files may hold; 0 if the server cannot save."""
    can_cut: bool = True
    """False for recurrent and sliding-window models, whose cache is of use only as a whole."""
    waiting: list[Job] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._slots = [_Slot(number) for number in range(self.slot_count)]
        self._files: list[_Cache] = []
        self._clock = count(1)

    def release(self, slot: int, holds: Tokens) -> None:
        """A prefill or a job has ended, and left these tokens in its slot."""
        freed = self._slots[slot]
        freed.job, freed.prefilling, freed.used = None, False, next(self._clock)
        freed.tokens, freed.prompt_length = holds, min(freed.prompt_length, len(holds))

    def stop_copying(self) -> None:
        """Saving failed, as on a full disk. Jobs still run, and read what they cannot find in a slot."""
        self.file_capacity, self._files = 0, []

    def plan(self) -> list[Action]:
        """What to do now, in order. The plan is taken as carried out."""
        actions: list[Action] = []
        passed: set[Job] = set()
        while idle := [slot for slot in self._slots if slot.job is None]:
            job = self._next_job(passed)
            if job is None:
                break
            passed.add(job)
            source = max([*idle, *self._files], key=lambda cache: self._usable(cache, job))
            have = self._usable(source, job)
            if self._should_wait(job, have):
                continue
            shared = self._shared(job)
            prefix = job.prompt[:shared] if shared - have >= WORTH_COPYING else None
            needs = len(prefix) if prefix else len(job.prompt) + job.max_tokens
            taken = sum(slot.size for slot in self._slots if slot.job)
            if taken and taken + needs > self.capacity:
                break  # Smaller jobs do not jump the queue, or a large one might never run.
            actions += self._place(job, prefix, source, idle, self.capacity - taken, needs)
        return actions

    def _next_job(self, passed: set[Job]) -> Job | None:
        """The oldest job of the owner that has the fewest slots."""
        if len(passed) >= LOOKAHEAD:
            return None
        held = Counter(slot.job.owner for slot in self._slots if slot.job)
        return min(
            (job for job in self.waiting if job not in passed), key=lambda j: held[j.owner], default=None
        )

    def _usable(self, cache: _Cache, job: Job) -> int:
        # The last token is always evaluated: its logits start the reply.
        length = min(common(cache.tokens, job.prompt), len(job.prompt) - 1)
        return length if self.can_cut or length == len(cache.tokens) else 0

    def _should_wait(self, job: Job, have: int) -> bool:
        """Whether a busy slot is about to offer enough of this prompt to be worth waiting for."""
        for slot in self._slots:
            if slot.job and (slot.prefilling or self.can_cut):
                # Waiting for a reply to end gives up batching with it, which is worth some tokens.
                enough = WORTH_COPYING if slot.prefilling else max(WORTH_COPYING, slot.job.max_tokens // 3)
                if self._usable(slot, job) - have >= enough:
                    return True
        return False

    def _shared(self, job: Job) -> int:
        """The longest prefix that another waiting job needs too."""
        if not self.file_capacity:
            return 0
        shares = (
            min(common(job.prompt, other.prompt), len(job.prompt) - 1, len(other.prompt) - 1)
            for other in self._others(job)
        )
        return max(shares, default=0)

    def _others(self, job: Job) -> list[Job]:
        return [other for other in self.waiting[:LOOKAHEAD] if other is not job]

    def _place(
        self, job: Job, prefix: Tokens | None, source: _Cache, idle: list[_Slot], room: int, needs: int
    ) -> Iterator[Action]:
        have = self._usable(source, job)
        close = [slot for slot in idle if have - self._usable(slot, job) < self._copy_cost(source)]
        # Of slots that are as good, take the one with least to lose, and then the longest unused.
        target = min(
            close or idle,
            key=lambda slot: (
                self._loss(slot, job.prompt) >= WORTH_KEEPING,
                -self._usable(slot, job),
                slot.used,
            ),
        )
        growing = 0 < source.prompt_length < len(source.tokens) and have >= source.prompt_length
        source.used = next(self._clock)
        yield from self._rescue(target, job, prefix or job.prompt)
        peak = max(needs, len(source.tokens) if not close else 0)
        for slot in sorted(idle, key=lambda slot: slot.used):
            if sum(other.size for other in idle if other is not target) + peak <= room:
                break
            if slot is not target and slot.tokens:
                yield from self._rescue(slot, job, ())
                slot.tokens, slot.prompt_length = (), 0
                yield Erase(slot.number)
        if not close and peak <= room:
            yield Restore(target.number, source.number)
        target.job, target.prefilling, target.tokens = job, prefix is not None, prefix or job.prompt
        target.prompt_length, target.precious = len(target.tokens), growing or prefix is not None
        if prefix is None:
            self.waiting.remove(job)
        yield Start(target.number, job) if prefix is None else Prefill(target.number, prefix, job)
        yield from self._trim_files()

    def _copy_cost(self, source: _Cache) -> int:
        return max(WORTH_COPYING, len(source.tokens) // 100)

    def _loss(self, slot: _Slot, staying: Tokens) -> int:
        """The prompt tokens that would be gone from everywhere if this slot held `staying`."""
        kept = (common(slot.tokens, tokens) for tokens in (staying, *(file.tokens for file in self._files)))
        return slot.prompt_length - max(kept)

    def _rescue(self, slot: _Slot, job: Job, staying: Tokens) -> Iterator[Action]:
        """Save a slot that is about to be taken, if anyone is likely to want what it holds."""
        if not self.file_capacity or not slot.tokens:
            return
        if not (
            (slot.precious and self._loss(slot, ()) >= WORTH_COPYING)
            or self._loss(slot, staying) >= WORTH_KEEPING
            or any(self._needs(other, slot) for other in self._others(job))
        ):
            return
        for file in self._files:
            if self.can_cut and len(file.tokens) > file.prompt_length <= common(file.tokens, slot.tokens):
                file.used = 0  # An earlier state of the same talk.
        number = next(n for n in count() if all(file.number != n for file in self._files))
        self._files.append(_Cache(number, slot.tokens, slot.prompt_length, next(self._clock)))
        yield Save(slot.number, number)

    def _needs(self, job: Job, slot: _Slot) -> bool:
        offered = self._usable(slot, job) - WORTH_COPYING
        return offered >= 0 and all(self._usable(file, job) <= offered for file in self._files)

    def _trim_files(self) -> Iterator[Action]:
        self._files.sort(key=lambda file: file.used)
        while self._files and (
            self._files[0].used == 0
            or len(self._files) > MAX_FILES
            or sum(len(file.tokens) for file in self._files) > self.file_capacity
        ):
            yield Delete(self._files.pop(0).number)
