import asyncio

import pytest

from smallfolk.errors import ModelError
from smallfolk.tools import sandbox
from smallfolk.tools.sandbox import CallError, Limits, run_code

QUICK = Limits(seconds=1, memory=32 * 2**20, calls=5)


@pytest.fixture
def calls():
    return []


@pytest.fixture
def functions(calls):
    both = asyncio.Barrier(2)

    async def shout(positional, named):
        calls.append((positional, named))
        return str(positional[0]).upper()

    async def meet(positional, _named):
        await asyncio.wait_for(both.wait(), 20)
        return positional[0]

    async def refuse(*_):
        raise CallError("not today")

    async def crash(*_):
        raise ModelError("the engine is gone")

    return {"shout": shout, "meet": meet, "refuse": refuse, "crash": crash}


@pytest.fixture(params=["monty", "plain"])
def either(request, monkeypatch):
    monkeypatch.setattr(sandbox, "has_interpreter", lambda: request.param == "monty")


@pytest.fixture
def plain(monkeypatch):
    monkeypatch.setattr(sandbox, "has_interpreter", lambda: False)


async def test_calls_chain_and_give_an_answer(either, functions, calls):
    code = 'a = await shout(task, n=-2, o={"k": [True]})\nfinal_answer(a, "é")\nawait shout("too late")'
    result = await run_code(code, functions, {"task": "'hi'"})
    assert (result.answer, result.error) == ("HI\n\né", None)
    assert calls == [(["hi"], {"n": -2, "o": {"k": [True]}})]


async def test_gathered_calls_run_at_once(either, functions):
    result = await run_code('a, b = await gather(meet("x"), meet("y"))\nprint(a, b)', functions)
    assert (result.printed, result.error) == ("x y", None)


async def test_variables_outlive_an_error(either, functions):
    first = await run_code('a = await shout("x")\nb = await refuse()', functions)
    assert first.error.startswith("refuse: not today")
    assert (await run_code("final_answer(a)", functions, first.variables)).answer == "X"


async def test_a_failure_of_the_run_is_no_result(either, functions):
    with pytest.raises(ModelError):
        await run_code("a = await crash()", functions)


async def test_code_cannot_catch_a_failure_of_the_run(functions, calls):
    with pytest.raises(ModelError):
        await run_code('try:\n    await crash()\nexcept BaseException:\n    await shout("on")', functions)
    assert not calls


@pytest.mark.parametrize(
    "code", ['shout("x")', 'a = shout("x")', 'final_answer(shout("x"))', "print(f\"{shout('x')}!\")"]
)
async def test_a_missing_await_is_an_error_and_calls_nothing(code, functions, calls):
    result = await run_code(code, functions)
    assert "await" in result.error
    assert result.answer is None and not calls


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("while True: pass", "TimeoutError"),
        ("import time\ntime.sleep(9)", "TimeoutError"),
        ("[0] * 10**10", "MemoryError"),
        ("9**9**9", "MemoryError"),
        ("def f(): return f()\nf()", "RecursionError"),
        ("import os\nprint(os.environ)", "not supported"),
        ("import socket", "ModuleNotFoundError"),
        ("while True: print('x' * 100_000)", "limit"),
        ("a = ['x' * 1000]\nfor _ in range(60): a = [a, a]\nawait shout(a)", "limit"),
        ("a = ['x' * 1000]\nfor _ in range(60): a = [a, a]\na", "limit"),
        ("for n in range(9): await shout(n)", "at most 5 calls"),
        ("final_answer('')", "given nothing"),
        ("x = 1\n1 / 0", "ZeroDivisionError: division by zero (line 2)"),
        ("(" * 5000, "SyntaxError"),
        ("#" * 60_000, "longer than the limit"),
    ],
    ids=lambda value: value[:25],
)
async def test_runaway_code_ends_as_an_error(code, error, functions):
    assert error in (await run_code(code, functions, limits=QUICK)).error


async def test_files_are_neither_read_nor_written(either, tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    read = await run_code(f"print(open({str(tmp_path / 'notes.txt')!r}).read())", {})
    written = await run_code(f"open({str(tmp_path / 'new.txt')!r}, 'w').write('x')", {})
    assert read.error and written.error and not read.printed
    assert not (tmp_path / "new.txt").exists()


async def test_waiting_for_a_call_does_not_use_up_the_time():
    async def slow(*_):
        await asyncio.sleep(0.7)
        return "done"

    assert (await run_code("final_answer(await slow())", {"slow": slow}, limits=Limits(0.5))).answer == "done"


async def test_plain_data_keeps_its_types_and_the_last_value_is_shown():
    first = await run_code("a = {1: (2, 3)}\nf = lambda: 1\nbig = 'x' * 2_000_000\na[1]", {})
    assert first.variables == {"a": "{1: (2, 3)}"}
    assert first.printed.startswith("(2, 3)\n(big is too large")


@pytest.mark.parametrize("line", ["import os", "9**9**9", "while True: pass", "task.upper()", "eval('1')"])
async def test_without_monty_code_that_is_no_list_of_calls_does_not_start(line, plain, functions, calls):
    result = await run_code(f'a = await shout("x")\n{line}', functions)
    assert result.error.startswith("On this device") and result.error.endswith("(line 2)")
    assert not calls


async def test_without_monty_values_cannot_grow_without_end(plain):
    assert "limit" in (await run_code(f"a = {'x' * 1000!r}\n" + "a = [a, a]\n" * 80, {})).error
