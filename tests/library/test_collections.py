"""Collections: what each holds, what they share, and what leaves the disk with them."""

import json
import os
import random

import pytest

from smallfolk import UsageError
from smallfolk.library import Library, reading, vectors
from tests.stores.test_failures import damage

SECRET = "The quokka is fed at ten."


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "zoo.txt").write_text(SECRET)
    (tmp_path / "notes" / "bees.txt").write_text("Bees swarm in May.")
    return tmp_path / "notes"


def found(query, collection=None):
    with Library(collection=collection) as library:
        library.update()
        return [hit.passage.text for hit in library.search(query)]


def is_stored(home, word):
    return any(word.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_a_file_in_two_collections_is_read_once(notes, cli, monkeypatch):
    cli("library", "add", notes, "--collection", "work")
    monkeypatch.setattr(reading, "read_document", None)
    done = cli("library", "add", notes / "zoo.txt", "--collection", "Home")
    assert done.stdout.startswith("1 added, 0 changed, 0 removed, 0 unchanged. The collection has 1 passage")
    assert found("quokka", "work") == found("quokka", "HOME") == [SECRET]
    assert found("bees", "home") == found("quokka") == []
    listed = json.loads(cli("library", "collections", "--json").stdout)
    assert [tuple(one.values()) for one in listed] == [("default", 0), ("Home", 1), ("work", 2)]
    assert "--collection: Home, work" in cli("library", "list").stderr


@pytest.mark.parametrize("last", ["remove", "delete"])
def test_a_file_is_erased_when_it_leaves_its_last_collection(notes, cli, home, last):
    cli("library", "add", notes)
    cli("library", "add", notes, "--collection", "menagerie")
    cli("library", "remove", notes / "zoo.txt")
    assert (found("quokka"), found("quokka", "menagerie")) == ([], [SECRET])
    if last == "remove":
        cli("library", "remove", notes / "zoo.txt", "--collection", "menagerie")
    else:
        assert "held 2 documents" in cli("library", "delete", "menagerie").stdout
        assert not is_stored(home, "menagerie")
    assert not is_stored(home, "quokka")
    assert found("bees") == ["Bees swarm in May."]


@pytest.mark.parametrize("change", [os.remove, lambda file: file.write_text("The zoo has closed.")])
def test_old_words_are_erased_once_any_collection_sees_the_change(notes, cli, home, change):
    for name in ("work", "home"):
        cli("library", "add", notes, "--collection", name)
    change(notes / "zoo.txt")
    assert found("quokka", "work") == []
    assert not is_stored(home, "quokka")
    assert found("zoo", "home") == found("zoo", "work")


def test_after_any_changes_a_collection_has_just_its_own_and_the_disk_only_what_some_has(tmp_path, home):
    chance, held = random.Random(1), {"work": set(), "home": set()}
    files = {animal: tmp_path / f"{animal}.txt" for animal in ("quokka", "wombat", "numbat")}
    for animal, file in files.items():
        file.write_text(f"The {animal} sleeps.")
    for _ in range(20):
        name, animal = chance.choice(list(held)), chance.choice(list(files))
        with Library(collection=name) as library:
            (library.remove if animal in held[name] else library.add)([files[animal]])
            held[name] ^= {animal}
            assert {hit.passage.text.split()[1] for hit in library.search("sleeps")} == held[name]
        assert {one for one in files if is_stored(home, f"{one} sleeps")} == held["work"] | held["home"]


@pytest.mark.real
def test_a_shared_file_is_embedded_once_and_meaning_finds_only_a_collections_own(notes, monkeypatch):
    with Library(collection="work") as library:
        library.add([notes])
    with monkeypatch.context() as patched, Library(collection="home") as library:
        patched.setattr(vectors, "embed", None)
        library.add([notes / "bees.txt"])
    assert found("insects in spring", "home") == ["Bees swarm in May."]
    assert SECRET in found("animal feeding time", "work")
    assert SECRET not in found("animal feeding time", "home")


def test_a_damaged_library_is_made_again_with_all_its_collections(notes, cli, home):
    cli("library", "add", notes / "zoo.txt", "--collection", "work")
    cli("library", "add", notes / "bees.txt", "--collection", "home")
    damage(home / "library.db", "passages")
    assert found("quokka bees", "work") == [SECRET]
    assert found("quokka bees", "home") == ["Bees swarm in May."]


def test_a_large_collection_does_not_crowd_out_a_small_one(notes, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("smallfolk.library.search.MAX_SCORED_ROWS", 5)
    monkeypatch.setattr("smallfolk.library.search.MAX_COMMON_ROWS", 2)
    cli("library", "add", notes, "--collection", "small")
    for number in range(9):
        (tmp_path / f"{number}.txt").write_text(f"A quokka, number {number}." + " A wombat." * (number == 0))
    cli("library", "add", *tmp_path.glob("*.txt"), "--collection", "large")
    assert found("quokka", "small") == found("quokka wombat", "small") == [SECRET]


def test_a_renamed_collection_keeps_its_documents(notes, cli):
    cli("library", "add", notes, "--collection", "work")
    cli("library", "rename", "work", " Old  job ")
    assert found("quokka", "old job") == [SECRET]
    with pytest.raises(UsageError, match="Choose from: default, Old job"):
        found("quokka", "work")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rename", "work", "Default"], "already a collection"),
        (["rename", "work", "a\x1b[2J"], "printable"),
        (["rename", "default", "mine"], "cannot be renamed"),
        (["delete", "default"], "cannot be deleted"),
        (["delete", "wrok"], 'no collection "wrok"'),
        (["search", "bees", "--collection", ""], "no collection"),
        (["add", ".", "--collection", " "], "1 to 60"),
        (["add", "missing", "--collection", "new"], "no file or folder"),
        (["remove", ".", "--collection", "default"], "not in the library"),
    ],
)
def test_a_slip_changes_no_collection(notes, cli, monkeypatch, arguments, message):
    monkeypatch.chdir(notes)
    cli("library", "add", notes, "--collection", "work")
    done = cli("library", *arguments)
    assert (done.returncode, message in done.stderr) == (2, True)
    with Library() as library:
        assert library.collections() == {"default": 0, "work": 2}
