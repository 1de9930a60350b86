from dataclasses import dataclass, field

from hypothesis import given
from hypothesis import strategies as st

from smallfolk.engine.scheduler import Delete, Erase, Job, Prefill, Restore, Save, Scheduler, Start, common


@dataclass
class Engine:
    """Does what llama.cpp's server does with each action, and counts the tokens that it reads."""

    scheduler: Scheduler
    slots: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    busy: dict = field(default_factory=dict)
    started: list = field(default_factory=list)
    evaluated: int = 0

    def advance(self):
        for action in sorted(self.scheduler.plan(), key=lambda action: isinstance(action, Start | Prefill)):
            assert getattr(action, "slot", None) not in self.busy
            match action:
                case Save(slot, file):
                    self.files[file] = self.slots[slot]
                case Restore(slot, file):
                    self.slots[slot] = self.files[file]
                case Erase(slot):
                    self.slots[slot] = ()
                case Delete(file):
                    del self.files[file]
                case Prefill(slot, tokens):
                    self._read(slot, tokens, ())
                case Start(slot, job):
                    self._read(slot, job.prompt, (-1,) * job.max_tokens)
                    self.started.append(job)
        assert (
            sum(map(len, self.slots.values())) <= self.scheduler.capacity or not self.scheduler.file_capacity
        )

    def _read(self, slot, prompt, reply):
        held = self.slots.get(slot, ())
        cached = min(common(held, prompt), len(prompt) - 1)
        self.evaluated += len(prompt) - (cached if self.scheduler.can_cut or cached == len(held) else 0)
        self.slots[slot] = self.busy[slot] = prompt + reply

    def finish(self, slot):
        self.scheduler.release(slot, self.busy.pop(slot))

    def run(self, *jobs, pick=lambda busy: busy[0]):
        self.scheduler.waiting += jobs
        self.advance()
        while self.busy:
            self.finish(pick(list(self.busy)))
            self.advance()
        assert not self.scheduler.waiting


def block(name, length=100):
    return tuple(name * 1000 + n for n in range(length))


def engine(slots=4, capacity=10_000, files=100_000, **more):
    return Engine(Scheduler(slots, capacity, files, **more))


def test_a_shared_prefix_is_read_once_and_all_its_jobs_run_together():
    llama = engine(slots=8)
    llama.scheduler.waiting += [Job(block(1, 800) + block(10 + n, 10), 64) for n in range(8)]
    llama.advance()
    llama.finish(*llama.busy)
    llama.advance()
    assert (len(llama.busy), llama.evaluated) == (8, 800 + 8 * 10)


def test_identical_prompts_are_one_evaluation():
    llama = engine()
    llama.run(*(Job(block(1), 20) for _ in range(6)))
    assert llama.evaluated == 99 + 6


def test_more_agents_than_slots_each_return_to_their_own_cache():
    llama, histories = engine(slots=2), [block(n) for n in range(1, 9)]
    for turn in range(3):
        histories = [history + block(20 + turn, 10) for history in histories]
        llama.run(*(Job(history, 5) for history in histories))
    assert llama.evaluated == 8 * 130


def test_a_latecomer_waits_for_a_long_prefix_that_a_busy_slot_holds():
    llama = engine()
    llama.scheduler.waiting.append(Job(block(1, 500) + block(2, 5), 50))
    llama.advance()
    llama.run(Job(block(1, 500) + block(3, 5), 50))
    assert llama.evaluated == 510


def test_a_model_that_cannot_cut_its_state_still_shares_whole_prefixes():
    llama = engine(can_cut=False)
    llama.run(*(Job(block(1) + block(n, 10), 5) for n in range(2, 8)))
    assert llama.evaluated == 100 + 6 * 10


def test_a_long_queue_of_one_run_does_not_starve_another():
    llama, question = engine(slots=2), Job(block(99), 5, "question")
    llama.run(*(Job(block(n), 5, "city") for n in range(1, 90)), question)
    assert question in llama.started[:2]


PATHS = st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=4), min_size=1, max_size=14)


def jobs_of(paths):
    return [
        Job(sum((block(10 * depth + name, 60) for depth, name in enumerate(path)), ()), 10) for path in paths
    ]


@given(PATHS, st.integers(1, 8), st.randoms(use_true_random=False))
def test_no_prefix_is_read_twice_in_any_order_of_finishing(paths, slots, chance):
    llama, jobs = engine(slots), jobs_of(paths)
    llama.run(*jobs[:7], pick=chance.choice)
    llama.run(*jobs[7:], pick=chance.choice)
    distinct = 60 * len({tuple(path[: n + 1]) for path in paths for n in range(len(path))})
    assert llama.evaluated <= distinct + 2 * len(jobs)


@given(
    PATHS,
    st.integers(1, 8),
    st.integers(250, 900),
    st.sampled_from([0, 100, 500]),
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_every_job_starts_once_within_tight_limits(paths, slots, capacity, files, can_cut, chance):
    llama, jobs = engine(slots, capacity, files, can_cut=can_cut), jobs_of(paths)
    llama.run(*jobs, pick=chance.choice)
    assert sorted(map(id, llama.started)) == sorted(map(id, jobs))
    assert sum(map(len, llama.files.values())) <= files
