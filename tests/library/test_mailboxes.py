import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smallfolk.library import Library, read_document, reading


def mail(text, status="0000"):
    return f"From - Tue Mar 05 10:00:00 2024\nX-Mozilla-Status: {status}\nSubject: News\n\n{text}\n\n"


@pytest.fixture
def sent(monkeypatch):
    """The messages that are handed to the reader, which runs in this process."""
    messages = []

    def isolated(function, data, *more, seconds):
        messages.extend(data if isinstance(data, list) else [data])
        return function(data, *more)

    monkeypatch.setattr(reading, "isolated", isolated)
    return messages


def test_thunderbirds_folders_are_read_but_not_its_bin(tmp_path, sent):
    (folder := tmp_path / "Mail").mkdir()
    for name in "Inbox", "Dr. Holt", "Trash":
        (folder / name).write_text(mail("Hello."))
        (folder / f"{name}.msf").write_text("// index")
    (folder / "LICENSE").write_text("From now on:\nfree")
    with Library() as library:
        library.add([folder])
        assert [each.source for each in library.documents()] == [
            str(folder / "Dr. Holt"),
            str(folder / "Inbox"),
        ]


def test_only_new_mail_is_read_and_deleted_mail_leaves_no_trace(tmp_path, sent, home):
    (box := tmp_path / "a.mbox").write_text(mail("The quokka ate.") + mail("The tide turned."))
    with Library() as library:
        library.add([box])
        sent.clear()
        box.write_text(
            mail("The quokka ate.", status="0001") + mail("The tide turned.") + mail("Bees swarmed.")
        )
        assert library.update().changed == 1
        assert [b"Bees" in message for message in sent] == [True]
        assert [library.search(word)[0].passage.place for word in ("quokka", "bees")] == [
            "message 1",
            "message 3",
        ]
        box.write_text(box.read_text().replace("0001", "0009"))
        library.update()
        assert [p.text for p in library.passages(str(box))] == ["The tide turned.", "Bees swarmed."]
    assert not any(b"quokka" in file.read_bytes() for file in home.glob("library.db*"))


@settings(max_examples=15)
@given(
    st.lists(
        st.lists(st.sampled_from(["Yes.", "5 March 2024\n\nTea.", "# Plan", ""]), max_size=3), max_size=4
    )
)
def test_a_mailbox_read_bit_by_bit_is_as_one_read_at_once(tmp_path_factory, sent, deliveries):
    (box := tmp_path_factory.mktemp("mail") / "a.mbox").write_text(mail("First."))
    with Library.of([box]) as library:
        library.update()
        for texts in deliveries:
            box.write_text(box.read_text() + "".join(map(mail, texts)))
            library.update()
        assert library.passages(str(box)) == read_document(box).passages
