import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from smallfolk import library as package
from smallfolk.library import Library

PAGE = "<style>.a{display:none}</style><script type=application/json></script>"
PAGE += "<p class=a>The quokka is gone.<p>Invoice INV-2024-0471 is paid."
MAIL = "From a@b Tue Mar 5 10:00:00 2024\nSubject: Tide\n\nIt turns at six.\n\n"
MAIL += "From a@b Tue Mar 5 11:00:00 2024\nSubject: Ferry\n\nIt leaves at nine.\n"


@pytest.mark.parametrize("version", [2, 3])
def test_an_older_library_opens_whole_and_reads_its_files_again(home, tmp_path, version):
    (folder := tmp_path / "Mill_Lane").mkdir()
    with closing(sqlite3.connect(home / "library.db")) as db, db:
        dump = Path(__file__).with_name("format-2.sql").read_text("utf-8")
        db.executescript(dump.replace("/released", tmp_path.as_posix()))
        if version == 3:
            step = Path(package.__file__).with_name("schema") / "3-library.sql"
            db.executescript(step.read_text("utf-8") + "PRAGMA user_version = 3;")
        for name, text in ("bill.html", PAGE), ("post.mbox", MAIL), ("diary.txt", "It was removed."):
            (file := folder / name).write_text(text)
            state = file.stat()  # As if the file had not been touched.
            stamp = f"{state.st_size} {state.st_mtime_ns} {state.st_ctime_ns}"
            db.execute("UPDATE documents SET stamp = ? WHERE path = ?", (stamp, str(file)))

    with Library() as library:
        assert library.search("quokka")
        assert library.update().changed == 2
        assert [(each.passages, each.away) for each in library.documents()] == [
            (1, False),
            (2, False),
            (1, True),
        ]
        assert library.search("quokka") == []
        assert library.search("Mill Lane INV20240471")[0].passage.text == "Invoice INV-2024-0471 is paid."
        assert library.update().unchanged == 2
    with closing(sqlite3.connect(home / "library.db")) as db:  # Only the page's words have changed.
        assert db.execute("SELECT count(*) FROM vectors").fetchone() == (3,)
