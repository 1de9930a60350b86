"""Finding the code in the reply of a model that writes freely."""

import ast
import re
import textwrap

_FENCE = re.compile(r"^[ \t]*(?:(?P<marks>`{3,})[ \t]*(?P<language>\w*)[ \t]*$|<code>)", re.MULTILINE)
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_PARTIAL_END = re.compile(r"(?:</(?:c(?:o(?:de?)?)?)?|\n[ \t]*`{1,2})\s*\Z")


class UnusableCode(ValueError):
    def __init__(self, problem: str, code: str) -> None:
        super().__init__(problem)
        self.code = code


def final_code(reply: str) -> str | None:
    """The last block of Python, since earlier ones are drafts; None if the reply is only words."""
    code, position = None, 0
    while opening := _FENCE.search(reply, position):
        closer = rf"^[ \t]*{opening['marks']}`*[ \t]*$" if opening["marks"] else "</code>"
        closing = re.compile(closer, re.MULTILINE).search(reply, opening.end())
        if not (closing := closing or _PARTIAL_END.search(reply, opening.end())):
            raise UnusableCode("The code block has no end. Write less at a time.", "...")
        block = textwrap.dedent(reply[opening.end() : closing.start()]).strip()
        language = (opening["language"] or "").lower()
        # A block that names no language may as well be a sample of output.
        if language.startswith("py") or (not language and (code is None or _is_code(block))):
            code = block
        position = closing.end()
    if code is None and _is_code(bare := _PARTIAL_END.sub("", reply.removesuffix("</code>")).strip()):
        return bare
    if code is None and re.search(r"\bfinal_answer\(|= await \w+\(", reply):
        code = reply.strip()  # It is meant as code, and its writer should hear that it does not parse.
    try:
        ast.parse(code or "")
    except _UNPARSABLE as error:
        raise UnusableCode(f"SyntaxError: {error}", code or "") from None
    return code


def _is_code(written: str) -> bool:
    try:
        return any(isinstance(node, ast.Call | ast.Assign) for node in ast.walk(ast.parse(written)))
    except _UNPARSABLE:
        return False
