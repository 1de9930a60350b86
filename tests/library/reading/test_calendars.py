from email.message import EmailMessage

import pytest


def calendar(*lines, top=""):
    event = "\r\n".join(["BEGIN:VEVENT", "SUMMARY:Choir", *lines, "END:VEVENT"])
    return f"BEGIN:VCALENDAR\r\nX-WR-TIMEZONE:Europe/Berlin\r\n{top}{event}\r\nEND:VCALENDAR\r\n"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("DTSTART:20250602T223000Z DURATION:PT1H", "When: Tuesday 2025-06-03 00:30 CEST to 01:30 CEST"),
        ("DTSTART;TZID=America/New_York:20250603T090000", "When: Tuesday 2025-06-03 09:00 EDT"),
        ("DTSTART;VALUE=DATE:20250603 DTEND;VALUE=DATE:20250604", "When: Tuesday 2025-06-03"),
        ("DTSTART;VALUE=DATE:20250603 DURATION:P2D", "When: Tuesday 2025-06-03 to Wednesday 2025-06-04"),
        (
            "RRULE:FREQ=MONTHLY;INTERVAL=2;BYDAY=-1FR;COUNT=4",
            "Repeats: every 2 months, on the last Friday, 4 times",
        ),
        ("EXDATE;VALUE=DATE:20250610,20250617", "Not on: Tuesday 2025-06-10; Tuesday 2025-06-17"),
        ("ATTENDEE;CN=Ana;PARTSTAT=DECLINED:mailto:a@b.org", "Invited: Ana <a@b.org> (declined)"),
    ],
)
def test_an_event_says_what_a_calendar_shows(read, lines, expected):
    (passage,) = read("a.ics", calendar(*lines.split()))
    assert passage.text == f"What: Choir\n{expected}"


def test_a_cancelled_event_says_so_and_a_folded_letter_is_whole(read):
    text = calendar(
        "DTSTART:20250603T090000", "DESCRIPTION:In the Café\\, upstairs.", top="METHOD:CANCEL \r\n"
    )
    (passage,) = read("a.ics", text.encode().replace(b"\xc3", b"\xc3\r\n "))
    assert passage.context == "Cancelled: Choir, 2025-06-03"
    assert passage.text.endswith("\nIn the Café, upstairs.")


def test_a_damaged_event_is_named_and_the_others_are_read(document):
    found = document("a.ics", calendar("DTSTART:soon") + calendar("LOCATION:Hall"))
    assert ([p.place for p in found.passages], found.problem) == (["event 2"], "event 1 is damaged")


@pytest.mark.parametrize("also_attached", [False, True])
def test_an_invitation_is_read_once(said, also_attached):
    mail, event = EmailMessage(), calendar("LOCATION:Hall")
    mail.set_content("Come.")
    mail.add_alternative(event, subtype="calendar")
    if also_attached:
        mail.add_attachment(event.encode(), "application", "ics", filename="invite.ics")
    assert said("a.eml", bytes(mail)) == ["Come.", "What: Choir", "Where: Hall"]
