import pytest

from smallfolk.library import Library, find_documents, read_document
from smallfolk.library.reading import Unreadable

MAIN = r"""\documentclass{article}
\input{../common/names}
\begin{document}
\section{Wells}
We sampled \input{count} wells.
% \input{draft}
\include{parts/results}
The end.
\end{document}
"""
FILES = {
    "paper/main.tex": MAIN,
    "common/names.tex": r"\newcommand{\site}{Holm}",
    "paper/count.tex": "31\n",
    "paper/draft.tex": "A draft.",
    "paper/parts/results.tex": "% Checked.\nThe water at \\site{} is hard.\n\n\\input parts/table\n",
    "paper/parts/table.tex": "\\begin{tabular}{ll}\nWell & Depth\\\\\nNorth & 12\n\\end{tabular}",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def texts(library):
    return [passage.text for each in library.documents() for passage in library.passages(each.source)]


@pytest.fixture
def library(tmp_path):
    write(tmp_path / "work", FILES)
    with Library() as opened:
        opened.add([tmp_path / "work"])
        yield opened


def test_an_input_is_read_once_in_its_place(library, tmp_path):
    assert [each.title for each in library.documents()] == ["draft", "Wells"]
    assert [
        (p.heading, p.place, p.text) for p in library.passages(str(tmp_path / "work/paper/main.tex"))
    ] == [
        ("Wells", "line 5", "We sampled 31 wells."),
        ("Wells", "parts/results.tex, line 2", "The water at Holm is hard."),
        ("Wells", "parts/table.tex, line 3", "The water at Holm is hard.\nWell | Depth\nNorth | 12"),
        ("Wells", "line 8", "The end."),
    ]


def test_workflows_find_an_input_only_in_the_file_that_takes_it_in(tmp_path):
    write(tmp_path, FILES)
    assert [path.name for path in find_documents([tmp_path / "paper"])[0]] == ["draft.tex", "main.tex"]


def test_a_change_to_an_input_is_noticed(library, tmp_path):
    assert library.update().changed == 0
    write(tmp_path / "work", {"paper/count.tex": "407"})
    assert library.update().changed == 1
    assert "We sampled 407 wells." in texts(library)


def test_a_removed_input_is_gone_at_once_and_stays_out(library, tmp_path):
    library.remove([tmp_path / "work/paper/parts"])
    assert "hard" not in str(texts(library))
    assert "parts/results is not read" in library.update().unread[0].reason
    assert texts(library) == ["A draft.", "We sampled 31 wells. The end."]


def test_an_input_is_never_followed_out_of_the_folder(tmp_path, in_process):
    inputs = ["../outside", str(tmp_path / "outside"), ".hidden", "missing", "main"]
    main = "Open. " + "".join(f"\\input{{{name}}}" for name in inputs)
    write(tmp_path, {"outside.tex": "Secret.", "in/.hidden.tex": "Secret.", "in/main.tex": main})
    with Library() as library:
        (unread,) = library.add([tmp_path / "in"]).unread
        assert texts(library) == ["Open."]
    assert unread.reason.count("is not read") == len(inputs)
    (tmp_path / "in/missing.tex").symlink_to(tmp_path / "outside.tex")
    assert [passage.text for passage in read_document(tmp_path / "in/main.tex").passages] == ["Open."]


def test_inputs_that_multiply_are_refused(tmp_path, in_process):
    write(tmp_path, {f"{n}.tex": f"Word \\input{{{n + 1}}}" * 10 for n in range(9)})
    with pytest.raises(Unreadable, match="takes in more than"):
        read_document(tmp_path / "0.tex")


def test_what_is_left_out_is_named(document):
    found = document("a.tex", r"It is hard \cite{ito}. \includegraphics{map}")
    assert found.problem == "left out: 1 citation, 1 picture"
