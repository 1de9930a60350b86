import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from smallfolk.errors import UsageError
from smallfolk.library import reading
from smallfolk.library.reading import Unreadable, archives, isolation, read_passages
from smallfolk.library.reading import pdf as pdf_reader
from smallfolk.library.reading.isolation import isolated
from tests.library.documents import pdf, word, zipped


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("a.pdf", lambda: pdf(["Cut short."])[:200], "damaged, or is no PDF"),
        ("a.docx", lambda: b"not a zip", "damaged"),
        ("a.xlsx", lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "encrypted"),
        ("a.ipynb", lambda: b"[" * 100_000, "damaged"),
        ("a.txt", lambda: bytes(range(256)) * 9, "not text"),
        ("a.txt", lambda: bytes(20_000_001), "limit of 20 MB"),
        ("a.csv", lambda: b"a," * 4000 + b"\n1,2" * 4000, "limit of 10,000,000 cells"),
        ("a.md", lambda: b"\n", "holds no text"),
        ("a.xls", lambda: b"x", "save it as XLSX"),
        ("a.jpg", lambda: b"x", "it is a picture; install"),
    ],
)
def test_an_unreadable_file_says_why(read, name, make, reason):
    with pytest.raises(Unreadable, match=reason):
        read(name, make())


@pytest.mark.parametrize("suffix", ["docx", "xlsx", "pptx", "odt", "epub"])
@pytest.mark.parametrize(
    ("limit", "part"), [("MAX_UNPACKED_TEXT_BYTES", "a.xml"), ("MAX_UNPACKED_BYTES", "a.png")]
)
def test_a_zip_bomb_is_refused(read, monkeypatch, suffix, limit, part):
    monkeypatch.setattr(archives, limit, 1_000_000)
    with pytest.raises(Unreadable, match="unpacks to more than the limit of 1 MB"):
        read(f"a.{suffix}", zipped({part: bytes(1_000_001)}))


def test_a_pdf_with_too_many_pages_is_refused(read, monkeypatch):
    monkeypatch.setattr(pdf_reader, "MAX_PAGES", 1)
    with pytest.raises(Unreadable, match="limit of 1 pages"):
        read("a.pdf", pdf(["One."], ["Two."]))


def test_a_crash_costs_one_file(tmp_path):
    with pytest.raises(Unreadable, match="crashed"):
        isolated(os._exit, 9, seconds=60)
    (tmp_path / "a.docx").write_bytes(word("Fares", "It is 4."))
    assert read_passages(tmp_path / "a.docx")[0].text == "It is 4."


def test_a_reader_that_hangs_in_native_code_is_stopped():
    with pytest.raises(Unreadable, match="took longer than the limit"):
        isolated(re.fullmatch, "(a+)+b", "a" * 99, seconds=0.2)
    assert isolated(len, "next", seconds=60) == 4


def test_one_process_serves_file_after_file_and_what_it_prints_does_no_harm():
    isolation.end_idle_processes()
    first = isolated(os.getpid, seconds=60)
    assert isolated(os.write, 1, b"noise", seconds=60) == 5
    assert isolated(os.getpid, seconds=60) == first != os.getpid()


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda n: isolated(str, n, seconds=60), range(20))) == list(map(str, range(20)))


def test_small_notes_need_no_other_process(tmp_path, monkeypatch):
    monkeypatch.delattr(reading, "isolated")
    (tmp_path / "a.md").write_text("Hello.")
    assert read_passages(tmp_path / "a.md")[0].text == "Hello."


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"Cannot read .*gone\.pdf: No such file"):
        read_passages(tmp_path / "gone.pdf")
