"""Saved mail: a message, or a mailbox of them, with the documents that are attached."""

import codecs
import email
import email.policy
import re
from collections.abc import Iterator
from email.headerregistry import HeaderRegistry
from functools import lru_cache
from pathlib import PurePath
from typing import Any

from smallfolk.library.reading import deadline, formats
from smallfolk.library.reading.blocks import Block, Document, Heading, Paragraph, in_part
from smallfolk.library.reading.dates import date_in
from smallfolk.library.reading.html import html_blocks, parse
from smallfolk.library.reading.mailboxes import messages_in
from smallfolk.library.reading.plain import read_plain
from smallfolk.text.files import decode

# The library parses a header each time that it is asked for, which takes longer than all the rest.
_POLICY = email.policy.default.clone(header_factory=lru_cache(256)(HeaderRegistry()))


def read_mail(data: bytes) -> Document:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # Saved by an editor.
        data = decode(data).text.encode()
    messages, document = messages_in(data), Document([])
    for number, raw in enumerate(messages, 1):
        add_message(document, raw, f"message {number}" if len(messages) > 1 else "")
    return document


def read_web_archive(data: bytes) -> Document:
    """A web page that was saved as one file has the form of a mail."""
    return Document(in_part(_body(email.message_from_bytes(data, policy=_POLICY)), ""))


def add_message(document: Document, raw: bytes, part: str) -> None:
    deadline.renew()
    try:
        _add(document, email.message_from_bytes(raw, policy=_POLICY), part, is_forwarded=False)
    except (ValueError, LookupError, AttributeError):  # What the header parser raises on bad mail.
        document.problems.append(f"{part or 'the message'} is damaged")


def _add(document: Document, message: Any, part: str, is_forwarded: bool) -> None:
    subject, sent = str(message.get("Subject", "")), getattr(message["Date"], "datetime", None)
    date = sent.date().isoformat() if sent else date_in(str(message.get("Date", "")))
    if is_forwarded and (sender := message["From"]):  # Each of its passages must say whose words they are.
        subject = f"{subject[:100]} (from {sender})".strip()
    header = "\n".join(f"{name}: {message[name]}" for name in ("From", "To", "Cc", "Date") if message[name])
    heading = Heading(subject, 0 if is_forwarded else -1, date=date)
    document.blocks += in_part([heading, Paragraph(header), *_body(message)], part)
    seen = set()  # An invitation comes twice: as a form of the text, and as a file.
    for attachment in _leaves(message):
        name, kind = attachment.get_filename() or "", attachment.get_content_type()
        if kind == "text/calendar" and not name.lower().endswith(".ics"):
            name = "invitation.ics"
        suffix, data = PurePath(name).suffix.lower(), attachment.get_payload(decode=True) or b""
        if kind == "message/rfc822":
            _add(document, attachment.get_content(), part, is_forwarded=True)
        elif suffix == ".eml":
            _add(document, email.message_from_bytes(data, policy=_POLICY), part, is_forwarded=True)
        elif suffix in formats.SAVE_AS or formats.FORMATS.get(suffix) not in (None, formats.PICTURE):
            if (content := b"".join(data.split()) if suffix == ".ics" else data) not in seen:
                attached = formats.parse_inner(name, data)
                attached.blocks[:0] = [Heading(name, 0, date=date)] if attached.blocks else []
                document.take_in(attached, ", ".join(filter(None, (part, f"attachment {name}"))))
            seen.add(content)
        elif attachment.is_attachment() and "signature" not in kind:  # Not the logos amid the text.
            document.left_out[f"attached {suffix[:8]} file" if suffix else "attachment"] += 1


def _leaves(message: Any) -> Iterator[Any]:
    """Its parts, without those of the messages that it forwards."""
    if message.get_content_maintype() != "multipart":
        yield message
        return
    for part in message.iter_parts():
        yield from _leaves(part)


def _body(message: Any) -> list[Block]:
    """The HTML form if there is one, since it keeps tables, and the plain form may only point to it."""
    if message.get_content_type() == "multipart/mixed":  # A picture amid the text cuts it into parts.
        parts = (part for part in message.iter_parts() if not part.get_filename())
        return [block for part in parts for block in _body(part)]
    body = message.get_body(("html", "plain"))
    if body is not None and message.get_content_type() == "multipart/alternative":
        (form,) = (part for part in message.iter_parts() if any(each is body for each in part.walk()))
        return _body(form)
    if body is None or not isinstance(data := body.get_payload(decode=True), bytes):
        return []
    text = decode(data, body.get_content_charset()).text
    if body.get_content_subtype() == "html":
        return html_blocks(parse(text))
    if str(body.get_param("format")).lower() == "flowed":
        text = re.sub(r"(?<=\S) \n>* ?(?=\S)", " ", text)
    return read_plain(re.sub(r"^>[> ]*", "", text, flags=re.MULTILINE)).blocks
