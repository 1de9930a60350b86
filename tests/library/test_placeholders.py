import os
from types import SimpleNamespace

import pytest

from smallfolk.library import Library, find_documents, folders


def test_a_document_that_moves_to_the_cloud_is_named_and_kept_until_it_is_back(tmp_path):
    (tmp_path / "bins.txt").write_text("Bins go out on Monday.")
    (lease := tmp_path / "lease.txt").write_text("The rent is due in May.")
    with Library.of([tmp_path]) as library:
        library.update()
        lease.rename(stub := tmp_path / ".lease.txt.icloud")
        (tmp_path / ".song.mp3.icloud").touch()
        changes = library.update()
        assert [(each.source, "placeholder" in each.reason) for each in changes.unread] == [
            (str(lease), True)
        ]
        assert changes.removed == 0 and not library.search("rent")
        stub.rename(lease)
        assert not library.update().unread and library.search("rent")


def test_a_link_to_a_google_document_is_named(tmp_path):
    (tmp_path / "Budget.gsheet").write_text('{"doc_id": "1"}')
    documents, (problem,) = find_documents([tmp_path])
    assert not documents and "Budget.gsheet" in problem and "download" in problem


@pytest.mark.parametrize("marks", [{"st_flags": 0x40000020}, {"st_file_attributes": 0x401620}])
def test_a_file_with_no_data_on_the_disk_is_named_and_not_opened(marks, tmp_path):
    status = SimpleNamespace(st_mode=os.stat(__file__).st_mode, **marks)  # noqa: PTH116
    entry = SimpleNamespace(name="a.pdf", path=str(tmp_path / "a.pdf"), stat=lambda: status)
    folders._look_at(entry, str(tmp_path), found := folders.Survey())
    assert not found.stamps and "placeholder" in found.problems[entry.path]
