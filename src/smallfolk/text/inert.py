"""Keeping text from users, pages and models as text, wherever it goes."""

import re
import sys
from collections.abc import Iterable
from urllib.parse import quote

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Turn markers of the common chat templates. An engine adds those of its model's own vocabulary.
_MARKERS = re.compile(
    r"<[|｜][^<>\s]{1,40}>|<[^<>\s]{1,40}[|｜]>|</?(?:s|think|tool_call|tool_response|bos|eos)>"
    r"|<(?:start|end)_of_\w+>|<</?SYS>>|\[/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\]"
)
# Words by which a message switches a template's mode, as in SmolLM3 and Qwen3.
_SWITCHES = re.compile(r"/(?=think|no_?think|system_override)")
_MARKUP = re.compile(r"[\\<\[\]*`|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_BLOCK_MARK = re.compile(r"^(\d*)(>|[#+=-](?!\d)|(?<=\d)[.)](?= |$))")
BREAK = "\u200b"


def for_terminal(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str) -> None:
    """Tell the user something on standard error."""
    print(for_terminal(text), file=sys.stderr)


def for_prompt(text: str, control_tokens: Iterable[str] = ()) -> str:
    """Break up control tokens with a zero-width space, so that a tokenizer reads them as text."""
    text = _MARKERS.sub(lambda found: found[0][0] + BREAK + found[0][1:], text)
    text = _SWITCHES.sub("/" + BREAK, text)
    for token in control_tokens:
        if len(token) > 1 and token in text:
            text = text.replace(token, token[0] + BREAK + token[1:])
    return text


def for_markdown(text: str, *, literal: bool = False, link: str | None = None) -> str:
    """Escape what would become HTML, a link or an image. Emphasis and lists stay as written.

    A `literal` text is put on one line, and nothing in it is markup. It may be made a `link` to an address.
    """
    if literal:
        text = _BLOCK_MARK.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", " ".join(text.split())))
    else:
        text = re.sub(r"[\\<\[\]]", r"\\\g<0>", text)
    return f"[{text}]({quote(link, safe=':/?#[]@!$&+,;=%')})" if link else text


def for_spreadsheet(cell: str) -> str:
    """Keep a CSV cell from being read as a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) or cell[:1] in ("\t", "\r") else cell
