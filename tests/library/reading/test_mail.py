from email.message import EmailMessage

import pytest

from tests.library.documents import word


def message(subject, date, body):
    mail = EmailMessage()
    mail["From"], mail["Subject"], mail["Date"] = "shop@example.org", subject, date
    mail.set_content(body, cte="base64")
    return mail


def test_a_mailbox_gives_each_message_its_subject_date_and_attachments(document):
    first = message("Fence", "Tue, 05 Mar 2024 23:30:00 -0800", "It is £1,250.")
    second = message("Größe", "Tue, 02 Apr 2024 10:00:00 +0000", "See the terms.")
    for name, data in ("terms.docx", word("Terms", "Pay in May.")), ("bad.pdf", b"no"), ("logo.png", b"x"):
        second.add_attachment(data, "application", "octet-stream", filename=name)
    found = document(
        "a.mbox", b"".join(b"From a@b Tue Mar 5 10:00:00 2024\n%s\n" % bytes(m) for m in (first, second))
    )
    assert [(p.place, p.context, p.text.split("\n")[-1]) for p in found.passages] == [
        ("message 1", "Fence, 2024-03-05", "It is £1,250."),
        ("message 2", "Größe, 2024-04-02", "See the terms."),
        ("message 2, attachment terms.docx", "Größe > terms.docx > Terms, 2024-04-02", "Pay in May."),
    ]
    assert (
        found.problem
        == "message 2, attachment bad.pdf: it is damaged, or is no PDF; left out: 1 attached .png file"
    )


def test_a_line_that_starts_with_from_does_not_start_a_message(said):
    body = ["Hi.", "From Monday we open at 9:30.", "Code: 4412"]
    assert said("a.eml", "Subject: Hours\n\n" + "\n".join(body)) == body


def test_the_text_after_a_picture_is_read(said):
    mail = EmailMessage()
    mail.set_content("Before.")
    mail.add_attachment(b"x", "image", "png", filename="a.png", disposition="inline")
    mail.add_attachment("After.", disposition="inline")
    assert said("a.eml", bytes(mail)) == ["Before.", "After."]


@pytest.mark.parametrize("as_file", [False, True])
def test_every_passage_of_a_forwarded_message_names_its_sender(read, as_file):
    inner = message("Gate", "Tue, 05 Mar 2024 10:00:00 +0000", "I will mend the gate. " * 200)
    inner.add_attachment("It costs £9.", filename="bill.txt")
    outer = EmailMessage()
    outer["From"], outer["Subject"], outer["Date"] = (
        "ana@example.org",
        "Fwd",
        "Tue, 02 Apr 2024 10:00:00 +0000",
    )
    outer.set_content("See this.")
    if as_file:
        outer.add_attachment(bytes(inner), "application", "octet-stream", filename="gate.eml")
    else:
        outer.add_attachment(inner)
    passages = read("a.eml", bytes(outer))
    assert {p.context for p in passages if "mend" in p.text} == {
        "Fwd > Gate (from shop@example.org), 2024-03-05"
    }
    assert [p.date for p in passages if "£9" in p.text] == ["2024-03-05"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("start", ["From - Tue Mar 05 10:00:00 2024", "From "])
@pytest.mark.parametrize(
    "flag",
    ["X-Mozilla-Status: 001b", "X-Mozilla-Status2: 00200000", "X-Status: AD", "X-Gmail-Labels: Opened,Trash"],
)
def test_deleted_mail_is_left_out(read, flag, start, newline):
    box = f"{start}\n{flag}\n\nGone.\n\n{start}\nX-Mozilla-Status: 0003\n\nKept.\n{flag}\n"
    assert [p.text for p in read("Inbox", box.replace("\n", newline))] == [f"Kept.\n{flag}"]
