"""Mailboxes: telling one that has no suffix, and taking it apart into its messages."""

import codecs
import hashlib
import os
import re
from collections import Counter
from contextlib import suppress

from pydantic import BaseModel

_DATED = rb"\S+ +\w{3},? +(?:\w{3} +\d+|\d+ \w{3} \d+) \d+:\d\d.*"
_FROM_LINE = rb"From (?:%s|-? ?\r?)\n(?=[\w-]+:)" % _DATED  # Thunderbird may leave out sender and date.
_FLAGS = re.compile(rb"^(?:X-Mozilla-\w+|(?:X-)?Status|X-Keywords|X-Gmail-Labels):.*\n", re.MULTILINE)
# Mail programs only flag a message as deleted, until they compact the mailbox.
_DELETED = re.compile(
    rb"^(?:X-Mozilla-Status: \w{3}[89a-fA-F]|X-Mozilla-Status2: \w\w[2367abefABEF]"
    rb"|X-Status: \w*D|X-Gmail-Labels: (?:.*,)?Trash(?:,|\s*$))",
    re.MULTILINE,
)


class Bookmark(BaseModel):
    """How far a mailbox was read, and what was found up to there."""

    messages: int = 0
    digest: str = ""
    passages: int = 0
    problems: list[str] = []
    left_out: Counter[str] = Counter()


def is_mailbox(path: str) -> bool:
    """Whether it is a folder of Thunderbird or Apple Mail, whose files have no suffix. Not their bin."""
    if re.search(r"[/\\]Trash(?:-\d+)?(?:$|\.sbd[/\\])", path):
        return False
    # A folder's name may hold a dot. Thunderbird keeps an index beside each.
    if os.path.splitext(path)[1] and not os.path.exists(f"{path}.msf"):  # noqa: PTH110, PTH122 (faster)
        return False
    with suppress(OSError):
        if os.path.isfile(path):  # noqa: PTH113
            with open(path, "rb") as file:  # noqa: PTH123
                return bool(re.match(_FROM_LINE, b"\n".join(file.read(500).splitlines())))
    return False


def messages_in(data: bytes) -> list[bytes]:
    """Those that are not deleted, less the flags that change when a message is opened or answered."""
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
    before, *listed = re.split(rb"\n" + _FROM_LINE, b"\n" + data.removeprefix(codecs.BOM_UTF8))
    messages = [before[1:]] if before.strip() else []
    for message in listed:
        gap = re.search(rb"\n\r?\n", message)
        end = gap.start() + 1 if gap else len(message)
        if not _DELETED.search(message[:end]):
            messages.append(_FLAGS.sub(b"", message[:end]) + message[end:].rstrip())
    return messages


def digest_of(messages: list[bytes]) -> str:
    digest = hashlib.sha256()
    for message in messages:
        digest.update(b"%d " % len(message) + message)
    return digest.hexdigest()
