"""Where Monty does not install: a plain list of calls, read from the code's tree and never executed."""

import ast
import asyncio
import json
from typing import Any

from smallfolk.tools.sandbox.host import NOT_AWAITED, CallError, Host

_ONLY_CALLS = (
    "On this device, code can only be lines such as `a = await name(...)`, `a, b = await gather(...)`, "
    "`print(...)` and `final_answer(...)`, with variables and plain values as arguments."
)


async def interpret(code: str, tree: ast.Module, values: dict[str, Any], host: Host) -> None:
    variables, line = dict(values), 1
    try:
        # All of it is looked at first, so that code which cannot run does not run in part.
        for statement in tree.body:
            line = statement.lineno
            _check(statement, host)
        for statement in tree.body:
            line = statement.lineno
            await _carry_out(statement, variables, host)
            if host.result.answer is not None:
                return
    except CallError as error:
        host.result.error = f"{error} (line {line})"
    for name, value in variables.items():
        if name not in values or value != values[name]:
            host.keep(name, repr(value))


def _check(statement: ast.stmt, host: Host) -> None:
    def is_plain(node: ast.expr) -> bool:
        match node:
            case ast.Constant(value=str() | int() | float() | None) | ast.Name():
                return True
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float())):
                return True
            case ast.List(elts=items):
                return all(map(is_plain, items))
            case ast.Dict(keys=keys, values=items):
                named = all(isinstance(key, ast.Constant) and isinstance(key.value, str) for key in keys)
                return named and all(map(is_plain, items))
        return False

    def is_call(node: ast.expr, *names: str) -> bool:
        match node:
            case ast.Call(func=ast.Name(id="gather"), args=calls, keywords=[]) if "gather" in names:
                return all(is_call(call, *host.functions) for call in calls)
            case ast.Call(func=ast.Name(id=name), args=positional, keywords=named) if name in names:
                return all(map(is_plain, positional)) and all(k.arg and is_plain(k.value) for k in named)
        return False

    match statement:
        case ast.Expr(value=value) | ast.Assign(targets=[ast.Name()], value=value):
            pass
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Await(ast.Call(args=calls)) as value):
            if len(targets) != len(calls) or not all(isinstance(target, ast.Name) for target in targets):
                raise CallError(_ONLY_CALLS)
            if not is_call(value.value, "gather"):
                raise CallError(_ONLY_CALLS)
        case _:
            raise CallError(_ONLY_CALLS)
    if isinstance(value, ast.Await) and is_call(value.value, "gather", *host.functions):
        return
    if not (is_plain(value) or is_call(value, "print", "final_answer")):
        raise CallError(NOT_AWAITED if is_call(value, "gather", *host.functions) else _ONLY_CALLS)


async def _carry_out(statement: ast.stmt, variables: dict[str, Any], host: Host) -> None:
    def plain(node: ast.expr | None) -> Any:
        match node:
            case ast.Name(id=name) if name in variables:
                return variables[name]
            case ast.Name(id=name):
                raise CallError(f"NameError: name '{name}' is not defined")
            case ast.List(elts=items):
                return bounded([plain(item) for item in items])
            case ast.Dict(keys=keys, values=items):
                return bounded({plain(key): plain(item) for key, item in zip(keys, items, strict=True)})
        assert node is not None
        return ast.literal_eval(node)

    def written(value: object) -> str:
        size, pieces = 0, []
        try:
            for piece in json.JSONEncoder(ensure_ascii=False).iterencode(value):
                if (size := size + len(piece)) > host.limits.characters:
                    raise ValueError
                pieces.append(piece)
        except (ValueError, RecursionError):
            raise CallError(f"A value is past the limit of {host.limits.characters:,} characters.") from None
        return "".join(pieces)

    def bounded(value: object) -> Any:
        written(value)
        return value

    async def evaluate(node: ast.expr) -> Any:
        node = node.value if isinstance(node, ast.Await) else node
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
            return plain(node)
        if node.func.id == "gather":
            results = await asyncio.gather(*map(evaluate, node.args), return_exceptions=True)
            if failed := next((result for result in results if isinstance(result, BaseException)), None):
                raise failed
            return results
        positional = bounded([plain(argument) for argument in node.args])
        named = {keyword.arg: plain(keyword.value) for keyword in node.keywords}
        if node.func.id == "print":
            host.print(" ".join(map(str, positional)) + "\n")
        elif node.func.id == "final_answer":
            host.finish(written([*positional, *named.values()]))
        else:
            return await host.call(node.func.id, written([positional, named]))
        return None

    assert isinstance(statement, ast.Expr | ast.Assign)
    value = await evaluate(statement.value)
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]):
            variables[name] = value
        case ast.Assign(targets=[ast.Tuple(elts=targets)]):
            variables.update(zip(map(ast.unparse, targets), value, strict=True))
        case _ if value is not None:
            host.print(f"{value}\n")
