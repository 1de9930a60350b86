"""The Library screen: collections, and newer copies of uploads."""

from playwright.sync_api import expect

from tests.web.browsing import confirm, file, on_desktop, on_phone, press, visiting

LONG = "W" * 60


def name_it(page, control, name):
    press(page, control)
    page.get_by_label("Name", exact=True).fill(name)
    confirm(page, "Save")
    expect(page.locator("main [aria-current]")).to_have_text(name)


def uploaded(home):
    return sorted(path.read_text() for path in home.glob("uploads/**/*.txt"))


@on_phone
def test_a_collection_is_made_filled_renamed_and_deleted(page, home):
    entries = page.locator(".entry strong")
    with visiting(page, to="library"):
        for name in ("Work / 2026", LONG):
            name_it(page, "New collection", name)
            page.get_by_label("Add documents").set_input_files(file("ferry.txt", "It leaves at nine."))
            expect(entries).to_have_text(["ferry.txt"])
        press(page, "Remove ferry.txt")
        confirm(page, "Remove")
        expect(entries).to_have_count(0)
        page.get_by_role("link", name="Work / 2026").click()
        name_it(page, "Rename this collection", "Job")
        expect(entries).to_have_text(["ferry.txt"])
        assert uploaded(home) == ["It leaves at nine."]
        press(page, "Delete this collection")
        confirm(page, "Delete")
        expect(page.get_by_role("group", name="Collections").get_by_role("link")).to_have_text(
            ["default", LONG]
        )
    assert uploaded(home) == [] and b"nine" not in (home / "library.db").read_bytes()


@on_desktop
def test_a_newer_copy_of_a_file_from_an_uploaded_folder_is_offered_as_its_replacement(page, home, tmp_path):
    for name in ("ferry", "may/rota", "june/rota"):
        (path := tmp_path / "notes" / f"{name}.txt").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Old {name}.")
    entries = page.locator(".entry strong")
    with visiting(page, to="library"):
        page.get_by_label("Add a folder").set_input_files(tmp_path / "notes")
        expect(entries).to_have_count(3)
        page.get_by_label("Add documents").set_input_files(file("ferry.txt", "New ferry."))
        expect(page.get_by_role("dialog")).to_contain_text("Replace notes/ferry.txt?")
        confirm(page, "Replace")
        expect(entries).to_have_text(["ferry.txt", "notes/june/rota.txt", "notes/may/rota.txt"])
        page.get_by_label("Add documents").set_input_files(file("rota.txt", "New rota."))
        confirm(page, "Replace notes/june/rota.txt")
        expect(entries).to_have_text(["ferry.txt", "notes/may/rota.txt", "rota.txt"])
    assert uploaded(home) == ["New ferry.", "New rota.", "Old may/rota."]
