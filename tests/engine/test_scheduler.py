"""The scheduler and its tree of prefixes, against a KV cache that is simulated cell by cell."""

import zlib
from dataclasses import replace
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smallfolk.engine.scheduler import Job, Limits, Scheduler

ROOMY = Limits(slots=64, sequences=128, capacity=12288, batch=256, streaming_batch=128, draft_batch=16)


def next_token(tokens):
    """The model: its next token depends on all that it sees."""
    return zlib.crc32(repr(tokens).encode()) % 3


def continuation(tokens, count):
    whole = list(tokens)
    for _ in range(count):
        whole.append(next_token(whole))
    return whole[len(tokens) :]


class Engine:
    """Plays llama.cpp and the worker. A cell is a list of one token, shared by reference."""

    def __init__(self, limits=ROOMY, can_cut=True):
        self.can_cut, self.limits = can_cut, limits
        self.sequences = [[] for _ in range(limits.sequences)]
        self.scheduler = Scheduler(self, limits)
        self.finished, self.peak, self.guess = [], 0, lambda job: []

    def copy(self, source, target, length):
        assert not self.sequences[target]
        assert length == len(self.sequences[source]) or (
            self.can_cut and length < len(self.sequences[source])
        )
        self.sequences[target] = self.sequences[source][:length]

    def cut(self, sequence, length):
        assert self.can_cut or length == 0
        del self.sequences[sequence][length:]

    def used(self):
        return len({id(cell) for cells in self.sequences for cell in cells})

    def add(self, tokens, max_tokens=1, owner=""):
        self.scheduler.add(job := Job(list(tokens), max_tokens, owner))
        return job

    def step(self):
        chunks = self.scheduler.schedule()
        assert sum(len(chunk.tokens) for chunk in chunks) <= self.limits.batch
        assert len(self.scheduler.running) <= self.limits.slots
        for chunk in chunks:
            assert chunk.tokens and chunk.start == len(self.sequences[chunk.sequence])
            self.sequences[chunk.sequence] += [[token] for token in chunk.tokens]
        self.peak = max(self.peak, self.used())
        assert self.peak <= self.limits.capacity
        for chunk in chunks:
            self._write(chunk)
        assert self.scheduler.cache.used == self.used()
        return chunks

    def _write(self, chunk):
        job, seen = chunk.job, [token for (token,) in self.sequences[chunk.sequence]]
        end = job.prompt_length + job.max_tokens
        for length in range(len(seen) - chunk.outputs + 1, len(seen) + 1):
            if len(job.tokens) < end and seen[:length] == job.tokens:
                job.tokens.append(next_token(seen[:length]))
        self.scheduler.advance(chunk)
        assert [token for (token,) in self.sequences[chunk.sequence]] == job.tokens[: job.read]
        job.draft = self.guess(job)[: max(0, end - len(job.tokens) - 1)]
        if len(job.tokens) == end:
            self.scheduler.remove(job)
            self.finished.append(job)

    def run(self):
        for steps in range(5000):
            if not self.step():
                return steps
        raise AssertionError("The work never ends.")


blocks = st.lists(st.sampled_from([[0] * 9, [1] * 20, [0, 1, 2], [2], [1] * 9 + [2]]), min_size=1, max_size=4)
adding = st.tuples(st.just("add"), blocks, st.sampled_from([1, 5, 40, 150]), st.sampled_from("ab"))
actions = st.one_of(
    adding, adding, st.tuples(st.sampled_from(["step", "step", "cancel", "reply", "end"]), st.integers(0, 9))
)


@settings(max_examples=120)
@given(
    st.lists(actions, min_size=5, max_size=25),
    st.booleans(),
    st.integers(1, 4),
    st.integers(0, 3),
    st.randoms(),
)
def test_no_sequence_sees_anothers_tokens_and_every_job_ends(actions, can_cut, slots, spare, chance):
    engine, jobs = Engine(Limits(slots, slots + spare, 290, 32, 16, 8), can_cut), []
    right = chance.randrange(4)
    engine.guess = lambda job: [*continuation(job.tokens, right), 0, 1]
    for action, *details in actions:
        if action == "add":
            jobs.append(engine.add([token for block in details[0] for token in block], *details[1:]))
        elif action == "step":
            for _ in range(details[0]):
                engine.step()
        elif action == "end":
            with mock.patch("smallfolk.engine.prefixes.KEPT_CELLS", 20):
                engine.scheduler.cache.retire("ab"[details[0] % 2])
        elif jobs and action == "cancel":
            engine.scheduler.remove(jobs.pop(details[0] % len(jobs)))
        elif jobs:
            jobs.append(engine.add([*jobs[details[0] % len(jobs)].tokens[:200], 2], 5))
    engine.run()
    for job in jobs:
        assert job.tokens[job.prompt_length :] == continuation(
            job.tokens[: job.prompt_length], job.max_tokens
        )
    assert engine.scheduler.cache.available == 290


def test_many_agents_hold_and_read_a_text_once_and_write_in_step():
    engine = Engine()
    jobs = [engine.add([*range(4000), -n, -n], 8) for n in range(1, 33)]
    assert engine.run() <= 4000 // 256 + 10
    assert sum(job.evaluated for job in jobs) == 4000 + 32 * 2
    assert engine.peak == 4000 + 32 * (2 + 7)


def test_a_stream_gains_a_token_in_every_batch_of_a_long_prompt():
    engine = Engine()
    stream = engine.add([1, 2], 100)
    engine.step()
    long = engine.add(range(3, 2000))
    while long not in engine.finished:
        before = len(stream.tokens)
        assert sum(len(chunk.tokens) for chunk in engine.step()) <= ROOMY.streaming_batch
        assert len(stream.tokens) == before + 1


@pytest.mark.parametrize(
    ("tiled", "replies", "sizes"), [(True, 6, [6, 100]), (True, 2, [102]), (False, 6, [106])]
)
def test_a_cpu_reads_many_replies_apart_from_a_prompt(tiled, replies, sizes):
    engine = Engine(replace(ROOMY, tiled=tiled))
    for number in range(replies):
        engine.add([number], 5)
    engine.add([9] * 100)
    passes = engine.scheduler.passes(engine.scheduler.schedule())
    assert [sum(len(chunk.tokens) for chunk in part) for part in passes] == sizes


def test_replies_that_outgrow_the_cache_take_turns():
    engine = Engine(replace(ROOMY, capacity=400))
    jobs = [engine.add([n], 300) for n in range(3)]
    engine.step()
    assert engine.scheduler.running == jobs
    engine.run()
    assert [job.tokens[1:] for job in jobs] == [continuation([n], 300) for n in range(3)]


def test_runs_take_turns():
    engine = Engine(replace(ROOMY, slots=1))
    for number, owner in enumerate("aaabb"):
        engine.add([number], owner=owner)
    engine.run()
    assert "".join(job.owner for job in engine.finished) == "ababa"


def test_the_least_recently_used_prompt_is_evicted():
    engine, evaluated = Engine(replace(ROOMY, capacity=250)), []
    for token in (1, 2, 1, 3, 1, 2):
        job = engine.add([token] * 100)
        engine.run()
        evaluated.append(job.evaluated)
    assert evaluated == [100, 100, 1, 100, 1, 100]


def test_runs_that_have_ended_keep_few_cells_and_a_running_one_keeps_all():
    engine = Engine()

    def evaluated(prompt, owner):
        job = engine.add(prompt, owner=owner)
        engine.run()
        return job.evaluated

    assert [evaluated([citizen] * 1000, "village") for citizen in range(5)] == [1000] * 5
    for run in range(10, 20):
        assert evaluated([-1] * 200 + [run] * 1000, str(run)) == (1200 if run == 10 else 1000)
        engine.scheduler.cache.retire(str(run))
        assert engine.used() == 5000 + 1200
    assert [evaluated([citizen] * 1000, "village") for citizen in range(5)] == [1] * 5


def test_a_state_that_cannot_be_cut_is_kept_where_prompts_have_parted():
    engine, evaluated = Engine(can_cut=False), []
    for cue in range(4):
        job = engine.add([*[9] * 100, cue, cue])
        engine.run()
        evaluated.append(job.evaluated)
    assert evaluated == [102, 102, 2, 2]


def test_right_guesses_save_batches():
    engine = Engine()
    engine.guess = lambda job: continuation(job.tokens, 7)
    engine.add([1], 33)
    assert engine.run() == 5
