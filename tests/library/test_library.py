import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk.errors import UsageError
from smallfolk.library import Library, Passage, folders, rank, reading, search, vectors
from smallfolk.library.helpers.catalogue import EMBEDDER

FILES = {
    "bees.md": "# Bees\n\nThe queen was marked with a blue dot in April.\n",
    "car.txt": "The mechanic replaced the brake pads and changed the oil.",
    "trips/café.txt": "Zoë drank a café crème in Łódź, on the Hauptstraße.",
    "trips/北京.txt": "北京是中国的首都，长城在它的北面。",
    "code.txt": "What's up with the multi-agent scheduler in C++?",
    "grades.txt": "She got a C in history.",
}


@pytest.fixture
def notes(tmp_path):
    for name, text in FILES.items():
        (path := tmp_path / "notes" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return tmp_path / "notes"


@pytest.fixture
def events():
    return []


@pytest.fixture
def library(notes, events):
    with Library(events.append) as opened:
        opened.add([notes])
        yield opened


def found(library, query):
    return [os.path.basename(hit.passage.source) for hit in library.search(query)]  # noqa: PTH119


def notices(events):
    return " ".join(event.text for event in events if event.kind == "notice")


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("Who marks queens?", "bees.md"),
        ("zoe CAFE", "café.txt"),
        ("Zoe\u0308", "café.txt"),
        ("lodz", "café.txt"),
        ("hauptstrasse", "café.txt"),
        ("中国的首都是哪里？", "北京.txt"),
        ("城", "北京.txt"),
        ("what's up?", "code.txt"),
        ('"multi-agent" AND (NEAR* ^:', "code.txt"),
        ("c++", "code.txt"),
    ],
)
def test_search_works_on_accents_chinese_and_punctuation(library, query, name):
    assert found(library, query) == [name]


@given(st.text())
def test_any_text_is_a_valid_query(library, query):
    assert len(library.search(query, 2)) <= 2


def test_an_update_reads_only_what_changed(library, notes, monkeypatch):
    (notes / "car.txt").write_text("The mechanic replaced the clutch.")
    (notes / "bees.md").unlink()
    (notes / "new.txt").write_text("Wasps took the hive.")
    read, real = [], reading.read_document
    monkeypatch.setattr(
        reading, "read_document", lambda path, *more: read.append(path.name) or real(path, *more)
    )
    changes = library.update()
    assert read == ["car.txt", "new.txt"]
    assert (changes.added, changes.changed, changes.removed, changes.unchanged) == (1, 1, 1, 4)
    assert found(library, "queen brake") == []
    assert found(library, "clutch") == ["car.txt"]


def test_unreadable_files_are_named_every_time_and_the_rest_go_on(library, notes):
    (notes / "broken.pdf").write_bytes(b"no")
    (notes / "empty.txt").write_text("\n")
    (notes / "gone.md").symlink_to(notes / "nowhere")
    (notes / "song.MP3").write_bytes(b"x")
    os.mkfifo(notes / "pipe.txt")
    for changes in (library.update(), library.update()):
        assert changes.added == 0
        assert [u.source for u in changes.unread] == [
            str(notes / n) for n in ("broken.pdf", "empty.txt", "gone.md")
        ]
        assert changes.other_kinds == {".mp3": 1, ".txt": 1}
    assert found(library, "queen") == ["bees.md"]


def test_hidden_folders_and_links_to_folders_are_not_entered(library, notes, tmp_path):
    for folder in (notes / ".git", tmp_path / "private"):
        folder.mkdir()
        (folder / "a.txt").write_text("A secret.")
    (notes / "loop").symlink_to(notes)
    (notes / "out").symlink_to(tmp_path / "private")
    changes = library.update()
    assert changes.added == 0
    assert [unread.source for unread in changes.unread] == [str(notes / "out")]


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_an_unplugged_folder_is_set_aside_and_comes_back(library, notes, events, leaves_mount_point):
    elsewhere = notes.rename(notes.with_name("elsewhere"))
    if leaves_mount_point:
        notes.mkdir()
    assert library.update().removed == 0
    assert "6 documents are set aside" in notices(events)
    assert found(library, "queen") == []
    elsewhere.replace(notes)
    assert library.update().unchanged == 6
    assert found(library, "queen") == ["bees.md"]


def test_a_removed_file_stays_out_until_it_is_added_again(library, notes):
    assert library.remove([notes / "trips"]) == 2
    library.add([notes])
    assert found(library, "zoe") == []
    assert (notes / "trips/café.txt").exists()
    library.add([notes / "trips"])
    assert found(library, "zoe") == ["café.txt"]


def test_removing_leaves_none_of_the_words_on_disk(library, notes, home):
    library.remove([notes])
    assert library.roots() == library.documents() == []
    library.close()
    assert not any(b"mechan" in file.read_bytes() for file in home.glob("library.db*"))


def test_a_wrong_path_changes_nothing(library, notes, tmp_path):
    with pytest.raises(UsageError, match="not in the library"):
        library.remove([notes, tmp_path / "note"])
    with pytest.raises(UsageError, match="no file or folder"):
        library.add([tmp_path, tmp_path / "typo"])
    assert (library.roots(), len(library.documents())) == ([str(notes)], 6)


def test_a_folder_past_the_limit_is_refused_and_not_kept(notes, monkeypatch):
    monkeypatch.setattr(folders, "MAX_FILES", 3)
    with Library() as library:
        with pytest.raises(UsageError, match="limit of 3 documents"):
            library.add([notes])
        assert library.roots() == []


def test_given_paths_are_indexed_once_and_apart_from_the_library(library, tmp_path):
    (other := tmp_path / "other.txt").write_text("The queen of Spain opened the bridge.")
    for added in (1, 0):
        with Library.of([other]) as side:
            assert side.update().added == added
            assert found(side, "queen") == ["other.txt"]
    library.update()
    assert found(library, "queen") == ["bees.md"]


def test_what_is_left_out_of_a_file_is_said_when_it_is_read_and_stays_in_the_list(library, notes):
    (notes / "a.eml").write_text(
        "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nHello.\n--b\n"
        "Content-Disposition: attachment; filename=a.zip\n\nPK\n--b--"
    )
    assert [unread.reason for unread in library.update().unread] == ["left out: 1 attached .zip file"]
    assert library.update().unread == []
    assert library.documents()[0].problem == "left out: 1 attached .zip file"


@pytest.mark.parametrize(
    "added", [["flats"], ["flats/Mill_Lane", "flats/Quay"], ["flats/Mill_Lane/a.md", "flats/Quay"]]
)
def test_a_folders_name_finds_what_is_in_it(tmp_path, added):
    for street, text in ("Mill_Lane", "The rent was raised in the spring."), ("Quay", "Rent is due."):
        (folder := tmp_path / "flats" / street).mkdir(parents=True)
        (folder / "a.md").write_text(text)
    with Library() as library:
        library.add([tmp_path / path for path in added])
        assert "Mill_Lane" in library.search("Mill Lane rent")[0].passage.source
        assert library.search(tmp_path.parent.name) == []


def test_copies_come_after_all_other_passages(library, notes):
    for number in range(search.CANDIDATES + 5):
        (notes / f"copy {number}.txt").write_text("The queen," + " " * (1 + number % 2) + "the queen.")
    library.update()
    assert found(library, "queen")[:3] == ["copy 0.txt", "bees.md", "copy 1.txt"]


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("PO-7731/0922", "po77310922"),
        ("PO77310922", "PO-7731-0922"),
        ("PO77310922", "order PO 7731 0922"),
        ("PO‑7731‑0922", "77310922"),
        ("5500731190922", "the order ending in 0922"),
        ("DE89 3704 0044 0532 0130 00", "DE89370400440532013000"),
        ("0171 234 5678", "01712345678"),
        ("parttime", "part-time order"),
    ],
)
def test_a_code_is_found_however_it_is_typed(written, typed):
    texts = [
        "Order PO77310923.",
        "Order PO-7731-0921.",
        "Order of 30922.50 euros.",
        f"Our order is {written} now.",
    ]
    assert written in rank(typed, [Passage(source="a", text=text) for text in texts])[0].passage.text


def test_a_year_is_not_the_end_of_a_code():
    assert rank("2024", [Passage(source="a", text="Order 77312024.")]) == []


def test_passages_outside_any_library_can_be_ranked():
    passages = [Passage(source=name, text=text) for name, text in FILES.items()]
    assert [hit.passage.source for hit in rank("Who changed the oil?", passages)] == ["car.txt"]


def test_common_words_give_way_to_rare_ones_in_a_large_library(monkeypatch):
    monkeypatch.setattr(search, "MAX_SCORED_ROWS", 5)
    texts = ["rare tide", *["tide sand"] * 3, *["tide", "sand"] * 9]
    passages = [Passage(source="a", text=text) for text in texts]
    assert [hit.passage.text for hit in rank("rare tide", passages)] == ["rare tide"]
    assert [hit.passage.text for hit in rank("tide sand", passages)] == ["tide sand"] * 3


def test_three_processes_add_at_once(notes):
    code = "import sys; from smallfolk.library import Library; Library().add(sys.argv[1:])"
    adders = [subprocess.Popen([sys.executable, "-c", code, notes]) for _ in range(3)]
    assert [adder.wait() for adder in adders] == [0, 0, 0]
    with Library() as library:
        assert found(library, "queen") == ["bees.md"]


@pytest.mark.real
def test_without_the_runtime_words_still_match_and_meaning_comes_later(notes, events, monkeypatch):
    with Library(events.append) as library:
        with monkeypatch.context() as without:
            without.setattr(EMBEDDER, "_model", None)
            without.setattr(EMBEDDER, "_next_try", 0)
            without.setitem(sys.modules, "onnxruntime", None)
            library.add([notes])
            assert "by words alone" in notices(events)
            assert found(library, "brake") == ["car.txt"]
            assert found(library, "vehicle repair") == []
        library.update()
        assert found(library, "vehicle repair") == ["car.txt"]
        assert found(library, "mortgage rates") == found(library, "？!") == []


@pytest.mark.real
def test_a_search_by_meaning_sees_what_another_process_changed(library, notes, home):
    assert found(library, "vehicle repair") == ["car.txt"]
    old_vectors = (home / "library.db-vectors").read_bytes()
    with Library() as other:
        other.remove([notes / "car.txt"])
    (home / "library.db-vectors").unlink()
    (home / "library.db-vectors").write_bytes(old_vectors)  # As if it was killed before it wrote them.
    with Library() as fresh:
        assert found(library, "vehicle repair") == found(fresh, "vehicle repair") == []
    notes.rename(notes.with_name("unplugged"))
    library.update()
    assert found(library, "insects") == []


@pytest.mark.real
def test_only_new_words_are_embedded(library, notes, monkeypatch):
    real, embedded = vectors.embed, []
    monkeypatch.setattr(vectors, "embed", lambda model, text: embedded.append(text) or real(model, text))
    shutil.move(notes / "car.txt", notes / "garage.txt")
    (notes / "bees.md").write_text(FILES["bees.md"] + "# Honey\n\nWe took nine jars.")
    library.update()
    assert embedded == ["Honey: We took nine jars."]
    assert found(library, "vehicle repair") == ["garage.txt"]
