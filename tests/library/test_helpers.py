import json
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallfolk.errors import ModelError
from smallfolk.library import Library, Passage, entailment, language, rank, rerank
from smallfolk.library.helpers import runtime
from smallfolk.library.helpers.catalogue import MULTILINGUAL_EMBEDDER, MULTILINGUAL_RERANKER, RERANKER
from smallfolk.models.sources import repository_folder

ENGLISH = {
    "leave.txt": "Employees may take five paid days after the death of a parent, spouse or child.",
    "bikes.txt": "Bicycles belong in the racks in the basement, and never in the corridors.",
    "pay.txt": "Salaries are transferred on the last banking day of each month.",
}
FOREIGN = {
    "hunde.txt": "Gut erzogene Hunde sind im Erdgeschoss willkommen, wenn niemand allergisch ist.",
    "食堂.txt": "食堂每天中午供应热饭，并且总有一道素菜。",
}


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "en"),
        ("Krzysztof Wiśniewski", "en"),
        ("Who is José María Aznar?", "en"),
        ("jay z magna carta holy grail album sales", "en"),
        ("2019 | 4,100 | 17.5 | –", "en"),
        ("Wann wurde die Brücke gebaut?", "de"),
        ("¿Cuántos días de vacaciones tengo?", "es"),
        ("Когда был построен этот мост?", "ru"),
        ("大桥是什么时候建成的？", "zh"),
        (" ".join([FOREIGN["hunde.txt"], *ENGLISH.values(), *ENGLISH.values()]), "en"),
    ],
)
def test_a_text_is_english_unless_it_clearly_is_not(text, code):
    assert language(text) == code


@given(st.integers(0, 3000), st.integers(0, runtime.MOST_PAIRED))
def test_windows_fit_the_model_and_leave_nothing_out(length, beside):
    parts = list(runtime.windows(list(range(length)), [0] * beside))
    assert {token for part in parts for token in part} == set(range(length))
    assert all(len(part) + beside + 4 <= runtime.WINDOW for part in parts)


def test_switched_off_models_give_none():
    assert rerank("a", ["b"]) is entailment("a", "b") is None


@pytest.fixture
def absent(monkeypatch):
    """A helper that is switched on, and not on this machine."""
    pytest.importorskip("onnxruntime")
    monkeypatch.delenv("SMALLFOLK_CHECKERS")
    return replace(RERANKER, repository="some/model")


def notices_of_loading(helper):
    events = []
    assert helper.load(events.append) is helper.load(events.append) is None
    return [event.text for event in events]


def test_a_download_is_announced_and_its_failure_is_told_once(absent, monkeypatch):
    def offline(*_):
        raise ModelError("The hub cannot be reached.")

    monkeypatch.setattr(runtime, "fetch", offline)
    announcement, failure = notices_of_loading(absent)
    assert "some/model: 92 MB" in announcement
    assert failure.startswith("Without the reranker") and failure.endswith("cannot be reached.")


@pytest.mark.parametrize("package", runtime.PACKAGES)
def test_without_the_runtime_nothing_is_downloaded(absent, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    (notice,) = notices_of_loading(absent)
    assert f"{package} is not installed" in notice


@pytest.mark.parametrize("files", [runtime.CHECKPOINT, ("tokenizer.json", runtime.CONVERTED)])
def test_damaged_files_are_named(absent, files):
    folder = repository_folder(absent.repository)
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps({}))
    (notice,) = notices_of_loading(absent)
    assert f"delete {folder}" in notice


@pytest.mark.real
def test_the_reranker_works_in_english_and_across_languages():
    for question in ("When are salaries transferred?", "Wann werden die Gehälter überwiesen?"):
        leave, bikes, pay = rerank(question, list(ENGLISH.values()))
        assert pay > max(leave, bikes)


@pytest.mark.real
def test_the_english_models_do_not_judge_other_languages():
    text = FOREIGN["hunde.txt"]
    assert entailment("Dogs are welcome.", text) is None


def library_of(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    library = Library()
    library.add([folder])
    return library


def best(library, query):
    return library.search(query, 1)[0].passage.text


@pytest.mark.real
def test_english_is_found_in_other_words_without_a_multilingual_model(tmp_path, monkeypatch):
    for helper in (MULTILINGUAL_EMBEDDER, MULTILINGUAL_RERANKER):
        monkeypatch.setattr(helper, "load", lambda *_: pytest.fail("A multilingual model was asked for."))
    with library_of(tmp_path, ENGLISH) as library:
        assert best(library, "my mum died") == ENGLISH["leave.txt"]
        assert rerank("my mum died", list(ENGLISH.values()))


@pytest.mark.real
def test_a_mixed_library_is_searched_across_languages(tmp_path):
    with library_of(tmp_path, ENGLISH | FOREIGN) as library:
        assert best(library, "Can I bring my puppy?") == FOREIGN["hunde.txt"]
        assert best(library, "Is there vegetarian food for lunch?") == FOREIGN["食堂.txt"]
        assert best(library, "¿Dónde puedo dejar mi bicicleta?") == ENGLISH["bikes.txt"]
        assert best(library, "可以带狗来上班吗？") == FOREIGN["hunde.txt"]
        assert best(library, "When do I get my wages?") == ENGLISH["pay.txt"]


@pytest.mark.real
def test_passages_in_no_library_are_ranked_across_languages():
    passages = [Passage(source=name, text=text) for name, text in FOREIGN.items()]
    assert rank("Can I bring my puppy?", passages)[0].passage.source == "hunde.txt"
