"""Two collections with rival facts never mix: not in an answer, a memory or a follow-up."""

import pytest

from smallfolk import ArgumentError, run
from smallfolk.library import Library
from smallfolk.testing import ScriptedModel
from smallfolk.workflows.research import research

WHEN = "When does the office open?"
FACTS = {"work": "The office opens at seven.", "home": "The office opens at eleven."}


@pytest.fixture(autouse=True)
def rivals(tmp_path):
    for name, fact in FACTS.items():
        (tmp_path / f"{name}.txt").write_text(fact)
        with Library(collection=name) as library:
            library.add([tmp_path / f"{name}.txt"])


def read_for(question, **arguments):
    """The run, and the collections whose fact reached the model."""
    model = ScriptedModel()
    finished = run(research, {"question": question, **arguments}, model=model)
    prompts = "\n".join(request.text for request in model.requests)
    return finished, [name for name, fact in FACTS.items() if fact in prompts]


def test_a_thread_reads_only_the_collection_that_it_began_in():
    assert read_for(WHEN)[1] == []
    assert read_for(WHEN, collection="home")[1] == ["home"]
    first, read = read_for(WHEN, collection="work")
    assert read == read_for(WHEN, follow_up=first.id)[1] == ["work"]
    with pytest.raises(ArgumentError, match="began in another collection"):
        read_for(WHEN, follow_up=first.id, collection="home")

    with Library(collection="work") as library:
        library.rename("job")
    for name in (None, "work", "job"):
        assert read_for(WHEN, follow_up=first.id, collection=name)[1] == ["work"]


def test_a_collection_is_checked_before_a_run_exists(tmp_path):
    with pytest.raises(ArgumentError, match="Choose from: default, home, work"):
        read_for(WHEN, collection="wrok")
    with pytest.raises(ArgumentError, match="not both"):
        read_for(WHEN, docs=[tmp_path], collection="work")
