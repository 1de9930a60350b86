import pytest

from smallfolk.library import Library, Passage, rank

TEXTS = {
    "de": "In den alten Häusern am Hafen sind die Mieten seit dem Frühjahr deutlich gestiegen.",
    "es": "Los trabajadores de la fábrica pidieron que se cambiaran los horarios de la noche.",
    "ru": "Новые мосты через реку будут построены в следующем году рядом со старыми заводами.",
    "fi": "Kirjastossa on kesällä vähemmän kävijöitä kuin talvella, ja se suljetaan aikaisemmin.",
    "en": "The ferries leave the north pier every morning, and they reach the island an hour later.",
}
QUERIES = {"de": "Haus", "es": "trabajador", "ru": "новый мост", "fi": "kirjasto", "en": "ferry"}


def test_a_word_is_found_in_another_form_in_each_language_of_a_library(tmp_path):
    for code, text in TEXTS.items():
        (tmp_path / f"{code}.txt").write_text(text, "utf-8")
    with Library() as library:
        library.add([tmp_path / f"{code}.txt" for code in TEXTS])
        for code, query in QUERIES.items():
            assert [hit.passage.text for hit in library.search(query)] == [TEXTS[code]]
        assert [hit.passage.text for hit in library.search("fabrica")] == [TEXTS["es"]]


@pytest.mark.parametrize("code", TEXTS)
def test_passages_in_no_library_are_stemmed_in_their_language(code):
    assert rank(QUERIES[code], [Passage(source="a", text=TEXTS[code])])
