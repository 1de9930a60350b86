"""Calendar files and invitations: each event, task or note under its name and its date."""

import datetime
import re
from collections.abc import Iterator
from typing import Any

from smallfolk.library.reading.blocks import Block, Document, Heading, Paragraph, in_part
from smallfolk.library.reading.html import html_blocks, parse
from smallfolk.library.reading.plain import read_plain
from smallfolk.text.files import decode

_TIMES = {"DUE": "Due", "RDATE": "Also on", "EXDATE": "Not on", "RECURRENCE-ID": "In place of the one on"}
_TEXTS = {"LOCATION": "Where", "ORGANIZER": "Organiser", "ATTENDEE": "Invited", "STATUS": "Status"}
_UNITS = {"HOURLY": "hour", "DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def read_calendar(data: bytes) -> Document:
    import icalendar

    text = decode(re.sub(rb"\r?\n[ \t]", b"", data)).text  # A line may be folded in the middle of a letter.
    document, number = Document([]), 0
    for calendar in icalendar.Calendar.from_ical(
        "\n".join(map(str.rstrip, text.split("\n"))).encode(), multiple=True
    ):
        zone = icalendar.timezone.tzp.timezone(str(calendar.get("X-WR-TIMEZONE") or "unnamed"))
        is_called_off = calendar.get("METHOD") == "CANCEL"
        for event in calendar.walk(select=lambda each: each.name in ("VEVENT", "VTODO", "VJOURNAL")):
            number += 1
            try:
                document.blocks += in_part(_event(event, zone, is_called_off), f"event {number}")
            except (ValueError, AttributeError):
                document.problems.append(f"event {number} is damaged")
    return document


def _event(event: Any, zone: datetime.tzinfo | None, is_called_off: bool) -> list[Block]:
    def times(name: str) -> list[Any]:
        listed = [time.dt for each in _all(event, name) for time in getattr(each, "dts", [each])]
        return [_local(time[0] if isinstance(time, tuple) else time, zone) for time in listed]

    name, starts = str(event.get("SUMMARY", "")), times("DTSTART")
    if is_called_off or event.get("STATUS") == "CANCELLED":
        name = f"Cancelled: {name}"
    lines = {"What": name}
    if starts:
        ends = times("DTEND") or [starts[0] + length.dt for length in _all(event, "DURATION")]
        lines["When"] = _period(starts[0], ends[0] if ends else starts[0])
    lines["Repeats"] = "; ".join(", ".join(_repeats(rule, zone)) for rule in _all(event, "RRULE"))
    lines |= {label: "; ".join(map(_written, times(key))) for key, label in _TIMES.items()}
    lines |= {label: "; ".join(map(_named, _all(event, key))) for key, label in _TEXTS.items()}
    about = str(event.get("DESCRIPTION", ""))
    return [
        Heading(name, 1, date=next((time.isoformat()[:10] for time in starts + times("DUE")), "")),
        Paragraph("\n".join(f"{label}: {text}" for label, text in lines.items() if text)),
        *(html_blocks(parse(about)) if re.search(r"<br>|</\w+>", about) else read_plain(about).blocks),
    ]


def _all(event: Any, name: str) -> list[Any]:
    found = event.get(name, [])
    return found if isinstance(found, list) else [found]


def _named(value: Any) -> str:
    text, name = " ".join(re.sub("(?i)^mailto:", "", str(value)).split()), value.params.get("CN")
    text = f"{name} <{text}>" if name and name != text else text
    return f"{text} (declined)" if value.params.get("PARTSTAT") == "DECLINED" else text


def _local(time: Any, zone: datetime.tzinfo | None) -> Any:
    """Programs save a time in UTC, and show it in the calendar's zone or else in the device's."""
    return time.astimezone(zone) if isinstance(time, datetime.datetime) and time.tzname() == "UTC" else time


def _written(time: datetime.date) -> str:
    clock = time.strftime(" %H:%M %Z").rstrip() if isinstance(time, datetime.datetime) else ""
    return f"{_DAYS[time.weekday()]} {time.isoformat()[:10]}{clock}"


def _period(start: datetime.date, end: datetime.date) -> str:
    if not isinstance(end, datetime.datetime) and end != start:
        end -= datetime.timedelta(days=1)  # Whole days are saved with the day after the last.
    first, last = _written(start), _written(end)
    day = _written(datetime.date(start.year, start.month, start.day))
    return first if first == last else f"{first} to {last.removeprefix(day).strip() or last}"


def _repeats(rule: Any, zone: datetime.tzinfo | None) -> Iterator[str]:
    parts = {name: values for name, values in rule.items() if name != "WKST"}
    (frequency,), (interval,) = parts.pop("FREQ"), parts.pop("INTERVAL", [1])
    unit = _UNITS.get(frequency, frequency.lower())
    yield f"every {unit}" if interval == 1 else f"every {interval} {unit}s"
    for day in parts.pop("BYDAY", []):
        name = next(name for name in _DAYS if name[:2].upper() == day.weekday)
        nth = {None: "", 1: "first", 2: "second", 3: "third", 4: "fourth", -1: "last"}.get(day.relative)
        yield f"on the {nth or day.relative} {name}" if day.relative else f"on {name}"
    yield from (f"until {_written(_local(time, zone))}" for time in parts.pop("UNTIL", []))
    yield from (f"{count} times" for count in parts.pop("COUNT", []))
    for name, values in parts.items():
        yield f"{name.lower().removeprefix('by')} {', '.join(map(str, values))}"
